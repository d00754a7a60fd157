package fleet_test

import (
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet/findings"
	"github.com/stoker/stoker/internal/fleet/restore"
	"github.com/stoker/stoker/internal/fleet/scans"
	"github.com/stoker/stoker/internal/fleet/upkeep"
	"github.com/stoker/stoker/internal/fleet/worker"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/test/await"
)

func (b bench) startScan() scans.Task {
	b.t.Helper()
	b.check(errorOf(b.Scans.Request(b.t.Context(), admin, "", "")))
	task, err := scans.Start(b.t.Context(), b.db, *b.replica)
	b.check(err)
	return task
}

// finishScan reports each stack as its spec has it, but for the count. With a negative one it is gone.
func (b bench) finishScan(task scans.Task, instances int) model.Report {
	b.t.Helper()
	survey := scans.Result{Observations: map[string]model.Observation{}}
	for _, stack := range task.Stacks {
		live := &model.LiveWorkload{Spec: stack.Spec, Capacity: model.Capacity{Instances: instances, Source: model.FromSpec}}
		live.Spec.Labels = map[string]string{"stoker-stack": stack.ID}
		if instances >= 0 {
			survey.Observations[stack.ID] = model.Observation{Workload: live}
		}
	}
	report, err := b.recordScan(task, survey)
	b.check(err)
	return report
}

func (b bench) scan(instances int) model.Report {
	b.t.Helper()
	return b.finishScan(b.startScan(), instances)
}

func TestScheduledScansRunOnceNeverOverlapAndResume(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.db.Settings().Environments = []model.Environment{{Name: "dev", Project: "acme", Scan: "TZ=UTC */5 * * * *"}, {Name: "prod", Project: "acme-prod"}}
		var err error
		b.Fleet, err = openFleet(ctx, b.db)
		b.check(err)
		b.check(worker.Join(ctx, b.db, "second", time.Hour))
		waiting := func(after time.Duration, want int) {
			b.t.Helper()
			b.clock.Add(int64(after))
			var replicas sync.WaitGroup
			for range 3 {
				replicas.Go(func() { b.tick(0) })
			}
			await.Return(b.t, "the replicas end", replicas.Wait)
			scans, err := b.db.Store.UnfinishedScans(ctx)
			b.want(err == nil && len(scans) == want, "at %s there are %d scans, want %d: %v", b.Now(), len(scans), want, err)
		}
		waiting(0, 0)
		waiting(5*time.Minute-time.Second, 0)
		waiting(time.Second, 1)
		first, err := scans.Start(ctx, b.db, *b.replica)
		b.want(err == nil && first.Env == "dev" && len(first.Environments) == 1, "the scan is %+v: %v", first, err)

		waiting(48*time.Hour, 2)
		waiting(5*time.Minute, 2)
		b.refused(errorOf(scans.Start(ctx, b.db, "second")), model.NotFound)

		b.die()
		again, err := scans.Start(ctx, b.db, "second")
		b.want(err == nil && again.ID == first.ID, "after a replica's death the scan is %+v: %v", again, err)
		b.refused(errorOf(b.recordScan(first, scans.Result{})), model.Conflict)
		b.finishScan(again, 0)
		waiting(0, 1)

		b.tick(25 * time.Hour)
		b.check(upkeep.RemoveOld(ctx, b.db, time.Hour))
		b.refused(errorOf(b.Scans.Await(await.Context(b.t), admin, first.ID, nil)), model.NotFound)
	})
}

func TestAScanDropsWhatItSawWhileStokerMadeAChange(t *testing.T) {
	onBoth(t, func(b bench) {
		skipped := func(report model.Report) {
			b.t.Helper()
			b.want(len(report.Skipped) == 1 && report.Stacks == nil && b.stack().Drift.Fields == nil, "the report is %+v", report)
		}
		b.deploy("")
		up := b.begin(model.OpUp)
		skipped(b.scan(9))
		during := b.startScan()
		b.succeed(up, "uid")
		skipped(b.finishScan(during, 9))

		around := b.startScan()
		b.check(errorOf(b.Scaling.Scale(b.t.Context(), admin, ask, 3, 0)))
		b.after(0, "scale scale 3")
		skipped(b.finishScan(around, 1))
		b.want(b.scan(1).Stacks[0].Drift.Status() == model.Drifted, "the next scan finds nothing")
	})
}

