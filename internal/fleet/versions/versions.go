// Package versions reads and adds the versions of a stack's spec, and works out from them what is desired.
//
// A version never changes. A stack points at two: the latest, which is what people edit, and the applied one, which
// is deployed. If they differ, the latest is a draft. A scale, an adoption of drift and a shortcut all build on the
// applied version and must not ship the draft. So each adds a child of the applied version, and the draft is then saved
// again on top with the same change. A shortcut's version is stored when its run starts, and is applied only if the run
// succeeds, so the highest number is not always the latest version.
package versions

import (
	"cmp"
	"context"
	"reflect"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/programs/spec"
)

// AppliedSpec returns nil while no version is deployed.
func AppliedSpec(ctx context.Context, db store.Reads, stack model.Stack) (*spec.Spec, error) {
	if stack.AppliedVersion == 0 {
		return nil, nil
	}
	version, err := db.Version(ctx, stack.ID, stack.AppliedVersion)
	return &version.Spec, err
}

// SpecOf returns the spec of a run's proposal, or else that of its version.
func SpecOf(ctx context.Context, db store.Reads, run model.Run) (spec.Spec, error) {
	if run.Proposal != nil {
		return run.Proposal.Spec, nil
	}
	version, err := db.Version(ctx, run.StackID, run.Version)
	return version.Spec, err
}

// RollbackPointOf finds the version that made a revision. It answers NotFound for a revision that Stoker did not make.
func RollbackPointOf(ctx context.Context, db store.Reads, stack model.Stack, revision string) (model.RollbackPoint, error) {
	for _, point := range stack.RollbackPoints {
		if point.Revision == revision {
			return point, nil
		}
	}
	version, err := db.VersionOfRevision(ctx, stack.ID, revision)
	return model.RollbackPoint{Revision: revision, Version: version.Number}, err
}

// Add stores a version that the stack does not point at, and returns its number.
func Add(ctx context.Context, tx *txn.Tx, stackID string, parent int, s spec.Spec, by model.Authorship) (int, error) {
	return tx.AddVersion(ctx, stackID, model.Version{Parent: parent, Spec: s, Authorship: by, CreatedAt: tx.Now})
}

// AddLatest makes a spec the latest version, and writes the stack.
func AddLatest(ctx context.Context, tx *txn.Tx, stack *model.Stack, s spec.Spec, by model.Authorship) error {
	number, err := Add(ctx, tx, stack.ID, stack.Version, s, by)
	if err != nil {
		return err
	}
	stack.Version = number
	stack.Spec = s
	stack.Git = cmp.Or(by.Git, stack.Git)
	stack.UpdatedAt = tx.Now
	return tx.UpdateStack(ctx, *stack)
}

// AddApplied adds a child of the applied version, and applies it. The caller writes the stack.
func AddApplied(ctx context.Context, tx *txn.Tx, stack *model.Stack, s spec.Spec, author string) error {
	number, err := Add(ctx, tx, stack.ID, stack.AppliedVersion, s, model.WrittenBy(author))
	if err != nil {
		return err
	}
	return Apply(ctx, tx, stack, model.Version{Number: number, Parent: stack.AppliedVersion, Spec: s})
}

// Apply makes a stored child of the applied version the applied one. A draft stays the latest version: it is saved
// again with the same change, unless that clashes with its own. The caller writes the stack.
func Apply(ctx context.Context, tx *txn.Tx, stack *model.Stack, next model.Version) error {
	parent, err := tx.Version(ctx, stack.ID, next.Parent)
	if err != nil {
		return err
	}
	draft, err := tx.Version(ctx, stack.ID, stack.Version)
	if err != nil {
		return err
	}
	stack.AppliedVersion = next.Number

	rebased, err := tx.Settings.Recheck(drift.Rebase(draft.Spec, parent.Spec, next.Spec))
	if err != nil {
		rebased = draft.Spec
	}
	hasNoChangeOfItsOwn := reflect.DeepEqual(draft.Spec, parent.Spec) || reflect.DeepEqual(rebased, next.Spec)
	if hasNoChangeOfItsOwn && draft.Number < next.Number {
		stack.Version = next.Number
		stack.Spec = next.Spec
		return nil
	}
	stack.Spec = rebased
	stack.Version, err = Add(ctx, tx, stack.ID, draft.Number, rebased, draft.Authorship)
	return err
}
