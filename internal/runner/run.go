package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/stoker/stoker/internal/cloudrun"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/stacks"
	"github.com/stoker/stoker/stacks/event"
)

// attempt is one run in a worker's hands.
type attempt struct {
	*Runner
	fleet.Assignment
	stops
	events  *recorder
	outcome fleet.Outcome
	// found counts the resources that the engine's refresh saw.
	found int
	// unlock waits until the outcome is stored: until then, a repair would take the run for one that broke off.
	unlock func()
}

func (r *Runner) work(ctx context.Context, runID string) error {
	a := &attempt{Runner: r, unlock: func() {}}
	defer func() { a.unlock() }()
	err := r.persist(ctx, func(ctx context.Context) (err error) {
		a.Assignment, err = r.Fleet.StartRun(ctx, model.System, runID)
		return err
	})
	if model.Is(err, model.Conflict) || model.Is(err, model.NotFound) { // It was cancelled, or another job has it.
		return nil
	} else if err != nil {
		return err
	}

	var release func()
	a.stops, release = r.watch(ctx, runID, kinds[a.Spec.Kind].timeLimit)
	defer release()
	a.events = r.newRecorder(ctx, runID)
	a.conclude(a.try())
	a.events.close()

	r.Log.Info("run ended", "run", runID, "stack", a.Run.StackRef(), "operation", a.Run.Operation, "status", a.outcome.Status)
	return r.persist(ctx, func(ctx context.Context) error { return r.Fleet.FinishRun(ctx, model.System, runID, a.outcome) })
}

// try turns a panic into an error, or the run would stay running and block its stack.
func (a *attempt) try() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if a.Refusal != nil {
		return a.Refusal
	}
	if stack, _, err := a.Fleet.StackToWorkOn(a.soft, model.System, a.Run.StackID); err != nil {
		return err
	} else if stack.NeedsRepair {
		a.note(event.SeverityInfo, "The last run did not end cleanly. Stoker first waits for Google to finish it, and repairs the state.")
	}
	t, err := a.lockTarget(a.soft, a.Run.StackID)
	if err != nil {
		return err
	}
	a.unlock = t.unlock
	live, err := a.prepare(t)
	if err != nil {
		return err
	}
	if err := a.operate(t, live); err != nil || a.Run.Operation == model.OpPreview {
		return err
	}
	return a.verify(t)
}

func (a *attempt) note(severity event.Severity, message string) {
	a.events.emit(model.Note(severity, message))
}

// prepare returns the live resource, once the state exists and holds nothing but the stack's own.
func (a *attempt) prepare(t *target) (live cloudrun.Live, err error) {
	if !t.stack.StateCreated {
		if err := a.Engine.Create(a.hard, t.engineStack()); err != nil {
			return live, err
		}
		if t.stack, err = a.Fleet.StateCreated(a.hard, model.System, t.stack.ID); err != nil {
			return live, err
		}
	}
	if live, err = t.look(a.soft); err != nil {
		return live, err
	}
	foreign := live.Exists() && !t.owns(live)
	// Either the engine's refresh would take a stranger's resource for the stack's, or Google made the
	// stack's own after the last repair had looked.
	misplaced := live.Exists() && (t.stack.ResourceUID != "") == foreign
	if t.stack.NeedsRepair || misplaced {
		if err := a.repair(a.soft, t); err != nil {
			return live, err
		}
		if live, err = t.look(a.soft); err != nil {
			return live, err
		}
		foreign = live.Exists() && !t.owns(live)
	}

	if foreign {
		message := fmt.Sprintf("A resource named %s exists in %s, and this stack did not create it. Stoker leaves it alone.",
			a.Spec.CloudName(), a.Spec.Region)
		if a.Run.Operation == model.OpPreview || a.Run.Operation == model.OpUp {
			return live, &model.RunError{Code: model.ErrorNameTaken, Message: message + " Choose another resourceName."}
		}
		a.note(event.SeverityWarning, message)
	}
	return live, a.soft.Err()
}

