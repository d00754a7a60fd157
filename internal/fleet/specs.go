package fleet

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/stoker/stoker/internal/cost"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// Checked is a spec that passed.
type Checked struct {
	Spec     spec.Spec
	Warnings []spec.Fault
	Cost     cost.Estimate
}

// Validate checks and prices a spec, and saves nothing.
func (f *Fleet) Validate(actor model.Actor, source spec.Source) (Checked, error) {
	if err := requireSignedIn(actor); err != nil {
		return Checked{}, err
	}
	parsed, report := spec.Parse(source, f.catalog)
	if len(report.Errors) == 0 {
		return Checked{parsed, report.Warnings, cost.Of(parsed, f.catalog)}, nil
	}
	return Checked{}, refusalOf(report)
}

func refusalOf(report spec.Report) *model.Error {
	refusal := &model.Error{Code: model.Invalid, Faults: report.Errors, Message: report.Errors[0].String()}
	if more := len(report.Errors) - 1; more > 0 {
		refusal.Message += fmt.Sprintf(" (and %d more)", more)
	}
	if report.Malformed {
		refusal.Code = model.Malformed
	}
	return refusal
}

// Draft is a spec to save.
type Draft struct {
	Env    string
	Source spec.Source
	// Team owns the stack if it is new.
	Team string
	// Secrets are new values for the spec's stored secrets. They are saved with it, or not at all.
	Secrets map[string]string
	// Accepts, if set, says whether the save may build on the latest version, which is 0 for a new stack.
	Accepts func(version int) bool
}

var teamPattern = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)

// Save makes a new version of a stack, or a new stack. It deploys nothing.
func (f *Fleet) Save(ctx context.Context, actor model.Actor, draft Draft) (Stack, []spec.Fault, error) {
	env, err := f.environment(draft.Env)
	if err != nil {
		return Stack{}, nil, err
	}
	checked, err := f.Validate(actor, draft.Source)
	if err != nil {
		return Stack{}, nil, err
	}
	var stack model.Stack
	err = f.change(ctx, func(c *change) (err error) {
		if stack, err = c.stackToSave(ctx, actor, draft, checked.Spec.Name); err != nil {
			return err
		}
		replacement, err := c.claimResource(ctx, actor, &stack, env, checked.Spec)
		if err != nil {
			return err
		}
		version := model.Version{Number: stack.Version + 1, Parent: stack.Version, Spec: checked.Spec, Author: actor.Name, CreatedAt: c.now}
		stack.Spec, stack.Version, stack.UpdatedAt = version.Spec, version.Number, c.now
		write := c.UpdateStack
		if version.Parent == 0 {
			write = c.InsertStack
		}
		if err := write(ctx, stack); err != nil {
			return err
		}
		if err := c.InsertVersion(ctx, stack.ID, version); err != nil {
			return err
		}
		held, err := f.putSecrets(ctx, c, actor, stack, draft.Secrets)
		checked.Warnings = slices.Concat(replacement, checked.Warnings, missingSecrets(stack.Spec, held))
		return err
	})
	if err != nil {
		return Stack{}, nil, err
	}
	return f.priced(stack), checked.Warnings, nil
}

// stackToSave finds the stack that a draft is for, or makes one at version 0.
func (c *change) stackToSave(ctx context.Context, actor model.Actor, draft Draft, name string) (model.Stack, error) {
	stack, err := c.Stack(ctx, draft.Env, name)
	if model.Is(err, model.NotFound) {
		stack = model.Stack{
			ID: model.NewID(), Env: draft.Env, Name: name, Team: cmp.Or(draft.Team, model.DefaultTeam),
			Intent: model.IntentAbsent, Status: model.StackNotDeployed, CreatedAt: c.now,
		}
	} else if err != nil {
		return stack, err
	}
	switch {
	case !teamPattern.MatchString(stack.Team):
		return stack, model.Errorf(model.Invalid, "A team's name begins with a letter, and holds up to 63 lower-case letters, digits and hyphens.")
	case !actor.BelongsTo(stack.Team):
		return stack, model.Errorf(model.Forbidden, "%s is not for a team of yours.", stack.Ref())
	case draft.Team != "" && draft.Team != stack.Team:
		return stack, model.Errorf(model.Conflict, "%s belongs to team %s, and cannot move to another.", stack.Ref(), stack.Team)
	case draft.Accepts == nil || draft.Accepts(stack.Version):
		return stack, nil
	case stack.Version == 0:
		return stack, model.Errorf(model.Outdated, "%s no longer exists, or never did.", stack.Ref())
	default:
		return stack, model.Errorf(model.Outdated, "%s exists, and is now at version %d.", stack.Ref(), stack.Version)
	}
}

// claimResource makes the stack the only one that names the spec's cloud resource. It warns if deploying
// the spec would replace the one that the stack holds.
func (c *change) claimResource(ctx context.Context, actor model.Actor, stack *model.Stack, env model.Environment, next spec.Spec) (warnings []spec.Fault, err error) {
	nameField := "name"
	if next.ResourceName != "" || (stack.Version > 0 && stack.Spec.ResourceName != "") {
		nameField = "resourceName"
	}
	if stack.Version > 0 {
		if err := c.allowMove(ctx, *stack, next, nameField); err != nil {
			return nil, err
		}
	}
	stack.ResourceKey = model.KeyOf(env.Project, next)
	if holder, err := c.StackOfResource(ctx, stack.ResourceKey); err != nil && !model.Is(err, model.NotFound) {
		return nil, err
	} else if err == nil && holder.ID != stack.ID {
		holderName := "Another team's stack"
		if actor.BelongsTo(holder.Team) {
			holderName = holder.Ref()
		}
		return nil, model.Errorf(model.Conflict, "%s already names the resource %s in %s.", holderName, next.CloudName(), next.Region).At(nameField)
	}
	if !stack.IsReplacedBy(next) {
		return nil, nil
	}
	region, name := stack.HeldKey.Place()
	if region != next.Region {
		nameField = "region"
	}
	return []spec.Fault{{Path: nameField, Message: fmt.Sprintf("deploying this deletes %s in %s, and then makes the workload anew", name, region)}}, nil
}

// allowMove lets a stack's resource get another place only while Stoker knows for sure where it is. Pulumi
// would make a workload of another kind before it deleted the old one, and the GPUs would double.
func (c *change) allowMove(ctx context.Context, stack model.Stack, next spec.Spec, nameField string) error {
	moved, require := "", c.requireIdle
	switch current := stack.Spec; {
	case current.Kind != next.Kind:
		moved, require = "kind", c.requireEmpty
	case current.Region != next.Region:
		moved = "region"
	case current.CloudName() != next.CloudName():
		moved = nameField
	default:
		return nil
	}
	err := require(ctx, stack, "change its "+moved)
	if model.Is(err, model.Conflict) {
		return model.Refusal(err).At(moved)
	}
	return err
}
