package fleet_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/test/await"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

func quotaOf(gpus int) policy.Policy {
	return policy.Policy{Quota: map[model.QuotaKey]int{{Region: "us-central1", GPU: "nvidia-l4"}: gpus}}
}

func (b bench) ask(actor model.Actor, name string, operation model.Operation) (model.Run, error) {
	return b.Runs.Start(b.t.Context(), actor, runs.Request{Env: "dev", Name: name, Operation: operation})
}

func (b bench) says(err error, code model.Code, text string) {
	b.t.Helper()
	b.want(model.Is(err, code) && strings.Contains(err.Error(), text), "got %v, want %s with %q", err, code, text)
}

func TestTwentyRequestsAtOnceStayWithinAQuotaOfThree(t *testing.T) {
	onBoth(t, func(b bench) {
		b = b.under(quotaOf(3))
		replicas := []bench{b, b}
		if b.db.Store.Shared() {
			other, err := store.Open(b.t.Context(), b.address)
			b.check(err)
			defer func() { b.check(other.Close()) }()
			replicas[1].db = b.over(other)
			replicas[1] = replicas[1].under(quotaOf(3))
		}
		for i := range 20 {
			b.check(b.save(developer, fmt.Sprint("pool-", i), "", ""))
		}
		var requests sync.WaitGroup
		var refused atomic.Int32
		accepted, gate := make(chan string, 20), make(chan bool)
		for i := range 20 {
			requests.Go(func() {
				<-gate
				if run, err := replicas[i%2].ask(developer, fmt.Sprint("pool-", i), model.OpUp); err == nil {
					accepted <- run.ID
				} else if strings.HasPrefix(err.Error(), "The quota in us-central1 is 3") {
					refused.Add(1)
				}
			})
		}
		close(gate)
		await.Return(b.t, "the requests are answered", requests.Wait)
		close(accepted)
		b.want(len(accepted) == 3 && refused.Load() == 17, "%d accepted, %d refused", len(accepted), refused.Load())
		for id := range accepted {
			a, err := b.start(id)
			b.want(err == nil && a.Refusal == nil, "%v, %v", err, a.Refusal)
			b.check(b.lease(id).BeginChange(b.t.Context()))
		}
		totals, err := b.Stacks.Totals(b.t.Context(), admin)
		b.want(err == nil && totals.Footprint.GPUsMax == 3, "%+v, %v", totals, err)
	})
}

func TestTheQuotaFollowsWhatAStackCanReach(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy(nightly)
		b = b.under(quotaOf(3))
		b.check(b.save(admin, "other", "vision", "scaling: {instances: 2}"))
		other := func() error {
			run, err := b.ask(admin, "other", model.OpUp)
			if err == nil {
				b.check(errorOf(b.Runs.Cancel(ctx, admin, run.ID, false)))
			}
			return err
		}
		b.after(8*time.Hour, "schedule scale 0")
		b.says(other(), model.Conflict, "Already held: 2 by team default. At most 1 instance would fit. There is room in")
		b.says(errorOf(b.Scaling.Scale(ctx, developer, ask, 4, time.Hour)), model.Conflict, "this needs 4")

		b.check(errorOf(b.Scaling.Park(ctx, developer, ask)))
		b.refused(other(), model.Conflict)
		b.work(model.RunSucceeded)
		b.check(b.save(developer, "pool", "", "scaling: {instances: 3}")) // A draft takes nothing.
		b.check(other())
		held, err := b.ask(admin, "other", model.OpUp)
		b.check(err)
		b.says(errorOf(b.Scaling.Resume(ctx, developer, ask)), model.Conflict, "2 by team vision")
		b.check(errorOf(b.Runs.Cancel(ctx, admin, held.ID, false)))
		b.check(errorOf(b.Scaling.Resume(ctx, developer, ask)))
		b.work(model.RunSucceeded)

		b = b.under(quotaOf(0))
		b.check(b.save(developer, "pool", "", nightly+", containers: [{image: new}]"))
		b.check(errorOf(b.ask(developer, "pool", model.OpUp)))
		b.check(errorOf(b.Scaling.Scale(ctx, developer, ask, 1, 0)))
		b.want(b.work(model.RunSucceeded) == "request up 0, scale scale 0", "a change that adds no GPUs did not run")
	})
}

func TestADeploymentThatFailsWhileParkedEarnsNoGPUs(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b.deploy("kind: service")
		b = b.under(quotaOf(3))
		b.check(errorOf(b.Scaling.Park(ctx, developer, ask)))
		b.work(model.RunSucceeded)
		b.check(b.save(developer, "pool", "", "kind: service, scaling: {max: 9}"))
		b.request(model.OpUp)
		b.work(model.RunFailed)
		b.says(errorOf(b.Scaling.Resume(ctx, developer, ask)), model.Conflict, "this needs 9")
		b.check(b.save(developer, "other", "", "scaling: {instances: 3}"))
		b.check(errorOf(b.ask(developer, "other", model.OpUp)))
	})
}

func TestAPinnedRevisionKeepsItsOwnMaximum(t *testing.T) {
	onBoth(t, func(b bench) {
		b = b.under(quotaOf(3))
		b.check(b.save(admin, "pool", "", "kind: service, scaling: {max: 3}"))
		b.check(b.lease(b.begin(model.OpUp)).FinishRun(b.t.Context(), runtype.Outcome{
			Status: model.RunSucceeded, Outputs: map[string]string{"readyRevision": "pool-00001-abc"}, Resource: &model.LiveResource{UID: "uid", Key: b.stack().ResourceKey},
		}))
		b.deploy("kind: service, gpu: null, split: [{revision: pool-00001-abc, percent: 100}]")
		b.check(b.save(admin, "other", "", ""))
		b.says(errorOf(b.ask(admin, "other", model.OpUp)), model.Conflict, "3 by dev/pool")
	})
}

