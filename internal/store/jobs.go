package store

import (
	"context"
	"database/sql"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

// The queues. Repairs have their own, since one may wait half an hour for Google.
const (
	RunQueue    = "runs"
	RepairQueue = "repairs"
)

// RunJob tells a worker that a run is at the head of its stack's queue. The runs table holds the order,
// so a job that is repeated or late does nothing.
type RunJob struct {
	RunID string `json:"runId"`
}

// Kind is a stored name.
func (RunJob) Kind() string { return "run" }

// InsertOpts allows one attempt: a run that broke off is marked, never resumed.
func (RunJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: RunQueue, MaxAttempts: 1} }

// RepairJob tells a worker that a stack needs repair.
type RepairJob struct {
	StackID string `json:"stackId"`
}

// Kind is a stored name.
func (RepairJob) Kind() string { return "repair" }

// InsertOpts leaves River's retries on, which go on for three weeks.
func (RepairJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: RepairQueue} }

// NewJobClient makes a River client on the database.
func (s *Store) NewJobClient(config *river.Config) (*river.Client[*sql.Tx], error) {
	return river.NewClient(riversqlite.New(s.writer), config)
}

// Enqueue adds a job, which workers see once the transaction commits.
func (tx *Tx) Enqueue(ctx context.Context, job river.JobArgs) error {
	_, err := tx.jobs.InsertTx(ctx, tx.tx, job, nil)
	return err
}
