package runlog

import (
	"cmp"
	"context"

	"github.com/stoker/stoker/internal/fleet/admission"
	"github.com/stoker/stoker/internal/fleet/calls"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/internal/workload/footprint"
	"github.com/stoker/stoker/internal/workload/grants"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
)

// Outline is a run with what it changes, and what that costs.
type Outline struct {
	model.Run
	// Diff is from the version that the run builds on. For a first deployment it has every field.
	Diff []spec.Change
	// Access says in sentences what that changes in the workload's access.
	Access []string
	// Before and After are set for a run that changes the version. A scale that has started has only After.
	Before, After *cost.Estimate
	// Git is where the spec of a preview or a deployment came from, if that is a repository.
	Git *model.GitOrigin
	// ServiceURL is set while the version that the run deployed is the applied one.
	ServiceURL string
	// Canary is set while the canary that the run began is in progress.
	Canary bool
	// RemovesParts is set for a preview that would delete or replace something inside the workload, such as a node pool.
	RemovesParts bool
	// DeletesFirst means that a replacement of the workload would delete it before it makes the new one.
	DeletesFirst bool
	// Spent is why a preview that was worth deploying is known to be of no more use. DeployedBy is the id of the run that
	// has used it, unless that has failed or was rejected.
	Spent, DeployedBy string
	// Obstacle is how a deployment of a preview that is not spent would be refused now.
	Obstacle *model.Error
	// WouldNeedApproval has the policy's reasons to have that deployment approved.
	WouldNeedApproval []string
	// NeedsRebuild means that no deployment can succeed until the stack has been destroyed.
	NeedsRebuild bool
}

// Type is the run's.
func (o Outline) Type() *runtype.Type { return runtype.Of(o.Run) }

// Outline describes a run. Until the run starts, that is against the version which is applied now.
func (s *Service) Outline(ctx context.Context, actor model.Actor, id string) (o Outline, err error) {
	db := s.db.View()
	o.Run, err = s.Get(ctx, actor, id)
	if err != nil {
		return o, err
	}
	stack, stackErr := db.StackByID(ctx, o.StackID)
	next, specErr := versions.SpecOf(ctx, db.Reads, o.Run)
	if err := cmp.Or(stackErr, specErr); err != nil {
		return o, err
	}
	t := runtype.Of(o.Run)
	if t.Scales && o.Capacity.Source != "" {
		o.After = new(costAfterScale(o.Run, stack, next, db.Settings.Catalog))
	}
	if !t.ChangesVersion() {
		return o, nil
	}
	if err := o.compareVersions(ctx, db, stack, next); err != nil {
		return o, err
	}
	if err := o.findGit(ctx, db.Reads); err != nil {
		return o, err
	}
	if t.Deploys && o.Status == model.RunSucceeded && stack.AppliedVersion == o.Version {
		o.ServiceURL = stack.Outputs["url"]
	}
	o.RemovesParts = t.Previews && kinds.Of(next.Kind).Change != nil && o.Changes.Delete+o.Changes.Replace > 0
	o.DeletesFirst = kinds.Of(next.Kind).DeletesFirst
	o.Canary = stack.Pin.IsCanary() && stack.Pin.RunID == o.ID
	o.NeedsRebuild = stack.NeedsRebuild()
	if !runtype.IsDeployable(o.Run) {
		return o, nil
	}
	if err := o.checkSpent(ctx, db.Reads); err != nil || o.Spent != "" {
		return o, err
	}
	verdict, _, err := admission.JudgeDeployment(ctx, db, actor, stack, next)
	o.Obstacle = verdict.Refusal()
	o.WouldNeedApproval = cmp.Or(verdict.Approval, &model.Approval{}).Reasons
	return o, err
}

func (o *Outline) findGit(ctx context.Context, db store.Reads) error {
	switch {
	case !o.Type().RunsProgram() || o.Type().FromApplied():
		return nil
	case o.Proposal != nil:
		o.Git = o.Proposal.Git
		return nil
	}
	version, err := db.Version(ctx, o.StackID, o.Version)
	o.Git = version.Git
	return err
}

