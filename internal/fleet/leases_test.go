package fleet_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/settings"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/upkeep"
	"github.com/stoker/stoker/internal/fleet/worker"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/programs/spec"
)

func TestAWorkerThatWasTakenForDeadWritesNothing(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.check(b.save(admin, "pool", "", ""))
		id := b.begin(model.OpUp)
		next := b.request(model.OpDestroy)
		b.check(worker.Recover(ctx, b.db))
		if status := b.run(id).Status; status != model.RunRunning {
			b.t.Fatalf("a live replica's run is %s", status)
		}

		b.die()
		for _, err := range []error{
			b.lease(id).Record(ctx, make([]model.Event, 1)), b.lease(id).BeginChange(ctx),
			b.lease(id).FinishRun(ctx, runtype.Outcome{Status: model.RunSucceeded}), errorOf(b.lease(id).Repaired(ctx, model.LiveResource{}, model.Observation{})),
			errorOf(worker.NewLease(b.db, model.Lease{ID: "late", ReplicaID: "first", RunID: next}).StartRun(ctx)),
		} {
			b.refused(err, model.Conflict)
		}
		if run := b.run(id); run.Status != model.RunInterrupted || !b.stack().HasResources {
			b.t.Errorf("the run is %+v, and the stack %+v", run, b.stack())
		}
		b.check(errorOf(b.start(next)))
	})
}

func TestARunAndARepairNeverShareAStack(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.check(b.save(admin, "pool", "", ""))
		repair := func() error {
			return errorOf(worker.NewLease(b.db, model.Lease{ID: "repair", ReplicaID: *b.replica, StackID: b.stack().ID}).StartRepair(ctx))
		}
		b.refused(repair(), model.Conflict)
		b.begin(model.OpUp)
		b.refused(repair(), model.Conflict)
		b.die()
		b.check(repair())

		next := b.request(model.OpDestroy)
		b.refused(errorOf(b.start(next)), model.Conflict)
		if waits := b.run(next).WaitingFor(); waits != "repair" {
			b.t.Errorf("the run waits for %q", waits)
		}
		b.check(b.lease("repair").EndRepair(ctx))
		for range 2 { // The answer to the first claim may be lost.
			b.check(errorOf(b.start(next)))
		}
		if _, events, err := b.RunLog.Events(ctx, admin, next); len(events) != 2 {
			b.t.Errorf("the run's events are %v (%v)", events, err)
		}
	})
}

func TestAReplicaWithAnotherConfigCannotMisplaceAStack(t *testing.T) {
	t.Parallel()
	address := migrated.PostgreSQL(t)
	b := newBench(t, address)
	db, err := store.Open(t.Context(), address)
	b.check(err)
	defer db.Close()
	open := func(env model.Environment) (*txn.DB, error) {
		other := &txn.DB{Store: db}
		other.Use(&settings.Settings{Catalog: spec.DefaultCatalog(), Environments: []model.Environment{env}})
		return other, errorOf(openFleet(t.Context(), other))
	}
	if _, err := open(model.Environment{Name: "dev", Project: "another"}); err == nil || !strings.Contains(err.Error(), "stop them first") {
		t.Errorf("another project for an empty environment: %v", err)
	}
	older, err := open(model.Environment{Name: "prod", Project: "acme-prod"})
	b.check(err)
	b.check(b.save(admin, "pool", "", ""))
	id := b.request(model.OpUp)
	b.refused(errorOf(worker.NewLease(older, model.Lease{ID: "other", ReplicaID: *b.replica, RunID: id}).StartRun(t.Context())), model.NotFound)
	b.check(errorOf(b.start(id)))
}

func TestAMovingStackKeepsBothPlacesUntilTheOldIsEmpty(t *testing.T) {
	onBoth(t, func(b bench) {
		b.check(b.save(admin, "pool", "", "protect: true"))
		b.succeed(b.begin(model.OpUp), "uid")
		up := runs.Request{Env: "dev", Name: "pool", Operation: model.OpUp}
		b.check(b.save(admin, "pool", "", "region: us-east4"))
		b.refused(errorOf(b.Runs.Start(b.t.Context(), admin, up)), model.Conflict)
		b.check(b.save(admin, "pool", "", ""))
		b.succeed(b.begin(model.OpUp), "uid")

		b.check(b.save(admin, "pool", "", "region: us-east4, split: [{revision: pool-00001-abc, percent: 100}]"))
		b.refused(errorOf(b.Runs.Start(b.t.Context(), admin, up)), model.Conflict)
		b.check(b.save(admin, "pool", "", "region: us-east4"))
		b.refused(b.save(admin, "twin", "", "resourceName: pool"), model.Conflict)
		b.refused(b.save(admin, "twin", "", "resourceName: pool, region: us-east4"), model.Conflict)
		b.succeed(b.begin(model.OpUp), "another uid")
		b.check(b.save(admin, "twin", "", "resourceName: pool"))
	})
}

func TestAnExpiredLogKeepsItsRunAndItsLastEvent(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.check(b.save(admin, "pool", "", ""))
		var ended []string
		for range 25 { // More than expire at once.
			ended = append(ended, b.request(model.OpPreview))
			b.check(errorOf(b.Runs.Cancel(ctx, admin, ended[len(ended)-1], false)))
		}
		running := b.begin(model.OpUp)
		b.check(upkeep.RemoveOld(ctx, b.db, time.Hour))
		if b.run(ended[0]).LogExpired {
			b.t.Error("a young log expired")
		}
		b.check(upkeep.RemoveOld(ctx, b.db, -time.Hour))
		for _, id := range ended {
			if run, events, err := b.RunLog.Events(ctx, admin, id); !run.LogExpired || len(events) != 1 || events[0].ID != 3 || events[0].Type != model.EventDone {
				b.t.Fatalf("%+v has %+v (%v)", run, events, err)
			}
		}
		if _, events, err := b.RunLog.Events(ctx, admin, running); len(events) != 2 {
			b.t.Errorf("the running run has %+v (%v)", events, err)
		}
	})
}
