package runtype

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

// scaling completes a type that sets the count with a direct write, and changes nothing else.
func scaling(t Type) Type {
	t.Operation = model.OpScale
	t.Action = cmp.Or(t.Action, "scale")
	t.Version = AppliedVersion
	t.Writes = true
	t.Scales = true
	t.lane = scalingLane
	t.begin = beginScaling
	t.commit = commitScaling
	if !t.Reverts { // Drift of a count can only be found in a kind that has one.
		t.Needs = kinds.Capacity
	}
	if t.title == nil {
		t.title = capacityTitle
	}
	if t.detail == nil {
		t.detail = capacityDetail
	}
	if t.check == nil {
		t.check = checkScalable
	}
	switch {
	case t.Parks:
		t.capacity = func(*RunContext, time.Time) model.Capacity { return model.Capacity{Source: model.Parked} }
	case t.capacity != nil:
		panic("a type that scales must set its count in desire, or the policy would not see it")
	default:
		t.capacity = scaledCapacity
	}
	if t.plan == nil && !t.Parks {
		t.plan = planScaling
	}
	return t
}

// capacityTitle is for a run whose count is known only once it has started.
func capacityTitle(run model.Run) string {
	switch run.Capacity.Source {
	case "":
		return "Scale"
	case model.Parked:
		return "Park"
	default:
		return fmt.Sprintf("Scale to %s", run.Capacity)
	}
}

func capacityDetail(run model.Run) string {
	if run.Capacity.Source == "" || !run.Capacity.IsCount() {
		return ""
	}
	return fmt.Sprintf("To %s.", run.Capacity)
}

func checkHasCapacity(c *RunContext) *model.RunError {
	if err := c.Stack.RequireTrait(kinds.Capacity); err != nil {
		return &model.RunError{Code: model.ErrorNotScalable, Message: err.Error()}
	}
	return nil
}

func checkScalable(c *RunContext) *model.RunError {
	if c.Stack.Intent == model.IntentAbsent || !c.Stack.HasResources {
		return cmp.Or(checkHasCapacity(c), NotDeployed(c.Stack))
	}
	return checkHasCapacity(c)
}

// checkRequestedCount is checkScalable for a run with a count that a person gave.
func checkRequestedCount(c *RunContext) *model.RunError {
	if refusal := checkScalable(c); refusal != nil {
		return refusal
	}
	var reason string
	switch instances := c.Run.Params.Instances; {
	case c.Spec.Kind == spec.KindJob:
		reason = "is a job, which has no count to set."
	case c.Stack.Intent == model.IntentParked:
		reason = "is parked. Resume it first."
	case c.Spec.Scaling.External:
		reason = "has an outside autoscaler, which sets its count."
	case c.Spec.Scaling.Fixed != nil && instances == 0:
		reason = "has a fixed count, which must be 1 or more. To switch it off, park it."
	case c.Spec.Autoscales() && instances > *c.Spec.Scaling.Max:
		reason = fmt.Sprintf("has a scaling.max of %d. To run more, deploy a version with a higher one.", *c.Spec.Scaling.Max)
	case c.Spec.Autoscales() && instances < c.Stack.Observed.RevisionMin:
		reason = fmt.Sprintf("has a revision with a minimum of its own, of %d. To run fewer, deploy it again, or park it.",
			c.Stack.Observed.RevisionMin)
	default:
		return nil
	}
	return &model.RunError{Code: model.ErrorNotScalable, Message: c.Stack.Ref() + " " + reason}
}

func scalingLane(c *RunContext, queue []model.Run, now time.Time) model.Lane {
	if c.Refusal == nil && !c.Run.Approval.Wanted() && c.lowers(queue, now) {
		return model.LoweringLane
	}
	return model.MainLane
}

// lowers tells whether the run asks for less than the stack has, or is about to have.
func (c *RunContext) lowers(queue []model.Run, now time.Time) bool {
	stack := c.Stack
	target := c.CapacityAt(now)
	switch {
	case target.Source == model.Parked:
		return true
	case stack.Intent == model.IntentParked:
		return false
	case target.Below(c.Desired.Capacity) || (stack.Observed.Exceeds(target) && !stack.Observed.Outdated):
		return true
	case stack.NeedsRepair.Has(model.RepairCount) && target.Same(c.Desired.Capacity) && !stack.Observed.FallsShortOf(target):
		return true // A raise that failed may have reached Google all the same.
	}
	asksForMore := func(other model.Run) bool {
		t := Of(other)
		return (t.Writes && target.Below(other.Capacity)) || (t.SetsCount && target.Instances < other.Params.Instances)
	}
	return !c.Run.Automatic() && slices.ContainsFunc(queue, asksForMore)
}

