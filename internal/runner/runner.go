// Package runner claims runs from the fleet, drives the engine through them, and repairs the stacks of
// those that did not end cleanly.
package runner

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"

	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/stacks"
)

// Config is what a Runner works with.
type Config struct {
	Fleet  *fleet.Fleet
	Store  *store.Store
	Engine *stacks.Engine
	// Clouds has one for each environment, by its name.
	Clouds  map[string]Cloud
	Workers int
	Log     *slog.Logger
}

// Runner is the workers of one process.
type Runner struct {
	Config
	jobs  *river.Client[*sql.Tx]
	locks stackLocks
}

// Start recovers from the previous process, and starts the workers. No other process may use the store.
func Start(ctx context.Context, config Config) (*Runner, error) {
	r := &Runner{Config: config}
	if err := r.Engine.Sweep(ctx); err != nil {
		return nil, fmt.Errorf("ending the engines of an earlier Stoker: %w", err)
	}
	if err := r.Fleet.Resume(ctx, model.System); err != nil {
		return nil, err
	}

	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[store.RunJob]) error {
		return r.work(ctx, job.Args.RunID)
	}))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[store.RepairJob]) error {
		return r.repairInBackground(ctx, job.Args.StackID)
	}))
	var err error
	r.jobs, err = r.Store.NewJobClient(&river.Config{
		Workers: workers,
		Queues:  map[string]river.QueueConfig{store.RunQueue: {MaxWorkers: r.Workers}, store.RepairQueue: {MaxWorkers: r.Workers}},
		// Each kind has its own limit. This one is far above them all; with none, River would never clear
		// the job of a killed process.
		JobTimeout:    24 * time.Hour,
		FetchCooldown: 5 * time.Millisecond,
		Logger:        slog.New(atLeast{r.Log.Handler(), slog.LevelWarn}),
	})
	if err != nil {
		return nil, err
	}
	return r, r.jobs.Start(context.WithoutCancel(ctx))
}

// Stop takes no more work, and lets active runs finish until grace is done. The rest are interrupted.
// Queued runs stay queued.
func (r *Runner) Stop(grace context.Context) error {
	if err := r.jobs.Stop(grace); err == nil || grace.Err() == nil {
		return err
	}
	return r.jobs.StopAndCancel(context.WithoutCancel(grace))
}

// atLeast drops the records of a library that says at length that all is well.
type atLeast struct {
	slog.Handler
	level slog.Level
}

func (h atLeast) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }

// persist retries a write that the database failed, since a run whose end is not stored blocks its
// stack. It goes on after ctx is done, for the sake of runs that a shutdown interrupts.
func (r *Runner) persist(ctx context.Context, write func(context.Context) error) error {
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 10*time.Second) {
		err := write(context.WithoutCancel(ctx))
		if !model.Is(err, model.Internal) {
			return err
		}
		r.Log.Error("the database failed; trying again", "error", err)
		if sleep(ctx, pause) != nil {
			return errors.Join(err, ctx.Err())
		}
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
