package spec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	maxWindows = 100
	noDay      = "names no day; for every day, leave it out"
)

var (
	dayGroups   = map[string]string{"weekdays": "mon-fri", "weekend": "sat-sun", "weekends": "sat-sun", "daily": "mon-sun"}
	dayRange    = regexp.MustCompile(`\s*(-|–|\.\.|\bto\b)\s*`)
	halvesOfDay = strings.NewReplacer("a.m.", "am", "p.m.", "pm")
	longDays    = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// canonicalDays expands groups such as weekdays and ranges such as mon-fri into single days, in the week's order.
func canonicalDays(typed []string) (days []string, err error) {
	var chosen [7]bool
	text := dayRange.ReplaceAllString(strings.ToLower(strings.Join(typed, ",")), "-")
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		from, to, isRange := strings.Cut(cmp.Or(dayGroups[word], word), "-")
		if !isRange {
			to = from
		}
		first := weekdayIndex(from)
		last := weekdayIndex(to)
		if first < 0 || last < 0 {
			return nil, fmt.Errorf("%s is not a day; write it like mon, mon-fri or weekends", quote(word))
		}
		for n := range (last-first+7)%7 + 1 {
			chosen[(first+n)%7] = true
		}
	}
	for day, name := range dayNames {
		if chosen[day] {
			days = append(days, name)
		}
	}
	if days == nil {
		return nil, errors.New(noDay)
	}
	return days, nil
}

func weekdayIndex(word string) int {
	return slices.IndexFunc(longDays, func(day string) bool {
		return len(word) >= 2 && (strings.HasPrefix(day+"s", word) || word == day[:3]+"s")
	})
}

// canonicalTimeOfDay returns a time as HH:MM. It refuses a bare hour such as 7, which may be morning or evening.
func canonicalTimeOfDay(typed string) (string, error) {
	text := lowerWithoutSpaces(typed)
	text = halvesOfDay.Replace(text)
	if text == "24:00" || text == "24:00:00" {
		return "24:00", nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "3pm", "3:04pm"} {
		if clock, err := time.Parse(layout, text); err == nil && clock.Second() == 0 {
			return clock.Format("15:04"), nil
		}
	}
	return "", fmt.Errorf("%s is not a time of day; write it like 07:00 or 19:30", quote(typed))
}

func (c *checker) normalizeSchedule(schedule *Schedule) {
	schedule.TimeZone = keyword(schedule.TimeZone, "UTC")
	for i := range schedule.Windows {
		window := &schedule.Windows[i]
		path := itemPath("schedule.windows", i)
		normalizeField(c, path+".from", &window.From, canonicalTimeOfDay)
		normalizeField(c, path+".to", &window.To, canonicalTimeOfDay)
		if window.Days == nil {
			continue
		}
		if days, err := canonicalDays(window.Days); err != nil {
			c.refuse(path+".days", "%v", err)
		} else {
			window.Days = days
		}
	}
}

func (s *Schedule) fillDefaults() {
	for i := range s.Windows {
		window := &s.Windows[i]
		window.From, window.To = cmp.Or(window.From, "00:00"), cmp.Or(window.To, "24:00")
		if window.Days == nil {
			window.Days = slices.Clone(dayNames)
		}
	}
}

func (c *checker) checkTimeZone(path, zone string) {
	// Local is this machine's zone, which means nothing elsewhere.
	if _, err := time.LoadLocation(zone); err != nil || zone == "Local" {
		c.refuse(path, "%s is not a time zone; write it like Europe/Berlin or America/New_York, with the capitals", quote(zone))
	}
}

// checkSchedule checks the schedule's windows. most is the highest count that a window may have.
func (c *checker) checkSchedule(most int) {
	schedule := c.spec.Schedule
	if schedule == nil {
		return
	}
	if schedule.TimeZone == "" {
		c.refuse("schedule.timeZone", "is required, as in Europe/Berlin")
	}
	c.checkTimeZone("schedule.timeZone", schedule.TimeZone)
	if count := len(schedule.Windows); count < 1 || count > maxWindows {
		c.refuse("schedule.windows", "there are %d; a schedule has from 1 to %d", count, maxWindows)
		return
	}
	covered := make([]int, weekMinutes) // For each minute: the index of its window plus 1, or 0.
	for i, window := range schedule.Windows {
		path := itemPath("schedule.windows", i)
		c.checkWindowCounts(path, window, most)
		if window.From == "24:00" {
			c.refuse(path+".from", "is the end of the day; begin at 00:00 on the next")
		}
		if c.hasErrorsIn(path) {
			continue
		}
		for minute := range window.minutes() {
			if other := covered[minute] - 1; other >= 0 && c.spec.boundsOf(schedule.Windows[other]) != c.spec.boundsOf(window) {
				c.refuse(path+".from", "on %s at %02d:%02d this window and windows[%d] both hold, with different counts; shorten one",
					dayNames[minute/dayMinutes], minute%dayMinutes/60, minute%60, other)
				break
			}
			covered[minute] = i + 1
		}
	}
}

func (c *checker) checkWindowCounts(path string, window Window, most int) {
	hasBounds := window.Min != nil || window.Max != nil
	switch {
	case hasBounds && !c.spec.FollowsBacklog():
		c.refuse(path+".instances", "is all that this window can have; min and max are for a pool with scaling.backlog")
	case hasBounds && window.Instances != nil:
		c.refuse(path+".instances", "fixes the count, so it cannot go with min or max; remove one of the two")
	case window.Min != nil && *window.Min > c.spec.boundsOf(window).Most:
		c.refuse(path+".min", "is %d, above the maximum of %d", *window.Min, c.spec.boundsOf(window).Most)
	case hasBounds:
	case window.Instances == nil && c.spec.FollowsBacklog():
		c.refuse(path+".instances", "is required, or else min or max")
	case window.Instances == nil:
		c.refuse(path+".instances", "is required; 0 switches the instances off")
	case c.spec.Kind == KindService && *window.Instances > most:
		c.refuse(path+".instances", "is %d, above scaling.max of %d", *window.Instances, most)
	}
	c.checkRange(path+".instances", window.Instances, 0, most)
	c.checkRange(path+".min", window.Min, 0, most)
	c.checkRange(path+".max", window.Max, 0, most)
}
