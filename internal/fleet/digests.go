package fleet

import (
	"context"
	"fmt"
	"slices"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
)

// An approval covers the digests that the approver saw, and a tag can move at any time. So the digests are written into a
// version. Drift, rollbacks, reverts and later deployments all go by versions, and need to know nothing of approvals.

// pinApprovedImages gives an up that has just been approved a version with the digests. A revert gets none, since it
// must end at the applied version; its worker checks that the tags have not moved.
func (c *change) pinApprovedImages(ctx context.Context, run *model.Run) error {
	if run.Operation != model.OpUp || run.Cause == model.CauseRevert {
		return nil
	}
	approved, err := c.Version(ctx, run.StackID, run.Version)
	if err != nil {
		return err
	}
	pinned, changed := model.PinImages(approved.Spec, run.Approval.Images)
	switch {
	case !changed:
		return nil
	case run.Release != nil:
		return c.pinRelease(ctx, run, pinned)
	default:
		return c.pinDraft(ctx, run, approved, pinned)
	}
}

// pinRelease replaces the version that a shortcut got when it was previewed. Like that one, the new version becomes
// part of the stack only if the run succeeds.
func (c *change) pinRelease(ctx context.Context, run *model.Run, pinned spec.Spec) error {
	if run.Approval.BaseVersion == 0 { // The preview found the workload gone, so the run will be refused.
		return nil
	}
	base, err := c.Version(ctx, run.StackID, run.Approval.BaseVersion)
	if err != nil {
		return err
	}
	run.Version = base.Number
	if len(spec.Diff(&base.Spec, &pinned)) > 0 {
		run.Version, err = c.AddVersion(ctx, run.StackID, model.Version{Parent: base.Number, Spec: pinned, Author: run.Actor, CreatedAt: c.now})
	}
	run.Release.Version = run.Version
	return err
}

// pinDraft also gives the digests to the latest version, even before they are deployed: a retry after a failure may
// need no approval, and must not go back to the tags.
func (c *change) pinDraft(ctx context.Context, run *model.Run, approved model.Version, pinned spec.Spec) error {
	stack, err := c.StackByID(ctx, run.StackID)
	if err != nil {
		return err
	}
	if stack.Version == approved.Number {
		err := c.addLatestVersion(ctx, &stack, pinned, approved.Author)
		run.Version = stack.Version
		return err
	}

	// Someone has saved a newer draft. It stays the latest version, and gets the digests too.
	run.Version, err = c.AddVersion(ctx, stack.ID, model.Version{Parent: approved.Number, Spec: pinned, Author: approved.Author, CreatedAt: c.now})
	if err != nil {
		return err
	}
	draft, err := c.Version(ctx, stack.ID, stack.Version)
	if err != nil {
		return err
	}
	if pinnedDraft, changed := model.PinImages(draft.Spec, run.Approval.Images); changed {
		return c.addLatestVersion(ctx, &stack, pinnedDraft, draft.Author)
	}
	return nil
}

// keepApprovedImages is for a spec that comes again with a tag that an approval has pinned, as a file in a repository
// does. The spec gets the approved digest, unless its deployment goes to an approver, who will see where the tag
// points by then. A spec that is otherwise the applied one gets it too, so that the same file is still no change.
func (f *Fleet) keepApprovedImages(ctx context.Context, db store.Reads, actor model.Actor, stack model.Stack, checked *Checked) error {
	applied, err := appliedSpec(ctx, db, stack)
	if err != nil {
		return err
	}
	images, err := pinsInUse(ctx, db, stack, applied)
	if err != nil {
		return err
	}
	pinned, changed := model.PinImages(checked.Spec, images)
	if !changed {
		return nil
	}
	foreseen := Checked{Spec: pinned}
	if err := f.foresee(ctx, db, actor, stack, &foreseen); err != nil {
		return err
	}
	isApplied := applied != nil && len(spec.Diff(applied, &pinned)) == 0
	if len(foreseen.Approval) > 0 && !isApplied {
		return nil
	}
	for i, container := range checked.Spec.Containers {
		if kept := pinned.Containers[i].Image; kept != container.Image {
			checked.Warnings = append(checked.Warnings, spec.Fault{
				Path: fmt.Sprintf("containers[%d].image", i),
				Message: fmt.Sprintf("stays at %s, as it was approved; for a newer image, give another tag or a digest, "+
					"or deploy the image by itself", kept),
			})
		}
	}
	checked.Spec = pinned
	return nil
}

// pinsInUse lists the approved tags whose digests the applied or the latest version has, the newest approval first.
func pinsInUse(ctx context.Context, db store.Reads, stack model.Stack, applied *spec.Spec) ([]model.ResolvedImage, error) {
	containers := stack.Spec.Containers
	if applied != nil {
		containers = slices.Concat(containers, applied.Containers)
	}
	byDigest := map[string]bool{}
	for _, container := range containers {
		if model.DigestIn(container.Image) != "" {
			byDigest[container.Image] = true
		}
	}
	if len(byDigest) == 0 {
		return nil, nil
	}
	approvals, err := db.GrantedApprovals(ctx, stack.ID)
	var pins []model.ResolvedImage
	for _, approval := range approvals {
		for _, image := range approval.Images {
			if byDigest[image.Pinned()] {
				pins = append(pins, image)
			}
		}
	}
	return pins, err
}
