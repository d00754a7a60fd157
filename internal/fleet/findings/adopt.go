package findings

import (
	"cmp"
	"context"
	"slices"

	"github.com/stoker/stoker/internal/fleet/observe"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
)

func adopt(ctx context.Context, tx *txn.Tx, stack *model.Stack, c *runtype.RunContext) error {
	next, count, err := withLiveValues(ctx, tx, *stack, c.Fields())
	if err != nil {
		return err
	}
	if err := versions.AddApplied(ctx, tx, stack, next, c.Run.Author()); err != nil {
		return err
	}
	d := &stack.Drift
	isNamed := model.Among(c.Run.Params.Paths)
	d.Deep = slices.DeleteFunc(d.Deep, func(f model.Field) bool { return isNamed(f.Path) })
	if isNamed(drift.SplitPath) {
		stack.Pin = nil
	}
	if stack.Pin == nil {
		stack.AddRollbackPoint(model.RollbackPoint{Revision: d.Workload.Revision, Version: stack.AppliedVersion})
	}
	stack.Capacity = count
	stack.StateSerial++
	return observe.Compare(ctx, tx, stack, d.Workload)
}

// withLiveValues returns the desired spec and capacity with the live values of some fields, if those can be adopted now.
func withLiveValues(ctx context.Context, tx *txn.Tx, stack model.Stack, fields []model.Field) (next spec.Spec, count model.Capacity, err error) {
	if err := requireAdoptable(stack, fields); err != nil {
		return next, count, err
	}
	unfinished, queueErr := tx.UnfinishedRunsOf(ctx, stack.ID)
	desired, desiredErr := versions.LoadDesired(ctx, tx.Reads, stack)
	if err := cmp.Or(queueErr, desiredErr); err != nil {
		return next, count, err
	}
	if stack.Status != model.StackDeployed || stack.NeedsRepair.Has(model.RepairState) || slices.ContainsFunc(unfinished, runtype.Writes) {
		return next, count, model.Errorf(model.Conflict,
			"%s has a change in progress, or one that did not finish. Let a deployment end before you adopt.", stack.Ref())
	}
	next, count = desired.Adopt(*stack.Drift.Workload, fields)
	next, err = tx.Settings.Recheck(next)
	if err != nil {
		return next, count, model.Errorf(model.Conflict, "With these live values the spec would break a rule: %v.", err).At("fields")
	}
	return next, count, nil
}

const servesNothing = "it is set on the newest revision, which has none of the work."

func requireAdoptable(stack model.Stack, fields []model.Field) error {
	if !kinds.Has(stack.Spec, kinds.Readable) && !stack.Drift.Gone() {
		return model.Errorf(model.Conflict, "%s is %s. To adopt its live values, put them into its spec, and deploy that.",
			stack.Ref(), kinds.Of(stack.Spec.Kind).Noun).At("fields")
	}
	if at := slices.IndexFunc(fields, func(f model.Field) bool { return !f.Adoptable }); at >= 0 {
		return model.Errorf(model.Conflict, "%s cannot be adopted: %s", fields[at].Path, whyNotAdoptable(fields[at].Path)).At("fields")
	}
	live := stack.Drift.Workload
	if live == nil {
		return model.Errorf(model.Conflict, "%s has not been read since its last deployment. Scan it, and then adopt.", stack.Ref())
	}
	// The applied version must not describe a revision that does not serve, unless its split says so.
	paths := model.Paths(fields)
	if at := slices.IndexFunc(paths, drift.InRevision); at >= 0 && live.LatestIdle && !slices.Contains(paths, drift.SplitPath) {
		return model.Errorf(model.Conflict, "%s cannot be adopted without split: %s", paths[at], servesNothing).At("fields")
	}
	return nil
}

func whyNotAdoptable(path string) string {
	switch {
	case path == model.ResourcePath:
		return "to agree that the workload is gone, destroy the stack."
	case drift.IsCapacity(path):
		return "the current count is not the spec's own. Scale, park or resume the stack, or accept the field for a while."
	case drift.InRevision(path):
		return servesNothing + " Deploy it to have it serve, or revert it."
	default:
		return "a spec has no place for it. Revert it, or accept it for a while."
	}
}
