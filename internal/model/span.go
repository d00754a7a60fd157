package model

import (
	"regexp"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

var (
	longUnits   = regexp.MustCompile(`(s)(?:ec(?:ond)?s?)|(m)(?:in(?:ute)?s?)|(h)(?:ours?|rs?)|(d)ays?|(w)eeks?`)
	spanPattern = regexp.MustCompile(`^(\d{1,6}(\.\d{1,3})?[smhdw]){1,5}$`)
)

// ParseSpan reads a length of time that a person typed into a field. A bare number could be in any unit.
func ParseSpan(typed, field string) (time.Duration, error) {
	text := longUnits.ReplaceAllString(strings.ToLower(strings.Join(strings.Fields(typed), "")), "$1$2$3$4$5")
	span, err := str2duration.ParseDuration(text)
	if err != nil || !spanPattern.MatchString(text) || span < time.Second {
		return 0, Errorf(Invalid, "Write a length of time with its unit, as in 90m, 2h or 7d.").At(field)
	}
	return span, nil
}

// ParseDeadline reads a moment. A date alone lasts to its end, in UTC.
func ParseDeadline(typed, field string) (time.Time, error) {
	text := strings.ToUpper(strings.TrimSpace(typed))
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return date.AddDate(0, 0, 1), nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, Errorf(Invalid, "Write a date, as in 2027-01-31, or a time with its zone, as in 2027-01-31T18:00:00+01:00.").At(field)
	}
	return at, nil
}
