package runner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// scale sets the count and nothing else. A deployment would also undo whatever else someone has changed, such as
// a rollback by hand, and needs a sound state.
func (r *runWorker) scale() error {
	to := r.Run.Capacity
	r.outcome.Capacity = to
	for _, warning := range r.Run.Warnings() {
		r.note(event.SeverityWarning, warning)
	}
	live, err := r.findPromptly(r.soft)
	switch {
	case err != nil:
	case r.Spec.Kind == spec.KindJob:
		err = r.pauseJob(live, to)
	case live.isOwn:
		live, err = r.setCount(live, to)
		if err == nil && r.Run.Capacity.Below(to) { // The capacity in force fell while Google worked on the raise.
			to = r.Run.Capacity
			r.outcome.Capacity = r.Run.Capacity
			live, err = r.setCount(live, to)
		}
		if err == nil && r.wrote {
			err = r.lowerReplacement(live, to)
		}
	default:
		err = errWorkloadGone
	}
	if errors.Is(err, errWorkloadGone) {
		r.observe(live)
		if to.Source == model.Parked || r.Type().Resumes {
			return nil
		}
		return &model.RunError{Code: model.ErrorNotDeployed, Message: "The workload is not at Google, so it has no count to set. Revert its drift, or deploy it again."}
	}
	if refusal, is := errors.AsType[*model.RunError](err); is && to.Source == model.FromBacklog && model.IsShortage(refusal.Message) {
		refusal.Code = model.ErrorShortage
	}
	if err != nil {
		r.noteWhatFollows()
		return err
	}
	r.observe(live)
	r.warnOfLimits(to)
	return nil
}

func (r *runWorker) noteWhatFollows() {
	switch {
	case r.Run.Lowers():
		r.note(event.SeverityInfo, "Stoker tries again until Google confirms it.")
	case r.wrote && !r.Run.Automatic() && r.hard.Err() == nil:
		r.note(event.SeverityInfo, "Stoker goes back to the count that held before.")
	}
}

// mayOnlyLower is true of automation while no version has ever run well, and under a hold.
func (r *runWorker) mayOnlyLower() bool {
	return r.Run.Automatic() && (r.Stack.AppliedVersion == 0 || r.Stack.Hold != nil)
}

func (r *runWorker) setCount(live lookup, to model.Capacity) (lookup, error) {
	before := live
	from := live.Workload().Capacity
	patch := cloudrun.SetCount{To: to}
	if to.IsPlainCount() {
		var err error
		patch.ServiceMax, err = r.serviceMax(r.Desired.Pin)
		if err != nil {
			return live, err
		}
	}
	// Google keeps a count that it could not reach, and tries again only when it is sent again.
	mustResend := !r.Run.Lowers() && r.Stack.NeedsRepair.Has(model.RepairCount) && live.Failure != "" && r.Desired.Capacity.Below(to) && !to.Below(from)
	raises := from.Below(to) || mustResend
	switch {
	case r.Spec.Kind == spec.KindService && r.Type().FollowsClock && wasSwitchedByHand(from, to):
		r.note(event.SeverityWarning, "Someone has switched the service off, or to a fixed count. Stoker leaves that, and reports it as drift.")
		return live, nil
	case raises && r.mayOnlyLower():
		r.note(event.SeverityWarning, "The stack is on hold, or has never been deployed well, so Stoker does not raise the count by itself.")
		r.outcome.Capacity = r.Desired.Capacity
		if from.IsPlainCount() {
			r.outcome.Capacity = model.Capacity{Instances: from.Instances, Source: model.FromSpec}
		} else if from.Source == model.Manual && to.Source == model.Manual {
			r.outcome.Capacity = from
		}
		return live, nil
	}
	change := event.PropertyChange{Path: "instances", Old: new(from.String()), New: new(to.String())}
	if patch.IsDone(live.Live) && !mustResend {
		// The read may be stale. A write proves it by its etag, but would also cut short what Google is doing.
		if live.Reconciling || live.Failure != "" || to.Source == model.External {
			confirmed, err := r.findPromptly(r.soft)
			if err != nil || patch.IsDone(confirmed.Live) {
				return confirmed, err
			}
			live = confirmed
		}
		change.Old = change.New
	} else if *change.Old == *change.New {
		change = event.PropertyChange{Path: "tags", Old: new("open"), New: new("closed")}
	}
	write := r.patchWrite(&live, patch)
	write.yieldsQuota = r.Type().FollowsBacklog
	// Google needs no time that matters to stop instances, so only a raise is waited for. The autoscaler must be free to
	// raise its count again while instances start, and takes fewer if Google has no more.
	if raises && !r.Run.Lowers() && to.Source != model.FromBacklog {
		write.wait = func() (err error) {
			live, err = r.awaitUntil(r.soft, func(lookup) bool { return r.isOvertaken(to) })
			if err == nil && live.Failure != "" && (mustResend || live.Failure != before.Failure) {
				return r.googleError(live.Failure)
			}
			return err
		}
	}
	err := r.writeStep(change, write)
	if err == nil && live.isOwn && !r.Run.Lowers() && to.Source != model.Parked && r.Desired.Capacity.Source == model.Parked {
		live = r.openTags(live)
	}
	return live, err
}

