package fleet

import (
	"context"

	"github.com/stoker/stoker/internal/capacity"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// StateCreated records that a stack's Pulumi state exists.
func (f *Fleet) StateCreated(ctx context.Context, actor model.Actor, leaseID string) (model.Stack, error) {
	return f.editStack(ctx, actor, leaseID, func(stack *model.Stack) { stack.StateCreated = true })
}

// Doubt must succeed before a repair that no unclean run has called for, so that it too is repaired if it
// is cut off.
func (f *Fleet) Doubt(ctx context.Context, actor model.Actor, leaseID string) (model.Stack, error) {
	return f.editStack(ctx, actor, leaseID, func(stack *model.Stack) { stack.NeedsRepair = true })
}

// RaiseRollout makes the next up change the workload even if its spec has not.
func (f *Fleet) RaiseRollout(ctx context.Context, actor model.Actor, leaseID string) (model.Stack, error) {
	return f.editStack(ctx, actor, leaseID, func(stack *model.Stack) { stack.Rollout++ })
}

// Attempt is what a repair must know of a stack's past.
type Attempt struct {
	// Run is the last up that could write, and Spec its spec. Without one, Spec is the latest.
	Run  model.Run
	Spec spec.Spec
	// Protected is whether the applied spec is.
	Protected bool
}

// LastAttempt returns what Stoker last tried to deploy for a stack.
func (f *Fleet) LastAttempt(ctx context.Context, actor model.Actor, stack model.Stack) (Attempt, error) {
	if err := requireSystem(actor); err != nil {
		return Attempt{}, err
	}
	run, err := f.store.LastAttempt(ctx, stack.ID)
	if model.Is(err, model.NotFound) {
		return Attempt{Spec: stack.Spec}, nil
	} else if err != nil {
		return Attempt{}, err
	}
	version, err := f.store.Version(ctx, stack.ID, run.Version)
	if err != nil {
		return Attempt{}, err
	}
	applied, err := appliedSpec(ctx, f.store.Reads, stack)
	return Attempt{run, version.Spec, applied != nil && applied.Protect}, err
}

// Repaired records that a stack's state agrees with the cloud again.
func (f *Fleet) Repaired(ctx context.Context, actor model.Actor, leaseID string, seen model.Sighting) (model.Stack, error) {
	return f.editStack(ctx, actor, leaseID, func(stack *model.Stack) {
		if !stack.HoldsResources { // If there is a workload after all, it must not look free.
			stack.Footprint = f.footprint(stack.Spec, capacity.Of(stack.Spec))
		}
		stack.StateSerial++
		stack.Settle(seen)
	})
}

func (f *Fleet) editStack(ctx context.Context, actor model.Actor, leaseID string, edit func(*model.Stack)) (stack model.Stack, err error) {
	err = f.underLease(ctx, actor, leaseID, func(c *change, h held) error {
		stack = h.stack
		edit(&stack)
		return c.saveStack(ctx, stack)
	})
	return stack, err
}

// StartRepair claims a stack. It answers Conflict if the stack needs no repair, or a worker has it.
func (f *Fleet) StartRepair(ctx context.Context, actor model.Actor, lease model.Lease) (stack model.Stack, err error) {
	err = f.systemChange(ctx, actor, func(c *change) (err error) {
		if stack, err = c.StackByID(ctx, lease.StackID); err != nil {
			return err
		}
		if !stack.NeedsRepair {
			return model.Errorf(model.Conflict, "The stack needs no repair.")
		}
		if _, err := f.claim(ctx, c, stack, lease); err != nil {
			return err
		}
		_, err = c.announceQueue(ctx, stack.ID)
		return err
	})
	return stack, err
}

// EndRepair frees the stack for its next run, however the repair went.
func (f *Fleet) EndRepair(ctx context.Context, actor model.Actor, leaseID string) error {
	return f.underLease(ctx, actor, leaseID, func(c *change, h held) error {
		if err := c.DeleteLease(ctx, leaseID); err != nil {
			return err
		}
		return c.advanceQueue(ctx, h.stack.ID)
	})
}
