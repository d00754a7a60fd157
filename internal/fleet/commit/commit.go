// Package commit turns the end of a run into its stack's new record. The run's type decides what changes, in
// [runtype.Commit]. This package does the part that needs the database: it applies the run's version first, and
// afterwards keeps a count that was lowered meanwhile and prices the result.
//
// It has two callers. Package worker commits each run when it ends. Package observe commits a failed run a second
// time, as a success, if a read shows that Google carried it out after all.
package commit

import (
	"context"
	"slices"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/secrets"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/internal/workload/footprint"
	"github.com/stoker/stoker/programs/spec"
)

// Run commits a run that has its final status. The caller writes the stack and the run.
func Run(ctx context.Context, tx *txn.Tx, stack *model.Stack, run *model.Run, outcome runtype.Outcome) error {
	end := &runtype.Ending{Outcome: outcome, Run: run, Now: tx.Now}
	t := runtype.Of(*run)
	switch succeeded := run.Status == model.RunSucceeded; {
	case succeeded && t.Scales:
		return scale(ctx, tx, stack, end)
	case succeeded && t.Deploys && run.MayHaveWritten:
		return deployment(ctx, tx, stack, end)
	case succeeded && t.MovesSplit && run.MayHaveWritten:
		return splitMove(ctx, tx, stack, end)
	default:
		runtype.Commit(stack, end)
		return nil
	}
}

func deployment(ctx context.Context, tx *txn.Tx, stack *model.Stack, end *runtype.Ending) error {
	run := *end.Run
	version, err := tx.Version(ctx, stack.ID, run.Version)
	if err != nil {
		return err
	}
	stack.Identity.ConfirmPassed(run)
	end.Spec = version.Spec
	end.Footprint = footprint.Of(end.Pin.Over(version.Spec), run.Capacity, tx.Settings.Catalog)
	end.Made, err = secrets.EndDeployment(ctx, tx, run)
	if err != nil {
		return err
	}
	if err := commitWithVersion(ctx, tx, stack, end); err != nil {
		return err
	}
	if runtype.Of(run).Imports {
		return removeFromUnmanaged(ctx, tx, *stack)
	}
	return nil
}

func splitMove(ctx context.Context, tx *txn.Tx, stack *model.Stack, end *runtype.Ending) error {
	before, err := versions.LoadDesired(ctx, tx.Reads, *stack)
	if err != nil {
		return err
	}
	end.Before = before.Desired
	end.AppliedBefore = stack.AppliedVersion
	end.FailedVersion = before.FailedVersion
	if err := commitWithVersion(ctx, tx, stack, end); err != nil {
		return err
	}
	after, err := versions.LoadDesired(ctx, tx.Reads, *stack)
	stack.Footprint = footprint.Of(after.Routed(), after.Capacity, tx.Settings.Catalog)
	return err
}

// commitWithVersion is for a run whose version becomes the applied one.
func commitWithVersion(ctx context.Context, tx *txn.Tx, stack *model.Stack, end *runtype.Ending) error {
	run := *end.Run
	if run.Shortcut != nil && run.Version != stack.AppliedVersion && run.Version != run.BaseVersion {
		derived, err := tx.Version(ctx, stack.ID, run.Version)
		if err != nil {
			return err
		}
		if err := versions.Apply(ctx, tx, stack, derived); err != nil {
			return err
		}
	}
	runtype.Commit(stack, end)
	return keepLoweredCount(ctx, tx, stack, run)
}

// keepLoweredCount gives the result that there would be if a lowering which overtook the run had waited for it.
func keepLoweredCount(ctx context.Context, tx *txn.Tx, stack *model.Stack, run model.Run) error {
	if !runtype.WasOvertaken(run, *stack) {
		return nil
	}
	applied, err := versions.AppliedSpec(ctx, tx.Reads, *stack)
	if err != nil || applied == nil {
		return err
	}
	if lowered, changed := runtype.WithLoweredCount(*applied, run, *stack); changed {
		return versions.AddApplied(ctx, tx, stack, lowered, stack.LoweredCount.By)
	}
	return nil
}

func scale(ctx context.Context, tx *txn.Tx, stack *model.Stack, end *runtype.Ending) error {
	if !runtype.IsDesiredAtStart(*end.Run) {
		if err := SaveCount(ctx, tx, stack, end.Run); err != nil {
			return err
		}
	}
	runtype.Commit(stack, end)
	if stack.ResourceUID == "" {
		return nil
	}
	desired, err := versions.LoadDesired(ctx, tx.Reads, *stack)
	if err != nil {
		return err
	}
	catalog := tx.Settings.Catalog
	stack.Footprint = footprint.InForce(*stack, desired.Routed(), desired.Spec, stack.Capacity, tx.Now, catalog)
	if desired.Attempted != nil {
		stack.Footprint = stack.Footprint.Covering(footprint.Of(*desired.Attempted, stack.Capacity, catalog))
	}
	return nil
}

// SaveCount writes a run's count into a new applied version, if the run's type saves its count. A lowering does that
// when it starts, and a raise only when it has succeeded.
func SaveCount(ctx context.Context, tx *txn.Tx, stack *model.Stack, run *model.Run) error {
	if !runtype.Of(*run).SavesCount {
		return nil
	}
	applied, err := versions.AppliedSpec(ctx, tx.Reads, *stack)
	if err != nil || applied == nil || run.Params.Instances == applied.Count() {
		return err
	}
	err = versions.AddApplied(ctx, tx, stack, capacity.WithCount(*applied, run.Params.Instances), run.Author())
	run.Version = stack.AppliedVersion
	return err
}

// removeFromUnmanaged takes an imported workload off the lists of the last scans, or the limits would count it twice.
func removeFromUnmanaged(ctx context.Context, tx *txn.Tx, stack model.Stack) error {
	envs, err := tx.Environments(ctx)
	if err != nil {
		return err
	}
	for _, env := range envs {
		scan, err := tx.EnvironmentScan(ctx, env.Name)
		if err != nil {
			return err
		}
		scan.Unmanaged = slices.DeleteFunc(scan.Unmanaged, func(u model.Unmanaged) bool {
			return model.KeyOf(env.Project, spec.Spec{Kind: u.Kind, Region: u.Region, Name: u.ResourceName}) == stack.LiveKey
		})
		if err := tx.PutEnvironmentScan(ctx, env.Name, scan); err != nil {
			return err
		}
	}
	return nil
}
