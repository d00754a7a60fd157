package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// RunTarget names the stack that is to get a run. A repeated IdempotencyKey returns the first request's run.
type RunTarget struct{ Env, Name, IdempotencyKey string }

// CheckIdempotencyKey refuses a key that is too long to store.
func CheckIdempotencyKey(key string) error {
	const maxBytes = 255
	if len(key) > maxBytes {
		return Errorf(Invalid, "An idempotency key may have %d bytes.", maxBytes)
	}
	return nil
}

// RunParams is what a run was asked to do, beyond its type. Each type uses only some of the fields. Its JSON is stored.
type RunParams struct {
	// Instances is the count of a scale, and For is how long the count of an override lasts.
	Instances int           `json:"instances,omitempty"`
	For       time.Duration `json:"for,omitempty"`
	// TTL is how long after a deployment its stack is destroyed and forgotten. A preview passes it on to its deployment.
	TTL time.Duration `json:"ttl,omitempty"`
	// Paths are the drifted fields to resolve, and Until is how long they are accepted.
	Paths []string  `json:"paths,omitempty"`
	Until time.Time `json:"until,omitzero"`
	// UID identifies the workload to import, and Parked means that it is switched off.
	UID      string   `json:"uid,omitempty"`
	Parked   bool     `json:"parked,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Reason is why the autoscaler changes the count, which was Instances before.
	Reason string `json:"reason,omitempty"`
	// Retry means that the run repeats a lowering whose failure has been notified already.
	Retry bool `json:"retry,omitempty"`
}

// IsRetry tells whether the run repeats a lowering whose failure has been notified already.
func (r Run) IsRetry() bool { return r.Params != nil && r.Params.Retry }

// Warnings lists what whoever asked for the run should know. They were worked out when the run was accepted.
func (r Run) Warnings() []string {
	var temporary []string
	if r.TTL() > 0 {
		temporary = []string{"The stack is temporary: it is destroyed " + str2duration.String(r.TTL()) + " after the deployment, and then forgotten."}
	}
	return slices.Concat(temporary, cmp.Or(r.Shortcut, &Shortcut{}).Warnings, cmp.Or(r.Params, &RunParams{}).Warnings, cmp.Or(r.Proposal, &Proposal{}).Warnings)
}

// Automatic tells whether Stoker started the run by itself.
func (r Run) Automatic() bool { return r.Via == ViaSystem }

// TTL is the time to live that the run gives its stack, or 0.
func (r Run) TTL() time.Duration { return cmp.Or(r.Params, &RunParams{}).TTL }

// Author is who asked for the run, as [Actor.Author] gives it.
func (r Run) Author() string { return JoinAuthor(r.Actor, r.ActsFor) }
