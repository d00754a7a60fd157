package fleet_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet/audit"
	"github.com/stoker/stoker/internal/fleet/deliveries"
	"github.com/stoker/stoker/internal/fleet/findings"
	"github.com/stoker/stoker/internal/fleet/scans"
	"github.com/stoker/stoker/internal/fleet/upkeep"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
	"github.com/stoker/stoker/internal/workload/policy"
)

const hookLane = "webhook/hook"

func (b bench) routed(routes ...model.Route) bench {
	b.db.Settings().Routes = routes
	return b.under(policy.Policy{Approval: policy.Approval{Destructive: true}})
}

// nextDelivery is zero if the lane has none to give.
func (b bench) nextDelivery() deliveries.Pending {
	b.t.Helper()
	pending, err := deliveries.Start(b.t.Context(), b.db, hookLane)
	if !model.Is(err, model.NotFound) {
		b.check(err)
	}
	return pending
}

// hears delivers all that is due, and checks the summaries.
func (b bench) hears(want ...string) {
	b.t.Helper()
	var got []string
	for pending := b.nextDelivery(); pending.ID != ""; pending = b.nextDelivery() {
		var notice wire.Notice
		b.check(json.Unmarshal([]byte(pending.Body), &notice))
		got = append(got, notice.Data.Summary)
		b.check(deliveries.Finish(b.t.Context(), b.db, pending, nil))
	}
	b.want(slices.Equal(got, want), "heard %q, want %q", got, want)
}

func (b bench) see(seen model.Observation) {
	b.t.Helper()
	task := b.startScan()
	b.check(errorOf(b.recordScan(task, scans.Result{Observations: map[string]model.Observation{task.Stacks[0].ID: seen}})))
}

func TestEachThingIsAnnouncedOnceToThoseWhoAsked(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b = b.routed(model.Route{Name: "hook"}, model.Route{Name: "vision", Teams: []string{"vision"}}, model.Route{Name: "prod", Envs: []string{"prod"}},
			model.Route{Name: "pager", Types: []model.NoticeType{model.NoticeRunFailed, model.NoticeNotReady}})
		b.deploy("scaling: {instances: 2}")
		b.scan(2)
		b.hears("Deploy version 1 of dev/pool: succeeded.")

		const found, resolved = "dev/pool has drifted in 1 field.", "The drift of dev/pool is resolved."
		for _, instances := range []int{5, 5, 3, 5} {
			b.scan(instances)
		}
		b.see(model.Observation{Failure: "Google is down."})
		b.scan(5)
		b.hears(found)
		b.scan(9)
		b.check(errorOf(b.Findings.Accept(ctx, admin, findings.Selection{RunTarget: ask}, model.Deadline{In: time.Hour})))
		b.scan(9)
		b.hears(found, resolved)
		b.tick(time.Hour)
		b.scan(9)
		b.scan(2)
		b.scan(2)
		b.hears(found, resolved)

		for _, trouble := range []*model.Trouble{
			{Problem: model.NotReady, Message: "a"}, {Problem: model.NotReady, Message: "b"}, nil, {Problem: model.NotReady},
			{Problem: model.ExecutionFailed, Execution: "x"}, nil, {Problem: model.ExecutionFailed, Execution: "x"}, {Problem: model.ExecutionFailed, Execution: "y"},
		} {
			live := b.stack()
			live.Spec.Labels = map[string]string{"stoker-stack": live.ID}
			b.see(model.Observation{Workload: &model.LiveWorkload{Spec: live.Spec, Capacity: live.Capacity, Trouble: trouble}})
		}
		b.hears("dev/pool is not ready.", "dev/pool is not ready.", "An execution of dev/pool failed.", "An execution of dev/pool failed.")

		b.check(errorOf(b.Automation.SetExpiry(ctx, admin, "dev", "pool", model.ExpiryParks, model.Deadline{In: 25 * time.Hour})))
		b.tick(time.Hour - time.Second)
		b.hears()
		b.tick(time.Second)
		b.scan(2)
		b.check(errorOf(b.Automation.Extend(ctx, admin, "dev", "pool", time.Hour, time.Time{})))
		b.hears("dev/pool will be parked at 14:00 UTC on Jan 5, 2027.")
		b.tick(time.Hour)
		b.hears("dev/pool will be parked at 15:00 UTC on Jan 5, 2027.")

		b.check(errorOf(b.Scaling.Scale(ctx, admin, ask, 1, 0)))
		b.work(model.RunFailed)
		b.see(model.Observation{})
		id := b.waiting(b.ask(developer, "pool", model.OpDestroy))
		b.check(b.approve(approver, id))
		b.work(model.RunSucceeded)
		b.check(b.Stacks.Forget(ctx, admin, "dev", "pool"))
		b.hears("The count of dev/pool has not been lowered yet. Stoker goes on trying.", "Scale to 1 of dev/pool: failed.",
			"dev/pool was deleted outside Stoker.", "Destroy of dev/pool: awaiting approval.",
			"dev/pool is being destroyed, which ends its drift.", "Destroy of dev/pool: succeeded.")

		all, err := b.Deliveries.List(ctx, admin, false, "", 100)
		var others []string
		for _, d := range slices.Backward(all.Items) {
			if d.Target != "hook" {
				others = append(others, d.Target+" "+string(d.Type))
			}
		}
		b.want(err == nil && strings.Join(others, ", ") == "pager workload.notReady, pager workload.notReady, pager run.finished", "%v, %v", others, err)
	})
}

