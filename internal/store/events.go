package store

import (
	"context"

	"github.com/stoker/stoker/internal/model"
)

// Events lists a run's events from the one after an id.
func (r Reads) Events(ctx context.Context, runID string, after, limit int) ([]model.Event, error) {
	return all(ctx, r.db, func(e *model.Event) []any { return []any{jsonColumn(e)} },
		`SELECT body FROM events WHERE run_id = $1 AND id > $2 ORDER BY id LIMIT $3`, runID, after, limit)
}

// AppendEvents numbers events and adds them to a run's log.
func (tx *Tx) AppendEvents(ctx context.Context, runID string, events ...model.Event) error {
	last, err := one(ctx, tx.db, "event", self[int], `SELECT coalesce(max(id), 0) FROM events WHERE run_id = $1`, runID)
	if err != nil {
		return err
	}
	for i, e := range events {
		e.ID = last + 1 + i
		if err := tx.exec(ctx, `INSERT INTO events (run_id, id, body) VALUES ($1, $2, $3)`, runID, e.ID, jsonColumn(&e)); err != nil {
			return err
		}
	}
	return nil
}
