package fleet

import (
	"context"
	"time"

	"github.com/stoker/stoker/internal/model"
)

const (
	eventBatch = 500
	heartbeat  = 15 * time.Second
)

// Await returns the run once reached accepts it, or as it stands when limit fires. limit may be nil.
func (f *Fleet) Await(ctx context.Context, actor model.Actor, id string, limit <-chan time.Time, reached func(model.Run) bool) (model.Run, error) {
	wake, stop := f.signals.listen(stateOf(id))
	defer stop()
	for {
		run, err := f.Run(ctx, actor, id)
		if err != nil || reached(run) {
			return run, err
		}
		select {
		case <-wake:
		case <-limit:
			return f.Run(ctx, actor, id)
		case <-ctx.Done():
			return run, ctx.Err()
		}
	}
}

// Events returns the events that a run has so far.
func (f *Fleet) Events(ctx context.Context, actor model.Actor, id string) (model.Run, []model.Event, error) {
	// The run is read first: if it has ended, its events are then complete.
	run, err := f.Run(ctx, actor, id)
	if err != nil {
		return run, nil, err
	}
	var all []model.Event
	for {
		events, err := f.store.Events(ctx, id, len(all), eventBatch)
		if all = append(all, events...); err != nil || len(events) < eventBatch {
			return run, all, err
		}
	}
}

// Follow delivers a run's events from the one after an id, each once and in order, until the last. It
// delivers an empty batch at first, now and then during a silence, and when the run's place changes.
func (f *Fleet) Follow(ctx context.Context, actor model.Actor, id string, after int, deliver func(model.Run, []model.Event) error) error {
	wake, stop := f.signals.listen(eventsOf(id))
	defer stop()
	for {
		run, err := f.Run(ctx, actor, id)
		if err != nil {
			return err
		}
		events, err := f.store.Events(ctx, id, after, eventBatch)
		if err != nil {
			return err
		}
		done := len(events) > 0 && events[len(events)-1].Type == model.EventDone
		if done && !run.Status.Ended() { // It ended between the two reads.
			continue
		}
		if err := deliver(run, events); err != nil || done || (run.Status.Ended() && len(events) == 0) {
			return err
		}
		if after += len(events); len(events) == eventBatch {
			continue
		}
		select {
		case <-wake:
		case <-time.After(heartbeat):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