func TestADeliveryBacksOffOutlivesItsWorkerAndGivesUpInSight(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b = b.routed(model.Route{Name: "hook"})
		b.deploy("scaling: {instances: 2}")
		b.scan(9)
		dueIn := func(pause time.Duration) deliveries.Pending {
			b.t.Helper()
			b.clock.Add(int64(pause - time.Millisecond))
			b.want(b.nextDelivery().ID == "", "it came before %s", pause)
			b.clock.Add(int64(time.Millisecond))
			return b.nextDelivery()
		}
		miss := func(pending deliveries.Pending, retryAfter time.Duration) {
			b.t.Helper()
			b.want(pending.Type == model.NoticeRunFinished, "%+v", pending)
			b.check(deliveries.Finish(ctx, b.db, pending, &model.DeliveryError{Reason: "No.\x00\xff", RetryAfter: retryAfter}))
		}
		first := b.nextDelivery() // Its worker dies.
		miss(dueIn(time.Minute), 2*time.Hour)
		b.says(errorOf(b.Deliveries.Retry(ctx, developer, first.ID)), model.Conflict, "has asked Stoker to wait until 2027-01-04 14:01:00 UTC")
		b.want(slices.Equal(b.log(audit.Query{Action: "retryNotification"}), []string{"developer retryNotification refused"}), "%v", b.log(audit.Query{}))
		miss(dueIn(2*time.Hour), 0)
		b.hears("dev/pool has drifted in 1 field.")
		for _, seconds := range []time.Duration{20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600} {
			miss(dueIn(seconds*time.Second), 0)
		}
		b.clock.Add(int64(72 * time.Hour))
		miss(b.nextDelivery(), 0)
		b.clock.Add(int64(72 * time.Hour))
		b.hears()
		failing, err := b.Deliveries.List(ctx, developer, true, "", 10)
		b.want(err == nil && len(failing.Items) == 1 && failing.Items[0].Status == model.DeliveryFailed && failing.Items[0].Attempts == 14, "%+v, %v", failing, err)
		b.check(errorOf(b.Deliveries.Retry(ctx, developer, first.ID)))
		b.hears("Deploy version 1 of dev/pool: succeeded.")
		b.refused(errorOf(b.Deliveries.Retry(ctx, developer, first.ID)), model.Conflict)

		b.clock.Add(int64(28 * 24 * time.Hour))
		b.check(upkeep.RemoveOld(ctx, b.db, time.Hour))
		kept, err := b.Deliveries.List(ctx, admin, false, "", 10)
		b.want(err == nil && len(kept.Items) == 1 && kept.Items[0].ID == first.ID, "%+v, %v", kept, err)
	})
}
