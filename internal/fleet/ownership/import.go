package ownership

import (
	"cmp"
	"context"
	"strings"

	"github.com/stoker/stoker/internal/fleet/queue"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/model"
)

// ImportRequest asks for a live workload to become a stack's.
type ImportRequest struct {
	Location
	// Name is the stack's. The stack is new, or has nothing deployed.
	Name, Team, IdempotencyKey string
	// Force takes a workload that is labelled as another Stoker's.
	Force bool
}

// Import saves a live workload's spec as a stack's, and starts the run that takes the workload over.
func (s *Service) Import(ctx context.Context, actor model.Actor, request ImportRequest) (model.Run, error) {
	plan, err := s.plan(ctx, actor, []ImportRequest{request})
	if err != nil {
		return model.Run{}, err
	}
	return s.accept(ctx, actor, plan.Items[0], plan.warningFor(plan.Items[0]))
}

// accept checks a planned import again in its transaction, which also audits a refusal.
func (s *Service) accept(ctx context.Context, actor model.Actor, item Item, teamWarning string) (run model.Run, err error) {
	t := runtype.Import
	request := item.Request
	found := item.Found
	key, err := queue.NewKey(s.db, request.IdempotencyKey, t, request)
	if err != nil {
		return run, err
	}
	entry := actor.NewEntry(t.Action, request.Env, request.Name)
	err = s.db.Act(ctx, entry, func(tx *txn.Tx) error {
		if item.readErr != nil {
			return item.readErr
		}
		tx.SkipEntry()
		stack, err := specs.StackToSave(ctx, tx.View(), actor, specs.SaveRequest{Env: request.Env, Team: request.Team}, entry)
		if err != nil {
			return err
		}
		run, err = key.EarlierRun(ctx, tx, actor, stack.ID)
		if err != nil || run.ID != "" {
			return err
		}
		if err := cmp.Or(found.requireImportable(request.Force), requireVacant(stack), queue.RequireIdle(ctx, tx, stack, "adopt a workload")); err != nil {
			return err
		}
		warnings, err := saveSpec(ctx, tx, actor, &stack, found)
		if err != nil {
			return err
		}
		if teamWarning != "" {
			warnings = append(warnings, teamWarning)
		}
		params := model.RunParams{UID: found.live.UID, Parked: found.Parked, Warnings: warnings}
		run, err = queue.Accept(ctx, tx, actor, stack, key.AttachTo(t.NewWith(params)))
		return err
	})
	return run, err
}

func (found Inspection) requireImportable(force bool) error {
	switch name := found.live.Name; {
	case found.Owner != "":
		return model.Errorf(model.Conflict, "%s already belongs to %s.", name, found.Owner)
	case found.OwnedElsewhere && !force:
		return model.Errorf(model.Conflict,
			"%s has the label %s, so another Stoker may be managing it. Release it there, or if that one is gone, adopt it with force.",
			name, cloudnames.OwnerLabel)
	case found.live.Reconciling:
		return model.Errorf(model.Conflict, "Google is still changing %s. Ask again when it has finished.", name)
	case len(found.Obstacles) > 0:
		message := name + " cannot be adopted, since the next deployment would erase or refuse this: " +
			strings.Join(model.FaultTexts(found.Obstacles), "; ") + "."
		return &model.Error{Code: model.Invalid, Faults: found.Obstacles, Message: message}
	default:
		return nil
	}
}

func requireVacant(stack model.Stack) error {
	if stack.HasResources || stack.ShouldExist() {
		return model.Errorf(model.Conflict,
			"%s has a workload of its own. Choose another name, or release or destroy that one.", stack.Ref()).At("name")
	}
	return nil
}

// saveSpec returns the run's warnings. The workload runs already, so a fault against the policy is only one of them.
func saveSpec(ctx context.Context, tx *txn.Tx, actor model.Actor, stack *model.Stack, found Inspection) ([]string, error) {
	use, err := tx.Settings.PolicyUse(*stack, found.Spec, false)
	if err != nil {
		return nil, err
	}
	warnings := model.FaultTexts(found.Warnings)
	for _, fault := range tx.Settings.Policies[stack.Env].Faults(use) {
		warnings = append(warnings, "The policy will refuse the team's deployments until this is mended: "+fault.String())
	}
	if _, err := specs.RegisterResource(ctx, tx, actor, stack, found.Spec); err != nil {
		return nil, err
	}
	stack.Rollout = 0                 // It counted the revisions of an earlier workload.
	stack.Intent = model.IntentAbsent // An import that failed may have left it parked.
	return warnings, specs.AddVersion(ctx, tx, stack, found.Spec, actor.Author())
}
