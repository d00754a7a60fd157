// Package capacity works out how many instances a stack should run, and when that number next changes.
//
// The count has several sources. The first that applies wins: a park, an outside autoscaler, a timed override, the
// minimum of 0 that an idle service was given, a pool's backlog, the spec's schedule, and the spec's own count.
// [At] returns the winner, and [Next] the time at which to ask again.
// Both are pure functions of a spec, a stack and a time, so a restart loses no timer.
package capacity

import (
	"cmp"
	"math"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
)

// At returns the capacity that a stack should have now. A person's hold freezes the clock at the hold's start. A hold
// that Stoker placed lets the count fall, but never rise above the stack's current count.
func At(s spec.Spec, stack model.Stack, now time.Time) model.Capacity {
	if stack.Hold.IsByUser() {
		now = stack.Hold.Since
	}
	c := ignoringHold(s, stack, now)
	if has := stack.Capacity; stack.Hold.IsBySystem() && has.Source != "" && has.IsCount() && c.IsCount() && has.Below(c) {
		return has
	}
	return c
}

// IsSetByAutoscaler tells whether a pool's count is set by an autoscaler, which is an outside one or Stoker's own.
func IsSetByAutoscaler(s spec.Spec) bool { return s.Scaling.External || s.FollowsBacklog() }

func ignoringHold(s spec.Spec, stack model.Stack, now time.Time) model.Capacity {
	switch override := stack.Override; {
	case stack.Intent == model.IntentParked:
		return model.Capacity{Source: model.Parked}
	case s.Scaling.External:
		return Of(s)
	case override != nil && now.Before(override.Until) && s.Scaling.Fixed != nil: // It may be from a version that had a minimum of 0.
		return model.Capacity{Instances: max(1, override.Instances), Source: model.Manual}
	case override != nil && now.Before(override.Until) && s.Autoscales(): // A later version may have lowered the maximum.
		return model.Capacity{Instances: min(override.Instances, *s.Scaling.Max), Source: model.FromOverride}
	case override != nil && now.Before(override.Until):
		return model.Capacity{Instances: override.Instances, Source: model.FromOverride}
	case stack.SwitchedOffIdle && s.Autoscales():
		return model.Capacity{Source: model.FromIdle}
	case s.FollowsBacklog():
		return model.Capacity{Instances: backlogCount(s, stack, now), Source: model.FromBacklog}
	case s.Schedule != nil:
		if count := weekOf(s).at(now); count != s.Count() {
			return model.Capacity{Instances: count, Source: model.FromSchedule}
		}
	}
	return Of(s)
}

// backlogCount keeps to the present bounds, since the autoscaler's decision may be from before a window or a deployment.
// A pool that has only just begun to follow a backlog keeps the count that it has.
func backlogCount(s spec.Spec, stack model.Stack, now time.Time) int {
	decision := cmp.Or(stack.Autoscaling, &model.Autoscaling{Instances: stack.Observed.Capacity.Instances})
	bounds := Bounds(s, now)
	return min(max(decision.Instances, bounds.Least), bounds.Most, decision.Obtainable(now))
}

// Bounds is what a spec that follows a backlog allows at a time.
func Bounds(s spec.Spec, now time.Time) spec.Bounds {
	if s.Schedule == nil {
		return s.BoundsAt(0)
	}
	return s.BoundsAt(Minute(s, now))
}

// Highest is At for the longest backlog that there could be.
func Highest(s spec.Spec, stack model.Stack, now time.Time) model.Capacity {
	stack.Autoscaling = &model.Autoscaling{Instances: math.MaxInt}
	return At(s, stack, now)
}

// Of returns a spec's own capacity, outside every window. It is zero for a kind that has no instances.
func Of(s spec.Spec) model.Capacity {
	if !kinds.Has(s, kinds.Capacity) {
		return model.Capacity{}
	}
	if s.Scaling.External {
		return model.Capacity{Instances: s.Count(), Source: model.External}
	}
	if s.FollowsBacklog() {
		return model.Capacity{Instances: *s.Scaling.Min, Source: model.FromBacklog}
	}
	if s.Scaling.Fixed != nil {
		return model.Capacity{Instances: s.Count(), Source: model.Manual}
	}
	return model.Capacity{Instances: s.Count(), Source: model.FromSpec}
}

// Next returns when the result of At next changes by time alone, or the zero time if it never does.
func Next(s spec.Spec, stack model.Stack, now time.Time) time.Time {
	switch override := stack.Override; {
	case stack.Hold.IsByUser() && override != nil && override.DuringHold && now.Before(override.Until):
		return model.Earliest(override.Until, stack.Hold.Until)
	case stack.Hold.IsByUser():
		return stack.Hold.Until
	case stack.Intent == model.IntentParked:
	case override != nil && now.Before(override.Until):
		return override.Until
	case stack.SwitchedOffIdle && s.Autoscales():
	case s.FollowsBacklog():
		return nextForBacklog(s, stack, now)
	case s.Schedule != nil:
		return weekOf(s).nextChange(now)
	}
	return time.Time{}
}

func nextForBacklog(s spec.Spec, stack model.Stack, now time.Time) (next time.Time) {
	if s.Schedule != nil {
		next = model.Earliest(weekOf(s).nextChange(now), week{s.LeastWeek(), zoneOf(s)}.nextChange(now))
	}
	if a := stack.Autoscaling; a != nil && a.Shortage != nil && a.Shortage.RetryAt.After(now) {
		next = model.Earliest(next, a.Shortage.RetryAt)
	}
	return next
}

// WithCount returns a copy of the spec with count as its count outside every window. A pool that followed a backlog
// then has that count at all times.
func WithCount(s spec.Spec, count int) spec.Spec {
	switch {
	case s.Kind == spec.KindJob || !kinds.Has(s, kinds.Capacity):
	case s.Autoscales():
		s.Scaling.Min = &count
	case s.Kind == spec.KindService:
		s.Scaling.Fixed = &count
	case s.FollowsBacklog():
		s.Scaling = spec.Scaling{Instances: &count}
		s.Schedule = nil
	case s.Scaling.External:
		s.Scaling.Max = &count
	default:
		s.Scaling.Instances = &count
	}
	return s
}

// Fixed returns a copy of the spec that runs the capacity c at all times, with no schedule.
func Fixed(s spec.Spec, c model.Capacity) spec.Spec {
	s.Schedule = nil
	if !c.IsPlainCount() && s.Kind == spec.KindService {
		s.Scaling = spec.Scaling{Fixed: &c.Instances}
	}
	if c.Source == model.Autoscaled {
		s.Scaling = spec.Scaling{External: true}
	}
	return WithCount(s, c.Instances)
}
