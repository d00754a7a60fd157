package fleet

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/stoker/stoker/internal/drift"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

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
