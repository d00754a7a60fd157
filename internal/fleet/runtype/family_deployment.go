package runtype

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// deployment completes a type that runs Pulumi's up with the program of a spec.
func deployment(t Type) Type {
	t.Operation = model.OpUp
	t.Role = cmp.Or(t.Role, model.Developer)
	t.Approval = AfterPreview
	t.Writes = true
	t.UsesEngine = true
	t.Deploys = true
	t.capacity = deployedCapacity
	t.begin = beginDeployment
	t.commit = commitDeployment
	if t.check == nil {
		t.check = checkDeployment
	}
	if t.detail == nil {
		t.detail = versionDetail
	}
	return t
}

// shortcutDeployment completes a deployment whose spec is derived from the applied one, and which may be a canary.
func shortcutDeployment(t Type) Type {
	t.Needs = kinds.Containers
	t.Version = DerivedVersion
	t.detail = shortcutDetail
	t.checkShortcut = checkCanaryStart
	t.pin = canaryPin
	t.plan = planDeployment
	return deployment(t)
}

func checkDeployment(c *RunContext) *model.RunError {
	if missing := model.MissingSecrets(c.Spec, c.Secrets); len(missing) > 0 {
		return &model.RunError{Code: model.ErrorSecretMissing, Message: missing[0].String() + "."}
	}
	return cmp.Or(c.checkTTL(), c.checkMove(), c.checkProtectedParts(), c.checkUnseenRemoval())
}

func checkCanaryStart(c *RunContext) error {
	switch ref := c.Stack.Ref(); {
	case !BeginsCanary(c.Run):
		return nil
	case c.Spec.Kind == spec.KindJob:
		return model.Errorf(model.Conflict, "%s is a job, which has no revisions to share its work.", ref).At("canary")
	case model.LatestShare(c.Spec) != 100:
		return model.Errorf(model.Conflict,
			"The spec of %s has a split of its own. Deploy a version without it before a canary.", ref).At("canary")
	default:
		return nil
	}
}

// canaryPin keeps the rest of the work on the revision that has it now.
func canaryPin(c *RunContext, readyRevision string) *model.Pin {
	switch {
	case !BeginsCanary(c.Run):
		return nil
	case c.Stack.Pin != nil:
		return c.newPin(c.Stack.Pin.RollbackPoint)
	default:
		return c.newPin(model.RollbackPoint{Revision: readyRevision, Version: c.Stack.AppliedVersion})
	}
}

// deployedCapacity keeps to the stack's park, override and schedule, so that a deployment wakes nothing.
func deployedCapacity(c *RunContext, now time.Time) model.Capacity {
	s, _ := WithLoweredCount(c.Spec, c.Run, c.Stack)
	return capacity.At(s, c.Stack, now)
}

func planDeployment(c *RunContext, now time.Time) Plan {
	// The reservation needs only to know that a second revision serves, so any name will do for it.
	plan := c.planWithPin(c.Pin(cmp.Or(c.Stack.Back(0).Revision, "stable")))
	plan.Rules = AllRules
	plan.LostParts = c.lostParts()
	if c.ReplacesWorkload() {
		plan.Disruption = model.Replaces
		plan.RunsBeside = !kinds.Of(c.Spec.Kind).DeletesFirst
	}
	isHealthy := c.Applied != nil && c.Stack.Status == model.StackDeployed && !c.Stack.Drift.Gone()
	plan.Lowers = isHealthy && len(spec.Diff(c.Applied, &c.Spec)) > 0 &&
		policy.OnlyLowers(policy.Workload{Spec: *c.Applied}, policy.Workload{Spec: c.Spec}, now)
	return plan
}

// NeedsNewRevision tells whether a shortcut must make a revision although its spec is the applied one.
// A tag may have been pushed again, so an image that is named by a tag always gets one.
func (c *RunContext) NeedsNewRevision() bool {
	shortcut := c.Run.Shortcut
	if shortcut == nil || c.Type().RollsBack || c.Applied == nil || len(spec.Diff(c.Applied, &c.Spec)) > 0 {
		return false
	}
	isTag := func(image string) bool { return !strings.Contains(image, "@") }
	return c.Type().Restarts || BeginsCanary(c.Run) || slices.ContainsFunc(slices.Collect(maps.Values(shortcut.Images)), isTag)
}

// beginDeployment counts the workload as there from now on, since the run may make it and then be cut off.
func beginDeployment(stack *model.Stack, asked model.Footprint) {
	beginEngineChange(stack, model.StackDeploying)
	stack.HasResources = true
	stack.Footprint = stack.Footprint.Covering(asked)
	stack.Destroying = false
	if stack.Intent == model.IntentAbsent {
		stack.Intent = model.IntentRunning
	}
}

func commitDeployment(stack *model.Stack, end *Ending) {
	if !end.Run.MayHaveWritten {
		return
	}
	reverts := Of(*end.Run).Reverts
	if end.succeeded() {
		markDeployed(stack, end, reverts)
		confirmState(stack, end)
		updateRollbackPoints(&stack.Serving, end, reverts)
		stack.AsImported = end.AsImported
	} else {
		stack.Status = statusAfterFailure(end.Run)
		confirmState(stack, end)
	}
	// A deployment that broke off can leave any count. So can one that succeeded: its engine may have read a stale count,
	// and the provider cannot express a service's fixed count of 0. A revert keeps a count that it was not asked to revert.
	if !reverts && stack.HasResources && (stack.NeedsRepair.Has(model.RepairState) || end.Observation != nil) {
		stack.RecheckCount = true
	}
}

func markDeployed(stack *model.Stack, end *Ending, reverts bool) {
	stack.Status = model.StackDeployed
	stack.AppliedVersion = end.Run.Version
	stack.LiveKey = stack.ResourceKey.MovedTo(end.Spec)
	stack.Footprint = end.Footprint
	stack.Outputs = end.Outputs
	stack.Capacity = end.Run.Capacity
	stack.NeedsRepair.Clear(model.RepairCount)

	earlier := stack.Drift
	stack.Drift = model.Drift{DeepCheckedAt: earlier.DeepCheckedAt, Deep: end.Deep, Accepted: earlier.Accepted}
	if reverts { // Automatic reverts of one field are counted, so that a fight with another tool comes to an end.
		stack.Drift.AutoReverts = earlier.AutoReverts
	}
}

// updateRollbackPoints follows a deployment that succeeded.
func updateRollbackPoints(serving *model.Serving, end *Ending, reverts bool) {
	run := *end.Run
	isUnchanged := run.Changes == event.Changes{} || run.Version == run.BaseVersion
	repeatsJob := end.Made.Revision == "" && end.Made.Secrets == serving.Back(0).Secrets && isUnchanged

	// A canary that was never finished is nothing to go back to, so the list is cut back to the pinned revision.
	if serving.Pin != nil && !reverts {
		serving.AddRollbackPoint(serving.Pin.RollbackPoint)
	}
	if end.Pin != nil {
		serving.AddRollbackPoint(end.Pin.RollbackPoint)
	}
	serving.Pin = end.Pin
	switch {
	case end.Pin.RolledBack(): // The new revision gets no work.
		end.Pin.RolledBackVersions = []int{run.Version}
	case RollsBack(run):
		serving.AddRollbackPoint(run.Shortcut.To)
		serving.ReplaceLastRollbackPoint(end.Made)
	case end.Pin == nil && (reverts || repeatsJob):
		serving.ReplaceLastRollbackPoint(end.Made)
	default:
		serving.AddRollbackPoint(end.Made)
	}
}
