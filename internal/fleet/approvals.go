package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/policy"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// Request is a run that needs approval, with what an approver must know.
type Request struct {
	model.Run
	// Person is the one behind the run's actor.
	Person string
	// Diff is what a deployment changes in the applied version.
	Diff []spec.Change
	// Obstacle is why the actor may not approve it, or nothing if the actor may.
	Obstacle string
}

// Inbox lists the runs that await approval in the actor's teams, oldest first.
func (f *Fleet) Inbox(ctx context.Context, actor model.Actor) (requests []Request, err error) {
	runs, err := f.store.Awaiting(ctx, actor, "")
	for i := 0; i < len(runs) && err == nil; i++ {
		var request Request
		request, err = requestOf(ctx, f.store.Reads, actor, runs[i])
		requests = append(requests, request)
	}
	return requests, err
}

// InboxSize is the length of Inbox.
func (f *Fleet) InboxSize(ctx context.Context, actor model.Actor) (int, error) {
	runs, err := f.store.Awaiting(ctx, actor, "")
	return len(runs), err
}

// Request returns a run that needs or has had approval.
func (f *Fleet) Request(ctx context.Context, actor model.Actor, id string) (Request, error) {
	run, err := f.Run(ctx, actor, id)
	if err != nil {
		return Request{}, err
	} else if run.Approval == nil {
		return Request{}, model.Errorf(model.NotFound, "The run needs no approval.")
	}
	return requestOf(ctx, f.store.Reads, actor, run)
}

func deploysDraft(run model.Run) bool { return run.Operation == model.OpUp && !run.FromApplied() }

func requestOf(ctx context.Context, db store.Reads, actor model.Actor, run model.Run) (r Request, err error) {
	r.Run = run
	if r.Person, err = db.PersonBehind(ctx, run.Actor); err != nil {
		return r, err
	}
	if err := mayApprove(ctx, db, actor, run); model.Is(err, model.Internal) {
		return r, err
	} else if err != nil {
		r.Obstacle = err.Error()
	}
	if !deploysDraft(run) {
		return r, nil
	}
	var base *spec.Spec
	if number := run.Approval.BaseVersion; number > 0 {
		version, err := db.Version(ctx, run.StackID, number)
		if base = &version.Spec; err != nil {
			return r, err
		}
	}
	version, err := db.Version(ctx, run.StackID, run.Version)
	if r.Diff = spec.Diff(base, &version.Spec); err != nil || run.Status.Ended() {
		return r, err
	}
	fresh, err := freshSecrets(ctx, db, run.StackID, version.Spec)
	for _, secret := range fresh {
		r.Diff = append(r.Diff, spec.Change{Path: "secret " + secret.Name, New: new("a new value from " + secret.Author)})
	}
	return r, err
}

// mayApprove takes a person and all of that person's tokens as one.
func mayApprove(ctx context.Context, db store.Reads, actor model.Actor, run model.Run) error {
	if !actor.Is(model.Approver, run.Team, run.Env) {
		return model.Errorf(model.Forbidden, "An approver of team %s must decide.", run.Team)
	}
	authors, err := authorsOf(ctx, db, run)
	if err != nil {
		return err
	}
	for i, name := range append([]string{run.Actor}, authors...) {
		switch person, err := db.PersonBehind(ctx, name); {
		case err != nil:
			return err
		case person == actor.Person() && i == 0:
			return model.Errorf(model.Forbidden, "You asked for this, so someone else must approve it.")
		case person == actor.Person():
			return model.Errorf(model.Forbidden, "You made a part of this change, so someone else must approve it.")
		}
	}
	return nil
}

// authorsOf names who wrote anything that the run brings into force.
func authorsOf(ctx context.Context, db store.Reads, run model.Run) (authors []string, err error) {
	if run.Operation == model.OpResolve {
		stack, err := db.StackByID(ctx, run.StackID)
		return []string{strings.ToLower(stack.Drift.ChangedBy)}, err
	} else if !deploysDraft(run) {
		return nil, nil
	}
	base := run.Approval.BaseVersion
	if base == 0 {
		if base, err = db.LastDeployed(ctx, run.StackID); err != nil {
			return nil, err
		}
	}
	version, err := db.Version(ctx, run.StackID, run.Version)
	if err != nil {
		return nil, err
	}
	fresh, err := freshSecrets(ctx, db, run.StackID, version.Spec)
	for _, secret := range fresh {
		authors = append(authors, secret.Author)
	}
	if run.Approval.BaseVersion == 0 {
		authors = append(authors, version.Author)
	}
	// Both lines of parents are followed until they meet. A parent has a lower number than its child.
	for draft := run.Version; draft != base && err == nil; {
		if version, err = db.Version(ctx, run.StackID, max(draft, base)); draft > base {
			authors, draft = append(authors, version.Author), version.Parent
		} else {
			base = version.Parent
		}
	}
	slices.Sort(authors)
	return slices.Compact(authors), err
}

// await has a run wait for a person. It then holds its claim, and no place in the queue.
func (f *Fleet) await(ctx context.Context, c *change, run *model.Run) error {
	run.AwaitApproval(c.now.Add(f.policies[run.Env].LapsesAfter()))
	if err := c.saveStatus(ctx, *run); err != nil {
		return err
	}
	return c.advanceQueue(ctx, run.StackID)
}

