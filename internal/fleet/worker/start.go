package worker

import (
	"cmp"
	"context"
	"slices"

	"github.com/stoker/stoker/internal/fleet/admission"
	"github.com/stoker/stoker/internal/fleet/automation"
	"github.com/stoker/stoker/internal/fleet/commit"
	"github.com/stoker/stoker/internal/fleet/queue"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// StartRun takes the lease, and returns what the run works from. It answers Conflict unless the run is queued and first
// in its lane, and no repair has the stack. It also answers Conflict after it has cancelled an automatic run that is no
// longer wanted, or has had a run await approval.
func (l Lease) StartRun(ctx context.Context) (c *runtype.RunContext, err error) {
	var putAside string
	err = l.db.Write(ctx, func(tx *txn.Tx) error {
		run, err := tx.Run(ctx, l.RunID)
		if err != nil {
			return err
		}
		if run.Ahead > 0 {
			return model.Errorf(model.Conflict, "The run is not first in its queue.")
		}
		stack, err := tx.StackByID(ctx, run.StackID)
		if err != nil {
			return err
		}
		c, err = admission.Load(ctx, tx.View(), stack, run)
		if err == nil && run.Status == model.RunQueued {
			putAside, err = admitAgain(ctx, tx, c, run)
		}
		if err != nil || putAside != "" {
			return err
		}
		isNew, err := l.take(ctx, tx, stack, run.Lane)
		if err != nil {
			return err
		}
		if err := loadPreview(ctx, tx, c); err != nil {
			return err
		}
		if !isNew { // The worker asks again, and must hear of the same refusal.
			c.Refusal = cmp.Or(c.Refusal, run.Error)
			return nil
		}
		return start(ctx, tx, c)
	})
	if err == nil && putAside != "" {
		err = model.Errorf(model.Conflict, "%s", putAside)
	}
	return c, err
}

// admitAgain allows for all that has changed while a run waited. It returns a reason if it takes the run out of the queue.
func admitAgain(ctx context.Context, tx *txn.Tx, c *runtype.RunContext, stored model.Run) (string, error) {
	if reason := c.ReasonToSkip(tx.Now); reason != "" {
		return reason, queue.Withdraw(ctx, tx, stored, event.SeverityInfo, reason)
	}
	if err := admission.Admit(ctx, tx.View(), c); err != nil {
		return "", err
	}
	if c.Refusal == nil && c.Run.Approval.Wanted() && c.Type().Approval != runtype.AfterPreview {
		return "The run awaits approval.", queue.AwaitApproval(ctx, tx, &c.Run)
	}
	return "", nil
}

func loadPreview(ctx context.Context, tx *txn.Tx, c *runtype.RunContext) error {
	if !c.Run.KeepsToPreview() {
		return nil
	}
	preview, err := tx.Run(ctx, c.Run.PreviewID)
	if err != nil {
		return err
	}
	c.PreviewFingerprint = preview.PlanFingerprint
	c.SavedPlan, err = tx.Plan(ctx, preview.ID)
	if model.Is(err, model.NotFound) {
		return nil
	}
	return err
}

func start(ctx context.Context, tx *txn.Tx, c *runtype.RunContext) error {
	if err := c.Run.Start(c.Stack.AppliedVersion, tx.Now); err != nil {
		return err
	}
	c.Run.Error = c.Refusal
	if c.Refusal != nil {
		c.Run.Reservation = model.Reservation{}
		return tx.SaveStatus(ctx, c.Run)
	}
	if err := storeDerivedVersion(ctx, tx, c); err != nil {
		return err
	}
	if err := keepLaterPark(ctx, tx, c); err != nil {
		return err
	}
	c.Run.Capacity = c.CapacityAt(tx.Now)
	c.Run.Params = c.ParamsAt(tx.Now)
	c.Run.FootprintBefore = runtype.FootprintBefore(c.Run, c.Stack)
	var err error
	switch {
	case c.Type().Destroys:
		err = queue.VoidApprovals(ctx, tx, c.Stack.ID, func(model.Run) string { return "The stack has been destroyed since." })
	case c.Type().Deploys && c.Run.TTL() > 0 && !c.Run.Approval.Wanted():
		err = automation.MakeTemporary(ctx, tx, &c.Stack, c.Run)
	case runtype.IsDesiredAtStart(c.Run):
		err = startLowering(ctx, tx, c)
	}
	if err != nil {
		return err
	}
	return tx.SaveStatus(ctx, c.Run)
}

// storeDerivedVersion fixes a shortcut's version. The version becomes part of the stack only if the run succeeds.
func storeDerivedVersion(ctx context.Context, tx *txn.Tx, c *runtype.RunContext) (err error) {
	run := &c.Run
	if run.Shortcut == nil || run.Shortcut.Version > 0 {
		return nil
	}
	if len(spec.Diff(c.Applied, &c.Spec)) > 0 {
		run.Version, err = versions.Add(ctx, tx, c.Stack.ID, c.Stack.AppliedVersion, c.Spec, model.WrittenBy(run.Author()))
	}
	run.Shortcut.Version = run.Version
	return err
}

// keepLaterPark has a deployment that waited behind a destroy make its workload parked, if a park has overtaken both.
func keepLaterPark(ctx context.Context, tx *txn.Tx, c *runtype.RunContext) error {
	if !c.Type().Deploys || c.Stack.Intent != model.IntentAbsent || !kinds.Has(c.Spec, kinds.Capacity) {
		return nil
	}
	hasParked := func(run model.Run) bool { return runtype.Parks(run) && run.Capacity.Source == model.Parked }
	later, err := tx.RunsAfter(ctx, c.Run)
	if err != nil || !slices.ContainsFunc(later, hasParked) {
		return err
	}
	c.Stack.Intent = model.IntentParked
	return tx.SaveStack(ctx, c.Stack)
}

// startLowering makes a park or a lower count desired before anything is sent to Google. If the run then fails,
// automation tries again until a read confirms the count, even while the stack is on hold.
func startLowering(ctx context.Context, tx *txn.Tx, c *runtype.RunContext) error {
	run, stack := &c.Run, &c.Stack
	unfinished, err := tx.UnfinishedRunsOf(ctx, stack.ID)
	if err != nil {
		return err
	}
	runtype.Desire(stack, *run)
	if err := commit.SaveCount(ctx, tx, stack, run); err != nil {
		return err
	}
	if c.DeploymentPending {
		stack.Intent = model.IntentParked
	}
	if c.Type().SavesCount {
		stack.LoweredCount = &model.LoweredCount{Instances: run.Params.Instances, By: run.Actor, Seq: run.Seq}
		for _, other := range unfinished {
			if other.Status == model.RunRunning { // It was accepted later, but has its version already.
				stack.LoweredCount.Seq = max(stack.LoweredCount.Seq, other.Seq+1)
			}
		}
	}
	if !run.Automatic() { // A person's lowering ends any acceptance of a drifted count.
		stack.Drift.Accepted = slices.DeleteFunc(stack.Drift.Accepted, drift.AcceptsCount)
	}
	if stack.NeedsRepair.Has(model.RepairState) || model.RunningInMainLane(unfinished).MayHaveWritten {
		stack.RecheckCount = true // A deployment may still send Google its own count.
	}
	stack.NeedsRepair.Mark(model.RepairCount)
	stack.Lowering = cmp.Or(stack.Lowering, &model.Lowering{Since: tx.Now})
	return tx.SaveStack(ctx, *stack)
}
