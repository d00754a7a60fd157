package fleet

import (
	"context"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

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
	if err := c.suspendCredentials(ctx); err != nil {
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
