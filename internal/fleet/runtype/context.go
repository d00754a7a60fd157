package runtype

import (
	"slices"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/programs/spec"
)

// RunContext is a run with everything that it works from. Package admission loads one when the run is accepted, and
// again when the run starts, since the stack may have changed while the run waited. A worker is given the second.
type RunContext struct {
	Run   model.Run
	Stack model.Stack
	// Spec is that of the run's version, its shortcut or its proposal.
	Spec spec.Spec
	// Applied is the applied version's spec. It is nil while no version is deployed.
	Applied *spec.Spec
	// Desired is what the workload should be before the run.
	Desired drift.Desired
	// Callees are the stacks that Spec and Applied name. Callers are those that name this one.
	Callees model.Callees
	Callers []model.Stack
	// DestroyNeedsApproval is the environment's policy.
	DestroyNeedsApproval bool
	// DeploymentPending is set only for a park. It means that a deployment of the stack has yet to end.
	DeploymentPending bool

	// Refusal, if set, is why the run must fail without doing anything.
	Refusal *model.RunError
	// RequestError, if set, is the same refusal with the fields that caused it, for the request that asked for the run.
	RequestError error

	// Secrets has the values that the run would deploy, by name.
	Secrets map[string]model.SecretValue
	// SecretHistory is nil if the stack has never deployed a stored secret.
	SecretHistory *model.SecretHistory
	// KeptSecrets and DeployedSecrets are set for a preview or a deployment of a stack with such a history.
	KeptSecrets     map[string]model.KeptSecret
	DeployedSecrets map[string]model.SecretValue

	// PreviewFingerprint and SavedPlan belong to the preview that the run names. SavedPlan is nil once it is out of date.
	PreviewFingerprint string
	SavedPlan          []byte
}

// Type is the run's.
func (c *RunContext) Type() *Type { return Of(c.Run) }

// Check says why the stack's state does not allow the run. It returns nil if the run can go ahead.
func (c *RunContext) Check() *model.RunError {
	t := c.Type()
	// A stack whose first deployment is still in progress can be parked, so the scaling family has rules of its own.
	if t.FromApplied() && !t.Scales && !c.Stack.ShouldExist() {
		return NotDeployed(c.Stack)
	}
	if t.check == nil {
		return nil
	}
	return t.check(c)
}

// CheckShortcut says why a shortcut cannot be carried out. Spec must be the one that the shortcut derives.
func (c *RunContext) CheckShortcut() error {
	if check := c.Type().checkShortcut; check != nil {
		return check(c)
	}
	return nil
}

// NotDeployed is the refusal of a run that needs a deployed workload.
func NotDeployed(stack model.Stack) *model.RunError {
	return &model.RunError{
		Code:    model.ErrorNotDeployed,
		Message: stack.Ref() + " is not deployed, or is meant to be destroyed. Deploy it first.",
	}
}

// Lane chooses the lane of a run that is being accepted, given the stack's unfinished runs.
func (c *RunContext) Lane(queue []model.Run, now time.Time) model.Lane {
	if lane := c.Type().lane; lane != nil {
		return lane(c, queue, now)
	}
	return model.MainLane
}

// CapacityAt is the capacity that will be in force once the run succeeds, if it starts at a time.
// It is zero for a type that sets no count.
func (c *RunContext) CapacityAt(now time.Time) model.Capacity {
	if capacity := c.Type().capacity; capacity != nil {
		return capacity(c, now)
	}
	return model.Capacity{}
}

// ParamsAt is the run's params if it starts at a time. Most types know theirs from the request.
// A worker asks for them after admission, so a count that the policy must see cannot come from here.
func (c *RunContext) ParamsAt(now time.Time) *model.RunParams {
	if params := c.Type().params; params != nil {
		return params(c, now)
	}
	return c.Run.Params
}

// Pin is the pin that the stack is to have once the run has succeeded, or nil if the spec's own split is to apply.
// readyRevision is the workload's latest ready revision before the run. Only the start of a canary needs it.
func (c *RunContext) Pin(readyRevision string) *model.Pin {
	if pin := c.Type().pin; pin != nil {
		return pin(c, readyRevision)
	}
	return nil
}

func (c *RunContext) newPin(point model.RollbackPoint) *model.Pin {
	return &model.Pin{
		RollbackPoint: point, Percent: c.Run.Shortcut.Percent,
		RunID: c.Run.ID, By: c.Run.Actor, Since: c.Run.StartedAt,
	}
}

// Fields lists the drifted fields that the run is for.
func (c *RunContext) Fields() []model.Field {
	if c.Run.Params == nil {
		return nil
	}
	named := model.Among(c.Run.Params.Paths)
	return slices.DeleteFunc(c.Stack.Drift.All(), func(f model.Field) bool { return !named(f.Path) })
}

// isOnlyForCounts tells whether each of the run's fields is a count, and the live count is known.
func (c *RunContext) isOnlyForCounts() bool {
	isOther := func(path string) bool { return !drift.IsCapacity(path) }
	return c.Stack.Drift.Workload != nil && !slices.ContainsFunc(c.Run.Params.Paths, isOther)
}

// ReasonToSkip says why an automatic run, which may have waited long, should no longer start.
// It is empty if the run should start.
func (c *RunContext) ReasonToSkip(now time.Time) string {
	t := c.Type()
	switch {
	case !c.Run.Automatic():
		return ""
	case c.Stack.Hold != nil && !c.goesOnDuringHold(now):
		return "The stack has been put on hold."
	case t.Expires && !c.Stack.Expiry.Due(now):
		return "The expiry has been put off."
	}
	var own string
	if t.skip != nil {
		own = t.skip(c, now)
	}
	switch {
	case own != "" && !t.Reverts: // A revert's own reasons are the least telling.
		return own
	case c.Refusal != nil && c.Refusal.Code == model.ErrorNotDeployed:
		return "The stack is no longer deployed."
	case c.Run.Lowers() && c.Desired.Capacity.Below(c.CapacityAt(now)) && !c.lowers(nil, now):
		return "The count is no longer to be lowered."
	default:
		return own
	}
}

// goesOnDuringHold is true of an automatic run that finishes a lowering, and of an expiry that was set during the hold.
func (c *RunContext) goesOnDuringHold(now time.Time) bool {
	stack := c.Stack
	if c.Type().Expires {
		return stack.ExpiryIsDue(now) && (c.Run.Lowers() || stack.Hold.IsByUser())
	}
	mayStayAwake := stack.Woken() && stack.Hold.IsByUser()
	return c.Run.Lowers() && !c.Type().Reverts && !mayStayAwake
}
