// Package footprint works out how many GPUs a workload takes and what it costs, as a range from its fewest instances to
// its most. Package cost prices a spec as it is written; this package allows for the count that is really in force, and
// for what Google was seen to run. All of it is pure functions.
package footprint

import (
	"math"
	"slices"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/programs/spec"
)

// Of is what a spec takes while a capacity is in force. The monthly figures are those of the spec's whole week.
func Of(s spec.Spec, c model.Capacity, catalog *spec.Catalog) model.Footprint {
	if c.Source == model.Parked {
		return model.Footprint{}
	}
	fixed := capacity.Fixed(s, c)
	hour := cost.Of(fixed, catalog)
	month := cost.Of(s, catalog)
	if c.Source == model.Manual && s.Autoscales() { // A spec that is read from Google has bounds, which a fixed count ignores.
		month = hour
	}
	footprint := model.Footprint{
		HourlyMin: hour.HourlyMin, HourlyMax: hour.HourlyMax,
		MonthlyMin: month.MonthlyMin, MonthlyMax: month.MonthlyMax,
	}
	if s.GPU != nil {
		footprint.GPUsMin, footprint.GPUsMax = fixed.InstanceRange()
	}
	if s.Schedule != nil && (c.Source == model.FromSchedule || c.Source == model.FromSpec) {
		peak := cost.Of(capacity.WithCount(fixed, slices.Max(s.Week())), catalog)
		footprint.HourlySaved = max(0, peak.HourlyMin-hour.HourlyMin)
	}
	return footprint
}

// Lasting is Of for a capacity that is in force for a while, after which the spec's week fills the rest of the month.
func Lasting(s spec.Spec, c model.Capacity, while time.Duration, catalog *spec.Catalog) model.Footprint {
	if s.Kind == spec.KindJob {
		return Of(s, c, catalog)
	}
	return Of(s, c, catalog).Lasting(shareOfMonth(while), cost.HoursPerMonth)
}

// InForce is Lasting for a count that a stack has now. The spec s is what runs, and desired tells how long the count stays.
func InForce(stack model.Stack, s, desired spec.Spec, c model.Capacity, now time.Time, catalog *spec.Catalog) model.Footprint {
	while := duration(stack, desired, c, now)
	if stack.Intent != model.IntentParked || while == 0 || s.Kind == spec.KindJob {
		return Lasting(s, c, while, catalog)
	}
	// Stoker parks it again afterwards, so the rest of the month is free.
	awake := Of(s, c, catalog)
	awake.MonthlyMin = 0
	awake.MonthlyMax = 0
	return awake.Lasting(shareOfMonth(while), cost.HoursPerMonth)
}

func shareOfMonth(while time.Duration) float64 {
	return min(1, max(0, while.Hours())/cost.HoursPerMonth)
}

// duration is how long a count will last, unless someone changes it. It is 0 for a count that the spec's week explains.
func duration(stack model.Stack, s spec.Spec, c model.Capacity, now time.Time) time.Duration {
	isSetByStoker := c.Same(stack.Capacity) || stack.Capacity.Source == ""
	if isSetByStoker && stack.Override == nil && !stack.SwitchedOffIdle && stack.Hold == nil && !stack.Lowering.IsOverdue() {
		return 0
	}
	if next := capacity.Next(s, stack, now); !next.IsZero() {
		return next.Sub(now)
	}
	return model.Year
}

// OfDrift is what a stack's open drift adds to an hour.
func OfDrift(desired drift.Desired, d model.Drift, catalog *spec.Catalog) model.CostChange {
	before := Of(desired.Routed(), desired.Capacity, catalog)
	after := before
	switch open := d.Open(); {
	case len(open) == 0:
	case d.Gone():
		after = model.Footprint{}
	case d.Workload != nil: // A deployment keeps the findings of a deep check, and may end without a read.
		desired.Spec = desired.Routed()
		live, count := desired.Adopt(*d.Workload, open)
		after = Of(live, count, catalog)
	}
	return model.CostChange{
		HourlyMin: roundDollars(after.HourlyMin - before.HourlyMin),
		HourlyMax: roundDollars(after.HourlyMax - before.HourlyMax),
	}
}

// roundDollars drops the noise of floating-point sums, and keeps every digit that a list price has.
func roundDollars(dollars float64) float64 { return math.Round(dollars*1e6) / 1e6 }
