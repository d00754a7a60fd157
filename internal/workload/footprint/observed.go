package footprint

import (
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
)

// Observed prices what Google has: the revisions that serve, at the count that Google has been given.
// seen must have a workload, and stack.Observed must already include it.
func Observed(stack model.Stack, desired drift.Desired, seen model.Observation, now time.Time, catalog *spec.Catalog) model.Footprint {
	live := seen.Workload
	if !kinds.Has(stack.Spec, kinds.Price) {
		return model.Footprint{}
	}
	if live.Spec.Kind == spec.KindJob {
		return observedJob(stack, live.Spec, desired.Spec, catalog)
	}
	count := live.Capacity
	if count.Source == model.Parked && !stack.Observed.Off { // The service's tags can still start instances.
		count = model.Capacity{Source: model.FromSpec}
	} else if count.Same(stack.Capacity) {
		count = stack.Capacity
	}
	var footprint model.Footprint
	for i, s := range specsThatMayRun(desired, seen) {
		if desired.Spec.FollowsBacklog() {
			s.Scaling = desired.Spec.Scaling
			s.Schedule = desired.Spec.Schedule
		} else if !desired.Spec.Scaling.External {
			s = capacity.WithCount(s, desired.Spec.Count())
			s.Schedule = desired.Spec.Schedule
		}
		own := InForce(stack, s, desired.Spec, count, now, catalog)
		if stack.Intent == model.IntentParked {
			own.HourlySaved = 0
		}
		if i == 0 {
			footprint = own
		}
		footprint = footprint.Covering(own)
	}
	return footprint
}

func specsThatMayRun(desired drift.Desired, seen model.Observation) []spec.Spec {
	live := seen.Workload
	var specs []spec.Spec
	for _, revision := range live.Serving {
		specs = append(specs, revision.Spec)
	}
	if len(specs) == 0 || live.Reconciling { // The newest revision is starting, or none is known to serve.
		specs = append(specs, live.Spec)
	}
	if seen.Failure != "" && live.LatestIdle { // The older revision that serves could not be read.
		specs = append(specs, desired.Routed())
	}
	return specs
}

// observedJob covers the executions that run now, and those that the cron will start unless the job is parked.
func observedJob(stack model.Stack, live, desired spec.Spec, catalog *spec.Catalog) model.Footprint {
	observed := stack.Observed
	var scheduled model.Footprint
	if stack.Intent != model.IntentParked || observed.Awake() {
		job := *live.Job
		if observed.Cron != model.CronPaused && observed.Cron != model.CronAbsent {
			job.Cron = desired.Job.Cron
			job.TimeZone = desired.Job.TimeZone
		}
		live.Job = &job
		scheduled = Of(live, capacity.Of(live), catalog)
	}
	tasks := observed.Capacity.Instances
	hourly := roundDollars(float64(tasks) * cost.InstanceHour(live, catalog))
	running := model.Footprint{HourlyMin: hourly, HourlyMax: hourly}
	if live.GPU != nil {
		running.GPUsMin = tasks
		running.GPUsMax = tasks
	}
	return scheduled.Covering(running)
}
