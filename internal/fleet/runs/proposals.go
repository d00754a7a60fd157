package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stoker/stoker/internal/fleet/queue"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/secrets"
	"github.com/stoker/stoker/internal/fleet/settings"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
)

// Proposal asks for a preview of a spec.
type Proposal struct {
	model.RunTarget
	Source spec.Source
	// Team would own the stack, if it is new.
	Team string
	// Git is where the spec came from, if it is kept in a repository.
	Git *model.GitOrigin
	// TTL is as in Request.
	TTL time.Duration
}

// PreviewProposal previews a spec, and saves nothing. The stack need not exist.
func (s *Service) PreviewProposal(ctx context.Context, actor model.Actor, proposal Proposal) (model.Run, error) {
	return s.previewProposal(ctx, actor, proposal, actor.Author())
}

// RepeatPreview previews the proposal of an earlier run against the stack as it is now. If that run had no proposal,
// it previews the latest version.
func (s *Service) RepeatPreview(ctx context.Context, actor model.Actor, target model.RunTarget, runID string) (model.Run, error) {
	first, err := s.previewOfProposal(ctx, actor, target, runID)
	if err != nil {
		return model.Run{}, err
	}
	if first == nil {
		return queue.SubmitRun(ctx, s.db, actor, target, runtype.Preview.New())
	}
	again := Proposal{RunTarget: target, Source: settings.SourceOf(first.Proposal.Spec), Team: first.Team, Git: first.Proposal.Git, TTL: first.TTL()}
	return s.previewProposal(ctx, actor, again, first.Proposal.Author)
}

func (s *Service) previewProposal(ctx context.Context, actor model.Actor, proposal Proposal, author string) (run model.Run, err error) {
	proposal.Source.Name = proposal.Name
	env, envErr := s.db.Settings().Environment(proposal.Env)
	checked, specErr := specs.New(s.db).Validate(actor, proposal.Source)
	key, keyErr := queue.NewKey(s.db, proposal.IdempotencyKey, runtype.Preview, []any{checked.Spec, proposal.Team, proposal.Git, proposal.TTL})

	entry := actor.NewEntry(runtype.Preview.Action, proposal.Env, proposal.Name)
	err = s.db.Act(ctx, entry, func(tx *txn.Tx) error {
		tx.SkipEntry()
		stack, err := specs.StackToSave(ctx, tx.View(), actor, specs.SaveRequest{Env: proposal.Env, Team: proposal.Team}, entry)
		if err := cmp.Or(envErr, specErr, keyErr, proposal.Git.Check(), err); err != nil {
			return err
		}
		if stack.IsPlaceholder() {
			stack, err = placeholderFor(ctx, tx, stack, env, checked.Spec)
			if err != nil {
				return err
			}
		}
		run, err = key.EarlierRun(ctx, tx, actor, stack.ID)
		if err != nil || run.ID != "" {
			return err
		}
		warnings, err := checkAsIfSaved(ctx, tx.View(), actor, stack, &checked)
		if err != nil {
			return err
		}
		run = runtype.WithTTL(runtype.Preview.New(), proposal.TTL)
		run.Proposal = &model.Proposal{Spec: checked.Spec, Authorship: model.Authorship{Author: author, Git: proposal.Git}, Warnings: model.FaultTexts(warnings)}
		run, err = queue.Accept(ctx, tx, actor, stack, key.AttachTo(run))
		return err
	})
	return run, err
}

// placeholderFor finds or stores the placeholder of a stack that does not exist.
func placeholderFor(ctx context.Context, tx *txn.Tx, stack model.Stack, env model.Environment, s spec.Spec) (model.Stack, error) {
	if found, err := tx.Placeholder(ctx, stack.Env, stack.Name, stack.Team); !model.Is(err, model.NotFound) {
		return found, err
	}
	stack.Spec = s
	stack.ResourceKey = model.KeyOf(env.Project, s)
	return stack, tx.InsertPlaceholder(ctx, stack)
}

// checkAsIfSaved refuses what a save would refuse, and returns the warnings that a save would give.
func checkAsIfSaved(ctx context.Context, db txn.View, actor model.Actor, stack model.Stack, checked *specs.Checked) ([]spec.Fault, error) {
	if err := specs.CheckForStack(ctx, db, actor, stack, checked); err != nil {
		return nil, err
	}
	replacement, err := specs.CheckResource(ctx, db.Reads, actor, stack, checked.Spec)
	if err != nil {
		return nil, err
	}
	values, err := secrets.Latest(ctx, db, stack.ID)
	return slices.Concat(replacement, checked.Warnings, model.MissingSecrets(checked.Spec, values)), err
}

// previewOfProposal returns a run if it previews a proposal for the target, and the actor may see it. Otherwise it returns nil.
func (s *Service) previewOfProposal(ctx context.Context, actor model.Actor, target model.RunTarget, runID string) (*model.Run, error) {
	if runID == "" {
		return nil, nil
	}
	run, err := s.db.Store.Run(ctx, runID)
	if err != nil && !model.Is(err, model.NotFound) {
		return nil, err
	}
	if run.Proposal == nil || !runtype.Of(run).Previews || run.Env != target.Env || run.StackName != target.Name || !actor.Is(model.Viewer, run.Team, run.Env) {
		return nil, nil
	}
	return &run, nil
}

