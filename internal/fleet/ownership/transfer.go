package ownership

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/fleet/admission"
	"github.com/stoker/stoker/internal/fleet/calls"
	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/queue"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/grants"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

// Transfer gives a stack to another team, with its versions, runs and secrets. Nothing changes at Google. It takes a
// developer of both teams, since one team loses the stack and the other pays for it from then on.
func (s *Service) Transfer(ctx context.Context, actor model.Actor, env, name, team string) (inventory.Stack, error) {
	team = strings.ToLower(strings.TrimSpace(team))
	entry := actor.NewEntry(model.ActTransfer, env, name)
	var moved model.Stack
	err := s.db.ActOnStack(ctx, actor, entry, func(tx *txn.Tx, stack model.Stack) (err error) {
		moved = stack
		if team == stack.Team {
			tx.SkipEntry()
			return nil
		}
		if err := requireTeam(tx.View(), actor, team); err != nil {
			return err
		}
		if err := queue.RequireIdle(ctx, tx, stack, "transfer it"); err != nil {
			return err
		}
		db := tx.View()
		err = cmp.Or(requireFit(ctx, db, actor, stack, team), requireCallsHold(ctx, db, stack, team), requireGrantsFit(ctx, db, actor, stack, team))
		if err != nil {
			return err
		}
		entry.Detail = "From team " + stack.Team + " to team " + team + "."
		arrival := *entry // An entry belongs to one team, and both must see this one.
		arrival.Team = team
		if err := tx.Audit(ctx, &arrival); err != nil {
			return err
		}
		moved.Team = team
		moved.RollbackPoints, err = rollbackPointsFor(ctx, tx.View(), actor, stack, team)
		if err != nil {
			return err
		}
		return tx.SaveStack(ctx, moved)
	})
	if err != nil {
		return inventory.Stack{}, err
	}
	return inventory.Describe(ctx, s.db.View(), actor, moved)
}

func requireTeam(db txn.View, actor model.Actor, team string) error {
	if team == "" {
		return model.Errorf(model.Invalid, "Name the team that will own the stack.").At("team").Because(model.ReasonTeamNeeded)
	}
	if _, err := db.Settings.ChooseTeam(actor, team); err != nil {
		return err
	}
	if !actor.RoleIn(team).Includes(model.Developer) {
		return model.Errorf(model.Forbidden, "A transfer takes a developer of both teams, or an admin. You are no developer of %s.", team).At("team")
	}
	return nil
}

func requireFit(ctx context.Context, db txn.View, actor model.Actor, stack model.Stack, team string) error {
	applied, err := versions.AppliedSpec(ctx, db.Reads, stack)
	if err != nil {
		return err
	}
	// After a deployment that broke off, Google may have that one's spec. A draft is checked when it is deployed.
	var deployed []spec.Spec
	if applied != nil {
		deployed = append(deployed, *applied)
		for _, revision := range model.NamedRevisions(stack.Pin.Over(*applied).Split) {
			made, err := db.VersionOfRevision(ctx, stack.ID, revision)
			if err == nil {
				deployed = append(deployed, made.Spec)
			} else if !model.Is(err, model.NotFound) {
				return err
			}
		}
	}
	if applied == nil || stack.LastChangeFailed() {
		desired, err := versions.LoadDesired(ctx, db.Reads, stack)
		if err != nil {
			return err
		}
		deployed = append(deployed, stack.Spec, *cmp.Or(desired.Attempted, &stack.Spec))
	}
	for _, s := range deployed {
		if err := requireAccess(db, actor, stack, s, team); err != nil {
			return err
		}
	}
	excess, err := admission.ExcessInTeam(ctx, db, stack, team)
	if excess != nil {
		return excess.Refusal()
	}
	return err
}

