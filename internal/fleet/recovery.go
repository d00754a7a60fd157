package fleet

import (
	"context"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
)

// Interrupted is the outcome of a run whose Stoker stopped under it.
var Interrupted = Outcome{Status: model.RunInterrupted, Error: &model.RunError{
	Code:    model.ErrorInterrupted,
	Message: "The run was cut off before it finished. Stoker repairs the stack's state by itself; run it again to go on.",
}}

// Resume takes over from a process that has ended, once its engines are dead. Its runs become
// interrupted, and whatever waits gets a job, since the one it had may have been claimed.
func (f *Fleet) Resume(ctx context.Context, actor model.Actor) error {
	if err := requireSystem(actor); err != nil {
		return err
	}
	heads, err := f.store.QueueHeads(ctx)
	if err != nil {
		return err
	}
	for _, run := range heads {
		if run.Status == model.RunRunning {
			err = f.FinishRun(ctx, actor, run.ID, Interrupted)
		} else {
			err = f.change(ctx, func(c *change) error { return c.advanceQueue(ctx, run.StackID) })
		}
		if err != nil {
			return err
		}
	}
	return f.change(ctx, func(c *change) error {
		ids, err := c.StacksToRepair(ctx)
		for i := 0; i < len(ids) && err == nil; i++ {
			err = c.Enqueue(ctx, store.RepairJob{StackID: ids[i]})
		}
		return err
	})
}

// StackToWorkOn returns a stack and its environment.
func (f *Fleet) StackToWorkOn(ctx context.Context, actor model.Actor, id string) (model.Stack, model.Environment, error) {
	if err := requireSystem(actor); err != nil {
		return model.Stack{}, model.Environment{}, err
	}
	stack, err := f.store.StackByID(ctx, id)
	if err != nil {
		return stack, model.Environment{}, err
	}
	env, err := f.environment(stack.Env)
	return stack, env, err
}

// StateCreated records that a stack's Pulumi state exists. From then on, its absence is a fault.
func (f *Fleet) StateCreated(ctx context.Context, actor model.Actor, id string) (model.Stack, error) {
	return f.onStack(ctx, actor, id, func(stack *model.Stack) { stack.StateCreated = true })
}

// RaiseRollout makes the next up change the workload even if its spec has not.
func (f *Fleet) RaiseRollout(ctx context.Context, actor model.Actor, id string) (model.Stack, error) {
	return f.onStack(ctx, actor, id, func(stack *model.Stack) { stack.Rollout++ })
}

// LastAttempt returns the spec of the last up that could write, if any, and whether the applied one is protected.
func (f *Fleet) LastAttempt(ctx context.Context, actor model.Actor, id string) (attempted *spec.Spec, protected bool, err error) {
	stack, _, err := f.StackToWorkOn(ctx, actor, id)
	if err != nil {
		return nil, false, err
	}
	version, err := f.store.LastAttempt(ctx, id)
	if model.Is(err, model.NotFound) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	applied, err := appliedSpec(ctx, f.store.Reads, stack)
	return &version.Spec, applied != nil && applied.Protect, err
}

// Repaired records that a stack's state agrees with the cloud again.
func (f *Fleet) Repaired(ctx context.Context, actor model.Actor, id string, seen model.Sighting) (model.Stack, error) {
	return f.onStack(ctx, actor, id, func(stack *model.Stack) {
		stack.StateSerial++
		stack.Settle(seen)
	})
}

func (f *Fleet) onStack(ctx context.Context, actor model.Actor, id string, edit func(*model.Stack)) (stack model.Stack, err error) {
	if err := requireSystem(actor); err != nil {
		return stack, err
	}
	err = f.change(ctx, func(c *change) (err error) {
		if stack, err = c.StackByID(ctx, id); err != nil {
			return err
		}
		edit(&stack)
		return c.saveStack(ctx, stack)
	})
	return stack, err
}
