package spec

import (
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time as typed, such as 90s or 1h.
type Duration string

// Value is the length of time, or zero if the text is not one.
func (d Duration) Value() time.Duration {
	value, err := time.ParseDuration(string(d))
	if err != nil {
		return 0
	}
	return value
}

// lowerWithoutSpaces gives one form to a length or a time of day, however it was typed: "1 H" becomes "1h".
func lowerWithoutSpaces(typed string) string {
	return strings.ToLower(strings.Join(strings.Fields(typed), ""))
}

func canonicalDuration(typed string) string {
	text := lowerWithoutSpaces(typed)
	if _, err := strconv.Atoi(text); err == nil {
		text += "s" // As gcloud reads a bare number.
	}
	return text
}

func (c *checker) checkDuration(path string, duration, most Duration) {
	if value := duration.Value(); value < time.Second || value > most.Value() || value%time.Second != 0 {
		c.refuse(path, "must be whole seconds from 1s to %s, written like 90s, 5m or 1h; you have %s", most, quote(duration))
	}
}
