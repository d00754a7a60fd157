package fleet_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet/scheduler"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

// idleAfter moves the clock, and checks whether dev/pool is then idle, and what automation does about it.
func (w watched) idleAfter(pause time.Duration, isIdle bool, does string) {
	w.t.Helper()
	w.meter(pause)
	idle := w.stack().Idle
	w.want((idle != nil) == isIdle, "at %s, idle is %+v", w.Now(), idle)
	w.after(0, does)
}

func TestIdleGPUsAreReportedAndStayOnByDefault(t *testing.T) {
	onBoth(t, func(b bench) {
		w := b.routed(model.Route{Name: "hook", Types: []model.NoticeType{model.NoticeIdle}}).watching()
		w.control(`{"gpuUtilization": {"pool": 0.04}}`)
		w.bringUp("", "pool", "scaling: {instances: 2}")
		w.idleAfter(2*time.Hour, false, "")
		w.want(*w.stack().GPUUse == 0.04, "its GPU use is %v", *w.stack().GPUUse)
		w.idleAfter(time.Minute, true, "")
		w.want(w.stack().NeedsAttention(), "it needs no attention")
		w.idleAfter(3*time.Hour, true, "")
		w.hears("The GPUs of dev/pool have been idle for 2 hours, which has cost $3.62.")

		w.check(errorOf(w.Automation.Keep(w.t.Context(), developer, "dev", "pool", 0)))
		w.idleAfter(23*time.Hour, false, "")
		w.idleAfter(time.Hour, true, "")
		w.hears("The GPUs of dev/pool have been idle for 29 hours, which has cost $52.50.")

		w.control(`{"gpuUtilization": {"pool": 0.05}}`)
		w.idleAfter(time.Minute, false, "")
		w.clock.Add(int64(10 * time.Minute))
		w.want(w.stack().GPUUse == nil, "an old figure is shown as the present one")
	})
}

func TestIdleGPUsAreParkedOnlyAfterAWarningAndOnCurrentFigures(t *testing.T) {
	onBoth(t, func(b bench) {
		ctx := b.t.Context()
		w := b.under(policy.Policy{Idle: spec.Idle{Action: spec.IdlePark}}).watching()
		w.control(`{"gpuUtilization": {"pool": 0}, "metricDelaySeconds": 120}`)
		w.bringUp("", "pool", "scaling: {instances: 2}")

		// Stoker was down for a day. It still warns first.
		w.idleAfter(model.Day, true, "")
		w.idleAfter(14*time.Minute, true, "")
		w.spoil(func(answer http.ResponseWriter, _ *http.Request) { answer.WriteHeader(http.StatusServiceUnavailable) })
		w.idleAfter(time.Minute, true, "")
		w.idleAfter(10*time.Minute, false, "")
		w.spoil(nil)

		w.check(errorOf(w.Automation.Hold(ctx, developer, "dev", "pool", "", time.Hour)))
		w.idleAfter(time.Minute, true, "")
		w.idleAfter(time.Hour, true, "")
		w.idleAfter(time.Minute, true, "")

		// Someone objects while the park waits for a worker.
		w.meter(17 * time.Minute)
		w.check(scheduler.DoDueWork(ctx, w.db))
		w.check(errorOf(w.Automation.Keep(ctx, developer, "dev", "pool", time.Hour)))
		w.after(0, "idle cancelled")

		w.idleAfter(time.Hour, true, "")
		w.idleAfter(15*time.Minute, true, "") // The figures are 2 minutes late, so work may have begun in the warning's last minutes.
		w.idleAfter(2*time.Minute, true, "idle scale parked")
		w.want(w.stack().Intent == model.IntentParked && w.stack().Idle == nil, "it is %+v", w.stack().Automation)
		batch, err := w.Scaling.ParkTeam(ctx, developer, "default", "", false)
		w.want(err == nil && len(batch.Runs) == 0, "resuming the team wakes it: %+v, %v", batch, err)

		w.accepted(w.Scaling.Resume(ctx, developer, ask))
		w.after(0, "resume scale 2")
		w.idleAfter(2*time.Hour, false, "")
	})
}

func TestWhatMayBeAtWorkIsNeverIdle(t *testing.T) {
	const pool, service = "scaling: {instances: 1}", "kind: service, scaling: {min: 1, max: 2}"
	for name, c := range map[string]struct{ fields, control string }{
		"no data":             {pool, `"silent": ["pool"]`},
		"late data":           {pool, `"metricDelaySeconds": 420`},
		"rare data":           {pool, `"sampleSeconds": 600`},
		"a model that loads":  {pool, `"loading": ["pool"]`},
		"a request in flight": {service, `"streaming": ["pool"]`},
		"a few requests":      {service + ", idle: {after: 10m, below: 20}", `"gpuUtilization": {"pool": 0.1}`},
		"switched off":        {pool + ", idle: {action: off}", `"silent": []`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newBench(t, migrated.SQLite(t)).under(policy.Policy{Idle: spec.Idle{After: "10m", Action: spec.IdlePark}}).watching()
			w.control(`{"gpuUtilization": {"pool": 0}}`)
			w.control("{" + c.control + "}")
			w.bringUp("", "pool", c.fields)
			for range 6 {
				w.idleAfter(10*time.Minute, false, "")
			}
		})
	}
}