// afterScaling returns the spec and the stack as the run leaves them, if it starts at a time.
func (c *RunContext) afterScaling(startedAt time.Time) (spec.Spec, model.Stack) {
	s := c.Spec
	if c.Type().SavesCount {
		s = capacity.WithCount(s, c.Run.Params.Instances)
	}
	run := c.Run
	run.StartedAt = startedAt
	stack := c.Stack
	Desire(&stack, run)
	return s, stack
}

func scaledCapacity(c *RunContext, now time.Time) model.Capacity {
	s, stack := c.afterScaling(cmp.Or(c.Run.StartedAt, now))
	if !c.Run.Automatic() && stack.Hold.IsBySystem() { // Stoker's own hold waits for just this: a person's decision.
		stack.Hold = nil
	}
	return capacity.At(s, stack, now)
}

func planScaling(c *RunContext, now time.Time) Plan {
	s, stack := c.afterScaling(now)
	before := policy.Workload{Spec: c.Spec, Override: c.Stack.Override}
	after := policy.Workload{Spec: s, Override: stack.Override}
	lowers := c.Stack.Intent != model.IntentParked && policy.OnlyLowers(before, after, now)
	return Plan{Spec: s, Stack: stack, Lowers: lowers, Rules: PlacementIfMoreGPUs}
}

// beginScaling does not mark the Pulumi state, since every run of the engine refreshes the count first.
func beginScaling(stack *model.Stack, asked model.Footprint) {
	stack.NeedsRepair.Mark(model.RepairCount)
	stack.Footprint = stack.Footprint.Covering(asked)
}

// commitScaling makes a raise desired only once Google has done it. After a failure the count needs repair, and
// automation sets the desired one: the old count after a raise, and the new count after a lowering.
func commitScaling(stack *model.Stack, end *Ending) {
	run := *end.Run
	if run.MayHaveWritten { // A scan that read the old count must not be believed.
		raiseSerial(stack, run)
	}
	if IsShortage(run) && stack.Autoscaling != nil {
		stack.Autoscaling.NoteRefusal(run.Capacity.Instances, run.Error.Message, end.Now)
	}
	if !end.succeeded() {
		if run.MayHaveWritten && stack.HasResources {
			stack.NeedsRepair.Mark(model.RepairCount)
		}
		return
	}
	if !IsDesiredAtStart(run) {
		Desire(stack, run)
	}
	stack.NeedsRepair.Clear(model.RepairCount)
	stack.Lowering = nil
	if stack.Intent == model.IntentAbsent && !stack.HasResources { // The stack was destroyed meanwhile.
		return
	}
	stack.Capacity = end.Capacity
	stack.Drift.Deep = slices.DeleteFunc(stack.Drift.Deep, func(f model.Field) bool { return f.Path == drift.PausedPath })
}

// IsDesiredAtStart tells whether a run is a lowering or a park, whose count is desired from the moment that it starts.
func IsDesiredAtStart(run model.Run) bool { return run.Lowers() || Parks(run) }

// WasOvertaken tells whether a person has saved a lower count since a run was accepted.
func WasOvertaken(run model.Run, stack model.Stack) bool {
	return stack.LoweredCount != nil && run.Seq > 0 && run.Seq < stack.LoweredCount.Seq
}

// WithLoweredCount gives a run's spec the count of a lowering that has overtaken the run, so that the run's older version
// does not bring the higher count back. It also tells whether that changed the spec.
func WithLoweredCount(s spec.Spec, run model.Run, stack model.Stack) (spec.Spec, bool) {
	if !WasOvertaken(run, stack) || capacity.IsSetByAutoscaler(s) || stack.LoweredCount.Instances >= s.Count() {
		return s, false
	}
	count := stack.LoweredCount.Instances
	if s.Scaling.Fixed != nil { // The lowering may have been of a minimum, which can be 0.
		count = max(count, 1)
	}
	return capacity.WithCount(s, count), count != s.Count()
}
