package web

import (
	"fmt"
	"slices"

	"github.com/stoker/stoker/programs/spec"
)

const dayMinutes = 24 * 60

var weekdays = []string{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}

// stretch is a part of one day with one count.
type stretch struct {
	from, to, count int
	// shade runs from 0 for no instances to 3 for the week's most.
	shade int
}

func stretchesOf(s spec.Spec) (days [][]stretch) {
	week := s.Week()
	peak := max(1, slices.Max(week))
	for counts := range slices.Chunk(week, dayMinutes) {
		var day []stretch
		for minute, count := range counts {
			if minute == 0 || count != counts[minute-1] {
				day = append(day, stretch{from: minute, count: count, shade: (3*count + peak - 1) / peak})
			}
			day[len(day)-1].to = minute + 1
		}
		days = append(days, day)
	}
	return days
}

func clockOf(minute int) string { return fmt.Sprintf("%02d:%02d", minute/60, minute%60) }

func (s stretch) String() string {
	return fmt.Sprintf("%s to %s: %d", clockOf(s.from), clockOf(s.to), s.count)
}

// percent places a mark in a drawing that is as wide as the page lets it be.
func percent[N int | float64](part, whole N) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(whole))
}