func TestAnIdleServiceGetsAMinimumOf0UntilItIsResumed(t *testing.T) {
	onBoth(t, func(b bench) {
		w := b.under(policy.Policy{}).watching()
		w.control(`{"gpuUtilization": {"pool": 0}}`)
		w.bringUp("", "pool", "kind: service, scaling: {min: 1, max: 2}, idle: {after: 8m, action: park}, "+
			"schedule: {timeZone: UTC, windows: [{from: '20:00', to: '22:00', instances: 2}]}")
		w.idleAfter(9*time.Minute, true, "")
		w.want(len(w.takeCalls()) == 6, "a read with a service is not six calls")
		w.idleAfter(time.Minute, true, "idleMinimum scale 0")
		w.want(w.stack().Intent == model.IntentRunning, "it is %s", w.stack().Intent)
		w.after(8*time.Hour, "")
		w.accepted(w.Scaling.Resume(w.t.Context(), developer, ask))
		w.after(0, "resume scale 2")
	})
}

func TestAWeekOfUseSuggestsADraft(t *testing.T) {
	t.Parallel()
	w := newBench(t, migrated.SQLite(t)).under(policy.Policy{}).watching()
	suggested := func() string {
		found, err := w.Charts.Suggestions(t.Context(), developer, "dev", "pool")
		w.check(err)
		var texts []string
		for _, suggestion := range found {
			texts = append(texts, fmt.Sprintf("%s $%.0f", suggestion.Summary, suggestion.MonthlySaving))
		}
		return strings.Join(texts, " ")
	}
	w.bringUp("", "pool", "scaling: {instances: 4}")
	w.clock.Add(int64(30 * time.Second))
	for day := range 8 { // It begins on a Monday at noon, and works from then until 16:00 each day.
		w.want(day == 7 || suggested() == "", "day %d has a suggestion", day)
		w.control(`{"gpuUtilization": {"pool": 0.3}}`)
		w.clock.Add(int64(4 * time.Hour))
		w.control(`{"gpuUtilization": {"pool": 0}}`)
		w.clock.Add(int64(20 * time.Hour))
	}
	const want = "Go to 0 for the 133 hours of the week in which the GPUs did no work. $2092 " +
		"Run 2 instances in place of 4. The week's busiest hour had work for 1.2 GPUs. $1322"
	w.want(suggested() == want, "got %s", suggested())

	w.check(w.save(admin, "pool", "", "scaling: {instances: 4}, description: a draft"))
	saved, err := w.Charts.SaveSuggestion(t.Context(), developer, "dev", "pool", "schedule")
	w.check(err)
	monday := saved.Spec.Week()
	counts := []int{monday[10*60+59], monday[11*60], monday[15*60+59], monday[16*60]}
	w.want(fmt.Sprint(counts) == "[0 4 4 0]" && saved.Spec.Description == "a draft" && saved.AppliedVersion == 1, "the draft has %v: %+v", counts, saved.Spec)
}

func TestAChartHasAGapWhereGoogleHasNothingAndNoEarlierWorkload(t *testing.T) {
	t.Parallel()
	w := newBench(t, migrated.SQLite(t)).under(policy.Policy{}).watching()
	w.control(`{"gpuUtilization": {"pool": 0.9}}`)
	w.bringUp("", "pool", "scaling: {instances: 3}")
	w.clock.Add(int64(10 * time.Minute))
	w.takeDown()
	w.clock.Add(int64(30 * time.Second))
	w.control(`{"gpuUtilization": {"pool": 0.25}, "errorRates": {"pool": 0.1}}`)
	w.bringUp("", "pool", "kind: service, scaling: {min: 2, max: 2}")
	for _, silent := range []string{`["pool"]`, `[]`} {
		w.clock.Add(int64(2 * time.Minute))
		w.control(`{"silent": ` + silent + `}`)
	}
	w.clock.Add(int64(30 * time.Second))

	charts, err := w.Charts.Get(t.Context(), developer, "dev", "pool", "30d")
	w.check(err)
	var got []string
	for _, series := range charts.Series {
		text := series.Name
		for _, point := range series.Points {
			text += fmt.Sprintf(" %d:%g", point.Time.Minute(), point.Value)
		}
		got = append(got, text)
	}
	const want = "gpuUtilization 11:0.25 12:0.25 15:0.25, gpuMemory 11:0.7 12:0.7 15:0.7, instances 11:2 12:2 15:2, " +
		"requests 11:60 12:120 15:120, errors 11:6 12:12 15:12, latency 11:925 12:925 15:925"
	w.want(strings.Join(got, ", ") == want && len(charts.Deployments) == 1, "got %q, with %v", got, charts.Deployments)
	w.says(errorOf(w.Charts.Get(t.Context(), developer, "dev", "pool", "31d")), model.Invalid, "up to 30 days")
	w.control(`{"deniedPermissions": ["monitoring.timeSeries.list"]}`)
	w.says(errorOf(w.Charts.Get(t.Context(), developer, "dev", "pool", "2m")), model.Upstream, "roles/monitoring.viewer")
}