// Approve lets a run go on, at the end of its stack's queue. Its terms are checked again when it starts.
func (f *Fleet) Approve(ctx context.Context, actor model.Actor, id, comment string) (model.Run, error) {
	return f.decide(ctx, actor, id, model.ActApprove, model.Approved, comment, func(c *change, run *model.Run) error {
		if err := mayApprove(ctx, c.Reads, actor, *run); err != nil {
			return err
		}
		stack, err := c.StackByID(ctx, run.StackID)
		if err != nil {
			return err
		}
		if why := whyVoid(*run, stack); why != "" {
			return model.Errorf(model.Conflict, "%s It must be asked for again.", why)
		}
		return nil
	}, func(c *change, run *model.Run) error {
		if run.Operation == model.OpResolve {
			return f.resolveApproved(ctx, c, run)
		}
		run.Status = model.RunQueued
		if err := c.MoveToEnd(ctx, *run); err != nil {
			return err
		}
		if err := c.saveStatus(ctx, *run); err != nil {
			return err
		}
		return c.advanceQueue(ctx, run.StackID)
	})
}

// Reject ends a run that awaits approval.
func (f *Fleet) Reject(ctx context.Context, actor model.Actor, id, reason string) (model.Run, error) {
	return f.decide(ctx, actor, id, model.ActReject, model.Rejected, reason, func(_ *change, run *model.Run) error {
		if strings.TrimSpace(reason) == "" {
			return model.Errorf(model.Invalid, "Say why you reject it, so that %s can mend it.", run.Actor).At("reason")
		}
		return nil
	}, func(c *change, run *model.Run) error {
		run.Drop(model.RunCancelled, &model.RunError{Code: model.ErrorRejected, Message: actor.Name + " rejected it: " + run.Approval.Comment}, c.now)
		return c.saveStatus(ctx, *run)
	})
}

// decide records an answer between check and follow. The same answer from the same actor again does nothing.
func (f *Fleet) decide(ctx context.Context, actor model.Actor, id string, action model.Action, decision model.Decision, comment string,
	check, follow func(*change, *model.Run) error,
) (run model.Run, err error) {
	entry := entryOf(actor, action, "", "")
	entry.RunID, entry.Detail = id, strings.TrimSpace(comment)
	err = f.act(ctx, entry, func(c *change) (err error) {
		c.skipEntry() // It is written below, before those that follow from it.
		switch run, err = runAs(ctx, c.Reads, actor, model.Approver, entry); {
		case err != nil:
			return err
		case run.Approval != nil && run.Approval.Decision == decision && run.Approval.DecidedBy == actor.Name:
			return nil
		case run.Approval != nil && run.Approval.Decision != "":
			return model.Errorf(model.Conflict, "%s has already %s it.", run.Approval.DecidedBy, run.Approval.Decision)
		case run.Status != model.RunAwaitingApproval:
			return model.Errorf(model.Conflict, "The run does not await approval; it is %s.", run.Status)
		case !c.now.Before(run.Approval.LapsesAt):
			return model.Errorf(model.Conflict, "The request has lapsed. It must be asked for again.")
		case utf8.RuneCountInString(entry.Detail) > maxReason:
			return model.Errorf(model.Invalid, "A comment or a reason may have %d characters.", maxReason)
		}
		if err := check(c, &run); err != nil {
			return err
		}
		approval := run.Approval
		approval.Decision, approval.DecidedBy, approval.DecidedAt, approval.Comment, entry.Result = decision, actor.Name, c.now, entry.Detail, model.Succeeded
		if err := c.Audit(ctx, *entry, c.now); err != nil {
			return err
		}
		if err := follow(c, &run); err != nil {
			return err
		}
		run, err = c.Run(ctx, id)
		return err
	})
	return run, err
}

// whyVoid says why a request no longer fits its stack, or nothing if it still does.
func whyVoid(run model.Run, stack model.Stack) string {
	seen := run.Approval.Fields
	if run.Operation == model.OpResolve && !slices.EqualFunc(seen, Assignment{Run: run, Stack: stack}.fields(), model.Field.Same) {
		return "The drift has changed since the approval was asked for."
	}
	return policy.Outgrown(*run.Approval, stack.AppliedVersion, model.Peak{})
}

// voidRequests ends those of a stack for which why gives a reason.
func (c *change) voidRequests(ctx context.Context, stackID string, why func(model.Run) string) error {
	runs, err := c.Awaiting(ctx, model.System, stackID)
	for i := 0; i < len(runs) && err == nil; i++ {
		if reason := why(runs[i]); reason != "" {
			runs[i].Drop(model.RunFailed, model.StaleApproval(reason), c.now)
			err = c.saveStatus(ctx, runs[i])
		}
	}
	return err
}

func (f *Fleet) lapseRequests(ctx context.Context, c *change) error {
	runs, err := c.Awaiting(ctx, model.System, "")
	for i := 0; i < len(runs) && err == nil; i++ {
		if run := runs[i]; !c.now.Before(run.Approval.LapsesAt) {
			run.Drop(model.RunCancelled, &model.RunError{Code: model.ErrorLapsed, Message: "Nobody approved it in time. Nothing was changed; ask again."}, c.now)
			err = c.saveStatus(ctx, run)
		}
	}
	return err
}

// withdrawRunsOf ends what some actors have asked for or approved, unless it has begun to change the cloud.
func (c *change) withdrawRunsOf(ctx context.Context, actors []string, reason string) error {
	runs, err := c.UnfinishedRuns(ctx)
	theirs := model.Among(actors)
	for i := 0; i < len(runs) && err == nil; i++ {
		switch run := runs[i]; {
		case !theirs(run.Actor) && !theirs(cmp.Or(run.Approval, &model.Approval{}).DecidedBy):
		case run.Status != model.RunRunning:
			err = c.withdraw(ctx, run, event.SeverityWarning, reason)
		case !run.Touched:
			err = c.cancel(ctx, &run, false, reason)
		}
	}
	return err
}
