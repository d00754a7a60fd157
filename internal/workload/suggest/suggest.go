// Package suggest works out from a week of GPU use how a stack could do the same work for less: with a schedule that
// switches it off in the hours that were idle, or with fewer instances.
//
// It errs toward keeping GPUs. An hour of which Google has no figure counts as busy, and a stack is woken an hour
// before its work has usually begun.
package suggest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/programs/spec"
)

// Week is how much use a suggestion needs.
const Week = hoursInWeek * time.Hour

const (
	hoursInWeek = 7 * 24
	// mostMissingHours allows for an outage of the metrics.
	mostMissingHours = 8
	// shortestPause, in hours, is worth the loading of a model.
	shortestPause = 4
	// fullUse is as busy as the remaining GPUs may become in the week's busiest hour.
	fullUse = 0.7
)

// Use is a week of a workload, with a point for each whole hour.
type Use struct {
	// Mean is that of all instances, and Peak that of the busiest. Serving is above 0 if a service had any request.
	Mean, Peak, Instances, Serving []model.Point
}

// Suggestion is one change to a spec. Its JSON is sent.
type Suggestion struct {
	Kind          string         `json:"kind" enum:"schedule,count"`
	Summary       string         `json:"summary"`
	MonthlySaving float64        `json:"monthlySaving" doc:"At list price, in US dollars."`
	Schedule      *spec.Schedule `json:"schedule,omitempty"`
	Instances     int            `json:"instances,omitempty"`
}

// Apply returns a spec with the change.
func (s Suggestion) Apply(to spec.Spec) spec.Spec {
	if s.Schedule == nil {
		return capacity.WithCount(to, s.Instances)
	}
	to.Schedule = s.Schedule
	return to
}

// For lists what a spec could change, the greatest saving first. idleBelow is a share of a GPU's time.
// A spec with a schedule or an outside autoscaler gets nothing, since someone has already fitted its count to its work.
func For(s spec.Spec, use Use, idleBelow float64, catalog *spec.Catalog) (found []Suggestion) {
	if s.GPU == nil || s.Kind == spec.KindJob || s.Schedule != nil || capacity.IsSetByAutoscaler(s) || len(use.Peak) < hoursInWeek-mostMissingHours {
		return nil
	}
	for _, suggestion := range []Suggestion{schedule(s, use, idleBelow), lowerCount(s, use)} {
		if suggestion.Kind == "" {
			continue
		}
		saving := cost.Of(s, catalog).MonthlyMin - cost.Of(suggestion.Apply(s), catalog).MonthlyMin
		suggestion.MonthlySaving = math.Round(saving*100) / 100
		if saving > 0 {
			found = append(found, suggestion)
		}
	}
	slices.SortStableFunc(found, func(a, b Suggestion) int { return cmp.Compare(b.MonthlySaving, a.MonthlySaving) })
	return found
}

// hourOf numbers the hour that ends at a point, from Monday's first in UTC.
func hourOf(point model.Point) int {
	began := point.Time.UTC().Add(-time.Hour)
	return (int(began.Weekday())+6)%7*24 + began.Hour()
}

func schedule(s spec.Spec, use Use, idleBelow float64) Suggestion {
	var isIdle [hoursInWeek]bool
	for _, point := range use.Peak {
		isIdle[hourOf(point)] = point.Value < idleBelow
	}
	for _, point := range use.Serving {
		isIdle[hourOf(point)] = isIdle[hourOf(point)] && point.Value == 0
	}
	isOff := offHours(isIdle)
	windows, hours := windowsOf(isOff)
	if hours == 0 || s.Scaling.Fixed != nil { // A fixed count takes no schedule.
		return Suggestion{}
	}
	return Suggestion{
		Kind:     "schedule",
		Summary:  fmt.Sprintf("Go to 0 for the %d hours of the week in which the GPUs did no work.", hours),
		Schedule: &spec.Schedule{TimeZone: "UTC", Windows: windows},
	}
}

// offHours keeps the idle stretches that are long enough, less the last hour of each. A week with no busy hour has
// none: that stack is one to park.
func offHours(isIdle [hoursInWeek]bool) (isOff [hoursInWeek]bool) {
	for busy, wasIdle := range isIdle {
		if wasIdle {
			continue
		}
		before := func(hours int) int { return (busy - hours + hoursInWeek) % hoursInWeek }
		length := 0
		for isIdle[before(length+1)] {
			length++
		}
		for hours := 2; hours <= length && length > shortestPause; hours++ {
			isOff[before(hours)] = true
		}
	}
	return isOff
}

// windowsOf makes a window of each stretch within a day, and joins those that only differ in their days.
func windowsOf(isOff [hoursInWeek]bool) (windows []spec.Window, hours int) {
	for day, name := range []string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"} {
		for from := 0; from < 24; from++ {
			to := from
			for to < 24 && isOff[day*24+to] {
				to++
			}
			if to == from {
				continue
			}
			window := spec.Window{From: fmt.Sprintf("%02d:00", from), To: fmt.Sprintf("%02d:00", to), Instances: new(0)}
			at := slices.IndexFunc(windows, func(other spec.Window) bool { return other.From == window.From && other.To == window.To })
			if at < 0 {
				at = len(windows)
				windows = append(windows, window)
			}
			windows[at].Days = append(windows[at].Days, name)
			hours += to - from
			from = to
		}
	}
	return windows, hours
}

func lowerCount(s spec.Spec, use Use) Suggestion {
	instances := map[int]float64{}
	for _, point := range use.Instances {
		instances[hourOf(point)] = point.Value
	}
	busiest := 0.0
	for _, point := range use.Mean {
		busiest = max(busiest, point.Value*max(instances[hourOf(point)], float64(s.Count())))
	}
	needed := max(1, int(math.Ceil(busiest/fullUse)))
	if needed >= s.Count() {
		return Suggestion{}
	}
	return Suggestion{
		Kind: "count", Instances: needed,
		Summary: fmt.Sprintf("Run %s in place of %d. The week's busiest hour had work for %.1f GPUs.",
			english.Plural(needed, "instance", ""), s.Count(), busiest),
	}
}
