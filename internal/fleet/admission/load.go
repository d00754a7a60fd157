package admission

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/stoker/stoker/internal/fleet/calls"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/secrets"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// Load gathers what a run works from. If the stack's state does not allow the run, the context has a Refusal.
func Load(ctx context.Context, db txn.View, stack model.Stack, run model.Run) (*runtype.RunContext, error) {
	t := runtype.Of(run)
	desired, err := versions.LoadDesired(ctx, db.Reads, stack)
	if err != nil {
		return nil, err
	}
	if t.FromApplied() {
		run.Version = desired.Version
	}
	if t.Reverts && run.Automatic() { // Someone may have accepted a field since the run was queued.
		isOpen := model.Among(model.Paths(stack.Drift.Open()))
		paths := slices.DeleteFunc(slices.Clone(run.Params.Paths), func(path string) bool { return !isOpen(path) })
		run.Params = &model.RunParams{Paths: paths}
	}
	c := &runtype.RunContext{
		Run: run, Stack: stack, Desired: desired.Desired,
		DestroyNeedsApproval: db.Settings.Policies[stack.Env].Approval.GuardsDestroy(),
	}
	if err := loadSpecs(ctx, db, c); err != nil {
		return nil, err
	}
	if err := secrets.AddToContext(ctx, db, c); err != nil {
		return nil, err
	}
	switch {
	case t.Parks:
		var unfinished []model.Run
		unfinished, err = db.UnfinishedRunsOf(ctx, stack.ID)
		c.DeploymentPending = slices.ContainsFunc(unfinished, runtype.Deploys)
	case run.Shortcut != nil:
		err = deriveSpec(ctx, db, c)
	case run.Proposal != nil:
		assumeProposal(c)
	}
	if err == nil {
		err = loadCalls(ctx, db, c)
	}
	if err != nil {
		return nil, err
	}
	c.Refusal = cmp.Or(c.Refusal, c.Check())
	return c, nil
}

func loadCalls(ctx context.Context, db txn.View, c *runtype.RunContext) (err error) {
	if c.Type().Scales {
		return nil
	}
	c.Callees, err = calls.Resolve(ctx, db.Reads, c.Stack, &c.Spec, c.Applied)
	if err == nil {
		c.Callers, err = db.Callers(ctx, c.Stack)
	}
	return err
}

func loadSpecs(ctx context.Context, db txn.View, c *runtype.RunContext) (err error) {
	c.Applied, err = versions.AppliedSpec(ctx, db.Reads, c.Stack)
	if err != nil {
		return err
	}
	if c.Type().Scales { // The desired spec may have a lowered count that no version has yet.
		c.Spec = c.Desired.Spec
		return nil
	}
	c.Spec, err = versions.SpecOf(ctx, db.Reads, c.Run)
	return err
}

// deriveSpec gives the context the spec that its shortcut makes, or the reason why the shortcut cannot be carried out.
func deriveSpec(ctx context.Context, db txn.View, c *runtype.RunContext) error {
	if c.Applied == nil || !c.Stack.ShouldExist() || c.Stack.Drift.Gone() { // A shortcut brings back nothing that someone deleted.
		c.Refusal = runtype.NotDeployed(c.Stack)
		return nil
	}
	derived, err := versions.Derive(ctx, db, c.Stack, c.Run, *c.Applied)
	if err == nil {
		c.Spec = derived
		c.Run.Version = cmp.Or(c.Run.Shortcut.Version, c.Run.Version)
		err = c.CheckShortcut()
	}
	if refusal, refused := errors.AsType[*model.Error](err); refused {
		c.Refusal = &model.RunError{Code: model.ErrorInapplicable, Message: refusal.Message}
		c.RequestError = refusal
		return nil
	}
	return err
}

// assumeProposal has a preview, or the first pass of a proposer's deployment, see the stack as it would be with the proposal saved.
func assumeProposal(c *runtype.RunContext) {
	c.Refusal = checkProposedMove(c.Stack, c.Spec)
	c.Stack.Spec = c.Spec
	if !c.Type().Previews {
		return
	}
	// A pull request may bring a stored secret that gets its value later. The deployment is refused until it has one.
	for _, name := range c.Spec.StoredSecrets() {
		if _, hasValue := c.Secrets[name]; !hasValue {
			c.Secrets[name] = model.SecretValue{Value: "has-no-value-yet", Edition: "none"}
		}
	}
}

// checkProposedMove keeps a worker from looking for the stack's resources where only a proposal puts them. A repair
// that looked there would find nothing, and would forget a workload that is still running.
func checkProposedMove(stack model.Stack, proposed spec.Spec) *model.RunError {
	changesKind := proposed.Kind != stack.Spec.Kind
	moves := changesKind || stack.ResourceKey.MovedTo(proposed) != stack.ResourceKey
	var reason string
	switch {
	case changesKind && stack.HasResources:
		reason = "holds resources. Destroy them before you change its kind."
	case moves && stack.NeedsRepair.Has(model.RepairState) && !stack.IsPlaceholder():
		reason = "has work in progress. Let it end before you preview another kind, region or resourceName."
	default:
		return nil
	}
	return &model.RunError{Code: model.ErrorInapplicable, Message: stack.Ref() + " " + reason}
}
