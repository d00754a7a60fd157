package runner

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/stoker/stoker/internal/drivers"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/logs"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs"
	"github.com/stoker/stoker/stacks"
)

// inFlight is how long after an engine's death a request of its may still reach Google.
const inFlight = 10 * time.Second

// repairJob never gives up, since what an unrepaired stack holds is unknown.
func (r *Runner) repairJob(ctx context.Context, job *river.Job[store.RepairJob]) error {
	err := r.hold(ctx, model.Lease{StackID: job.Args.StackID}, repairInBackground)
	if err == nil || isTaken(err) {
		return nil
	}
	return river.JobSnooze(min(max(time.Since(job.CreatedAt)/2, 5*time.Second), 5*time.Minute))
}

func repairInBackground(ctx context.Context, h *holder) error {
	var stack model.Stack
	err := h.persist(ctx, func(ctx context.Context) (err error) {
		stack, err = h.Fleet.StartRepair(ctx, model.System, h.lease)
		return err
	})
	if err != nil {
		return err
	}
	ctx = logs.With(ctx, logs.Stack, stack.Ref())
	limited, cancel := context.WithTimeout(ctx, runLimit(stack.Spec.Kind))
	defer cancel()
	if err = guarded(func() error { return h.target(stack, nil).repair(limited) }); err != nil && ctx.Err() == nil && !errors.Is(err, errMadeWay) {
		h.Log.WarnContext(ctx, "a stack could not be repaired; Stoker will try again", "error", err)
	}
	return errors.Join(err, h.persist(ctx, func(ctx context.Context) error { return h.Fleet.EndRepair(ctx, model.System, h.lease.ID) }))
}

// repair makes the state hold the stack's own live resources, and never anyone else's. Without it, a
// create that failed or was killed leaves a resource that no destroy would find.
func (t *target) repair(ctx context.Context) error {
	attempt, err := t.Fleet.LastAttempt(ctx, model.System, t.stack)
	if err != nil {
		return err
	}
	live, truth, whole, err := t.survey(ctx, attempt)
	if wait := min(time.Until(attempt.Run.FinishedAt.Add(inFlight)), inFlight); err == nil && !whole && wait > 0 && attempt.Run.WasCutOff() {
		if err = sleep(ctx, wait); err == nil {
			live, truth, _, err = t.survey(ctx, attempt)
		}
	}
	if err != nil {
		return err
	}
	seen := live.sighting()
	if seen.Companions, err = t.rewriteState(ctx, truth); err != nil {
		return err
	}
	t.Log.InfoContext(ctx, "stack repaired", "holdsWorkload", live.ours)
	return t.edit(ctx, func(ctx context.Context, actor model.Actor, leaseID string) (model.Stack, error) {
		return t.Fleet.Repaired(ctx, actor, leaseID, seen)
	})
}

func truthOf(program programs.Program, ours bool) stacks.Truth {
	return stacks.Truth{Workload: stacks.Resource(program.Workload), Provider: stacks.Resource(program.Provider), Ours: ours, PartType: program.PartType}
}

// protection is the setting with which the provider refuses a delete, if the kind has one.
func (t *target) protection(on bool) map[string]any {
	if property := drivers.Of(t.stack.Spec.Kind).Protection; property != "" {
		return map[string]any{property: on}
	}
	return nil
}

// survey asks Google what the stack holds. whole means that nothing of the attempt can be missing.
func (t *target) survey(ctx context.Context, attempt fleet.Attempt) (live sight, truth stacks.Truth, whole bool, err error) {
	// Google's operation outlives the engine, and only its end tells what is left.
	if live, err = t.settled(ctx); err != nil {
		return live, truth, false, err
	}
	program := t.programAt(live.key)
	truth = truthOf(program, live.ours)
	truth.Settings = t.protection(attempt.Protected) // A workload that never deployed well must stay easy to destroy.
	if own, _ := live.Parts(t.stack.ID); live.ours { // Whichever attempt made them.
		for _, name := range own {
			truth.Parts = append(truth.Parts, stacks.Resource(program.Part(name)))
		}
	}
	wanted := drivers.Of(attempt.Spec.Kind).Program(t.deployment(attempt.Spec)).Companions
	for _, companion := range wanted {
		exists, err := drivers.Exists(ctx, t.cloud.Google, companion)
		if err != nil {
			return live, truth, false, t.unreadable(ctx, err)
		}
		if exists {
			truth.Companions = append(truth.Companions, stacks.Resource(companion))
		}
	}
	return live, truth, live.ours && len(truth.Companions) == len(wanted) && program.PartType == "", nil
}

// rewriteState clears the lock of an engine that the lease proves dead. It rebuilds a state that is lost.
func (t *target) rewriteState(ctx context.Context, truth stacks.Truth) (holdsAny bool, err error) {
	if t.stack.StateCreated {
		if err := t.State.Unlock(ctx, t.stack.ID); err != nil {
			return false, err
		}
		if holdsAny, err = t.Engine.Repair(ctx, t.engineStack(), truth); reasonOf(err) != stacks.ReasonStateMissing {
			return holdsAny, err
		}
	}
	if err := t.createState(ctx); err != nil {
		return false, err
	}
	return t.Engine.Repair(ctx, t.engineStack(), truth)
}

func (t *target) createState(ctx context.Context) error {
	if err := t.State.Unlock(ctx, t.stack.ID); err != nil { // An earlier try may have been killed.
		return err
	}
	if err := t.Engine.Create(ctx, t.engineStack()); err != nil {
		return err
	}
	return t.edit(ctx, t.Fleet.StateCreated)
}

func reasonOf(err error) stacks.Reason {
	if failure, failed := errors.AsType[*stacks.Error](err); failed {
		return failure.Reason
	}
	return ""
}
