package fleet_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet/accounts"
	"github.com/stoker/stoker/internal/fleet/audit"
	"github.com/stoker/stoker/internal/fleet/backlogs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/internal/workload/policy"
)

const (
	onReports      = "scaling: {max: 8, backlog: {reported: true, perInstance: 20, scaleDownAfter: 10m}}"
	onSubscription = "scaling: {max: 8, backlog: {subscription: jobs, perInstance: 20, scaleDownAfter: 10m}}"
)

func (b bench) report(actor model.Actor, messages int) error {
	return errorOf(b.Backlogs.Report(b.t.Context(), actor, "dev", "pool", backlogs.BacklogReport{Messages: messages}))
}

// scaleAll plays the worker of every stack's queued scale, and returns the runs' titles.
func (b bench) scaleAll() (titles []string) {
	b.t.Helper()
	unfinished, err := b.db.Store.UnfinishedRuns(b.t.Context())
	b.check(err)
	for _, run := range slices.Backward(unfinished) {
		c, err := b.start(run.ID)
		if model.Is(err, model.Conflict) {
			continue
		}
		b.check(err)
		outcome := runtype.Outcome{Status: model.RunSucceeded}
		if c.Type().Scales {
			b.check(b.lease(run.ID).BeginChange(b.t.Context()))
			outcome.Capacity = c.Run.Capacity
			count := model.Capacity{Instances: c.Run.Capacity.Instances, Source: model.FromSpec}
			seen := model.LiveWorkload{Spec: c.Spec, UID: c.Stack.ResourceUID, Capacity: count}
			seen.Spec.Labels = map[string]string{"stoker-stack": c.Stack.ID}
			outcome.Observation = &model.Observation{Workload: &seen}
			titles = append(titles, runtype.Title(c.Run))
		}
		b.check(b.lease(run.ID).FinishRun(b.t.Context(), outcome))
	}
	return titles
}

// follows moves the clock, has the backlogs followed, and checks the changes of the count.
func (b bench) follows(after time.Duration, want ...string) {
	b.t.Helper()
	b.tick(after)
	b.check(backlogs.Follow(b.t.Context(), b.db))
	b.tick(0)
	got := b.scaleAll()
	b.want(slices.Equal(got, want), "the changes are %q, want %q", got, want)
}

func (b bench) backlog() backlogs.PoolBacklog {
	b.t.Helper()
	found, err := b.Backlogs.Get(b.t.Context(), admin, "dev", "pool", "24h")
	b.check(err)
	return found
}

func TestAPoolFollowsItsSubscriptionAndLeavesTheHistoryAlone(t *testing.T) {
	onBoth(t, func(b bench) {
		w := b.watching()
		w.control(`{"metricDelaySeconds": 120, "backlog": {"jobs": 0, "projects/other/subscriptions/jobs": 999}}`)
		w.bringUp("", "pool", onSubscription)
		w.follows(4 * time.Minute)
		entries := len(w.log(audit.Query{}))

		w.control(`{"backlog": {"jobs": 45}}`)
		w.follows(time.Minute)
		w.follows(2*time.Minute, "45 waiting, 20 each: 0 to 3")
		w.control(`{"backlog": {"jobs": 0}}`)
		w.follows(0)
		w.follows(3 * time.Minute)
		w.follows(9 * time.Minute)
		w.follows(time.Minute, "Nothing waiting for 10m: 3 to 0")
		w.follows(0)

		history, err := w.RunLog.List(w.t.Context(), admin, "dev", "pool", "", 10)
		w.want(err == nil && len(history.Items) == 1 && len(w.log(audit.Query{})) == entries, "the history has %d runs: %v", len(history.Items), err)
		found := w.backlog()
		w.want(len(found.Changes) == 2 && found.Changes[1].To == 3 && *found.Messages == 0, "%+v", found)
		// It was followed for 16 minutes, and had 3 of its 8 instances for 13. One costs $0.905 an hour.
		w.want(found.SavedDollars == 1.34, "it has saved %v", found.SavedDollars)
		for i, peak := range []float64{45, 60, 3} {
			highest := slices.MaxFunc(found.Series[i].Points, func(a, b model.Point) int { return int(a.Value - b.Value) })
			w.want(highest.Value == peak, "%s peaks at %v", found.Series[i].Name, highest.Value)
		}

		w.tick(8 * model.Day)
		w.check(backlogs.RemoveOld(w.t.Context(), w.db))
		points, err := w.db.Store.BacklogPoints(w.t.Context(), w.stack().ID, time.Time{})
		w.want(err == nil && len(points) == 1 && len(w.backlog().Changes) == 0, "after a week it has %d points: %v", len(points), err)
	})
}

