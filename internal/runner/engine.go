package runner

import (
	"cmp"
	"errors"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/stacks"
	"github.com/stoker/stoker/stacks/event"
)

// This file has the four procedures that are one operation of the engine, with what comes before and after it.

func (r *runWorker) preview() error {
	live, err := r.prepareDeployment()
	if err == nil {
		err = r.runEngine(stacks.Preview, live)
	}
	err = r.markIfSuspect(err)
	if r.pendingValidation == nil {
		return err
	}
	if verdict := r.pendingValidation(); verdict != nil { // Then the engine's plan is worth nothing.
		r.outcome = runtype.Outcome{}
		return errors.Join(verdict, err)
	}
	return err
}

func (r *runWorker) deploy() error {
	reverts := r.Type().Reverts
	live, err := r.prepareDeployment()
	if err == nil {
		err = r.previewFirst(live)
	}
	if err == nil && reverts && live.isOwn {
		err = r.restoreSecrets()
	}
	if err == nil {
		err = r.upWithRetries(live)
	}
	if r.wrote && r.hard.Err() == nil { // Even a deployment that has failed may have made a second workload.
		err = cmp.Or(err, r.endMove(err))
	}
	switch {
	case err != nil:
		return r.markIfSuspect(err)
	case reverts:
		err = r.finishRevert(live)
	case r.Stack.AsImported && r.Applied != nil:
		err = r.finishImported(live)
	}
	if err != nil {
		return err
	}
	return r.verify()
}

func (r *runWorker) refresh() error {
	live, err := r.prepare()
	if err == nil {
		err = r.runEngine(stacks.Refresh, live)
	}
	if err != nil {
		return r.markIfSuspect(err)
	}
	return r.verify()
}

func (r *runWorker) destroy() error {
	live, err := r.prepare()
	if err == nil {
		err = r.runEngine(stacks.Destroy, live)
	}
	if err != nil {
		return r.markIfSuspect(err)
	}
	return r.verifyDestroy()
}

// prepareDeployment is prepare for a run with a program. It also settles the count, the spec and the split that the run deploys.
func (r *runWorker) prepareDeployment() (lookup, error) {
	live, err := r.prepare()
	if err != nil {
		return live, err
	}
	if err := r.refreshCapacity(); err != nil { // A repair may have taken long.
		return live, err
	}
	if r.Type().Reverts {
		if err := r.keepUnrevertedFields(live); err != nil {
			return live, err
		}
	} else if r.Run.Shortcut != nil {
		r.keepAccepted(live)
	}
	return live, r.chooseSplit(live)
}

// markIfSuspect returns err, after it has marked the state for repair if the engine's error casts doubt on the state.
func (r *runWorker) markIfSuspect(err error) error {
	if stacks.StateIsSuspect(err) {
		return errors.Join(err, r.markNeedsRepair(r.hard))
	}
	return err
}

func (r *runWorker) request(operation stacks.Operation) stacks.Request {
	return stacks.Request{
		Stack: r.engineStack(), Operation: operation, Plan: r.SavedPlan, Secrets: r.secretTexts(), Interrupt: r.soft.Done(),
		Unattended: r.Run.Automatic() && r.Type().ChecksDrift,
	}
}

var disruptions = map[event.Op]model.Disruption{
	event.OpDelete:         model.Deletes,
	event.OpDeleteReplaced: model.Replaces,
	event.OpReplace:        model.Replaces,
}

// runEngine runs the run's own operation, and passes its events on to the run's log.
func (r *runWorker) runEngine(operation stacks.Operation, live lookup) error {
	t := r.Type()
	fingerprint, err := r.checkPreview(live)
	if err != nil {
		return err
	}
	workload := r.programAt(live.key).Workload
	request := r.request(operation)
	request.Emit = func(e event.Event) {
		if e.Step != nil && e.Step.Name == workload.Name && disruptions[e.Step.Op] != "" {
			r.outcome.Disruption = disruptions[e.Step.Op]
		}
		r.events.emit(e)
	}
	if t.RunsProgram() {
		if err := r.addProgram(&request, live); err != nil {
			return err
		}
	}
	if t.Writes {
		if err := r.beginChange(live); err != nil {
			return err
		}
	}
	result, err := r.Engine.Run(r.hard, request)
	r.cleanUpSecrets(err)
	r.outcome.Changes = result.Changes
	r.outcome.Outputs = result.Outputs
	r.refreshedResources = result.Found
	switch {
	case err != nil && t.Destroys && r.isReadable():
		r.note(event.SeverityWarning,
			"Grants, such as who may call a service, go only with their resource. Those of a resource that is still there still hold.")
	case err == nil && t.Previews:
		r.outcome.PlanFingerprint = fingerprint
		r.outcome.SavedPlan = result.Plan
	}
	return err
}
