package approvals

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// mayApprove refuses an actor who lacks the role, or who had a hand in the change.
func mayApprove(ctx context.Context, db store.Reads, actor model.Actor, run model.Run) error {
	if !actor.Is(model.Approver, run.Team, run.Env) {
		return model.Errorf(model.Forbidden, "An approver of team %s must decide.", run.Team)
	}
	if run.ByProposer && !actor.IsPerson() {
		return model.Errorf(model.Forbidden, "A proposer has asked for this, so a person must decide, and not a team's token.")
	}
	authors, authorsErr := authorsOf(ctx, db, run)
	own, namesErr := namesOf(ctx, db, actor)
	if err := cmp.Or(authorsErr, namesErr); err != nil {
		return err
	}
	if asked, err := isAmong(ctx, db, own, []string{run.Author()}); err != nil || asked {
		return cmp.Or[error](err, model.Errorf(model.Forbidden, "You asked for this, so someone else must approve it."))
	}
	if wrote, err := isAmong(ctx, db, own, authors); err != nil || wrote {
		return cmp.Or[error](err, model.Errorf(model.Forbidden, "You made a part of this change, so someone else must approve it."))
	}
	return nil
}

// namesOf lists each name of the person behind an actor, and of the person that it acts for.
func namesOf(ctx context.Context, db store.Reads, actor model.Actor) ([]string, error) {
	own, err := db.NamesOf(ctx, actor.Person())
	if err != nil || actor.ActsFor == "" {
		return own, err
	}
	other, err := db.UserOrPlaceholder(ctx, actor.ActsFor)
	if err != nil {
		return nil, err
	}
	others, err := db.NamesOf(ctx, other.Name)
	return slices.Concat(own, others), err
}

// isAmong tells whether a person with one of some names is behind any of the authors, or had a bot act for them.
func isAmong(ctx context.Context, db store.Reads, names, authors []string) (bool, error) {
	for _, author := range authors {
		for _, name := range model.SplitAuthor(author) {
			person, err := db.PersonBehind(ctx, name)
			if err != nil || slices.Contains(names, person) {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// authorsOf names whoever wrote anything that the run brings into force: a drifted value, a secret or a version.
func authorsOf(ctx context.Context, db store.Reads, run model.Run) ([]string, error) {
	if runtype.Of(run).ResolvesDrift {
		stack, err := db.StackByID(ctx, run.StackID)
		return []string{strings.ToLower(stack.Drift.ChangedBy)}, err
	}
	if !deploysNewSecrets(run) {
		return nil, nil
	}
	authors, versionsErr := authorsOfVersions(ctx, db, run)
	undeployed, secretsErr := undeployedSecrets(ctx, db, run)
	if run.Proposal != nil {
		authors = append(authors, run.Proposal.Author)
	}
	for _, secret := range undeployed {
		authors = append(authors, secret.Author)
	}
	slices.Sort(authors)
	return slices.Compact(authors), cmp.Or(versionsErr, secretsErr)
}

// authorsOfVersions covers each version that leads to the run's, back to the last one that was deployed.
func authorsOfVersions(ctx context.Context, db store.Reads, run model.Run) (authors []string, err error) {
	if run.Version == 0 { // The run proposes the stack's first.
		return nil, nil
	}
	base := run.Approval.BaseVersion
	if base == 0 { // Nothing is deployed now. The run's version counts, even if it was deployed once before.
		version, err := db.Version(ctx, run.StackID, run.Version)
		if err != nil {
			return nil, err
		}
		authors = append(authors, version.Author)
		base, err = db.LastDeployed(ctx, run.StackID)
		if err != nil {
			return nil, err
		}
	}
	// Both lines of parents are followed until they meet. A parent has a lower number than its child.
	for draft := run.Version; draft != base; {
		version, err := db.Version(ctx, run.StackID, max(draft, base))
		if err != nil {
			return nil, err
		}
		if draft > base {
			authors = append(authors, version.Author)
			draft = version.Parent
		} else {
			base = version.Parent
		}
	}
	return authors, nil
}
