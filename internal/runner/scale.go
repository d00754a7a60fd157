package runner

import (
	"fmt"
	"slices"

	"github.com/stoker/stoker/internal/cloudnames"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// scale sets the count and nothing else. An up would also undo whatever else someone has changed, such as
// a rollback by hand, and needs a sound state.
func (a *attempt) scale() error {
	to := a.Run.Capacity
	a.outcome.Capacity = to
	live, err := a.look(a.soft)
	switch {
	case err != nil:
		return err
	case a.Spec.Kind == spec.KindJob:
		err = a.pauseJob(live, to)
	case live.ours:
		live, err = a.setCount(live, to)
	case to.Source != model.Parked && a.Run.Cause != model.CauseResume:
		err = &model.RunError{Code: model.ErrorNotDeployed, Message: "The workload is not at Google, so it has no count to set. Revert its drift, or deploy it again."}
	}
	if err == nil && to.Source == model.FromSchedule && a.Run.Cause == model.CauseScale {
		a.note(event.SeverityInfo, fmt.Sprintf("A window of the schedule holds now, with %s. The new count holds outside the windows.", to))
	}
	if live.key != "" && (err == nil || !live.ours) {
		a.observe(live)
	}
	return err
}

// mayOnlyLower is true of automation after an up that broke off: nobody has seen the workload run well.
func (a *attempt) mayOnlyLower() bool { return a.Run.Automatic() && a.Stack.HalfFinished() }

func (a *attempt) setCount(live sight, to model.Capacity) (sight, error) {
	before, from := live, live.Reading().Capacity
	raises := from.Below(to)
	// Google keeps a count that it could not reach, and tries again only when it is sent again.
	again := a.Stack.Unsure && live.Failure != "" && a.Want.Capacity.Below(to) && !to.Below(from)
	switch isPool := a.Spec.Kind == spec.KindWorkerPool; {
	case !from.Counted() && to.Counted() && (a.Run.Cause == model.CauseSchedule || a.Run.Cause == model.CauseOverrideEnded):
		a.note(event.SeverityWarning, "Someone has switched the service off, or to a fixed count. Stoker leaves that, and reports it as drift.")
		return live, nil
	case (raises || again) && a.mayOnlyLower():
		a.note(event.SeverityWarning, "The last deployment did not finish, so Stoker does not raise the count by itself.")
		if from.Counted() {
			a.outcome.Capacity = model.Capacity{Instances: from.Instances, Source: model.FromSchedule}
		} else {
			a.outcome.Capacity = a.Want.Capacity
		}
		return live, nil
	case to.Source == model.External && from.Instances <= to.Instances,
		!again && (from.Same(to) || (isPool && from.Instances == to.Instances)):
		return live, nil
	}

	err := a.step(live, event.PropertyChange{Path: "instances", Old: new(from.String()), New: new(to.String())}, func() (err error) {
		if err := a.write(live, func(live sight) error { return a.cloud.Google.Scale(a.hard, live.Live, to) }); err != nil {
			return err
		}
		if !raises && !again { // Google needs no time that matters to stop instances.
			live, _ = a.look(a.hard) // The count is set, and the next scan looks again.
			return nil
		}
		if live, err = a.settled(a.soft); err == nil && live.Failure != "" && (again || live.Failure != before.Failure) {
			return a.googleSays(live.Failure)
		}
		return err
	})
	if err == nil && live.ours {
		a.warnOfLimits(live, to)
	}
	return live, err
}

func (a *attempt) warnOfLimits(live sight, to model.Capacity) {
	reading := live.Reading()
	if to.Counted() && reading.Capacity.Instances > to.Instances && a.Spec.Kind == spec.KindService {
		a.note(event.SeverityWarning, fmt.Sprintf("The revision has a minimum of its own, of %s, which only a new revision can lower. Revert that drift.", reading.Capacity))
	}
	if to.Source == model.Parked && slices.ContainsFunc(reading.Spec.Split, func(s spec.Share) bool { return s.Tag != "" && s.Percent == 0 }) {
		a.note(event.SeverityWarning, "A revision that has a tag and no traffic still starts an instance for a request to its own address.")
	}
}

// pauseJob leaves executions that have begun to run to their end.
func (a *attempt) pauseJob(live sight, to model.Capacity) error {
	s, pause := a.Spec, to.Source == model.Parked
	if a.Want.Attempted != nil && s.Job.Cron == "" {
		s = *a.Want.Attempted
	}
	if s.Job.Cron == "" || (!pause && a.mayOnlyLower()) {
		return nil
	}
	name := cloudnames.CronName(a.cloud.Project, a.stack.ID, s)
	paused, exists, err := a.cloud.Google.CronIsPaused(a.soft, name)
	if err != nil || !exists || paused == pause {
		return a.unreadable(a.soft, err)
	}
	change := event.PropertyChange{Path: "job.cron paused", Old: new(fmt.Sprint(paused)), New: new(fmt.Sprint(pause))}
	return a.step(live, change, func() error { return a.refused(a.cloud.Google.PauseCron(a.hard, name, pause)) })
}
