package fleet

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/stoker/stoker/internal/drift"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// Resolution names the fields of a stack's finding that are to be resolved.
type Resolution struct {
	Ask
	// Paths is nil for all that are not accepted.
	Paths []string
	// Seen, if set, is the finding's fingerprint as the actor saw it.
	Seen string
}

func (r Resolution) fields(stack model.Stack) ([]model.Field, error) {
	d := stack.Drift
	if r.Seen != "" && r.Seen != d.Fingerprint() {
		return nil, model.Errorf(model.Conflict, "The drift of %s has changed since you saw it. Look again.", stack.Ref())
	}
	found := model.Among(model.Paths(d.All()))
	if at := slices.IndexFunc(r.Paths, func(path string) bool { return !found(path) }); at >= 0 {
		return nil, model.Errorf(model.Conflict, "The last check of %s found no drift in %.100s.", stack.Ref(), r.Paths[at]).At("fields")
	}
	switch named := model.Among(r.Paths); {
	case r.Paths == nil && len(d.Open()) == 0:
		return nil, model.Errorf(model.Conflict, "The last check of %s found no drift.", stack.Ref())
	case r.Paths == nil:
		return d.Open(), nil
	case len(r.Paths) == 0:
		return nil, model.Errorf(model.Invalid, "Choose at least one field.").At("fields")
	default:
		return slices.DeleteFunc(d.All(), func(f model.Field) bool { return !named(f.Path) }), nil
	}
}

// revertOf needs no engine for a count alone. A service's minimum may have been set on its revision, though.
func revertOf(paths []string) model.Run {
	run := model.Run{Operation: model.OpScale, Cause: model.CauseRevert, Order: &model.Order{Paths: paths}}
	if slices.ContainsFunc(paths, func(path string) bool { return !drift.IsCapacity(path) || path == drift.MinPath }) {
		run.Operation = model.OpUp
	}
	return run
}

// Revert gives fields their wanted values, and leaves the others as they are.
func (f *Fleet) Revert(ctx context.Context, actor model.Actor, r Resolution) (model.Run, error) {
	repeats := func(first model.Run) bool { return first.Cause == model.CauseRevert }
	return f.once(ctx, actor, r.Ask, repeats, func(c *change, stack model.Stack) (model.Run, error) {
		fields, err := r.fields(stack)
		if err != nil {
			return model.Run{}, err
		}
		for _, field := range fields {
			delete(stack.Drift.Rounds, field.Path)
		}
		return revertOf(model.Paths(fields)), c.UpdateStack(ctx, stack)
	})
}

// revertUnasked follows a check of a stack whose spec asks for it. The caller stores the stack.
func (f *Fleet) revertUnasked(ctx context.Context, c *change, stack *model.Stack) error {
	d := &stack.Drift
	if stack.Hold != nil || stack.AppliedVersion == 0 || d.Failure != "" || len(d.Open()) == 0 || stack.Expiry.Due(c.now) {
		return nil
	}
	applied, err := appliedSpec(ctx, c.Reads, *stack)
	if err != nil || applied.Drift.Action != spec.DriftRevert {
		return err
	}
	queue, err := c.Queue(ctx, stack.ID)
	if err != nil || slices.ContainsFunc(queue, model.Run.Writes) {
		return err
	}
	paths := slices.DeleteFunc(model.Paths(d.Open()), func(path string) bool {
		return d.Rounds[path].Count >= model.MaxRounds || (stack.HalfFinished() && revertOf([]string{path}).Operation != model.OpScale)
	})
	if len(paths) == 0 {
		return nil
	}
	if d.Rounds == nil {
		d.Rounds = map[string]model.Rounds{}
	}
	for _, path := range paths {
		d.Rounds[path] = model.Rounds{Count: d.Rounds[path].Count + 1, Last: c.now}
	}
	_, err = f.accept(ctx, c, model.System, *stack, revertOf(paths))
	return err
}