func TestThePolicyIsCheckedAgainWhenARunStarts(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		b = b.under(quotaOf(3))
		b.check(b.save(developer, "pool", "", ""))
		fails := func(code, text string, meanwhile func()) {
			b.t.Helper()
			run, err := b.ask(developer, "pool", model.OpUp)
			b.check(err)
			meanwhile()
			for range 2 { // A worker that did not hear the answer asks again.
				a, err := b.start(run.ID)
				b.want(err == nil && a.Refusal != nil && a.Refusal.Code == code && strings.Contains(a.Refusal.Message, text), "%v, %v", a.Refusal, err)
			}
			b.refused(b.lease(run.ID).BeginChange(ctx), model.Forbidden)
			b.check(b.lease(run.ID).FinishRun(ctx, runtype.Outcome{Status: model.RunFailed}))
		}
		fails(model.ErrorQuota, "3 by workloads that no stack manages", func() {
			b.check(b.db.Store.InTx(ctx, func(tx *store.Tx) error {
				where := model.Collection{Env: "dev", Kind: spec.KindWorkerPool, Region: "us-central1"}
				return tx.PutEnvironmentScan(ctx, "dev", model.EnvironmentScan{Unmanaged: []model.Unmanaged{{Collection: where, GPU: "nvidia-l4", Footprint: model.Footprint{GPUsMax: 3}}}})
			}))
		})
		b = b.under(policy.Policy{})
		fails(model.ErrorPolicy, "dev does not allow us-central1", func() { b = b.under(policy.Policy{Regions: []string{"europe-west1"}}) })
		b.says(b.save(admin, "pool", "", ""), model.Invalid, "use europe-west1")
	})
}

func TestADeveloperCannotBorrowAnAdminsAccount(t *testing.T) {
	onBoth(t, func(b bench) {
		const powerful = "serviceAccount: owner, scaling: {instances: 2}"
		b = b.under(policy.Policy{})
		b.refused(b.save(developer, "pool", "", powerful), model.Invalid)
		b.deploy(powerful)
		b.refused(b.save(developer, "pool", "", powerful+", containers: [{image: mine}]"), model.Invalid)
		b.check(b.save(admin, "pool", "", powerful+", containers: [{image: next}]"))
		b.says(errorOf(b.ask(developer, "pool", model.OpUp)), model.Forbidden, "may not use the service account owner@acme.iam.gserviceaccount.com")
		b.check(b.save(developer, "pool", "", "serviceAccount: owner, scaling: {instances: 1}"))
		b.check(errorOf(b.ask(developer, "pool", model.OpUp)))
	})
}

func TestALifetimeEndsWhateverIsTried(t *testing.T) {
	onBoth(t, func(b bench) {
		const day = 24 * time.Hour
		ctx := b.t.Context()
		b.deploy("")
		b.after(0, "")
		b = b.under(policy.Policy{MaxLifetime: 3 * day})
		b.after(0, "")
		b.want(b.stack().Expiry.At.Equal(b.Now().Add(3*day)), "%+v", b.stack().Expiry)
		b.refused(errorOf(b.Automation.ClearExpiry(ctx, admin, "dev", "pool")), model.Forbidden)
		b.refused(errorOf(b.Automation.Extend(ctx, developer, "dev", "pool", day, time.Time{})), model.Forbidden)
		b.after(2*day, "")
		b.check(errorOf(b.Automation.Extend(ctx, admin, "dev", "pool", day, time.Time{})))
		b.check(errorOf(b.Automation.ClearExpiry(ctx, developer, "dev", "pool")))
		b.check(errorOf(b.Automation.Hold(ctx, developer, "dev", "pool", "", 0)))
		b.after(3*day-time.Second, "")
		b.after(time.Second, "expiry scale parked")

		b.check(errorOf(b.Scaling.Resume(ctx, developer, ask)))
		b.work(model.RunSucceeded)
		b.after(0, "")
		b.want(b.stack().Expiry.At.Equal(b.Now().Add(3*day)), "%+v", b.stack().Expiry)
		b = b.under(policy.Policy{})
		b.after(0, "")
		b.want(b.stack().Expiry == nil, "%+v", b.stack().Expiry)
	})
}

// BenchmarkAdmission weighs one more GPU against a project of 1,000 deployed stacks, on SQLite.
func TestAMoveNeedsRoomForBothWorkloads(t *testing.T) {
	onBoth(t, func(b bench) {
		const two = "scaling: {instances: 2}"
		b.deploy(two)
		b.check(b.save(admin, "other", "", "scaling: {instances: 1}"))
		b.check(b.save(admin, "pool", "", two+", region: us-east4"))
		for _, tight := range []policy.Allowance{{GPUs: new(3)}, {MonthlyBudget: new(2000.0)}} {
			under := b.under(policy.Policy{Teams: map[string]policy.Allowance{policy.OtherTeams: tight}})
			b.says(errorOf(under.ask(admin, "pool", model.OpUp)), model.Conflict, "A move counts both workloads")
		}

		b = b.under(policy.Policy{Teams: map[string]policy.Allowance{policy.OtherTeams: {GPUs: new(4)}}})
		b.begin(model.OpUp)
		b.says(errorOf(b.ask(admin, "other", model.OpUp)), model.Conflict, "4 by dev/pool")
		b.die() // Until a repair has looked, both may still be there.
		b.says(errorOf(b.ask(admin, "other", model.OpUp)), model.Conflict, "4 by dev/pool")
	})
}
