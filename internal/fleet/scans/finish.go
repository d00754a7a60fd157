package scans

import (
	"cmp"
	"context"
	"slices"

	"github.com/stoker/stoker/internal/fleet/findings"
	"github.com/stoker/stoker/internal/fleet/observe"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/kinds"
)

// Result is what a replica saw during a scan.
type Result struct {
	// Observations are kept by their stacks' ids.
	Observations map[string]model.Observation
	// Others are the GPU workloads that belong to none of the task's stacks.
	Others     map[model.Collection][]cloudrun.Live
	Unreadable []model.Unreadable
}

// Record stores what a scan has seen of some of its stacks, and adds it to the report. The findings count from then on,
// although the scan goes on. Like Finish, it answers Conflict if another replica has taken the scan over.
func Record(ctx context.Context, db *txn.DB, task Task, stacks []model.Stack, result Result, report *model.Report) error {
	const stacksAtOnce = 50 // Other writers wait for each batch.
	if report.Checked == nil {
		report.Checked = map[string]int{}
	}
	for batch := range slices.Chunk(stacks, stacksAtOnce) {
		err := task.write(ctx, db, func(tx *txn.Tx) error {
			for _, before := range batch {
				if err := recordStack(ctx, tx, before, result.Observations[before.ID], report); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RecordLists stores the workloads that no stack manages, and adds them to the report with the lists that could not be read.
func RecordLists(ctx context.Context, db *txn.DB, task Task, result Result, report *model.Report) error {
	report.Unreadable = result.Unreadable
	if task.Stack != "" { // A scan of one stack lists nothing else.
		return nil
	}
	return task.write(ctx, db, func(tx *txn.Tx) error {
		for _, env := range task.Environments {
			unmanaged, err := recordUnmanaged(ctx, tx, env, task.StartedAt, result)
			if err != nil {
				return err
			}
			report.Unmanaged = append(report.Unmanaged, unmanaged...)
		}
		return nil
	})
}

// Finish ends a scan with its report. It answers Conflict if another replica has taken the scan over.
func Finish(ctx context.Context, db *txn.DB, task Task, report model.Report) error {
	for _, stacks := range [][]model.StackDrift{report.Stacks, report.Skipped} {
		slices.SortFunc(stacks, func(a, b model.StackDrift) int { return cmp.Or(cmp.Compare(a.Env, b.Env), cmp.Compare(a.Name, b.Name)) })
	}
	return task.write(ctx, db, func(tx *txn.Tx) error {
		scan := task.Scan
		scan.Status = model.RunSucceeded
		scan.Report = report
		scan.FinishedAt = tx.Now
		tx.Announce(topic(scan.ID))
		return tx.UpdateScan(ctx, scan)
	})
}

// write is a transaction that first checks that the scan is still this replica's.
func (t Task) write(ctx context.Context, db *txn.DB, work func(*txn.Tx) error) error {
	return db.Write(ctx, func(tx *txn.Tx) error {
		scan, err := tx.Scan(ctx, t.ID)
		if err != nil {
			return err
		}
		if scan.Status != model.RunRunning || scan.ReplicaID != t.ReplicaID {
			return model.Errorf(model.Conflict, "This worker no longer has the scan.")
		}
		return work(tx)
	})
}

// recordStack takes the stack as it was before the scan, and what the scan saw of it.
func recordStack(ctx context.Context, tx *txn.Tx, before model.Stack, seen model.Observation, report *model.Report) error {
	stack, err := tx.StackByID(ctx, before.ID)
	nameOnly := model.StackDrift{Env: stack.Env, Name: stack.Name, Team: stack.Team}
	switch {
	case model.Is(err, model.NotFound) || (err == nil && !stack.ShouldExist()):
		return nil
	case err != nil:
		return err
	case !kinds.Has(before.Spec, kinds.Readable):
		report.DeepOnly = append(report.DeepOnly, nameOnly)
		addFinding(report, stack)
		return nil
	case observe.IsStale(before, stack):
		report.Skipped = append(report.Skipped, nameOnly)
		return nil
	case stack.Drift.CheckedAt.Equal(before.Drift.CheckedAt): // Otherwise a later read has been recorded already.
		if err := observe.RecordUnleased(ctx, tx, before, &stack, seen); err != nil {
			return err
		}
	}
	stack.DueAt = model.Earliest(stack.DueAt, stack.Observed.NextAt)
	if needsAutomation(before, stack) {
		stack.DueAt = tx.Now
	}
	if stack.NeedsRepair.Has(model.RepairState) { // What is observed is up to date, but a difference may be Stoker's own work.
		report.Skipped = append(report.Skipped, nameOnly)
		return tx.UpdateStack(ctx, stack)
	}
	if seen.Workload != nil && stack.ResourceUID == "" { // The workload had been taken for deleted.
		stack.NeedsRepair.Mark(model.RepairState)
	} else if err := findings.RevertAutomatically(ctx, tx, &stack); err != nil {
		return err
	}
	report.Checked[stack.Env+"/"+stack.Team]++
	addFinding(report, stack)
	return tx.UpdateStack(ctx, stack)
}

func addFinding(report *model.Report, stack model.Stack) {
	if stack.Drift.Noteworthy() {
		report.Stacks = append(report.Stacks, stack.Reported())
	}
}

// needsAutomation tells whether a read may have changed which runs a stack needs. For most stacks it has not.
func needsAutomation(before, after model.Stack) bool {
	cameBack := before.Drift.Gone() && !after.Drift.Gone()
	wasCommittedLate := after.Status != before.Status || after.AppliedVersion != before.AppliedVersion
	return cameBack || wasCommittedLate || after.NeedsRepair.Has(model.RepairCount) || after.Woken() || before.Restored
}