// Adopt makes a new version that has the live values of some fields. Since that is what runs, it becomes
// the applied one, and nothing is deployed.
func (f *Fleet) Adopt(ctx context.Context, actor model.Actor, r Resolution) (Stack, error) {
	return f.control(ctx, actor, r.Env, r.Name, func(c *change, stack *model.Stack) error {
		fields, err := r.fields(*stack)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(fields, func(f model.Field) bool { return !f.Adoptable }); at >= 0 {
			return model.Errorf(model.Conflict, "%s cannot be adopted: %s", fields[at].Path, whyNotAdoptable(fields[at])).At("fields")
		}
		queue, err := c.Queue(ctx, stack.ID)
		if err != nil {
			return err
		} else if stack.Status != model.StackDeployed || stack.NeedsRepair || slices.ContainsFunc(queue, model.Run.Writes) {
			return model.Errorf(model.Conflict, "%s has a change in progress, or one that did not finish. Let a deployment end before you adopt.", stack.Ref())
		}
		want, err := wantOf(ctx, c.Reads, *stack)
		if err != nil {
			return err
		}
		next, capacity := want.Taking(*stack.Drift.Reading, fields)
		if next, err = f.Recheck(next); err != nil {
			return model.Errorf(model.Conflict, "With these live values the spec would break a rule: %v.", err).At("fields")
		}
		if err := f.amend(ctx, c, stack, want.Spec, next, actor.Name); err != nil {
			return err
		}
		adopted := model.Among(model.Paths(fields))
		stack.Drift.Deep = slices.DeleteFunc(stack.Drift.Deep, func(f model.Field) bool { return adopted(f.Path) })
		stack.Capacity = capacity
		stack.StateSerial++
		return f.judge(ctx, c, stack, stack.Drift.Reading)
	})
}

func whyNotAdoptable(f model.Field) string {
	switch {
	case f.Path == model.ResourcePath:
		return "to agree that the workload is gone, destroy the stack."
	case drift.IsCapacity(f.Path):
		return "the count in force is not the spec's own. Scale, park or resume the stack, or accept the field for a while."
	default:
		return "a spec has no place for it. Revert it, or accept it for a while."
	}
}

// Recheck holds a spec that Stoker has put together to the rules of one that is typed.
func (f *Fleet) Recheck(s spec.Spec) (spec.Spec, error) {
	document, err := json.Marshal(s)
	if err != nil {
		return s, err
	}
	checked, err := f.Validate(model.System, spec.Source{Text: document, JSON: true})
	return checked.Spec, err
}

// amend adds a version to the applied one, and makes it the applied one. A draft stays the latest version:
// it is saved again with the same change, unless that clashes with its own.
func (f *Fleet) amend(ctx context.Context, c *change, stack *model.Stack, applied, next spec.Spec, author string) error {
	draft, err := c.Version(ctx, stack.ID, stack.Version)
	if err != nil {
		return err
	}
	versions := []model.Version{{Number: draft.Number + 1, Parent: stack.AppliedVersion, Spec: next, Author: author, CreatedAt: c.now}}
	if draft.Number != stack.AppliedVersion && !reflect.DeepEqual(draft.Spec, applied) {
		if rebased, err := f.Recheck(drift.Rebase(draft.Spec, applied, next)); err == nil {
			draft.Spec = rebased
		}
		versions = append(versions, model.Version{Number: draft.Number + 2, Parent: draft.Number, Spec: draft.Spec, Author: draft.Author, CreatedAt: c.now})
	}
	stack.AppliedVersion = versions[0].Number
	for _, version := range versions {
		if err := c.InsertVersion(ctx, stack.ID, version); err != nil {
			return err
		}
		stack.Version, stack.Spec = version.Number, version.Spec
	}
	return nil
}

// Accept lets fields keep their live values until a time. Any other value is drift again.
func (f *Fleet) Accept(ctx context.Context, actor model.Actor, r Resolution, when When) (Stack, error) {
	return f.control(ctx, actor, r.Env, r.Name, func(c *change, stack *model.Stack) error {
		until, err := when.resolve(c.now, "until")
		if err != nil {
			return err
		}
		fields, err := r.fields(*stack)
		if err != nil {
			return err
		}
		d, renewed := &stack.Drift, model.Among(model.Paths(fields))
		d.Accepted = slices.DeleteFunc(d.Accepted, func(a model.Acceptance) bool { return renewed(a.Path) })
		for _, field := range fields {
			d.Accepted = append(d.Accepted, model.Acceptance{Field: field, Until: until, By: actor.Name})
			delete(d.Rounds, field.Path)
		}
		want, err := wantOf(ctx, c.Reads, *stack)
		if err == nil {
			f.price(stack, want)
		}
		return err
	})
}
