package fleet

import (
	"context"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

const (
	eventBatch = 500
	// lookAgain makes up for a signal that is lost, and keeps a silent stream's connection open.
	lookAgain = 5 * time.Second
)

// Await returns the run once reached accepts it, or as it stands when limit fires. limit may be nil.
func (f *Fleet) Await(ctx context.Context, actor model.Actor, id string, limit <-chan time.Time, reached func(model.Run) bool) (model.Run, error) {
	return await(ctx, f.store, stateOf(id), limit, reached, func() (model.Run, error) { return f.Run(ctx, actor, id) })
}

func await[T any](ctx context.Context, db *store.Store, topic store.Topic, limit <-chan time.Time, reached func(T) bool, read func() (T, error)) (T, error) {
	wake, stop := db.Listen(topic)
	defer stop()
	for {
		value, err := read()
		if err != nil || reached(value) {
			return value, err
		}
		select {
		case <-wake:
		case <-time.After(lookAgain):
		case <-limit:
			return read()
		case <-ctx.Done():
			return value, ctx.Err()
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
		events, err := f.store.Events(ctx, id, lastID(all, 0), eventBatch)
		if all = append(all, events...); err != nil || len(events) < eventBatch {
			return run, all, err
		}
	}
}

// Follow delivers a run's events from the one after an id, each once and in order, until the last. It
// delivers an empty batch at first, now and then during a silence, and when the run's place changes.
func (f *Fleet) Follow(ctx context.Context, actor model.Actor, id string, after int, deliver func(model.Run, []model.Event) error) error {
	wake, stop := f.store.Listen(eventsOf(id))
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
		if after = lastID(events, after); len(events) == eventBatch {
			continue
		}
		select {
		case <-wake:
		case <-time.After(lookAgain):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// lastID cannot come from counting, since a log that has expired keeps only its last event.
func lastID(events []model.Event, otherwise int) int {
	if len(events) == 0 {
		return otherwise
	}
	return events[len(events)-1].ID
}
