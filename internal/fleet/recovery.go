package fleet

import (
	"context"
	"slices"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// Interrupted is the outcome of a run whose Stoker or engine stopped under it.
var Interrupted = Outcome{Status: model.RunInterrupted, Error: &model.RunError{
	Code:    model.ErrorInterrupted,
	Message: "The run was cut off before it finished. Stoker repairs the stack's state by itself; run it again to go on.",
}}

func expired(replica model.Replica) bool { return replica.Expired }

// Recover takes up the work that nobody has. A running run whose replica is gone becomes interrupted, and a
// run or a repair whose job was lost gets another. Any replica may call it at any time; with nothing to do,
// it only reads.
func (f *Fleet) Recover(ctx context.Context, actor model.Actor) error {
	if err := requireSystem(actor); err != nil {
		return err
	}
	replicas, err := f.store.Replicas(ctx)
	if slices.ContainsFunc(replicas, expired) {
		err = f.Dismiss(ctx, actor, expired)
	}
	if err != nil {
		return err
	}
	if runs, repairs, err := unattended(ctx, f.store.Reads); err != nil || len(runs)+len(repairs) == 0 {
		return err
	}
	return f.change(ctx, func(c *change) error {
		runs, repairs, err := unattended(ctx, c.Reads)
		for i := 0; i < len(runs) && err == nil; i++ {
			if run := runs[i]; run.Status == model.RunRunning {
				err = f.interrupt(ctx, c, run)
			} else {
				err = c.advanceQueue(ctx, run.StackID)
			}
		}
		for i := 0; i < len(repairs) && err == nil; i++ {
			err = c.EnqueueRepair(ctx, repairs[i])
		}
		return err
	})
}

func unattended(ctx context.Context, db store.Reads) (runs []model.Run, repairs []string, err error) {
	if runs, err = db.UnattendedRuns(ctx); err == nil {
		repairs, err = db.UnattendedRepairs(ctx)
	}
	return runs, repairs, err
}

func (f *Fleet) interrupt(ctx context.Context, c *change, run model.Run) error {
	stack, err := c.StackByID(ctx, run.StackID)
	if err != nil {
		return err
	}
	return f.finish(ctx, c, held{stack, run}, Interrupted)
}

// restoredSetting is a stored format. It is set in a backup's database, and so in whatever is restored from it.
const restoredSetting = "restored"

// MarkAsBackup has the first Stoker that opens a copy of the database treat it as out of date.
func MarkAsBackup(ctx context.Context, tx *store.Tx) error {
	return tx.PutSetting(ctx, restoredSetting, "yes")
}

// wakeFromBackup allows for all that happened after a backup was made. A run that was queued then may have
// run and been undone since, and would now wake GPUs that nobody wants.
func (c *change) wakeFromBackup(ctx context.Context) error {
	if restored, err := c.Setting(ctx, restoredSetting); err != nil || restored == "" {
		return err
	}
	runs, err := c.UnfinishedRuns(ctx)
	for i := 0; i < len(runs) && err == nil; i++ {
		if run := runs[i]; run.Status != model.RunRunning {
			err = c.withdraw(ctx, run, event.SeverityWarning, "Stoker was restored from a backup in which this run still waited. It may have run since; it will not run now.")
		}
	}
	if err != nil {
		return err
	}
	if err := c.holdAutomation(ctx); err != nil {
		return err
	}
	if err := c.DoubtAllStacks(ctx); err != nil {
		return err
	}
	entry := entryOf(model.System, model.ActRestore, "", "")
	entry.Result, entry.Detail = model.Succeeded, "Stoker was restored from a backup. Entries, revocations and disabled users since that backup are not in it."
	if err := c.Audit(ctx, *entry, c.now); err != nil {
		return err
	}
	return c.PutSetting(ctx, restoredSetting, "")
}

// holdAutomation keeps a restored schedule from waking a stack that was parked since the backup, and a
// restored expiry from destroying one that was extended.
func (c *change) holdAutomation(ctx context.Context) error {
	stacks, err := c.AllStacks(ctx, store.StackFilter{Actor: model.System})
	if err != nil {
		return err
	}
	for _, stack := range stacks {
		want, err := wantOf(ctx, c.Reads, stack)
		if err != nil {
			return err
		}
		acts := want.Spec.Schedule != nil || want.Spec.Drift.Action == spec.DriftRevert || stack.Override != nil || stack.Expiry != nil || stack.Unsure
		if !acts || !stack.HoldsResources || stack.Hold != nil {
			continue
		}
		stack.Hold = &model.Hold{Since: c.now, By: model.System.Name, Reason: "Stoker was restored from a backup, and does not know what was decided since."}
		if err := c.saveStack(ctx, stack); err != nil {
			return err
		}
	}
	return nil
}
