// Package runs starts and cancels runs, and serves a run's page.
//
// The page is built by replaying the run's events into a runView. While the run is active, run.js opens a stream of
// server-sent events. [Follow] replays the same events for that stream, and sends the page's panel again whenever it
// changes. A browser has only six connections to a host, so most tabs ask for a stream that ends at once, again and again.
package runs

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/httputil/sse"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/server/logs"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/web/internal/portal"
)

// Show serves a run's page as the run now stands.
func Show(r *portal.Request) error {
	run, events, err := r.Fleet.RunLog.Events(r.Context(), r.Actor, r.Param("id"))
	if err != nil {
		return err
	}
	view := &runView{isRepeat: r.URL.Query().Has("again")}
	if err := updateView(r, view, run); err != nil {
		return err
	}
	log := view.apply(events, 0)
	return r.Page(http.StatusOK, runtype.Title(run)+" · "+run.StackRef(), runPage(view, strings.Join(log, "")))
}

// updateView gives the view the run's current state. When the status changes, it also reloads the spec's diff and the
// costs.
func updateView(r *portal.Request, view *runView, run model.Run) (err error) {
	statusChanged := view.Status != run.Status
	if run.Status == model.RunAwaitingApproval {
		view.request, err = r.Fleet.Approvals.Get(r.Context(), r.Actor, run.ID)
		if err != nil {
			return err
		}
	}
	view.Run = run
	if !statusChanged || !view.Type().ChangesVersion() {
		return nil
	}
	outline, err := r.Fleet.RunLog.Outline(r.Context(), r.Actor, run.ID)
	view.git = outline.Git
	endedUnstarted := outline.Status.Ended() && outline.StartedAt.IsZero() // It was never compared with any version.
	if err != nil || endedUnstarted {
		return err
	}
	view.outline = outline
	view.costBefore = *view.outline.Before
	view.costAfter = *view.outline.After
	return nil
}

// Follow streams a run as server-sent events: its panel whenever that changes, and the log lines that the page does
// not have yet. With the parameter once, it sends what there is and then the event "pause".
func Follow(r *portal.Request) error {
	ctx := r.Context()
	id := r.Param("id")
	if _, err := r.Fleet.RunLog.Get(ctx, r.Actor, id); err != nil {
		return err
	}
	// These are the last event that the page was rendered with, and the last that it received before it reconnected.
	// Either may be absent, and then counts as 0.
	rendered, _ := strconv.Atoi(r.URL.Query().Get("after"))
	resumed, _ := strconv.Atoi(r.Header.Get("Last-Event-ID"))
	seen := max(rendered, resumed)
	view := &runView{}
	stream := sse.Start(r.Writer)
	sent := ""

	send := func(run model.Run, events []model.Event) error {
		if err := updateView(r, view, run); err != nil {
			return err
		}
		log := view.apply(events, seen)
		if view.lastEvent < seen {
			return nil // The page already shows these events.
		}
		if len(log) > 0 {
			stream.Add(view.lastEvent, "log", strings.Join(log, ""))
		}
		var panel strings.Builder
		if err := runPanel(view).Render(ctx, &panel); err != nil {
			return err
		}
		if panel.String() != sent {
			sent = panel.String()
			stream.Add(view.lastEvent, "panel", sent)
		}
		if len(events) > 0 && events[len(events)-1].Type == model.EventDone {
			stream.Add(view.lastEvent, "done", words.RunStatus(run))
		}
		return stream.Flush()
	}
	var err error
	if r.URL.Query().Has("once") {
		err = sendOnce(r, stream, seen, view, send)
	} else {
		err = r.Fleet.RunLog.Follow(ctx, r.Actor, id, 0, send)
	}
	if err != nil && ctx.Err() == nil {
		r.Log.WarnContext(ctx, "a run's page lost its stream", logs.RunID, id, "error", err)
	}
	return nil
}

func sendOnce(r *portal.Request, stream *sse.Stream, seen int, view *runView, send func(model.Run, []model.Event) error) error {
	run, events, err := r.Fleet.RunLog.Events(r.Context(), r.Actor, r.Param("id"))
	if err != nil {
		return err
	}
	if last := len(events) - 1; last >= 0 && events[last].Type == model.EventDone && !run.Status.Ended() {
		events = events[:last] // The run has ended between the two reads. The next request gets both the end and its panel.
	}
	if err := send(run, events); err != nil {
		return err
	}
	stream.Add(max(seen, view.lastEvent), "pause", string(run.Status))
	return stream.Flush()
}

// Cancel asks a run to stop, or forces it to.
func Cancel(r *portal.Request) error {
	id := r.Param("id")
	// A conflict means that the run ended first, which its page shows.
	if _, err := r.Fleet.Runs.Cancel(r.Context(), r.Actor, id, r.PostForm.Has("force")); err != nil && !model.Is(err, model.Conflict) {
		return err
	}
	return r.Redirect(words.RunPath(id))
}

// Start handles a ui.RunButton, and redirects to the new run.
func Start(r *portal.Request) error {
	operation := model.Operation(r.PostForm.Get("operation"))
	t, err := runtype.Requested(operation)
	if err != nil {
		return err
	}
	if t.Destroys { // It has a page of its own, which asks for the name.
		return r.Redirect(r.StackPath() + "/destroy")
	}
	previewID := r.PostForm.Get("preview")
	if t.Previews && previewID != "" {
		return r.RedirectToRun(r.Fleet.Runs.RepeatPreview(r.Context(), r.Actor, r.RunTarget(), previewID))
	}
	request := runs.Request{
		Env: r.Param("env"), Name: r.Param("name"), Operation: operation,
		PreviewID: previewID, IdempotencyKey: r.PostForm.Get("key"),
	}
	began := r.Fleet.Now()
	run, err := r.Fleet.Runs.Start(r.Context(), r.Actor, request)
	if err == nil && run.Status.Ended() && run.CreatedAt.Before(began) { // The page was left open after its button had been used.
		return r.Redirect(words.RunPath(run.ID) + "?again")
	}
	return r.RedirectToRun(run, err)
}
