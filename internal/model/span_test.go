package model_test

import (
	"testing"
	"time"

	"github.com/stoker/stoker/internal/model"
)

func TestALengthOfTimeAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]time.Duration{
		"2h": 2 * time.Hour, " 2 Hours ": 2 * time.Hour, "1.5hrs": 90 * time.Minute, "1h 30min": 90 * time.Minute, "90 minutes": 90 * time.Minute,
		"3 seconds": 3 * time.Second, "1 day": 24 * time.Hour, "2w": 14 * 24 * time.Hour,
		"": 0, "2": 0, "0h": 0, "-2h": 0, "500ms": 0, "1 month": 0, "999999w": 0, "soon": 0,
	} {
		if got, err := model.ParseSpan(typed, "for"); got != want || (want == 0) != model.Is(err, model.Invalid) {
			t.Errorf("%q gives %s and %v, want %s", typed, got, err, want)
		}
	}
}

func TestADeadlineNeedsItsZoneUnlessItIsADate(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"2027-01-31": "2027-02-01T00:00:00Z", "2027-01-31t18:00:00+01:00": "2027-01-31T17:00:00Z", "2027-01-31T18:00:00": "", "01/02/2027": "",
	} {
		if got, err := model.ParseDeadline(typed, "until"); (want == "") != model.Is(err, model.Invalid) || (want != "" && got.UTC().Format(time.RFC3339) != want) {
			t.Errorf("%q gives %s and %v, want %s", typed, got, err, want)
		}
	}
}
