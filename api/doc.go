// Package api serves Stoker's HTTP API: the JSON routes under /api/v1, the stream of a run's events, the OpenAPI
// document, and the page that shows it. To call the API from Go, use package api/client.
//
// The package has no rules of its own. [RequireToken] turns a bearer token into an actor. A handler reads its input,
// calls package fleet as that actor, and converts the result. The fleet decides whether the actor may do it, and a
// refusal becomes an RFC 9457 problem document. Every route needs a token, except the documentation, the spec's JSON
// Schema, and the one that gives a CI job its token.
//
// Read api.go first: [Handler] lists the groups of routes, and each group has a file, such as stacks.go or runs.go.
// Routes are registered with the huma library, which builds the OpenAPI document from their input and output types. The
// names of the body types and their struct tags are therefore published, even where a type is not exported. The bodies
// that several routes share are in package internal/view/wire.
package api
