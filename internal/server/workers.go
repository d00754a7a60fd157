package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/stoker/stoker/internal/fleet/metering"
	"github.com/stoker/stoker/internal/fleet/scheduler"
	"github.com/stoker/stoker/internal/install/toolchain"
	"github.com/stoker/stoker/internal/notify"
	"github.com/stoker/stoker/internal/runner"
	"github.com/stoker/stoker/internal/sandbox/demo"
	"github.com/stoker/stoker/stacks"
)

// spareLifetime outlasts the pauses of someone who is at work on a stack.
const spareLifetime = 9 * time.Minute

func (s *Server) startRunner(ctx context.Context, workDir string) (err error) {
	options := s.config.Tools
	options.Emulated = s.emulated()
	s.tools, err = toolchain.Ensure(ctx, options)
	if err != nil {
		return err
	}
	s.onClose(s.clouds.close)
	first := s.candidateOf(s.config.Loaded)
	if err := first.Connect(ctx); err != nil {
		return err
	}
	first.Activate()
	timed := &scheduler.Scheduler{
		DB: s.db, Every: cmp.Or(s.config.Tick, scheduler.Tick), MeterEvery: cmp.Or(s.config.MeterEvery, metering.Interval),
		KeepEvents: s.config.Retention.Events, Log: s.config.Log,
	}
	s.examples = demo.New(s.fleet, s.db, s.config.Log)
	s.onClose(s.examples.Close)
	webhooks := func() map[string]notify.Webhook { return s.inForce.Load().loaded.Webhooks }
	clouds := func() map[string]runner.Cloud { return s.inForce.Load().clouds }
	sender := &notify.Sender{DB: s.db, Webhooks: webhooks, ToSlack: s.slack.Deliver, URL: s.publicURL(), Log: s.config.Log}
	s.runner, err = runner.Start(ctx, runner.Config{
		DB: s.db, State: s.state, Clouds: clouds, Log: s.config.Log,
		Workers: s.config.Workers, Spares: s.config.Spares, Lease: s.config.Lease, Retention: s.config.Retention,
		MoreJobs: func(jobs *river.Config, replicaID func() string) {
			timed.AddJobs(jobs, replicaID)
			sender.AddJobs(jobs)
		},
		Engine: &stacks.Engine{
			SpareLifetime: spareLifetime,
			CLI:           s.tools.CLI,
			Plugins:       []stacks.Plugin{{Name: "gcp", Version: toolchain.ProviderVersion, Path: s.tools.Provider}},
			StateURL:      s.state.URL, Passphrase: s.key.Passphrase(), WorkDir: workDir,
		},
	})
	if err != nil {
		return err
	}
	if err := s.reloader.Begin(ctx, first, s.runner.ReplicaID); err != nil {
		return errors.Join(err, s.runner.Stop(ctx))
	}
	return nil
}
