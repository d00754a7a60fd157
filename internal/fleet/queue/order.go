package queue

import (
	"context"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// Advance follows the end of a run or a repair. Each run that now has no other ahead of it gets its job.
func Advance(ctx context.Context, tx *txn.Tx, stackID string) error {
	unfinished, err := Announce(ctx, tx, stackID)
	if err != nil {
		return err
	}
	for _, run := range unfinished {
		if run.Status != model.RunQueued || run.Ahead > 0 {
			continue
		}
		if err := addJob(ctx, tx, run); err != nil {
			return err
		}
	}
	return nil
}

// Announce tells those who follow a stack's unfinished runs that what the runs wait for has changed. It returns the runs.
func Announce(ctx context.Context, tx *txn.Tx, stackID string) ([]model.Run, error) {
	unfinished, err := tx.UnfinishedRunsOf(ctx, stackID)
	for _, run := range unfinished {
		tx.Announce(txn.EventsTopic(run.ID))
	}
	return unfinished, err
}

// addJob chooses the workers, so that a run which takes GPUs away or needs no engine never waits for a busy engine.
func addJob(ctx context.Context, tx *txn.Tx, run model.Run) error {
	workers := store.RunQueue
	switch t := runtype.Of(run); {
	case t.FollowsBacklog:
		workers = store.AutoscaleQueue
	case run.Lane != model.MainLane:
		workers = store.LoweringQueue
	case !t.UsesEngine:
		workers = store.ScaleQueue
	case t.RollsBack:
		workers = store.JobRollbackQueue
	}
	return tx.EnqueueRun(ctx, run, workers)
}

// MoveToFront puts a queued rollback behind only other rollbacks and lowerings, and stops the run in progress.
func MoveToFront(ctx context.Context, tx *txn.Tx, rollback model.Run) error {
	unfinished, err := tx.UnfinishedRunsOf(ctx, rollback.StackID)
	if err != nil {
		return err
	}
	for _, run := range unfinished {
		switch {
		case runtype.RollsBack(run) || run.Lowers():
		case run.Status == model.RunQueued:
			err = tx.MoveToEnd(ctx, run)
		case runtype.YieldsToRollback(run) && !rollback.Shortcut.LetFinish:
			_, err = Cancel(ctx, tx, &run, true, "The run is stopped at once, for a rollback by "+rollback.Actor+".")
		}
		if err != nil {
			return err
		}
	}
	return Advance(ctx, tx, rollback.StackID)
}

// supersede cancels the earlier runs that a lowering passes, and that would undo it or hold it up.
func supersede(ctx context.Context, tx *txn.Tx, lowering model.Run, unfinished []model.Run) error {
	// A schedule's edge does not overrule a person's request. Another request does, and so does an expiry.
	overrulesPeople := !lowering.Automatic() || runtype.Of(lowering).Expires
	for _, run := range unfinished {
		t := runtype.Of(run)
		setsCount := t.Scales && (run.Automatic() || (overrulesPeople && !runtype.IsDesiredAtStart(run)))
		// A deep check in progress would take the paused cron for drift.
		checksCron := t.ChecksDrift && run.Status == model.RunRunning && runtype.Parks(lowering)
		if !setsCount && !checksCron {
			continue
		}
		if _, err := Cancel(ctx, tx, &run, true, "The run was cancelled by a lower count, asked for by "+lowering.Actor+"."); err != nil {
			return err
		}
	}
	return nil
}

// RequireIdle refuses a change that cannot be made under a run or a repair. action ends the error's message, as in
// "before you move it". RequireIdle also ends the runs that await approval, since they are for the stack as it was.
func RequireIdle(ctx context.Context, tx *txn.Tx, stack model.Stack, action string) error {
	unfinished, err := tx.UnfinishedRunsOf(ctx, stack.ID)
	if err != nil {
		return err
	}
	if len(unfinished) > 0 || stack.NeedsRepair.Has(model.RepairState) {
		return model.Errorf(model.Conflict, "%s has work in progress. Let it end before you %s.", stack.Ref(), action)
	}
	return VoidApprovals(ctx, tx, stack.ID, func(model.Run) string { return "The stack has been moved, transferred or forgotten since." })
}

// RequireEmpty is RequireIdle for a change after which Stoker could no longer find the stack's resources.
func RequireEmpty(ctx context.Context, tx *txn.Tx, stack model.Stack, action string) error {
	if stack.HasResources {
		return model.Errorf(model.Conflict, "%s holds resources. Destroy them before you %s.", stack.Ref(), action)
	}
	return RequireIdle(ctx, tx, stack, action)
}
