package testbed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"mime"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"

	"github.com/go-chi/chi/v5"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stoker/stoker/api"
	"github.com/stoker/stoker/internal/fleet"
)

// OpenAPI is the document that this build publishes. It is not fetched, since a test may have killed its server.
var OpenAPI = sync.OnceValue(func() []byte {
	answer := httptest.NewRecorder()
	api.Handler(&fleet.Fleet{}, nil, slog.New(slog.DiscardHandler)).ServeHTTP(answer, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/api/openapi.json", nil))
	return answer.Body.Bytes()
})

type contract struct {
	Paths map[string]map[string]struct {
		Responses map[string]struct {
			Content map[string]struct{}
		}
	}
	routes   *chi.Mux
	mu       sync.Mutex
	compiler *jsonschema.Compiler
}

var published = sync.OnceValues(func() (*contract, error) {
	c := &contract{routes: chi.NewRouter(), compiler: jsonschema.NewCompiler()}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(OpenAPI()))
	if err = cmp.Or(err, json.Unmarshal(OpenAPI(), c)); err != nil {
		return nil, err
	}
	for path, methods := range c.Paths {
		for method := range methods {
			c.routes.Method(strings.ToUpper(method), path, http.NotFoundHandler())
		}
	}
	c.compiler.AssertFormat()
	return c, c.compiler.AddResource("openapi.json", document)
})

// RouteOf returns the published route that a request is for, as in GET /api/v1/runs/{id}.
func RouteOf(method, path string) (string, error) {
	c, err := published()
	if err != nil {
		return "", err
	}
	return method + " " + c.routes.Find(chi.NewRouteContext(), method, path), nil
}

// Conforms checks a JSON text against the schema at a place in the published document.
func Conforms(text string, place ...string) error {
	c, err := published()
	if err != nil {
		return err
	}
	pointer := []string{"openapi.json#"}
	for _, step := range place {
		pointer = append(pointer, url.PathEscape(strings.ReplaceAll(step, "/", "~1")))
	}
	c.mu.Lock()
	schema, err := c.compiler.Compile(strings.Join(pointer, "/"))
	c.mu.Unlock()
	value, syntax := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err = cmp.Or(err, syntax); err != nil {
		return err
	}
	return schema.Validate(value)
}

// CheckReply holds a reply under /api/v1 to the published document: its status, its type and its body. For a
// stream the body is one event's data, or one line.
func CheckReply(method, path string, status int, contentType, body string) error {
	c, err := published()
	path, _, _ = strings.Cut(path, "?")
	if err != nil || !strings.HasPrefix(path, "/api/v1/") || method == http.MethodHead {
		return err
	}
	kind, _, _ := mime.ParseMediaType(contentType) // A reply with no body has none.
	route := c.routes.Find(chi.NewRouteContext(), method, path)
	if route == "" && status >= http.StatusBadRequest && kind == "application/problem+json" {
		return Conforms(body, "components", "schemas", "Problem")
	}
	responses := c.Paths[route][strings.ToLower(method)].Responses
	key := strconv.Itoa(status)
	if _, named := responses[key]; !named && status >= http.StatusBadRequest {
		key = "default"
	}
	response, hasStatus := responses[key]
	switch _, hasType := response.Content[kind]; {
	case hasStatus && body == "" && (len(response.Content) == 0 || kind == "application/x-ndjson"):
		return nil
	case !hasType:
		return fmt.Errorf("the OpenAPI document has no reply %d of type %q to %s %s", status, kind, method, path)
	}
	texts := []string{body}
	if kind == "application/yaml" { // The document calls it a string.
		quoted, _ := json.Marshal(body) // Strings always encode.
		texts = []string{string(quoted)}
	} else if kind != "application/json" && kind != "application/problem+json" {
		texts = strings.Split(strings.TrimSpace(body), "\n")
	}
	for _, text := range texts {
		data, isData := strings.CutPrefix(text, "data: ")
		if kind == "text/event-stream" && !isData {
			continue
		}
		if err := Conforms(data, "paths", route, strings.ToLower(method), "responses", key, "content", kind, "schema"); err != nil {
			return fmt.Errorf("the reply to %s %s is not as the OpenAPI document says: %w", method, path, err)
		}
	}
	return nil
}