var errStalePreview = &model.RunError{
	Code:    model.ErrorStalePreview,
	Message: "The spec, a secret, the state or the live resource has changed since that preview. Nothing was deployed; preview again.",
}

func (a *attempt) operate(t *target, live cloudrun.Live) (err error) {
	// Pulumi checks a plan only step by step, and accepts one that is out of date.
	basis := fmt.Sprintf("%d %s %v", t.stack.StateSerial, live.Fingerprint, a.editions())
	if a.Run.PreviewID != "" && (a.Plan == nil || a.PreviewBasis != basis || a.Run.Version != t.stack.Version) {
		return errStalePreview
	}
	request := stacks.Request{
		Stack: t.engineStack(), Operation: stacks.Operation(a.Run.Operation), Plan: a.Plan, Secrets: a.secretTexts(),
		Emit: a.events.emit, Interrupt: a.soft.Done(),
	}
	if a.Run.Operation == model.OpPreview || a.Run.Operation == model.OpUp {
		if err := a.addProgram(&request, t, live); err != nil {
			return err
		}
	}
	if a.Run.Operation != model.OpPreview {
		if err := a.Fleet.BeginChange(a.hard, model.System, a.Run.ID); err != nil {
			return err
		}
	}
	result, err := a.Engine.Run(a.hard, request)
	a.outcome.Changes, a.outcome.Outputs, a.outcome.Editions, a.found = result.Changes, result.Outputs, a.editions(), result.Found
	if err == nil && a.Run.Operation == model.OpPreview {
		a.outcome.Basis, a.outcome.Plan = basis, result.Plan
	}
	return err
}

// verify asks Google whether what the engine reported is so.
func (a *attempt) verify(t *target) error {
	live, err := t.look(a.hard)
	if err != nil {
		a.note(event.SeverityWarning, err.Error()+" It will check the result later.")
		return nil //nolint:nilerr // The run did succeed. With nothing seen, the stack gets a repair.
	}
	if a.Run.Operation == model.OpDestroy && t.owns(live) {
		return &model.RunError{Code: model.ErrorLeftBehind, Message: "The engine finished, but the resource is still there. Destroy it again."}
	}
	if a.Run.Operation == model.OpUp && t.owns(live) && live.Failure != "" {
		return &model.RunError{Code: string(stacks.ReasonGoogle), Message: live.Failure}
	}
	a.outcome.Seen = new(t.sighting(live))
	a.outcome.Seen.Companions = a.Run.Operation == model.OpRefresh && a.found > 0
	return nil
}

func (a *attempt) conclude(err error) {
	failure, isFailure := errors.AsType[*model.RunError](err)
	engine, isEngine := errors.AsType[*stacks.Error](err)
	a.outcome.Status = model.RunFailed

	switch stopped := context.Cause(a.soft); {
	case err == nil:
		a.outcome.Status = model.RunSucceeded
	case errors.Is(stopped, errCancelled):
		a.outcome.Status = model.RunCancelled
	case errors.Is(stopped, errTimedOut):
		a.outcome.Error = &model.RunError{Code: model.ErrorTimedOut, Message: fmt.Sprintf("The run passed its limit of %s.", kinds[a.Spec.Kind].timeLimit)}
	case stopped != nil || (isEngine && engine.Reason == stacks.ReasonKilled):
		a.outcome.Status, a.outcome.Error = fleet.Interrupted.Status, fleet.Interrupted.Error
	case isFailure:
		a.outcome.Error = failure
	case isEngine:
		a.outcome.Error = &model.RunError{Code: string(engine.Reason), Message: engine.Message + adviceOn(engine.Message)}
	default:
		a.Log.Error("a run failed inside Stoker", "run", a.Run.ID, "error", err)
		a.outcome.Error = &model.RunError{Code: model.ErrorInternal, Message: model.Refusal(err).Message}
	}
}
