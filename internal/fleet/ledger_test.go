package fleet_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet/admission"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/programs/spec"
)

// heldGPUs is what a view's ledger says that the stacks of dev hold.
func (b bench) heldGPUs(view txn.View) (sum int) {
	b.t.Helper()
	census, err := admission.CensusOf(b.t.Context(), view, "dev")
	b.check(err)
	for _, holder := range census.Holders {
		var most model.Reservation
		for _, reservation := range holder.Reservations {
			most = most.Covering(reservation)
		}
		for _, demand := range most.GPUs {
			sum += demand.Firm
		}
	}
	return sum
}

func TestAReplicaCountsWhatAnotherHasChanged(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		other := b.over(b.db.Store)
		wantHeld := func(want int, when string) {
			b.t.Helper()
			held := b.heldGPUs(other.View())
			b.want(held == want, "%s, %d GPUs are counted, and %d are held", when, held, want)
		}
		wantHeld(0, "at first")
		b.deploy("scaling: {instances: 2}")
		wantHeld(2, "after a deployment")
		b.deploy("scaling: {instances: 3}")
		b.check(admission.CatchUp(ctx, other.View()))
		wantHeld(3, "after a second one")

		stack := b.stack().Stack
		stack.Override = &model.Override{Instances: 5, Until: b.db.Now().Add(time.Hour)}
		b.check(b.db.Write(ctx, func(tx *txn.Tx) error { return tx.UpdateStack(ctx, stack) }))
		wantHeld(5, "during an override")
		b.clock.Add(int64(2 * time.Hour))
		wantHeld(3, "once the override has run out, with no write")
		stack.Override = nil
		b.check(b.db.Write(ctx, func(tx *txn.Tx) error { return tx.UpdateStack(ctx, stack) }))
		wantHeld(3, "without the override")

		refused := errors.New("refused")
		err := other.Write(ctx, func(tx *txn.Tx) error {
			b.check(tx.DeleteStack(ctx, stack.ID))
			b.want(b.heldGPUs(tx.View()) == 0, "a transaction does not see its own write")
			return refused
		})
		b.want(errors.Is(err, refused), "%v", err)
		wantHeld(3, "after a transaction was rolled back")

		b.check(b.db.Write(ctx, func(tx *txn.Tx) error {
			return errors.Join(tx.DeleteStack(ctx, stack.ID), tx.MarkAllForRepair(ctx))
		}))
		wantHeld(0, "after a change of every stack")
	})
}

// copyStack stores copies of a deployed stack, with the numbers from one to just before another in their names.
func (b bench) copyStack(id string, from, to int) {
	ctx := b.t.Context()
	b.check(b.db.Write(ctx, func(tx *txn.Tx) error {
		stack, stackErr := tx.StackByID(ctx, id)
		version, versionErr := tx.Version(ctx, id, stack.Version)
		err := errors.Join(stackErr, versionErr)
		for number := from; number < to && err == nil; number++ {
			stack.ID = model.NewID()
			stack.Name = fmt.Sprint("pool-", number)
			version.Spec.Name = stack.Name
			stack.ResourceKey = model.KeyOf("acme", version.Spec)
			stack.LiveKey = stack.ResourceKey
			err = errors.Join(tx.InsertStack(ctx, stack), tx.InsertVersion(ctx, stack.ID, version))
		}
		return err
	}))
}

// BenchmarkAdmission times the transaction of a request that adds GPUs, when it is accepted and when it is refused with advice.
func BenchmarkAdmission(t *testing.B) {
	b := newBench(t, migrated.SQLite(t))
	b.check(b.save(admin, "pool", "", ""))
	b.check(b.save(admin, "pool-0", "", nightly))
	run, err := b.ask(admin, "pool-0", model.OpUp)
	b.check(err)
	started, err := b.start(run.ID)
	b.check(err)
	b.check(b.lease(run.ID).BeginChange(t.Context()))
	live := &model.LiveResource{UID: "uid", Key: started.Stack.ResourceKey}
	b.check(b.lease(run.ID).FinishRun(t.Context(), runtype.Outcome{Status: model.RunSucceeded, Resource: live}))
	deployed := 1
	for _, size := range []int{1000, 10_000} {
		b.copyStack(run.StackID, deployed, size)
		deployed = size
		t.Run(fmt.Sprint("accepted-", size), func(t *testing.B) {
			roomy := b.under(quotaOf(10 * size))
			b.check(admission.CatchUp(t.Context(), roomy.db.View()))
			var times []time.Duration
			for t.Loop() {
				began := time.Now()
				run, err := roomy.ask(admin, "pool", model.OpUp)
				times = append(times, time.Since(began))
				b.check(err)
				b.check(errorOf(roomy.Runs.Cancel(t.Context(), admin, run.ID, false)))
			}
			slices.Sort(times)
			t.ReportMetric(float64(times[len(times)/2]), "ns/op")
		})
		t.Run(fmt.Sprint("refused-", size), func(t *testing.B) {
			full := b.under(quotaOf(2 * size))
			b.check(admission.CatchUp(t.Context(), full.db.View()))
			for t.Loop() {
				b.says(errorOf(full.ask(admin, "pool", model.OpUp)), model.Conflict, "The quota")
			}
		})
	}
}

func TestACountThatSomeoneRaisedIsHeldAgainstGooglesQuota(t *testing.T) {
	onBoth(t, func(b bench) {
		b.deploy("scaling: {instances: 3}")
		b.scan(14)
		census, err := admission.CensusOf(b.t.Context(), b.db.View(), "dev")
		b.check(err)
		var steady float64
		for _, reservation := range census.Holders[0].Reservations {
			steady = max(steady, reservation.DemandOn("us-central1", model.GPUResource(spec.GPU{Type: "nvidia-l4"})).Steady)
		}
		b.want(steady == 14, "%v GPUs are counted", steady)
	})
}
