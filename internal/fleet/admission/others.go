package admission

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

// othersInProject lists all that shares a project's quota with a stack: the other stacks with their unfinished runs,
// and the unmanaged workloads that the last scan found.
func othersInProject(ctx context.Context, db txn.View, asker model.Stack) ([]policy.Reserved, error) {
	own, err := db.Settings.Environment(asker.Env)
	if err != nil {
		return nil, err
	}
	var envs []string
	for _, env := range db.Settings.Environments {
		if env.Project == own.Project {
			envs = append(envs, env.Name)
		}
	}
	isOther := func(holder policy.Reserved) bool {
		return holder.StackID != asker.ID && slices.Contains(envs, holder.Env)
	}
	runs, runsErr := db.UnfinishedRuns(ctx) // First, so that a run which ends meanwhile is counted in its stack.
	others, stacksErr := db.Reserved(ctx, reserverOf(ctx, db), isOther)
	scan, scanErr := db.EnvironmentScan(ctx, asker.Env)
	if err := cmp.Or(stacksErr, runsErr, scanErr); err != nil {
		return nil, err
	}

	running := map[string]policy.Reserved{}
	for _, run := range runs {
		holder := policy.Reserved{StackID: run.StackID, Env: run.Env, Team: run.Team, Name: run.StackName}
		holder.Reservations = slices.Concat(running[run.StackID].Reservations, []model.Reservation{run.Reservation})
		// A proposer's request would otherwise keep GPUs from others with no person's consent. It is admitted again at its start.
		isOnlyProposed := run.ByProposer && !run.Approval.Granted()
		if isOther(holder) && !isOnlyProposed {
			running[run.StackID] = holder
		}
	}
	for i, holder := range others {
		if ofRuns, hasRuns := running[holder.StackID]; hasRuns {
			others[i].Reservations = slices.Concat(holder.Reservations, ofRuns.Reservations)
			delete(running, holder.StackID)
		}
	}
	others = slices.AppendSeq(others, maps.Values(running))

	for _, unmanaged := range scan.Unmanaged {
		scalesToZero := unmanaged.Kind == spec.KindService && unmanaged.Footprint.GPUsMin == 0
		slot := model.QuotaKey{Region: unmanaged.Region, GPU: unmanaged.GPU}
		reservation := reservationOfFootprint(slot, unmanaged.ZonalRedundancy, unmanaged.Footprint, scalesToZero)
		others = append(others, policy.Reserved{Reservations: []model.Reservation{reservation}})
	}
	return others, nil
}

// CatchUp works out the reservations of the stacks that have been written since the last admission. It runs outside
// any transaction, so that the next admission, which other writes wait for, has little left to do.
func CatchUp(ctx context.Context, db txn.View) error {
	return db.CatchUp(ctx, reserverOf(ctx, db))
}

func reserverOf(ctx context.Context, db txn.View) txn.Reserver {
	return func(stack store.DeployedStack) (policy.Reserved, bool, error) {
		stack.Spec = stack.Applied // The list has no latest spec, and the kind decides whether a footprint is elastic.
		applied := &stack.Applied
		if stack.AppliedVersion == 0 {
			applied = nil
		}
		usage, err := usageOf(ctx, db, stack.Stack, applied)
		reserved := policy.Reserved{StackID: stack.ID, Env: stack.Env, Team: stack.Team, Name: stack.Name, Reservations: usage.unavailable(stack.Stack)}
		return reserved, isSettled(stack.Stack, usage.specs), err
	}
}

// isSettled tells whether a stack's usage follows from its own row and its versions alone. An override or a hold
// makes it depend on the time, and a failed deployment or a split that names revisions makes it depend on runs.
func isSettled(stack model.Stack, specs []spec.Spec) bool {
	namesRevisions := slices.ContainsFunc(specs, func(s spec.Spec) bool { return len(model.NamedRevisions(stack.Pin.Over(s).Split)) > 0 })
	return stack.Override == nil && stack.Hold == nil && !dependsOnLastAttempt(stack) && !namesRevisions
}