func TestAPoolHoldsWhileMonitoringIsRefusedOrHangs(t *testing.T) {
	onBoth(t, func(b bench) {
		w := b.routed(model.Route{Name: "hook", Types: []model.NoticeType{model.NoticeBacklog}}).watching()
		w.control(`{"backlog": {"jobs": 45}}`)
		w.bringUp("", "pool", onSubscription)
		w.follows(time.Minute, "45 waiting, 20 each: 0 to 3")

		w.spoil(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		w.tick(time.Minute)
		hung, cancel := context.WithTimeout(w.t.Context(), 100*time.Millisecond)
		defer cancel()
		_ = backlogs.Follow(hung, w.db) // It ends with its context, and has decided nothing.
		w.spoil(func(answer http.ResponseWriter, _ *http.Request) { answer.WriteHeader(http.StatusServiceUnavailable) })
		w.follows(time.Minute)
		w.want(!w.stack().NeedsAttention(), "one failed read needs attention")

		w.spoil(nil)
		w.control(`{"deniedPermissions": ["monitoring.timeSeries.list"]}`)
		w.follows(time.Minute)
		w.follows(10 * time.Minute)
		w.want(w.stack().NeedsAttention() && w.backlog().Messages == nil, "it shows %+v", w.backlog())
		w.follows(24*time.Minute, "The backlog has been unknown for 30 minutes: 3 to 1")
		w.follows(90*time.Minute, "The backlog has been unknown for 120 minutes: 1 to 0")
		w.hears("dev/pool: Stoker is not getting its backlog. Stoker's account may not read Cloud Monitoring in acme. An admin can give it " +
			"`roles/monitoring.viewer`. With no figure, Stoker keeps the count for 30 minutes, then one instance until 120 minutes have passed, " +
			"and then the minimum.")

		w.control(`{"deniedPermissions": []}`)
		w.follows(time.Minute, "45 waiting, 20 each: 0 to 3")
		w.want(!w.stack().NeedsAttention(), "it still needs attention")
	})
}

func TestEveryOtherSourceOfCapacityOutranksTheBacklog(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy(onReports + `, schedule: {timeZone: UTC, windows: [{from: "13:00", to: "13:05", max: 2}, {from: "13:05", to: "13:10", instances: 0},
			{from: "13:10", to: "13:15", min: 7}]}`)
		reportAndFollow := func(after time.Duration, messages int, want ...string) {
			b.t.Helper()
			b.clock.Add(int64(after))
			b.check(b.report(admin, messages))
			b.follows(0, want...)
		}
		reportAndFollow(0, 45, "45 waiting, 20 each: 0 to 3")
		b.says(errorOf(b.Scaling.Scale(ctx, admin, ask, 1, 0)), model.Conflict, "follows its backlog")

		b.accepted(b.Scaling.Scale(ctx, admin, ask, 1, time.Minute))
		reportAndFollow(0, 100, "Scale to 1 for 1m")
		reportAndFollow(time.Minute, 100, "Scale to 5")

		b.accepted(b.Scaling.Park(ctx, admin, ask))
		reportAndFollow(0, 120, "Park")
		reportAndFollow(time.Second, 120)
		b.accepted(b.Scaling.Resume(ctx, admin, ask))
		reportAndFollow(0, 120, "Resume")
		b.want(b.stack().Capacity == model.Capacity{Instances: 6, Source: model.FromBacklog}, "it resumes with %+v", b.stack().Capacity)

		b.check(errorOf(b.Automation.Hold(ctx, admin, "dev", "pool", "", time.Minute)))
		reportAndFollow(time.Second, 140)
		b.follows(time.Minute, "140 waiting, 20 each: 6 to 7")

		reportAndFollow(58*time.Minute, 140, "140 waiting, 20 each, at most 2: 7 to 2")
		b.follows(5*time.Minute, "Its bounds now fix the count: 2 to 0")
		reportAndFollow(5*time.Minute, 0, "Nothing waiting, at least 7: 0 to 7")
		b.follows(5*time.Minute, "Nothing waiting: 7 to 0")

		b.check(errorOf(b.Automation.SetExpiry(ctx, admin, "dev", "pool", model.ExpiryParks, model.Deadline{In: time.Minute})))
		b.follows(time.Minute, "Park")
		reportAndFollow(time.Second, 140)
	})
}

