package testbed

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// Hold is a write that the emulator has carried out, and whose answer is still on its way. It keeps an
// engine in the middle of a step for exactly as long as a test needs.
type Hold struct {
	// Release delivers the answer.
	Release func()

	t                 testing.TB
	path              string
	reached, released chan struct{}
}

// Hold delays the answer to the next write to Cloud Run.
func (c *Cloud) Hold() *Hold { return c.HoldAt("/v2/") }

// HoldAt delays the answer to the next write whose path holds a text.
func (c *Cloud) HoldAt(path string) *Hold {
	hold := &Hold{t: c.t, path: path, reached: make(chan struct{}), released: make(chan struct{})}
	hold.Release = sync.OnceFunc(func() { close(hold.released) })
	c.t.Cleanup(hold.Release)
	c.next.Store(hold)
	return hold
}

// Wait returns once the write has been made.
func (h *Hold) Wait() {
	h.t.Helper()
	select {
	case <-h.reached:
	case <-time.After(Patience):
		h.t.Fatal("no write reached the emulator")
	}
}

// Intercept shows each request to refuse first. If that returns a status, the emulator does not get the request.
func (c *Cloud) Intercept(refuse func(*http.Request) (status int)) { c.intercept.Store(&refuse) }

func (c *Cloud) slowNetwork(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refuse := c.intercept.Load(); refuse != nil {
			if status := (*refuse)(r); status != 0 {
				http.Error(w, http.StatusText(status), status)
				return
			}
		}
		answer := httptest.NewRecorder()
		api.ServeHTTP(answer, r)
		if hold := c.next.Load(); hold != nil && r.Method != http.MethodGet && strings.Contains(r.URL.Path, hold.path) && c.next.CompareAndSwap(hold, nil) {
			close(hold.reached)
			<-hold.released
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // The caller may have been killed meanwhile.
	})
}