// deployProposal saves the proposal of a preview that has succeeded, and accepts its deployment: both or neither.
// A proposer's is saved only once it is approved, or the next deployment by anyone else would ship it.
func (s *Service) deployProposal(ctx context.Context, actor model.Actor, request Request) (run model.Run, err error) {
	t := runtype.Deploy
	previewID := request.PreviewID
	key, err := queue.NewKey(s.db, request.IdempotencyKey, t, request.fields())
	if err != nil {
		return run, err
	}
	entry := actor.NewEntry(t.Action, request.Env, request.Name)
	err = s.db.Act(ctx, entry, func(tx *txn.Tx) error {
		tx.SkipEntry()
		preview, err := tx.Run(ctx, previewID)
		if err != nil {
			return err
		}
		stack, isOutdated, err := StackOfPreview(ctx, tx.Reads, preview)
		if err != nil {
			return err
		}
		entry.Team = stack.Team
		if err := actor.Require(t.RoleOf(actor), "stack", stack.Team, stack.Env); err != nil {
			return err
		}
		run, err = key.EarlierRun(ctx, tx, actor, stack.ID)
		if err != nil || run.ID != "" {
			return err
		}
		if err := queue.RequireSucceeded(preview); err != nil {
			return err
		}
		run = key.AttachTo(request.run(t))
		switch {
		case isOutdated:
			run.Proposal = preview.Proposal
			run, err = failAsStale(ctx, tx, queue.NewRun(tx, actor, stack, run))
		case actor.IsProposer():
			run.Proposal = preview.Proposal
			run, err = queue.Accept(ctx, tx, actor, stack, run)
		default:
			err = saveProposal(ctx, tx, actor, &stack, *preview.Proposal, preview.ID)
			if err == nil {
				run, err = queue.Accept(ctx, tx, actor, stack, run)
			}
		}
		if err != nil {
			return err
		}
		return tx.ShowInChat(ctx, actor, run)
	})
	return run, err
}

// StackOfPreview returns the stack that has a preview's name now, or else the preview's placeholder. It also tells whether
// Stoker's own records show that the preview can no longer be applied. A change at Google is found only when a deployment starts.
func StackOfPreview(ctx context.Context, db store.Reads, preview model.Run) (stack model.Stack, isOutdated bool, err error) {
	stack, err = db.Stack(ctx, preview.Env, preview.StackName)
	if model.Is(err, model.NotFound) {
		stack, err = db.StackByID(ctx, preview.StackID)
	}
	if err != nil {
		return stack, false, err
	}
	if stack.ID != preview.StackID || (stack.Version != preview.Version && !isLatestVersion(stack, preview.Proposal)) {
		return stack, true, nil
	}
	_, err = db.Plan(ctx, preview.ID)
	if model.Is(err, model.NotFound) {
		return stack, true, nil
	}
	return stack, false, err
}

// isLatestVersion is false if the proposal is nil.
func isLatestVersion(stack model.Stack, proposal *model.Proposal) bool {
	return proposal != nil && !stack.IsPlaceholder() && len(spec.Diff(&stack.Spec, &proposal.Spec)) == 0
}

// failAsStale ends a deployment as a worker would have, but before its proposal is saved over someone else's version.
func failAsStale(ctx context.Context, tx *txn.Tx, run model.Run) (model.Run, error) {
	if err := tx.InsertRun(ctx, run); err != nil {
		return run, err
	}
	run.Drop(model.RunFailed, &model.RunError{
		Code:    model.ErrorStalePreview,
		Message: "The stack has changed since that preview. Nothing was saved or deployed; preview again.",
	}, tx.Now)
	return run, tx.SaveStatus(ctx, run)
}

// SaveApprovedProposal gives a proposer's deployment its version, at the moment that an actor approves it.
func SaveApprovedProposal(ctx context.Context, tx *txn.Tx, actor model.Actor, run *model.Run) error {
	if run.Proposal == nil {
		return nil
	}
	stack, err := tx.Stack(ctx, run.Env, run.StackName)
	if model.Is(err, model.NotFound) {
		stack, err = tx.StackByID(ctx, run.StackID)
	}
	if err != nil {
		return err
	}
	if stack.ID != run.StackID {
		return model.Errorf(model.Conflict, "Another stack has been given that name since. Reject this request.")
	}
	if err := tx.UpdateRun(ctx, *run); err != nil { // A save that moves the stack voids each request that is not approved.
		return err
	}
	if err := saveProposal(ctx, tx, actor, &stack, *run.Proposal, run.PreviewID); err != nil {
		return err
	}
	run.Proposal = nil
	run.Version = stack.Version
	return nil
}

// saveProposal makes a preview's proposal the latest version, unless it is that already. The first spec from git always
// gets a version, so that the stack is known to be kept there.
func saveProposal(ctx context.Context, tx *txn.Tx, actor model.Actor, stack *model.Stack, proposal model.Proposal, previewID string) error {
	if isLatestVersion(*stack, &proposal) && (proposal.Git == nil || stack.Git != nil) {
		return nil
	}
	if _, err := specs.RegisterResource(ctx, tx, actor, stack, proposal.Spec); err != nil {
		return err
	}
	if stack.IsPlaceholder() {
		stack.CreatedAt = tx.Now
		if err := tx.DeletePlaceholderSpec(ctx, stack.ID); err != nil {
			return err
		}
	}
	if err := versions.AddLatest(ctx, tx, stack, proposal.Spec, proposal.Authorship); err != nil {
		return err
	}
	entry := actor.NewEntry(model.ActSave, stack.Env, stack.Name)
	entry.Team = stack.Team
	entry.Detail = fmt.Sprintf("Version %d, as %s proposed it in preview %s.", stack.Version, proposal.Author, previewID)
	return tx.Audit(ctx, entry)
}
