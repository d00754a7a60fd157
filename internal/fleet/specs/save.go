package specs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/secrets"
	"github.com/stoker/stoker/internal/fleet/settings"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// SaveRequest is a spec to save.
type SaveRequest struct {
	Env    string
	Source spec.Source
	// Team owns the stack if it is new. Someone who is a developer in only one team may leave it out.
	Team string
	// Secrets are new values for the spec's stored secrets. They are saved with the spec, or not at all.
	Secrets map[string]string
	// IfChanged saves nothing if the spec is that of the latest version, and there is no new secret.
	IfChanged bool
	// Accepts, if set, says whether the save may build on the latest version, which is 0 for a new stack.
	Accepts func(version int) bool
}

// Save makes a new version of a stack, or a new stack. It returns the stack and the spec's warnings.
func (s *Service) Save(ctx context.Context, actor model.Actor, request SaveRequest) (inventory.Stack, []spec.Fault, error) {
	_, envErr := s.db.Settings().Environment(request.Env)
	checked, specErr := s.Validate(actor, request.Source)
	entry := actor.NewEntry(model.ActSave, request.Env, cmp.Or(checked.Spec.Name, request.Source.Name))
	var stack model.Stack
	var warnings []spec.Fault
	err := s.db.Act(ctx, entry, func(tx *txn.Tx) (err error) {
		// Even a request that is refused for its spec goes this far, so that its entry has the stack's team.
		stack, err = StackToSave(ctx, tx.View(), actor, request, entry)
		if err := cmp.Or(envErr, specErr, err); err != nil {
			return err
		}
		if actor.IsProposer() { // The next deployment by anyone else would ship the draft.
			return model.Errorf(model.Forbidden, "A proposer cannot save a spec. Preview it as a proposal, and ask to deploy that preview.")
		}
		if err := CheckForStack(ctx, tx.View(), actor, stack, &checked); err != nil {
			return err
		}
		replacement, err := RegisterResource(ctx, tx, actor, &stack, checked.Spec)
		if err != nil {
			return err
		}
		if request.IfChanged && stack.Version > 0 && len(request.Secrets) == 0 && len(spec.Diff(&stack.Spec, &checked.Spec)) == 0 {
			tx.SkipEntry()
		} else if err := AddVersion(ctx, tx, &stack, checked.Spec, actor.Author()); err != nil {
			return err
		}
		entry.Detail = fmt.Sprintf("Version %d.", stack.Version)
		entry.NoteValues(request.Secrets)
		values, err := secrets.Put(ctx, tx, actor, stack, request.Secrets)
		warnings = slices.Concat(replacement, checked.Warnings, model.MissingSecrets(stack.Spec, values))
		return err
	})
	if err != nil {
		return inventory.Stack{}, nil, err
	}
	saved, err := inventory.Describe(ctx, s.db.View(), actor, stack)
	return saved, warnings, err
}

// AddVersion saves a spec as the latest version, and inserts the stack if it is new.
func AddVersion(ctx context.Context, tx *txn.Tx, stack *model.Stack, s spec.Spec, author string) error {
	if stack.Version == 0 {
		if err := tx.InsertStack(ctx, *stack); err != nil {
			return err
		}
	}
	return versions.AddLatest(ctx, tx, stack, s, model.WrittenBy(author))
}

// StackToSave loads the stack that has the entry's name in the request's environment, or makes one at version 0 without
// storing it. It refuses an actor who may neither save nor propose a spec there.
func StackToSave(ctx context.Context, db txn.View, actor model.Actor, request SaveRequest, entry *model.Entry) (model.Stack, error) {
	stack, err := db.Stack(ctx, request.Env, entry.Stack)
	if model.Is(err, model.NotFound) {
		stack = model.Stack{
			ID: model.NewID(), Env: request.Env, Name: entry.Stack,
			Intent: model.IntentAbsent, Status: model.StackNotDeployed, CreatedAt: db.Now,
		}
		stack.Team, err = db.Settings.ChooseTeam(actor, request.Team)
	}
	entry.Team = stack.Team
	switch {
	case err != nil:
		return stack, err
	case !actor.Reaches(stack.Env):
		return stack, model.Errorf(model.Forbidden, "This token is only for %s.", strings.Join(actor.Envs, ", "))
	case actor.RoleIn(stack.Team) == "":
		return stack, model.Errorf(model.Forbidden, "%s is not for a team of yours.", stack.Ref())
	case !actor.Is(actor.RoleToAsk(), stack.Team, stack.Env):
		return stack, actor.Require(model.Developer, "stack", stack.Team, stack.Env)
	case request.Team != "" && request.Team != stack.Team:
		return stack, model.Errorf(model.Conflict, "%s belongs to team %s. A save does not move it; transfer it first.", stack.Ref(), stack.Team)
	case request.Accepts == nil || request.Accepts(stack.Version):
		return stack, nil
	case stack.Version == 0:
		return stack, model.Errorf(model.Outdated, "%s no longer exists, or never did.", stack.Ref())
	default:
		return stack, model.Errorf(model.Outdated, "%s exists, and is now at version %d.", stack.Ref(), stack.Version)
	}
}

// CloneTarget is where a clone goes. What is empty is as in the original.
type CloneTarget struct{ Env, Name, Team string }

// Clone saves a stack's latest spec as a new stack. It copies no secret's value.
func (s *Service) Clone(ctx context.Context, actor model.Actor, env, name string, to CloneTarget) (inventory.Stack, []spec.Fault, error) {
	original, err := inventory.New(s.db).Get(ctx, actor, env, name)
	if err != nil {
		return inventory.Stack{}, nil, err
	}
	request := SaveRequest{
		Env:     cmp.Or(to.Env, env),
		Team:    cmp.Or(to.Team, original.Team),
		Source:  settings.SourceOf(original.CloneSpec()),
		Accepts: func(version int) bool { return version == 0 },
	}
	request.Source.Name = cmp.Or(to.Name, name)
	clone, warnings, err := s.Save(ctx, actor, request)
	if model.Is(err, model.Outdated) {
		err = model.Errorf(model.Conflict,
			"%s/%s exists; give the clone another name or environment.", request.Env, request.Source.Name).At("name")
	}
	return clone, warnings, err
}
