package spec

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Schedule sets a pool's instances, or a service's minimum, by the time of the week.
type Schedule struct {
	TimeZone string   `json:"timeZone" title:"Time zone" needed:"true" example:"Europe/Berlin" doc:"The windows follow its clocks, through daylight saving."`
	Windows  []Window `json:"windows" nullable:"false" title:"Windows" needed:"true" doc:"Up to 100. They may overlap only where their counts agree."`
}

// Window is a time of each week.
type Window struct {
	Days      []string `json:"days,omitempty" title:"Begins on" unset:"Every day" example:"mon-fri" doc:"The days on which it begins: mon to sun, a range such as mon-fri, weekdays or weekends."`
	From      string   `json:"from,omitempty" title:"From" unset:"00:00" doc:"As in 19:00."`
	To        string   `json:"to,omitempty" title:"To" unset:"24:00" doc:"If it is not after from, it is on the next day."`
	Instances *int     `json:"instances" title:"Instances" needed:"true" doc:"A pool's count, or a service's minimum."`
}

const (
	dayMinutes  = 24 * 60
	weekMinutes = 7 * dayMinutes
)

var dayNames = []string{"mon", "tue", "wed", "thu", "fri", "sat", "sun"}

// minuteOf reads a time of day as Parse spells it.
func minuteOf(clock string) int {
	hour, minute, _ := strings.Cut(clock, ":")
	hours, _ := strconv.Atoi(hour)
	minutes, _ := strconv.Atoi(minute)
	return hours*60 + minutes
}

// minutes yields those of the week that the window covers.
func (w Window) minutes() iter.Seq[int] {
	from, to := minuteOf(w.From), minuteOf(w.To)
	if to <= from {
		to += dayMinutes
	}
	return func(yield func(int) bool) {
		for day, name := range dayNames {
			if !slices.Contains(w.Days, name) {
				continue
			}
			for minute := from; minute < to; minute++ {
				if !yield((day*dayMinutes + minute) % weekMinutes) {
					return
				}
			}
		}
	}
}

// Count is what a parsed spec keeps running outside every window: a pool's instances, or a service's
// minimum. A pool with an outside autoscaler counts at its maximum.
func (s Spec) Count() int {
	switch {
	case s.Kind == KindJob || s.Kind == KindEdgeCluster:
		return 0
	case s.Kind == KindService:
		return *s.Scaling.Min
	case s.Scaling.External:
		return *s.Scaling.Max
	default:
		return *s.Scaling.Instances
	}
}

// Week is the count in each minute of the week, from Monday at 00:00 in the schedule's zone. Without a
// schedule it has the one count that always holds.
func (s Spec) Week() []int {
	if s.Schedule == nil {
		return []int{s.Count()}
	}
	week := slices.Repeat([]int{s.Count()}, weekMinutes)
	for _, window := range s.Schedule.Windows {
		for minute := range window.minutes() {
			week[minute] = *window.Instances
		}
	}
	return week
}
