package observe

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stoker/stoker/internal/fleet/commit"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// A run that fails or is cut off may still take effect, since Google finishes what it has accepted. The functions here
// commit such a run once a read shows its result. The run's own stored status stays as it ended.

// commitLateSplit is for a rollback, or a canary's move.
func commitLateSplit(ctx context.Context, tx *txn.Tx, stack *model.Stack, live model.LiveWorkload) error {
	if stack.UnconfirmedSplit == "" {
		return nil
	}
	run, err := tx.Run(ctx, stack.UnconfirmedSplit)
	if err != nil {
		return err
	}
	version, err := tx.Version(ctx, stack.ID, run.Version)
	if err != nil {
		return err
	}
	c := runtype.RunContext{Run: run, Stack: *stack}
	stillFits := stack.AppliedVersion == run.BaseVersion || runtype.WasOvertaken(run, *stack)
	if !live.Serves(c.Pin("").Over(version.Spec).Split) || !stillFits {
		if !live.Reconciling {
			stack.NeedsRepair.Clear(model.RepairSplit)
		}
		return nil
	}
	run.Status = model.RunSucceeded
	if err := commit.Run(ctx, tx, stack, &run, runtype.Outcome{}); err != nil {
		return err
	}
	return auditLateRun(ctx, tx, run)
}

// commitLateDeployment applies the version of a deployment that did not succeed, if Google has all of it and it is ready.
func commitLateDeployment(ctx context.Context, tx *txn.Tx, stack *model.Stack, live model.LiveWorkload) error {
	isReady := !live.Reconciling && !live.LatestFailed && (live.Trouble == nil || live.Trouble.Problem != model.NotReady)
	if !stack.LastChangeFailed() || stack.Destroying || stack.ResourceUID == "" || !isReady || !kinds.Has(stack.Spec, kinds.Readable) {
		return nil
	}
	desired, err := versions.LoadDesired(ctx, tx.Reads, *stack)
	run := desired.Attempt
	if err != nil || run.ID == "" || run.Status == model.RunSucceeded || runtype.Of(run).Imports {
		return err
	}
	c := runtype.RunContext{Run: run, Stack: *stack}
	pin := c.Pin(stack.Back(0).Revision)
	if !hasArrived(*stack, desired, pin, live) {
		return nil
	}
	run.Revision = live.Revision
	if err := tx.UpdateRun(ctx, run); err != nil {
		return err
	}
	if err := auditLateRun(ctx, tx, run); err != nil {
		return err
	}
	run.Status = model.RunSucceeded
	run.Changes = event.Changes{Update: 1}
	stack.StateSerial++
	stack.RecheckCount = true
	if err := commit.Run(ctx, tx, stack, &run, runtype.Outcome{Pin: pin, Deep: stack.Drift.Deep}); err != nil {
		return err
	}
	return keepLaterCount(ctx, tx, stack, run, desired.Spec.Count())
}

// keepLaterCount lets a count that a person has saved since a deployment win over the deployment's own.
func keepLaterCount(ctx context.Context, tx *txn.Tx, stack *model.Stack, deployment model.Run, count int) error {
	later, err := tx.RunsAfter(ctx, deployment)
	at := slices.IndexFunc(later, func(run model.Run) bool {
		tookEffect := run.Status == model.RunSucceeded || (run.Lowers() && !run.StartedAt.IsZero())
		return runtype.Of(run).SavesCount && tookEffect
	})
	if err != nil || at < 0 {
		return err
	}
	applied, err := versions.AppliedSpec(ctx, tx.Reads, *stack)
	if err != nil || capacity.IsSetByAutoscaler(*applied) {
		return err
	}
	if applied.Autoscales() {
		count = min(count, *applied.Scaling.Max)
	} else if applied.Kind == spec.KindService {
		count = max(count, 1)
	}
	if count == applied.Count() {
		return nil
	}
	return versions.AddApplied(ctx, tx, stack, capacity.WithCount(*applied, count), later[at].Actor)
}

// hasArrived tells whether the workload is what the failed deployment meant it to be, and was not so before.
func hasArrived(stack model.Stack, desired versions.Desired, pin *model.Pin, live model.LiveWorkload) bool {
	run := desired.Attempt
	tried := *desired.Attempted
	if stack.LiveKey != stack.ResourceKey.MovedTo(tried) || !cronHasArrived(desired, live.Job) {
		return false
	}
	if stack.AppliedVersion > 0 && desired.Spec.Protect && !tried.Protect { // Only the engine lifts the provider's own protection.
		return false
	}
	differencesFrom := func(s spec.Spec, pin *model.Pin) []model.Field {
		fields := drift.Desired{Project: desired.Project, StackID: desired.StackID, Spec: s, Pin: pin, AnyCount: true}.Compare(live)
		return model.Drift{Fields: fields, Accepted: stack.Drift.Accepted}.Open()
	}
	for _, field := range differencesFrom(tried, pin) {
		// Who may call a service is a later step. If the run was cut off before that step, the difference shows as drift.
		if run.Status == model.RunFailed || !drift.IsAccess(field.Path) {
			return false
		}
	}
	isNew := stack.AppliedVersion == 0 || live.Revision != stack.Back(0).Revision || len(differencesFrom(desired.Spec, stack.Pin)) > 0
	hasNewCount := !run.Capacity.Same(desired.Capacity) && live.Capacity.Same(run.Capacity)
	return isNew || hasNewCount
}

func cronHasArrived(desired versions.Desired, live model.JobActivity) bool {
	switch job := desired.Attempted.Job; {
	case job != nil && len(desired.Starters().Triggers) > len(job.Triggers): // The run may not have paused the one that it dropped.
		return false
	case desired.Starters().Cron == "":
		return true
	case job.Cron == "":
		return live.Cron != "" && live.Schedule == ""
	default:
		return live.Schedule == job.Cron && live.TimeZone == job.TimeZone
	}
}

func auditLateRun(ctx context.Context, tx *txn.Tx, run model.Run) error {
	entry := model.System.NewEntry(runtype.Of(run).Action, run.Env, run.StackName)
	entry.Team = run.Team
	entry.RunID = run.ID
	entry.Detail = fmt.Sprintf("Google carried it out, although the run did not succeed. Version %d is applied.", run.Version)
	return tx.Audit(ctx, entry)
}

// fillInOutputs gives a deployed stack the outputs that no engine has reported.
func fillInOutputs(stack *model.Stack, live model.LiveWorkload) {
	if stack.Status != model.StackDeployed || len(stack.Outputs) > 0 || live.UID == "" {
		return
	}
	region, name := stack.Place()
	stack.Outputs = map[string]string{
		"consoleUrl":    cloudnames.Console(stack.ResourceKey.Project(), region, stack.Spec.Kind, name, ""),
		"readyRevision": live.Revision,
		"url":           live.URL,
	}
	maps.DeleteFunc(stack.Outputs, func(_, value string) bool { return value == "" })
	if len(stack.RollbackPoints) == 0 {
		stack.AddRollbackPoint(model.RollbackPoint{Revision: live.Revision, Version: stack.AppliedVersion})
	}
}