func TestRoundsAreForgottenAfterAQuietDay(t *testing.T) {
	onBoth(t, func(b bench) {
		b.deploy("drift: {action: revert}")
		round := func(want string) {
			b.t.Helper()
			b.scan(7)
			b.after(0, want)
		}
		for range model.MaxAutoReverts {
			round("revert scale 1")
			b.after(20*time.Hour, "")
			b.scan(1)
		}
		round("")
		b.after(48*time.Hour, "")
		round("")
		b.scan(1)
		round("revert scale 1")

		b.scan(7)
		b.check(errorOf(b.Findings.Accept(b.t.Context(), admin, findings.Selection{RunTarget: ask}, model.Deadline{In: time.Hour})))
		b.after(0, "revert cancelled")
		b.after(time.Hour, "")
		b.want(b.stack().Drift.CostChange.HourlyMax > 5, "after the acceptance: %+v", b.stack().Drift)
	})
}

func TestARestoredStackIsNeitherWokenNorMadeAgain(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy(nightly + ", drift: {action: revert}")
		b.check(b.db.Store.InTx(ctx, func(tx *store.Tx) error { return restore.MarkAsBackup(ctx, tx) }))
		b.check(errorOf(openFleet(ctx, b.db)))
		b.want(b.stack().Hold != nil && b.stack().NeedsAttention(), "it is not on hold")
		b.after(7*time.Hour, "")

		lease := model.Lease{ID: "repair", ReplicaID: *b.replica, StackID: b.stack().ID}
		b.check(errors.Join(errorOf(worker.NewLease(b.db, lease).StartRepair(ctx)), errorOf(b.lease(lease.ID).Repaired(ctx, model.LiveResource{}, model.Observation{})), b.lease(lease.ID).EndRepair(ctx)))
		b.check(errorOf(b.Automation.EndHold(ctx, admin, "dev", "pool")))
		b.want(b.scan(-1).Stacks[0].Drift.Status() == model.DriftMissing, "it is not reported as missing")
		b.after(12*time.Hour, "")

		b.check(b.save(admin, "pool", "", "scaling: {instances: 9}"))
		b.check(errorOf(b.Findings.Revert(ctx, admin, findings.Selection{RunTarget: ask})))
		b.after(0, "revert up 2")
	})
}

func TestAnotherTeamSeesNoFindingAndChangesNoCapacity(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx, outsider := b.t.Context(), model.Actor{Name: "outsider", Roles: map[string]model.Role{"vision": model.Developer}}
		b.deploy("")
		task := b.startScan()
		b.finishScan(task, 9)
		own, err := b.Scans.Request(ctx, admin, "dev", "pool")
		b.check(err)

		scan, err := b.Scans.Await(await.Context(b.t), outsider, task.ID, nil)
		found, findErr := b.Findings.List(ctx, outsider)
		b.want(err == nil && findErr == nil && len(scan.Report.Checked)+len(slices.Concat(scan.Report.Stacks, found.Stacks)) == 0, "it sees %+v and %+v", scan, found)
		soon, all := model.Deadline{In: time.Hour}, findings.Selection{RunTarget: ask}
		for _, err := range []error{
			errorOf(b.Scans.Await(await.Context(b.t), outsider, own.ID, nil)), errorOf(b.Scans.Request(ctx, outsider, "dev", "pool")),
			errorOf(b.Scaling.Scale(ctx, outsider, ask, 1, 0)), errorOf(b.Scaling.Park(ctx, outsider, ask)), errorOf(b.Scaling.Resume(ctx, outsider, ask)),
			errorOf(b.Scaling.ParkTeam(ctx, outsider, model.DefaultTeam, "", true)), errorOf(b.Automation.Hold(ctx, outsider, "dev", "pool", "", 0)),
			errorOf(b.Automation.SetExpiry(ctx, outsider, "dev", "pool", model.ExpiryDestroys, soon)),
			errorOf(b.Findings.Revert(ctx, outsider, all)), errorOf(b.Findings.Adopt(ctx, outsider, all)), errorOf(b.Findings.Accept(ctx, outsider, all, soon)),
		} {
			b.refused(err, model.NotFound)
		}
	})
}

// recordScan records a result in one pass, and ends the scan.
func (b bench) recordScan(task scans.Task, result scans.Result) (report model.Report, err error) {
	ctx := b.t.Context()
	if err := scans.Record(ctx, b.db, task, task.Stacks, result, &report); err != nil {
		return report, err
	}
	if err := scans.RecordLists(ctx, b.db, task, result, &report); err != nil {
		return report, err
	}
	return report, scans.Finish(ctx, b.db, task, report)
}
