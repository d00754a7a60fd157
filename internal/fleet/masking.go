package fleet

import (
	"context"
	"encoding/json"
	"regexp"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
)

// A spec's plain variables may hold a credential. The spec itself, and the state that is made from it, are given
// as typed to whoever may edit the stack, and masked to everyone else. All that only describes a spec is masked for
// everyone: diffs, drift, events, errors, the audit log and notifications.

// seesCredentials is false in Slack, where others read the answer too.
func seesCredentials(actor model.Actor, stack model.Stack) bool {
	return actor.Via != model.ViaSlack && actor.Is(model.Developer, stack.Team, stack.Env)
}

// specFor is one of a stack's specs as an actor may see it.
func specFor(actor model.Actor, stack model.Stack, s spec.Spec) spec.Spec {
	if seesCredentials(actor, stack) {
		return s
	}
	return s.Masked()
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// stateFor is a stack's exported state as an actor may see it. Each string is masked by itself, so that the JSON
// stays well formed.
func stateFor(actor model.Actor, stack model.Stack, state []byte) []byte {
	if seesCredentials(actor, stack) {
		return state
	}
	return jsonString.ReplaceAllFunc(state, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) != nil || !spec.HoldsCredential(text) {
			return quoted
		}
		masked, _ := json.Marshal(spec.MaskCredentials(text)) // Strings always encode.
		return masked
	})
}

func maskedEvents(events []model.Event) []model.Event {
	var masked []model.Event
	for _, e := range events {
		masked = append(masked, e.Masked())
	}
	return masked
}

// readEvents masks them again, since a log that an earlier release wrote was stored unmasked.
func readEvents(ctx context.Context, db *store.Store, runID string, after int) ([]model.Event, error) {
	events, err := db.Events(ctx, runID, after, eventBatch)
	return maskedEvents(events), err
}

// Audit masks what an entry's detail repeats of a request or of an error.
func (c *change) Audit(ctx context.Context, entry model.Entry, at time.Time) error {
	entry.Detail = spec.MaskCredentials(entry.Detail)
	return c.Tx.Audit(ctx, entry, at)
}