func TestAResumeWakesNothingForMessagesThatAreGone(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy(onReports)
		b.want(b.backlog().Max == 8, "a pool that was only just deployed follows no backlog")
		for _, isHeld := range []bool{false, true} {
			b.check(b.report(admin, 45))
			b.follows(0, "45 waiting, 20 each: 0 to 3")
			if isHeld {
				b.check(errorOf(b.Automation.Hold(ctx, admin, "dev", "pool", "", time.Hour)))
			}
			b.accepted(b.Scaling.Park(ctx, admin, ask))
			b.follows(0, "Park")
			b.check(b.report(admin, 100))
			b.check(b.report(admin, 0))
			b.want(b.backlog().OutrankedBy == backlogs.ByPark, "it is outranked by %q", b.backlog().OutrankedBy)
			b.accepted(b.Scaling.Resume(ctx, admin, ask))
			b.follows(0, "Resume")
			b.want(b.stack().Capacity.Instances == 0, "an empty queue gets %d instances", b.stack().Capacity.Instances)
		}
	})
}

func TestLimitsAndListsApplyToAPoolAtZero(t *testing.T) {
	onBoth(t, func(b bench) {
		b = b.under(policy.Policy{Quota: map[model.QuotaKey]int{l4: 7}, Teams: map[string]policy.Allowance{"default": {Subscriptions: []string{"own"}}}})
		b.says(b.save(developer, "pool", "", "identity: own, "+onSubscription), model.Invalid, "may not use the subscription jobs")
		b.check(b.save(developer, "pool", "", "identity: own, "+onReports))
		b.says(errorOf(b.ask(developer, "pool", model.OpUp)), model.Conflict, "this needs 8")
	})
}

func TestAReportersTokenCanOnlyReport(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy(onReports)
		request := accounts.TokenRequest{Name: "queue", Role: "reporter", Envs: []string{"dev"}}
		viewer := person("viewer", model.Viewer, "default")
		_, _, err := b.Accounts.CreateToken(ctx, viewer, request)
		b.refused(err, model.Forbidden)
		token, _, err := b.Accounts.CreateToken(ctx, developer, request)
		b.check(err)
		reporter := token.Actor(developer)
		b.check(b.report(reporter, 45))
		b.refused(b.report(reporter, -1), model.Invalid)
		b.refused(errorOf(b.Specs.Choices(reporter)), model.Forbidden)
		b.refused(b.report(token.Actor(viewer), 45), model.NotFound) // Its maker is no longer a developer.
		_, _, err = b.Accounts.CreateToken(ctx, reporter, accounts.TokenRequest{Name: "more", Role: "reporter", Team: "default"})
		b.want(err != nil, "a reporter made a token")
		for name, action := range b.actions(ctx, "", "", "", "") {
			if name != "Backlogs.Report" && action.try(reporter) == nil {
				b.t.Errorf("a reporter may call %s", name)
			}
		}
	})
}

