package spec_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stoker/stoker/programs/spec"
)

const bare = "name: a\nregion: us-central1\ncontainers: [{image: i}]\n"

func windows(list string) string { return "schedule: {timeZone: UTC, windows: [" + list + "]}\n" }

func TestAWindowAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	want := []spec.Window{{Days: []string{"mon", "tue", "wed", "thu", "fri"}, From: "19:00", To: "07:00", Instances: new(0)}}
	for _, typed := range []string{
		`days: [mon, tue, wed, thu, fri], from: 19:00, to: 07:00`,
		`days: [Friday, THU, Weds, tues, Mondays, mon], from: "19:00:00", to: 7:00`,
		`days: [weekdays], from: 7pm, to: 7 AM`,
		`days: ["Mon – Wed, thu fri"], from: " 7:00 p.m. ", to: "07:00"`,
		`days: [monday to friday], from: "19:00", to: "07:00"`,
	} {
		if diff := cmp.Diff(want, mustParse(t, bare+"kind: workerPool\n"+windows("{instances: 0, "+typed+"}")).Schedule.Windows); diff != "" {
			t.Errorf("%s\n%s", typed, diff)
		}
	}
	overTheWeekend := mustParse(t, bare+"kind: workerPool\n"+windows("{instances: 0, days: [sat-mon]}")).Schedule.Windows
	if diff := cmp.Diff([]spec.Window{{Days: []string{"mon", "sat", "sun"}, From: "00:00", To: "24:00", Instances: new(0)}}, overTheWeekend); diff != "" {
		t.Error(diff)
	}
}

func TestAScheduleOrAnAutoscalerThatCannotBeMeant(t *testing.T) {
	t.Parallel()
	const pool = "kind: workerPool\n"
	for text, want := range map[string]string{
		pool + windows(`{instances: 0, from: "7"}`):                                                    `schedule.windows[0].from: "7" is not a time of day`,
		pool + windows(`{instances: 0, to: "25:00"}`):                                                  `schedule.windows[0].to: "25:00" is not a time of day`,
		pool + windows(`{instances: 0, from: "24:00"}`):                                                "schedule.windows[0].from: is the end of the day",
		pool + windows(`{instances: 0, days: [t]}`):                                                    `schedule.windows[0].days: "t" is not a day`,
		pool + windows(`{instances: 0, days: []}`):                                                     "schedule.windows[0].days: names no day",
		pool + windows(`{days: [mon]}`):                                                                "schedule.windows[0].instances: is required",
		pool + windows(`{instances: -1}`):                                                              "schedule.windows[0].instances: must be from 0",
		pool + windows(""):                                                                             "schedule.windows: there are 0",
		pool + windows(strings.Repeat("{},", 101)):                                                     "schedule.windows: there are 101",
		pool + "schedule: {windows: [{instances: 0}]}":                                                 "schedule.timeZone: is required",
		pool + "schedule: {timeZone: Berlin, windows: [{instances: 0}]}":                               `schedule.timeZone: "Berlin" is not a time zone`,
		pool + windows(`{instances: 0, days: [sun], from: 9pm, to: 1am}, {instances: 3, days: [mon]}`): "on mon at 00:00 this window and windows[0] both hold",
		"kind: service\nscaling: {max: 2}\n" + windows(`{instances: 3}`):                               "schedule.windows[0].instances: is 3, above scaling.max of 2",
		"kind: job\n" + windows(`{instances: 0}`):                                                      "a job has job.cron",
		pool + "scaling: {external: true}":                                                             "scaling.max: is required with scaling.external",
		pool + "scaling: {external: true, max: 2, instances: 1}":                                       "scaling.instances: with scaling.external",
		pool + "scaling: {external: true, max: 2}\n" + windows(`{instances: 0}`):                       "schedule: with scaling.external",
		pool + "scaling: {max: 2}":                                                                     "goes with scaling.external",
		"kind: service\nscaling: {external: true}":                                                     "a service scales by itself",
		pool + "drift: {action: reverd}":                                                               "did you mean revert?",
	} {
		if _, report := parse(bare + text); len(report.Errors) != 1 || !strings.Contains(report.Errors[0].String(), want) {
			t.Errorf("%s\n got %v\nwant %s", text, report.Errors, want)
		}
	}
}
