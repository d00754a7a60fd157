// Package automation is what Stoker does to a stack by itself, and the holds and expiries with which people steer that.
//
// River's timers keep nothing across a restart, so they only tick. Each stack stores when it is next due, and any change
// to it makes it due at once. [Reconcile] looks at each due stack, compares the capacity that is in force with the one
// that Stoker last gave Google, and queues a run if they differ. So any replica may do the work at any time, and after
// downtime Stoker goes straight to what is in force now. An automatic run is checked again when it starts, and is
// cancelled if it is no longer wanted.
//
// A run that fails is tried again after a pause that doubles. A park or a lower count is never given up.
package automation

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/stoker/stoker/internal/fleet/calls"
	"github.com/stoker/stoker/internal/fleet/observe"
	"github.com/stoker/stoker/internal/fleet/queue"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/internal/workload/footprint"
	"github.com/stoker/stoker/programs/spec"
)

// Tick does the timed work that has come due: spend, lapsed approvals, capacity and the daily deep checks.
func Tick(ctx context.Context, db *txn.DB) error {
	return errors.Join(
		db.Write(ctx, func(tx *txn.Tx) error { return errors.Join(tx.AccrueSpend(ctx), queue.LapseApprovals(ctx, tx)) }),
		Reconcile(ctx, db),
		db.Write(ctx, func(tx *txn.Tx) error { return startDailyCheck(ctx, tx) }),
	)
}

// Reconcile is the part of a tick that keeps each stack at its capacity. With no stack due it makes one read, so it
// can be called far more often than Tick.
func Reconcile(ctx context.Context, db *txn.DB) error {
	due, failure := db.Store.DueStacks(ctx, db.Now())
	for _, id := range due { // One stack's failure must not keep the GPUs of the others running.
		failure = errors.Join(failure, db.Write(ctx, func(tx *txn.Tx) error { return ReconcileStack(ctx, tx, id) }))
	}
	return failure
}

// ReconcileStack starts the runs that a stack needs, if any, and stores when to look at it again.
func ReconcileStack(ctx context.Context, tx *txn.Tx, stackID string) error {
	stack, err := tx.StackByID(ctx, stackID)
	if model.Is(err, model.NotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if !tx.Settings.Has(stack.Env) { // The stack stays due, for a replica that knows its policy.
		return nil
	}
	desired, desiredErr := versions.LoadDesired(ctx, tx.Reads, stack)
	unfinished, queueErr := tx.UnfinishedRunsOf(ctx, stack.ID)
	if err := cmp.Or(desiredErr, queueErr); err != nil {
		return err
	}
	if err := queue.VoidApprovals(ctx, tx, stack.ID, func(run model.Run) string { return queue.WhyStale(run, stack) }); err != nil {
		return err
	}
	keepSurvivor(&stack, tx.Now)
	lifetimeEnds := limitLifetime(tx, &stack)
	dropWhatHasRunOut(tx, &stack, desired.Desired, len(unfinished) == 0)
	planDailyCheck(&stack, tx.Now)
	if err := cmp.Or(observe.FollowUp(ctx, tx, &stack), trackBacklog(ctx, tx, &stack, desired.Spec)); err != nil {
		return err
	}
	stack.DueAt = model.Earliest(nextEvent(stack, desired.Spec, tx.Now), stack.Observed.NextAt)
	if lifetimeEnds.After(tx.Now) {
		stack.DueAt = model.Earliest(stack.DueAt, lifetimeEnds)
	}
	if isForgotten, err := forgetIfOver(ctx, tx, &stack, len(unfinished) == 0); err != nil || isForgotten {
		return err
	}
	if err := converge(ctx, tx, &stack, desired.Desired, unfinished); err != nil {
		return err
	}
	watchLowering(&stack, tx.Now)
	if err := cmp.Or(planRevocation(ctx, tx, &stack, len(unfinished) == 0), calls.Review(ctx, tx, &stack)); err != nil {
		return err
	}
	return tx.UpdateStack(ctx, stack)
}

// planRevocation has a worker look for grants that nothing needs, once that is due. A run that ends makes the stack due again.
func planRevocation(ctx context.Context, tx *txn.Tx, stack *model.Stack, isIdle bool) (err error) {
	at := &stack.Identity.RevokeAt
	if at.IsZero() || !isIdle {
		return nil
	}
	if !tx.Now.Before(*at) {
		*at = tx.Now.Add(model.RevokeRetry)
		err = tx.EnqueueRepair(ctx, stack.ID)
	}
	stack.DueAt = model.Earliest(stack.DueAt, *at)
	return err
}

// keepSurvivor puts a workload back in the stack's care if it has outlived a destroy that was taken for done.
func keepSurvivor(stack *model.Stack, now time.Time) {
	if stack.Intent != model.IntentAbsent || stack.ResourceUID == "" {
		return
	}
	stack.Intent = model.IntentRunning
	if stack.Capacity.Source == model.Parked {
		stack.Intent = model.IntentParked
	}
	stack.Destroying = true
	stack.Hold = &model.Hold{Since: now, By: model.System.Name, Reason: "The stack was to be destroyed, and its workload is still there."}
}

// dropWhatHasRunOut ends holds, overrides, expiries and acceptances of drift. isIdle means that the stack has no runs.
func dropWhatHasRunOut(tx *txn.Tx, stack *model.Stack, desired drift.Desired, isIdle bool) {
	now := tx.Now
	if hold := stack.Hold; hold.IsByUser() && hold.Until.IsZero() { // Format 1 stored holds with no end.
		hold.Until = now.Add(model.UsualHold)
	} else if hold.IsByUser() && !now.Before(hold.Until) {
		stack.Hold = nil
	}
	if override := stack.Override; override != nil && !now.Before(override.Until) && (override.DuringHold || !stack.Hold.IsByUser()) {
		stack.Override = nil
	}
	if stack.Expiry != nil {
		stack.Expiry.Near = stack.Expiry.At.Sub(now) <= model.ExpiryWarning
	}
	if stack.Expiry.Due(now) && !stack.HasResources && isIdle {
		stack.Expiry = nil
	}
	accepted := len(stack.Drift.Accepted)
	stack.Drift.Lapse(now)
	if len(stack.Drift.Accepted) != accepted {
		stack.Drift.CostChange = footprint.OfDrift(desired, stack.Drift, tx.Settings.Catalog)
	}
}

// nextEvent is when the stack's count next changes, or its expiry comes near or due, or an acceptance ends. It may be zero.
func nextEvent(stack model.Stack, s spec.Spec, now time.Time) time.Time {
	var next time.Time
	if stack.ShouldExist() || stack.Hold != nil {
		next = capacity.Next(s, stack, now)
	}
	if expiry := stack.Expiry; expiry != nil && !expiry.Near {
		next = model.Earliest(next, expiry.At.Add(-model.ExpiryWarning))
	} else if expiry != nil && !expiry.Due(now) {
		next = model.Earliest(next, expiry.At)
	}
	for _, acceptance := range stack.Drift.Accepted {
		next = model.Earliest(next, acceptance.Until)
	}
	return next
}