// requireCallsHold refuses a transfer after which a call would cross between two teams that have not agreed to it.
func requireCallsHold(ctx context.Context, db txn.View, stack model.Stack, team string) error {
	applied, appliedErr := versions.AppliedSpec(ctx, db.Reads, stack)
	callers, callersErr := db.Callers(ctx, stack)
	if err := cmp.Or(appliedErr, callersErr); err != nil || applied == nil {
		return err
	}
	moved := stack
	moved.Team = team
	callees, err := calls.Resolve(ctx, db.Reads, moved, applied)
	faults, _ := callees.Faults(*applied)
	for _, caller := range callers {
		if stack.AdmitsTeam(caller.Team, *applied) && !moved.AdmitsTeam(caller.Team, *applied) {
			faults = append(faults, spec.Fault{Path: "callerTeams", Message: fmt.Sprintf(
				"%s calls this stack, and would be shut out; first deploy a version that lists team %s", caller.Ref(), caller.Team)})
		}
	}
	if err != nil || len(faults) == 0 {
		return err
	}
	return admission.Verdict{Faults: faults}.Refusal()
}

// requireGrantsFit refuses a transfer while the stack's account has a grant that the team could not get. One may be left from
// a deployment that failed, or from an earlier revision.
func requireGrantsFit(ctx context.Context, db txn.View, actor model.Actor, stack model.Stack, team string) error {
	held := stack.Identity.Held()
	faults, err := faultsInTeam(db, actor, stack, stack.Spec, team, func(rules policy.Policy, use policy.Use) []spec.Fault {
		return rules.HeldGrantFaults(use, held)
	})
	var called spec.Spec
	for _, grant := range held {
		if grant.Use == grants.Call {
			called.Access = append(called.Access, spec.Access{Stack: grant.Name})
		}
	}
	stack.Team = team
	callees, calleesErr := calls.Resolve(ctx, db.Reads, stack, &called)
	refused, _ := callees.Faults(called)
	faults = append(faults, refused...)
	if err := cmp.Or(err, calleesErr); err != nil || len(faults) == 0 {
		return err
	}
	return model.Errorf(model.Forbidden, "%s still has a grant of an earlier deployment, and %s. A deployment that succeeds, "+
		"with all of the work on its own revision, revokes it.", stack.Ref(), faults[0].Message).Because(model.ErrorPolicy)
}

// rollbackPointsFor drops the newest point that the team could not be given, with all before it. One step back is spared
// from the policy, so the team could otherwise run as the first team's account.
func rollbackPointsFor(ctx context.Context, db txn.View, actor model.Actor, stack model.Stack, team string) ([]model.RollbackPoint, error) {
	for i, point := range slices.Backward(stack.RollbackPoints) {
		version, err := db.Version(ctx, stack.ID, point.Version)
		if err != nil {
			return nil, err
		}
		if err := requireAccess(db, actor, stack, version.Spec, team); model.Is(err, model.Forbidden) {
			return stack.RollbackPoints[i+1:], nil
		} else if err != nil {
			return nil, err
		}
	}
	return stack.RollbackPoints, nil
}

// requireAccess keeps a transfer from handing a team an account, a secret, a bucket or a network that is not on its lists.
func requireAccess(db txn.View, actor model.Actor, stack model.Stack, s spec.Spec, team string) error {
	faults, err := faultsInTeam(db, actor, stack, s, team, policy.Policy.AccessFaults)
	if err != nil || len(faults) == 0 {
		return err
	}
	return admission.Verdict{Faults: faults}.Refusal()
}

// faultsInTeam makes a check as if the stack were the team's. An admin may pass on what was not on the first team's lists
// either, since only an admin can have deployed that.
func faultsInTeam(db txn.View, actor model.Actor, stack model.Stack, s spec.Spec, team string,
	check func(policy.Policy, policy.Use) []spec.Fault,
) ([]spec.Fault, error) {
	use, err := db.Settings.PolicyUse(stack, s, false)
	if err != nil {
		return nil, err
	}
	rules := db.Settings.Policies[stack.Env]
	before := check(rules, use)
	use.Team = team
	faults := check(rules, use)
	if actor.Admin {
		return model.FaultsBeyond(faults, before), nil
	}
	return faults, nil
}
