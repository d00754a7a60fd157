package runner

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/stoker/stoker/internal/fleet/admission"
	"github.com/stoker/stoker/internal/fleet/automation"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/worker"
	"github.com/stoker/stoker/internal/install/backend"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/stacks"
)

// Config is what a Runner works with.
type Config struct {
	DB     *txn.DB
	State  *backend.Backend
	Engine *stacks.Engine
	// Clouds returns one for each environment that is configured now, by its name.
	Clouds  func() map[string]Cloud
	Workers int
	// Spares is how many engines are started ahead of need.
	Spares int
	// Lease is how long a silent replica of a shared store keeps its stacks.
	Lease     time.Duration
	Retention Retention
	// MoreJobs adds other work to the process's River client.
	MoreJobs func(config *river.Config, replicaID func() string)
	Log      *slog.Logger
}

// Retention is how much of the past is kept.
type Retention struct {
	// Events is how long a run's log outlives it.
	Events time.Duration
	// History is how many operations keep their files in each stack's Pulumi state.
	History int
}

// Runner is the workers of one process.
type Runner struct {
	Config
	jobs       *river.Client[*sql.Tx]
	term       atomic.Pointer[term]
	stopLoops  context.CancelFunc
	stopSpares func() error
	loops      sync.WaitGroup
}

// Start recovers from the previous process, and starts the workers.
func Start(ctx context.Context, config Config) (*Runner, error) {
	r := &Runner{Config: config}
	if err := r.Engine.Sweep(ctx); err != nil {
		return nil, fmt.Errorf("ending the engines of an earlier Stoker: %w", err)
	}
	if !r.DB.Store.Shared() { // Then every other replica is an earlier process, whose engines were just swept.
		r.Lease = forever
		if err := worker.Dismiss(ctx, r.DB, func(model.Replica) bool { return true }); err != nil {
			return nil, err
		}
	}
	if err := r.recover(ctx); err != nil {
		return nil, err
	}
	if err := r.join(ctx); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	var envs [][]string
	clouds := r.Clouds()
	for _, name := range slices.Sorted(maps.Keys(clouds)) {
		envs = append(envs, r.engineEnv(clouds[name]))
	}
	r.stopSpares = r.Engine.StartAhead(r.Spares, envs...)
	if err := r.startJobs(ctx); err != nil {
		return nil, errors.Join(err, r.stopSpares())
	}
	ctx, r.stopLoops = context.WithCancel(ctx)
	r.loops.Go(func() { r.every(ctx, r.Lease/10, r.Lease/4, "the lease could not be renewed", r.keepTerm) })
	r.loops.Go(func() { r.every(ctx, recoverEvery, time.Minute, "the search for abandoned work failed", r.recover) })
	r.loops.Go(func() {
		r.every(ctx, reconcileEvery, time.Minute, "stacks could not be kept at their capacity", r.reconcile)
	})
	r.loops.Go(func() {
		r.every(ctx, recoverEvery, time.Minute, "the stacks' reservations could not be read", r.catchUp)
	})
	expected, stopListening := r.DB.Store.Listen(store.RunExpected)
	r.loops.Go(func() {
		defer stopListening()
		r.wakeSpares(ctx, expected)
	})
	return r, nil
}

func (r *Runner) wakeSpares(ctx context.Context, expected <-chan struct{}) {
	for {
		select {
		case <-expected:
			r.Engine.Expect()
		case <-ctx.Done():
			return
		}
	}
}

func (r *Runner) catchUp(ctx context.Context) error { return admission.CatchUp(ctx, r.DB.View()) }

func (r *Runner) engineEnv(cloud Cloud) []string { return slices.Concat(cloud.EngineEnv, r.State.Env) }

func (r *Runner) recover(ctx context.Context) error { return worker.Recover(ctx, r.DB) }

func (r *Runner) reconcile(ctx context.Context) error { return automation.Reconcile(ctx, r.DB) }

func (r *Runner) startJobs(ctx context.Context) (err error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(r.runJob))
	river.AddWorker(workers, river.WorkFunc(r.repairJob))
	river.AddWorker(workers, river.WorkFunc(r.observeJob))
	river.AddWorker(workers, river.WorkFunc(func(ctx context.Context, job *river.Job[store.DropStateJob]) error {
		return r.State.Drop(ctx, job.Args.StackID)
	}))
	// These start no process. A lowering must find a worker even while Google hangs for many others.
	const scalesAtOnce, readsAtOnce, loweringsAtOnce = 16, 16, 500
	config := &river.Config{
		Workers: workers,
		Queues: map[string]river.QueueConfig{
			store.RunQueue: {MaxWorkers: r.Workers}, store.RepairQueue: {MaxWorkers: r.Workers}, store.ChoreQueue: {MaxWorkers: 1},
			store.ScaleQueue:     {MaxWorkers: scalesAtOnce},
			store.AutoscaleQueue: {MaxWorkers: scalesAtOnce, FetchPollInterval: 400 * time.Millisecond},
			store.LoweringQueue:  {MaxWorkers: loweringsAtOnce, FetchPollInterval: 400 * time.Millisecond}, // In case a notification is lost.
			store.ObserveQueue:   {MaxWorkers: readsAtOnce}, store.JobRollbackQueue: {MaxWorkers: r.Workers},
		},
		CompletedJobRetentionPeriod: time.Hour, // Each tick leaves one.
		// Each kind has its own limit. This one is above them all; with none, River would never clear
		// the job of a killed process.
		JobTimeout:    kinds.LongestRun() + 4*time.Hour,
		FetchCooldown: 5 * time.Millisecond,
		Logger:        slog.New(atLeast{r.Log.Handler(), slog.LevelWarn}),
	}
	r.MoreJobs(config, r.ReplicaID)
	r.jobs, err = r.DB.Store.NewJobClient(config)
	if err != nil {
		return err
	}
	return r.jobs.Start(ctx)
}

// ReplicaID tells as which replica the process now works.
func (r *Runner) ReplicaID() string { return r.term.Load().replicaID }

// reaches tells whether this replica has an environment. One that has not yet read a new config file may not.
func (r *Runner) reaches(env string) bool {
	_, has := r.Clouds()[env]
	return has
}

// errLeftToOthers puts a job back, for a replica that has its environment.
var errLeftToOthers = river.JobSnooze(time.Second)

// Ready answers an error while this process may not drive engines.
func (r *Runner) Ready() error {
	if r.term.Load().Err() != nil {
		return errNoTerm
	}
	return nil
}

// Stop takes no more work, and lets active runs finish until grace is done. The rest are interrupted.
// Queued runs stay queued.
func (r *Runner) Stop(grace context.Context) error {
	err := r.jobs.Stop(grace)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(grace), 20*time.Second) // For a database that is gone.
	defer cancel()
	if err != nil && grace.Err() != nil {
		err = r.jobs.StopAndCancel(ctx)
	}
	r.stopLoops()
	r.loops.Wait()
	return errors.Join(err, r.stopSpares(), r.leave(ctx))
}

// atLeast drops the records of a library that says at length that all is well.
type atLeast struct {
	slog.Handler
	level slog.Level
}

func (h atLeast) Enabled(_ context.Context, level slog.Level) bool { return level >= h.level }
