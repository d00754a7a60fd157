// Package scheduler runs the fleet's timers, and does the reading of Google for a scan. River's timers keep nothing across
// a restart, so they only ask what is due: every due time is in the database.
package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/stoker/stoker/internal/fleet/accounts"
	"github.com/stoker/stoker/internal/fleet/automation"
	"github.com/stoker/stoker/internal/fleet/backlogs"
	"github.com/stoker/stoker/internal/fleet/costs"
	"github.com/stoker/stoker/internal/fleet/deliveries"
	"github.com/stoker/stoker/internal/fleet/metering"
	"github.com/stoker/stoker/internal/fleet/scans"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/upkeep"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// Tick is how late timed work can be.
const Tick = 5 * time.Second

// Scheduler is the timed work of one process.
type Scheduler struct {
	DB *txn.DB
	// Every is the time between ticks.
	Every time.Duration
	// MeterEvery is the time between reads of the fleet's metrics.
	MeterEvery time.Duration
	// KeepEvents is how long a run's log outlives it.
	KeepEvents time.Duration
	Log        *slog.Logger

	mu     sync.Mutex
	pacers map[place]*rate.Limiter
}

// AddJobs gives River the workers and the timers. replicaID tells as which replica the process now works.
func (s *Scheduler) AddJobs(config *river.Config, replicaID func() string) {
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[store.TickJob]) error {
		return s.logged(ctx, "timed work failed; the next tick tries again", DoDueWork(ctx, s.DB))
	}))
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[store.ScanJob]) error {
		return s.logged(ctx, "a scan could not be recorded; it will be done again", s.RunScans(ctx, replicaID()))
	}))
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[store.RetentionJob]) error {
		return s.logged(ctx, "old logs, scans and notifications could not be removed",
			errors.Join(upkeep.RemoveOld(ctx, s.DB, s.KeepEvents), backlogs.RemoveOld(ctx, s.DB)))
	}))
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[store.QuotaJob]) error {
		s.readProjects(ctx, s.DB.Settings().Environments)
		return nil
	}))
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[store.MeterJob]) error {
		return s.logged(ctx, "the metrics could not be recorded; the next read goes on from there", Meter(ctx, s.DB))
	}))
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, _ *river.Job[store.BacklogJob]) error {
		return s.logged(ctx, "a pool's count could not be decided; the next round tries again", backlogs.Follow(ctx, s.DB))
	}))
	config.Queues[store.BacklogQueue] = river.QueueConfig{MaxWorkers: 1}
	config.Queues[store.MeterQueue] = river.QueueConfig{MaxWorkers: 1}
	config.Queues[store.TickQueue] = river.QueueConfig{MaxWorkers: 1}
	config.Queues[store.ScanQueue] = river.QueueConfig{MaxWorkers: 1}
	intervals := map[river.JobArgs]time.Duration{
		store.TickJob{}: s.Every, store.QuotaJob{}: scans.QuotaInterval, store.MeterJob{}: s.MeterEvery, store.RetentionJob{}: time.Hour,
		store.BacklogJob{}: min(backlogs.Interval, s.MeterEvery),
	}
	for job, every := range intervals {
		config.PeriodicJobs = append(config.PeriodicJobs, river.NewPeriodicJob(river.PeriodicInterval(every),
			func() (river.JobArgs, *river.InsertOpts) { return job, nil }, &river.PeriodicJobOpts{RunOnStart: true}))
	}
}

// DoDueWork is one tick. Any replica may call it at any time.
func DoDueWork(ctx context.Context, db *txn.DB) error {
	return errors.Join(automation.Tick(ctx, db), deliveries.Tick(ctx, db), scans.Tick(ctx, db), accounts.WarnOfSuspensions(ctx, db))
}

// Meter reads each environment's metrics, and then looks at the budgets. A long catch-up is spread over several calls.
func Meter(ctx context.Context, db *txn.DB) error {
	limited, cancel := context.WithTimeout(ctx, metering.Interval-10*time.Second)
	defer cancel()
	var reads errgroup.Group
	for _, env := range db.Settings().Environments {
		reads.Go(func() error {
			if err := metering.Read(limited, db, env); limited.Err() == nil {
				return err
			}
			return nil
		})
	}
	return errors.Join(reads.Wait(), costs.NotifyOfBudgets(ctx, db))
}

func (s *Scheduler) logged(ctx context.Context, message string, err error) error {
	if err != nil && ctx.Err() == nil {
		s.Log.ErrorContext(ctx, message, "error", err)
	}
	return err
}

// readProjects reads what each project allows. It only logs a failure, since Google enforces that whether or not Stoker knows it.
func (s *Scheduler) readProjects(ctx context.Context, environments []model.Environment) {
	var reads sync.WaitGroup
	for _, env := range environments {
		reads.Go(func() {
			if err := scans.ReadQuotas(ctx, s.DB, env); err != nil && ctx.Err() == nil {
				s.Log.WarnContext(ctx, "Google's quotas could not be read", "env", env.Name, "error", err)
			}
		})
		reads.Go(func() {
			if err := scans.ReadAccountObstacle(ctx, s.DB, env); err != nil && ctx.Err() == nil {
				s.Log.WarnContext(ctx, "Stoker's right to make service accounts could not be checked", "env", env.Name, "error", err)
			}
		})
	}
	reads.Wait()
}

// RunScans does the scans that wait, until there is none or another replica has one.
func (s *Scheduler) RunScans(ctx context.Context, replicaID string) error {
	for {
		task, err := scans.Start(ctx, s.DB, replicaID)
		if model.Is(err, model.NotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		began := time.Now()
		if task.Stack == "" {
			s.readProjects(ctx, task.Environments)
		}
		report, err := s.scan(ctx, task)
		if err != nil {
			return err
		}
		s.Log.InfoContext(ctx, "scan finished", "scan", task.ID, "env", task.Env, "stacks", len(task.Stacks), "noteworthy", len(report.Stacks),
			"unmanaged", len(report.Unmanaged), "unreadable", len(report.Unreadable), "milliseconds", time.Since(began).Milliseconds())
	}
}