// wasSwitchedByHand tells whether a service that should run is off, or has a fixed count in place of its minimum.
func wasSwitchedByHand(live, desired model.Capacity) bool {
	return (desired.IsCount() && live.Source == model.Parked) || (desired.IsPlainCount() && live.Source == model.Manual)
}

// isOvertaken tells whether a schedule's edge, or the end of its own override, has passed a raise that a person asked
// for. Such a raise is not desired until it succeeds, so automation leaves the edge to its run.
func (r *runWorker) isOvertaken(raise model.Capacity) bool {
	return !r.Run.Automatic() && r.refreshCapacity() == nil && r.Run.Capacity.Below(raise)
}

// openTags gives a service that is resumed the tags that its park closed. The count is set by then, so a failure here
// is only drift.
func (r *runWorker) openTags(live lookup) lookup {
	closed := live.Workload().Spec.Split
	split := slices.Clone(closed)
	for _, share := range r.Desired.Pin.Over(r.Spec).Split {
		if share.Tag == "" || slices.ContainsFunc(split, func(has spec.Share) bool { return has.Tag == share.Tag }) {
			continue
		}
		if at := slices.Index(split, spec.Share{Revision: share.Revision, Percent: share.Percent}); at >= 0 {
			split[at] = share
		} else {
			split = append(split, spec.Share{Revision: share.Revision, Tag: share.Tag})
		}
	}
	if slices.Equal(split, closed) {
		return live
	}
	if err := r.write(r.stops, r.patchWrite(&live, cloudrun.SetSplit{To: split})); err != nil {
		r.note(event.SeverityWarning, "The service runs again, but its tags are still closed: "+err.Error())
	}
	return live
}

func (r *runWorker) warnOfLimits(to model.Capacity) {
	if to.Source == model.FromSchedule && r.Type().SavesCount {
		r.note(event.SeverityInfo, fmt.Sprintf("A window of the schedule is active, with %s. The new count applies outside the windows.", to))
	}
	workload := r.outcome.Observation.Workload
	if workload == nil {
		return
	}
	if to.IsPlainCount() && workload.Capacity.IsPlainCount() && workload.Capacity.Instances > to.Instances && r.Spec.Kind == spec.KindService {
		r.note(event.SeverityWarning, fmt.Sprintf("The revision has a minimum of its own, of %s, which only a new revision can lower. Revert that drift.", workload.Capacity))
	}
	if to.Source == model.Parked && workload.Job.Executions > 0 {
		r.note(event.SeverityWarning, fmt.Sprintf("The job still has %s, which a park does not stop. Cancel them if they should not finish.",
			english.Plural(workload.Job.Executions, "running execution", "")))
	}
}
