package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/riverqueue/river"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/worker"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/server/logs"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks"
	"github.com/stoker/stoker/stacks/event"
)

// runWorker carries out one run.
type runWorker struct {
	*stackWorker
	// RunContext has the stack as it was when the run started. The stackWorker has it as it is now.
	*runtype.RunContext
	stops
	events  *recorder
	outcome runtype.Outcome

	// admitted is the spec as the policy saw it. Spec may get live values later, and no grant must follow from those.
	admitted spec.Spec
	// accountIsNew and hasNewGrants mean that the run makes the stack's own account, or a grant, which Google is slow to honour.
	accountIsNew, hasNewGrants bool
	// keptCallers are the accounts of other stacks that the run's programs have left among a service's invokers.
	keptCallers []string
	// capacity is what the engine deploys. A revert may keep a live count in place of the run's.
	capacity model.Capacity
	// keepsSplit means that a revert leaves a split that someone has changed.
	keepsSplit bool
	// needsNewRevision means that a deployment must make a revision, although its spec is the applied one.
	needsNewRevision bool
	// mustGrantPublic means that the organisation does not let a public service go without its invoker check.
	mustGrantPublic bool
	// isRetrying means that the engine has run once, and has failed for a reason that passes.
	isRetrying bool
	// pendingValidation, if set, waits for Google's verdict on a preview's workload.
	pendingValidation func() error
	// refreshedResources counts the resources that the engine's refresh saw.
	refreshedResources int
	// drifted has the resource of each field that a deep check's engine has found.
	drifted map[string]event.Step
}

func (r *Runner) runJob(ctx context.Context, job *river.Job[store.RunJob]) error {
	if run, err := r.DB.Store.Run(ctx, job.Args.RunID); err == nil && !run.Status.Ended() && !r.reaches(run.Env) {
		return errLeftToOthers
	}
	err := r.withLease(logs.With(ctx, logs.RunID, job.Args.RunID), model.Lease{RunID: job.Args.RunID}, doRun)
	if isTaken(err) || errors.Is(err, errNoTerm) {
		return nil
	}
	return err
}

func doRun(ctx context.Context, h *leaseHolder) error {
	r := &runWorker{}
	err := h.persist(ctx, func(ctx context.Context) (err error) {
		r.RunContext, err = h.lease.StartRun(ctx)
		return err
	})
	if err != nil {
		return err
	}
	t := r.Type()
	var runSpec *spec.Spec
	if t.FromApplied() || r.Run.Proposal != nil {
		runSpec = new(r.Spec)
	}
	r.stackWorker = h.workOn(r.Stack, runSpec)
	r.admitted = r.Spec
	r.capacity = r.Run.Capacity
	r.needsNewRevision = r.NeedsNewRevision()

	var stopWatching func()
	r.stops, stopWatching = h.watchForStop(ctx, runLimit(r.Spec.Kind))
	defer stopWatching()
	r.events = h.newRecorder(ctx)
	r.setStatus(recoverPanic(func() error {
		defer r.observeAtEnd()
		return r.carryOut()
	}))
	r.addLastLines()
	r.events.close()

	if t.Writes && t.UsesEngine && r.hard.Err() == nil {
		if err := r.State.Prune(r.hard, r.stack.ID, r.Retention.History); err != nil {
			r.Log.WarnContext(ctx, "old history files are left until the next run", "error", err)
		}
	}
	return h.persist(ctx, func(ctx context.Context) error { return h.lease.FinishRun(ctx, r.outcome) })
}

// carryOut chooses the procedure for the run's type.
func (r *runWorker) carryOut() error {
	switch t := r.Type(); {
	case r.Refusal != nil:
		return r.Refusal
	case t.Scales:
		return r.scale()
	case t.MovesSplit:
		return r.moveSplit()
	case t.ChecksDrift:
		return r.deepCheck()
	case t.Imports:
		return r.importWorkload()
	case t.Previews:
		return r.preview()
	case t.Deploys:
		return r.deploy()
	case t.Refreshes:
		return r.refresh()
	case t.Destroys:
		return r.destroy()
	default:
		return errors.New("the runner has no procedure for this type of run")
	}
}

// recoverPanic turns a panic into an error, or the lease would stay and block its stack.
func recoverPanic(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work()
}

// refreshCapacity takes any park or lower count that has come since the run started.
func (r *runWorker) refreshCapacity() error {
	err := r.updateStack(r.hard, func(ctx context.Context) (stack model.Stack, err error) {
		stack, r.capacity, err = r.lease.RefreshCapacity(ctx)
		return stack, err
	})
	r.Run.Capacity = r.capacity
	if err == nil && r.stack.Restored && r.stack.HasResources {
		return &model.RunError{Code: model.ErrorUnreachable, Message: "Stoker was restored from a backup, and cannot yet " +
			"read whether the stack has been parked since. Nothing was changed."}
	}
	return err
}

// beginChange marks the stack, and must succeed before the run writes. live is the run's last read.
func (r *runWorker) beginChange(live lookup) error {
	if live.isOwn && r.isReadable() && live.Generation != r.stack.Observed.Generation {
		noteChange := func(ctx context.Context) (model.Stack, error) { return r.lease.NoteChange(ctx, *live.Workload()) }
		if err := r.updateStack(r.hard, noteChange); err != nil {
			return err
		}
	}
	if err := r.persist(r.hard, r.lease.BeginChange); err != nil {
		return err
	}
	r.wrote = true
	return nil
}

func (r *runWorker) note(severity event.Severity, message string) {
	r.events.emit(model.Note(severity, message))
}

// setStatus gives the outcome the status and the error that follow from how the procedure ended.
func (r *runWorker) setStatus(err error) {
	runErr, isRunErr := errors.AsType[*model.RunError](err)
	engineErr, isEngineErr := errors.AsType[*stacks.Error](err)
	r.outcome.Status = model.RunFailed

	switch stopped := context.Cause(r.soft); {
	case err == nil:
		r.outcome.Status = model.RunSucceeded
	case errors.Is(err, errAwaitsApproval):
		r.outcome.Status = model.RunAwaitingApproval
	case errors.Is(stopped, errCancelled):
		r.outcome.Status = model.RunCancelled
	case errors.Is(stopped, errTimedOut):
		r.outcome.Error = &model.RunError{Code: model.ErrorTimedOut, Message: fmt.Sprintf("The run passed its limit of %s.", runLimit(r.Spec.Kind))}
	case stopped != nil || reasonOf(err) == stacks.ReasonKilled:
		r.outcome.Status = worker.Interrupted.Status
		r.outcome.Error = worker.Interrupted.Error
	case isRunErr:
		r.outcome.Error = runErr
	case reasonOf(err) == stacks.ReasonGoogle:
		r.outcome.Error = r.googleError(engineErr.Message)
	case isEngineErr:
		r.outcome.Error = &model.RunError{Code: string(engineErr.Reason), Message: engineErr.Message}
	default:
		r.Log.ErrorContext(r.hard, "a run failed inside Stoker", "error", err)
		r.outcome.Error = &model.RunError{Code: model.ErrorInternal, Message: model.Refusal(err).Message}
	}
}
