package queue

import (
	"cmp"
	"context"
	"slices"

	"github.com/stoker/stoker/internal/fleet/admission"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/policy"
)

// AwaitApproval takes a run out of its queue until a person decides.
func AwaitApproval(ctx context.Context, tx *txn.Tx, run *model.Run) error {
	run.AwaitApproval(tx.Now.Add(tx.Settings.Policies[run.Env].LapsesAfter()))
	return saveAndAdvance(ctx, tx, *run)
}

// Requeue puts an approved run back: at the end of its queue, or if it is a rollback or a lowering, at the front.
func Requeue(ctx context.Context, tx *txn.Tx, run *model.Run) error {
	run.Status = model.RunQueued
	if err := promoteLowering(ctx, tx, run); err != nil {
		return err
	}
	if err := tx.MoveToEnd(ctx, *run); err != nil {
		return err
	}
	if err := tx.SaveStatus(ctx, *run); err != nil {
		return err
	}
	if runtype.RollsBack(*run) {
		return MoveToFront(ctx, tx, *run)
	}
	return Advance(ctx, tx, run.StackID)
}

// promoteLowering gives a proposer's park or lower count its lane. Nobody else's lowering awaits approval.
func promoteLowering(ctx context.Context, tx *txn.Tx, run *model.Run) error {
	if !run.ByProposer || !runtype.Of(*run).Scales {
		return nil
	}
	stack, stackErr := tx.StackByID(ctx, run.StackID)
	unfinished, queueErr := tx.UnfinishedRunsOf(ctx, run.StackID)
	if err := cmp.Or(stackErr, queueErr); err != nil {
		return err
	}
	c, err := admission.Load(ctx, tx.View(), stack, *run)
	if err != nil {
		return err
	}
	run.Lane = c.Lane(unfinished, tx.Now)
	if !run.Lowers() {
		return nil
	}
	return supersede(ctx, tx, *run, unfinished)
}

// WhyStale says why a run that awaits approval no longer fits its stack. It is empty if the run still fits.
func WhyStale(run model.Run, stack model.Stack) string {
	c := runtype.RunContext{Run: run, Stack: stack}
	switch {
	case c.Type().ResolvesDrift && !slices.EqualFunc(run.Approval.Fields, c.Fields(), model.Field.Same):
		return "The drift has changed since the approval was asked for."
	case run.Proposal != nil && run.Version != stack.Version:
		return "Another version has been saved since the approval was asked for."
	case runtype.CanaryHasEnded(run, stack):
		return "The canary has ended."
	default:
		return policy.Outgrown(*run.Approval, stack.AppliedVersion, model.Peak{})
	}
}

// VoidApprovals fails each of a stack's runs that awaits approval, and for which why gives a reason.
func VoidApprovals(ctx context.Context, tx *txn.Tx, stackID string, why func(model.Run) string) error {
	awaiting, err := tx.Awaiting(ctx, model.System, stackID)
	if err != nil {
		return err
	}
	for _, run := range awaiting {
		reason := why(run)
		if reason == "" || run.Approval.Granted() { // A run that is being approved may itself be moving the stack.
			continue
		}
		run.Drop(model.RunFailed, model.StaleApproval(reason), tx.Now)
		if err := tx.SaveStatus(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

// LapseApprovals cancels the runs that nobody has approved in time.
func LapseApprovals(ctx context.Context, tx *txn.Tx) error {
	awaiting, err := tx.Awaiting(ctx, model.System, "")
	if err != nil {
		return err
	}
	lapsed := &model.RunError{Code: model.ErrorLapsed, Message: "Nobody approved it in time. Nothing was changed; ask again."}
	for _, run := range awaiting {
		if tx.Now.Before(run.Approval.LapsesAt) {
			continue
		}
		run.Drop(model.RunCancelled, lapsed, tx.Now)
		if err := tx.SaveStatus(ctx, run); err != nil {
			return err
		}
	}
	return nil
}