func TestTwoReplicasMakeOneChange(t *testing.T) {
	onBoth(t, func(b bench) {
		w := b.watching()
		w.control(`{"backlog": {"jobs": 45}}`)
		w.bringUp("", "pool", onSubscription)
		w.tick(time.Minute)
		var replicas sync.WaitGroup
		for range 4 {
			replicas.Go(func() { w.check(backlogs.Follow(w.t.Context(), w.over(w.db.Store))) })
		}
		replicas.Wait()
		w.die()
		w.follows(0, "45 waiting, 20 each: 0 to 3")
	})
}

func TestARestoreWakesNoPoolAndParksNone(t *testing.T) {
	onBoth(t, func(b bench) {
		b.deploy(onReports)
		b.check(b.report(admin, 45))
		b.follows(0, "45 waiting, 20 each: 0 to 3")
		stack := b.stack().Stack
		stack.Restored = true
		b.check(b.db.Write(b.t.Context(), func(tx *txn.Tx) error { return tx.SaveStack(b.t.Context(), stack) }))
		b.see(model.Observation{Workload: &model.LiveWorkload{Spec: stack.Spec, UID: "uid", Capacity: model.Capacity{Source: model.FromSpec}}})
		b.check(b.report(admin, 45))
		b.follows(0)
		b.want(b.stack().Intent == model.IntentRunning && b.stack().Hold.IsBySystem(), "it is %s, with %+v", b.stack().Intent, b.stack().Hold)
		b.check(errorOf(b.Automation.EndHold(b.t.Context(), admin, "dev", "pool")))
		b.follows(0, "45 waiting, 20 each: 0 to 3")
	})
}

// wakeMany gives each of some pools a backlog at the same moment, and returns how long each round took.
func (w watched) wakeMany(pools int) (rounds []time.Duration) {
	w.t.Helper()
	w.control(`{"gpuQuota": 1000000, "cpuQuota": 1000000, "memoryQuotaGiB": 1000000}`)
	var queues []string
	for i := range pools {
		w.bringUp("", fmt.Sprint("pool-", i), strings.Replace(onSubscription, "jobs", fmt.Sprint("jobs-", i), 1))
		queues = append(queues, fmt.Sprintf(`"jobs-%d": 45`, i))
	}
	w.control(`{"backlog": {` + strings.Join(queues, ",") + `}}`)
	w.tick(time.Minute)
	var writes []int
	for woken := 0; woken < pools; {
		w.takeCalls()
		began := time.Now()
		w.check(backlogs.Follow(w.t.Context(), w.db))
		rounds = append(rounds, time.Since(began))
		calls := len(w.takeCalls())
		writes = append(writes, len(w.scaleAll()))
		woken += writes[len(writes)-1]
		inAMinute := 0
		for _, count := range writes[max(0, len(writes)-7):] {
			inAMinute += count
		}
		w.want(calls == 2 && inAMinute <= 90 && len(rounds) < pools/7, "round %d made %d calls, and the writes are %v", len(rounds), calls, writes)
		w.tick(backlogs.Interval)
	}
	return rounds
}

func TestManyPoolsTakeTwoCallsAndHalfOfTheWriteQuota(t *testing.T) {
	t.Parallel()
	w := newBench(t, migrated.SQLite(t)).watching()
	w.wakeMany(105)
	park := w.run(w.accepted(w.Scaling.Park(t.Context(), admin, model.RunTarget{Env: "dev", Name: "pool-0"})))
	w.want(park.Lowers() && park.Ahead == 0, "a park waits: %+v", park)
}

func BenchmarkBacklogs(b *testing.B) {
	rounds := newBench(b, migrated.SQLite(b)).watching().wakeMany(1000)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(rounds))*backlogs.Interval.Minutes(), "min-to-wake-all")
	slices.Sort(rounds)
	b.ReportMetric(float64(rounds[len(rounds)/2].Milliseconds()), "ms-a-round")
	b.ReportMetric(float64(slices.Max(rounds).Milliseconds()), "ms-slowest")
}
