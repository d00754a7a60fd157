package fleet

import (
	"context"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// Assignment is a run for a worker to do.
type Assignment struct {
	Run model.Run
	// Spec is that of the run's version.
	Spec spec.Spec
	// Refusal, if set, is why the run must fail without doing anything.
	Refusal *model.RunError
	// Applied is nil while no version is deployed.
	Applied *spec.Spec
	// Secrets are all of the stack's, by name.
	Secrets map[string]SecretValue
	// PreviewBasis and Plan are those of the preview that the run names. Plan is nil once it is outdated.
	PreviewBasis string
	Plan         []byte
}

// Outcome is how a run ended.
type Outcome struct {
	Status  model.RunStatus
	Error   *model.RunError
	Changes event.Changes
	Outputs map[string]string
	// Editions are those of the secrets that the run was given.
	Editions map[string]string
	// Basis and Plan come from a preview.
	Basis string
	Plan  []byte
	// Seen is set if the state and the cloud are known to agree. Else a stack that was touched gets repaired.
	Seen *model.Sighting
}

// onRun is a worker's change to a run and its stack.
func (f *Fleet) onRun(ctx context.Context, actor model.Actor, id string, work func(*change, model.Run, model.Stack) error) error {
	if err := requireSystem(actor); err != nil {
		return err
	}
	return f.change(ctx, func(c *change) error {
		run, err := c.Run(ctx, id)
		if err != nil {
			return err
		}
		stack, err := c.StackByID(ctx, run.StackID)
		if err != nil {
			return err
		}
		return work(c, run, stack)
	})
}

// assign gathers what a run works with. It is called when the run is accepted, and again when it starts.
func (f *Fleet) assign(ctx context.Context, c *change, stack model.Stack, run model.Run) (Assignment, error) {
	version, err := c.Version(ctx, stack.ID, run.Version)
	if err != nil {
		return Assignment{}, err
	}
	a := Assignment{Run: run, Spec: version.Spec}
	if a.Applied, err = appliedSpec(ctx, c.Reads, stack); err != nil {
		return Assignment{}, err
	}
	if a.Secrets, err = f.secretValues(ctx, c.Reads, stack.ID); err != nil {
		return Assignment{}, err
	}
	a.Refusal = a.obstacle(stack)
	return a, nil
}

func (a Assignment) obstacle(stack model.Stack) *model.RunError {
	switch a.Run.Operation {
	case model.OpDestroy:
		if a.Applied != nil && (a.Applied.Protect || stack.Spec.Protect) {
			return &model.RunError{Code: model.ErrorProtected, Message: stack.Ref() + " is protected. To destroy it, first deploy a version without protect."}
		}
	case model.OpPreview, model.OpUp:
		if missing := missingSecrets(a.Spec, a.Secrets); len(missing) > 0 {
			return &model.RunError{Code: model.ErrorSecretMissing, Message: missing[0].String() + "."}
		}
	default:
	}
	return nil
}

// StartRun claims a run. It answers Conflict unless the run is queued, and first in its stack's queue.
func (f *Fleet) StartRun(ctx context.Context, actor model.Actor, id string) (assignment Assignment, err error) {
	err = f.onRun(ctx, actor, id, func(c *change, run model.Run, stack model.Stack) error {
		if run.Ahead > 0 {
			return model.Errorf(model.Conflict, "The run is not first in its queue.")
		}
		if err := run.Start(stack.AppliedVersion, c.now); err != nil {
			return err
		}
		if assignment, err = f.assign(ctx, c, stack, run); err != nil {
			return err
		}
		if run.PreviewID != "" {
			preview, err := c.Run(ctx, run.PreviewID)
			if err != nil {
				return err
			}
			assignment.PreviewBasis = preview.Basis
			if assignment.Plan, err = c.Plan(ctx, preview.ID); err != nil && !model.Is(err, model.NotFound) {
				return err
			}
		}
		if run.Operation == model.OpDestroy && assignment.Refusal == nil {
			stack.Intent = model.IntentAbsent
			if err := c.saveStack(ctx, stack); err != nil {
				return err
			}
		}
		return c.saveStatus(ctx, run)
	})
	return assignment, err
}

// BeginChange must succeed before a run's engine may write, so that a crash at any later moment leaves
// a stack that is known to need repair.
func (f *Fleet) BeginChange(ctx context.Context, actor model.Actor, id string) error {
	return f.onRun(ctx, actor, id, func(c *change, run model.Run, stack model.Stack) error {
		if run.Status != model.RunRunning {
			return model.Errorf(model.Conflict, "The run is %s.", run.Status)
		}
		version, err := c.Version(ctx, stack.ID, run.Version)
		if err != nil {
			return err
		}
		run.Touched = true
		stack.BeginChange(run.Operation, f.footprint(version.Spec))
		if err := c.DeletePlans(ctx, stack.ID); err != nil {
			return err
		}
		if err := c.saveStack(ctx, stack); err != nil {
			return err
		}
		return c.UpdateRun(ctx, run)
	})
}

// Record adds events to a running run's log.
func (f *Fleet) Record(ctx context.Context, actor model.Actor, id string, events []model.Event) error {
	return f.onRun(ctx, actor, id, func(c *change, run model.Run, _ model.Stack) error {
		if run.Status != model.RunRunning {
			return model.Errorf(model.Conflict, "The run is %s.", run.Status)
		}
		return c.log(ctx, id, events...)
	})
}

// FinishRun ends a running run, and lets the next one start.
func (f *Fleet) FinishRun(ctx context.Context, actor model.Actor, id string, outcome Outcome) error {
	return f.onRun(ctx, actor, id, func(c *change, run model.Run, stack model.Stack) error {
		if err := run.Finish(outcome.Status, c.now); err != nil {
			return err
		}
		run.Error, run.Changes, run.Basis = outcome.Error, outcome.Changes, outcome.Basis
		if outcome.Plan != nil {
			if err := c.InsertPlan(ctx, run, outcome.Plan); err != nil {
				return err
			}
		}
		if run.Touched {
			if err := f.endChange(ctx, c, run, stack, outcome); err != nil {
				return err
			}
		}
		if err := c.saveStatus(ctx, run); err != nil {
			return err
		}
		return c.advanceQueue(ctx, stack.ID)
	})
}

func (f *Fleet) endChange(ctx context.Context, c *change, run model.Run, stack model.Stack, outcome Outcome) error {
	version, err := c.Version(ctx, stack.ID, run.Version)
	if err != nil {
		return err
	}
	stack.EndChange(run, f.footprint(version.Spec), outcome.Outputs)
	if run.Operation == model.OpUp && run.Status == model.RunSucceeded {
		if err := c.MarkSecretsDeployed(ctx, stack.ID, outcome.Editions); err != nil {
			return err
		}
	}
	if outcome.Seen != nil {
		stack.Settle(*outcome.Seen)
	} else if err := c.Enqueue(ctx, store.RepairJob{StackID: stack.ID}); err != nil {
		return err
	}
	return c.saveStack(ctx, stack)
}
