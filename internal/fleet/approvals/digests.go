package approvals

import (
	"context"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// pinApprovedImages gives a deployment that has just been approved a version with the digests that the approver saw.
// A revert gets none, since it must end at the applied version. Its worker checks instead that the tags have not moved.
func pinApprovedImages(ctx context.Context, tx *txn.Tx, run *model.Run) error {
	if t := runtype.Of(*run); !t.Deploys || t.Reverts {
		return nil
	}
	approved, err := tx.Version(ctx, run.StackID, run.Version)
	if err != nil {
		return err
	}
	pinned, changed := model.PinImages(approved.Spec, run.Approval.Images)
	switch {
	case !changed:
		return nil
	case run.Shortcut != nil:
		return pinShortcut(ctx, tx, run, pinned)
	default:
		return pinDraft(ctx, tx, run, approved, pinned)
	}
}

// pinShortcut replaces the version that a shortcut got when it was previewed. Like that one, the new version becomes
// part of the stack only if the run succeeds.
func pinShortcut(ctx context.Context, tx *txn.Tx, run *model.Run, pinned spec.Spec) error {
	if run.Approval.BaseVersion == 0 { // The preview found the workload gone, so the run will be refused.
		return nil
	}
	base, err := tx.Version(ctx, run.StackID, run.Approval.BaseVersion)
	if err != nil {
		return err
	}
	run.Version = base.Number
	if len(spec.Diff(&base.Spec, &pinned)) > 0 {
		run.Version, err = versions.Add(ctx, tx, run.StackID, base.Number, pinned, model.WrittenBy(run.Author()))
	}
	run.Shortcut.Version = run.Version
	return err
}

// pinDraft also gives the digests to the latest version, even before they are deployed. A retry after a failure may need
// no approval, and must not go back to the tags.
func pinDraft(ctx context.Context, tx *txn.Tx, run *model.Run, approved model.Version, pinned spec.Spec) error {
	stack, err := tx.StackByID(ctx, run.StackID)
	if err != nil {
		return err
	}
	if stack.Version == approved.Number {
		err := versions.AddLatest(ctx, tx, &stack, pinned, approved.Authorship)
		run.Version = stack.Version
		return err
	}

	// Someone has saved a newer draft. It stays the latest version, and gets the digests too.
	run.Version, err = versions.Add(ctx, tx, stack.ID, approved.Number, pinned, approved.Authorship)
	if err != nil {
		return err
	}
	draft, err := tx.Version(ctx, stack.ID, stack.Version)
	if err != nil {
		return err
	}
	if pinnedDraft, changed := model.PinImages(draft.Spec, run.Approval.Images); changed {
		return versions.AddLatest(ctx, tx, &stack, pinnedDraft, draft.Authorship)
	}
	return nil
}