func costAfterScale(run model.Run, stack model.Stack, s spec.Spec, catalog *spec.Catalog) cost.Estimate {
	if run.Capacity.Source == model.Parked && stack.Intent == model.IntentParked && stack.Observed.Executions > 0 {
		return stack.Footprint.Estimate() // A park does not stop a job's executions.
	}
	return footprint.Lasting(s, run.Capacity, cmp.Or(run.Params, &model.RunParams{}).For, catalog).Estimate()
}

// compareVersions fills in the diff and both prices.
func (o *Outline) compareVersions(ctx context.Context, db txn.View, stack model.Stack, next spec.Spec) (err error) {
	if o.StartedAt.IsZero() {
		o.BaseVersion = stack.AppliedVersion
		if o.Approval != nil {
			o.BaseVersion = o.Approval.BaseVersion
		}
		o.FootprintBefore = runtype.FootprintBefore(o.Run, stack)
	}
	var base model.Version
	var before, after cost.Estimate
	if o.BaseVersion > 0 {
		base, err = db.Version(ctx, o.StackID, o.BaseVersion)
		if err != nil {
			return err
		}
		before = cost.Of(base.Spec, db.Settings.Catalog)
	}
	if o.FootprintBefore != nil {
		before = o.FootprintBefore.Estimate()
	}
	if o.Shortcut != nil && o.BaseVersion > 0 {
		next, err = versions.Derive(ctx, db, stack, o.Run, base.Spec)
		if model.Is(err, model.Internal) { // After a refusal, the run itself says why it cannot be done.
			return err
		}
	}
	t := runtype.Of(o.Run)
	if !t.Destroys {
		o.Diff = spec.Diff(&base.Spec, &next)
		after = cost.Of(withCanary(next, o.Shortcut), db.Settings.Catalog)
		o.Access, err = accessChanges(ctx, db.Reads, stack, base, next)
		if err != nil {
			return err
		}
	}
	if t.Imports { // The workload was billed before.
		before = after
	}
	if !kinds.Has(next, kinds.Price) { // Otherwise its first deployment would start from $0, and its destroy end there.
		before.Unpriced = true
		after.Unpriced = true
	}
	o.Before, o.After = &before, &after
	return nil
}

func accessChanges(ctx context.Context, db store.Reads, stack model.Stack, base model.Version, next spec.Spec) ([]string, error) {
	var before *spec.Spec
	if base.Number > 0 {
		before = &base.Spec
	}
	callees, err := calls.Resolve(ctx, db, stack, before, &next)
	return grants.Changes(before, next, callees.Scope(stack)), err
}

// withCanary adds a canary's second revision, since each of a service's revisions scales by itself.
func withCanary(s spec.Spec, shortcut *model.Shortcut) spec.Spec {
	if shortcut == nil || shortcut.Percent == 0 {
		return s
	}
	canary := model.Pin{RollbackPoint: model.RollbackPoint{Revision: "earlier"}, Percent: shortcut.Percent}
	return canary.Over(s)
}

func (o *Outline) checkSpent(ctx context.Context, db store.Reads) error {
	if deployment, err := db.DeploymentOfPreview(ctx, o.Run); !model.Is(err, model.NotFound) {
		o.Spent = deployment.Actor + " has already asked to deploy this preview."
		o.DeployedBy = deployment.ID
		if deployment.Status.Ended() && deployment.Status != model.RunSucceeded {
			o.Spent = deployment.Actor + " asked to deploy this preview, and that did not go through. Preview again."
			o.DeployedBy = ""
		}
		return err
	}
	_, isOutdated, err := runs.StackOfPreview(ctx, db, o.Run)
	if isOutdated {
		o.Spent = "The stack has changed since this preview. Preview again."
	}
	return err
}
