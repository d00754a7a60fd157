// Package queue accepts runs, and keeps each stack's runs in order until a worker takes them.
//
// A run joins a queue through [Accept], which has it admitted, chooses its lane and stores it. [Submit] wraps that for
// a person's request, with the role check and the idempotency key. The runs table holds the order. A run that has no
// other ahead of it gets a River job in the same transaction, and [Advance] hands out the next job whenever a run or
// a repair ends. A run that awaits approval has no place in the queue. It keeps its reservation, unless it is a proposer's.
package queue

import (
	"cmp"
	"context"
	"slices"

	"github.com/stoker/stoker/internal/fleet/admission"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
)

// maxPerStack limits a stack's waiting runs in each lane, and those that await approval.
const maxPerStack = 50

// Request is a person's request for a run on an existing stack.
type Request struct {
	model.RunTarget
	// Type says who may ask, and for which kinds of stack.
	Type *runtype.Type
	// Fields has everything else that the caller sent, in a form that encodes as JSON. It tells a repeat of the request
	// from another use of the same idempotency key.
	Fields any
	// Build makes the run, once the stack is loaded. It may choose a type other than Type, as a rollback does for a job.
	Build func(*txn.Tx, model.Stack) (model.Run, error)
}

// Submit accepts a requested run. If the idempotency key has made a run before, Submit returns that one instead.
func Submit(ctx context.Context, db *txn.DB, actor model.Actor, request Request) (model.Run, error) {
	t := request.Type
	key, err := NewKey(db, request.IdempotencyKey, t, request.Fields)
	if err != nil {
		return model.Run{}, err
	}
	var run model.Run
	entry := actor.NewEntry(t.Action, request.Env, request.Name)
	err = db.Act(ctx, entry, func(tx *txn.Tx) error {
		tx.SkipEntry()
		stack, err := tx.View().StackAs(ctx, actor, t.RoleOf(actor), entry)
		if err != nil {
			return err
		}
		run, err = key.EarlierRun(ctx, tx, actor, stack.ID)
		if err != nil || run.ID != "" {
			return err
		}
		if err := stack.RequireTrait(t.Needs); err != nil {
			return err
		}
		run, err = request.Build(tx, stack)
		if err != nil {
			return err
		}
		run, err = Accept(ctx, tx, actor, stack, key.AttachTo(run))
		if err != nil {
			return err
		}
		return tx.ShowInChat(ctx, actor, run)
	})
	return run.Masked(), err
}

// SubmitRun is Submit for a run that is complete without a look at the stack.
func SubmitRun(ctx context.Context, db *txn.DB, actor model.Actor, target model.RunTarget, run model.Run) (model.Run, error) {
	return Submit(ctx, db, actor, Request{
		RunTarget: target,
		Type:      runtype.Of(run),
		Fields:    run.Params,
		Build:     func(*txn.Tx, model.Stack) (model.Run, error) { return run, nil },
	})
}

// Accept admits a new run and stores it, unless it is refused. The caller has checked that the actor may ask.
func Accept(ctx context.Context, tx *txn.Tx, actor model.Actor, stack model.Stack, run model.Run) (model.Run, error) {
	c, err := Prepare(ctx, tx, actor, stack, run)
	if err != nil {
		return run, err
	}
	return Insert(ctx, tx, c)
}

// NewRun fills in what every new run has.
func NewRun(tx *txn.Tx, actor model.Actor, stack model.Stack, run model.Run) model.Run {
	run.ID = model.NewID()
	run.StackID = stack.ID
	run.Status = model.RunQueued
	run.Version = stack.Version
	run.Env = stack.Env
	run.StackName = stack.Name
	run.Team = stack.Team
	run.Actor = actor.Name
	run.ActsFor = actor.ActsFor
	run.ByAdmin = actor.Admin
	run.ByProposer = actor.IsProposer()
	run.Via = actor.Via
	run.CreatedAt = tx.Now
	return run
}

// Prepare is the first half of Accept. It has a new run admitted, and stores nothing.
func Prepare(ctx context.Context, tx *txn.Tx, actor model.Actor, stack model.Stack, run model.Run) (*runtype.RunContext, error) {
	run = NewRun(tx, actor, stack, run)
	if run.PreviewID != "" {
		preview, err := tx.Run(ctx, run.PreviewID)
		if err != nil && !model.Is(err, model.NotFound) {
			return nil, err
		}
		if preview.StackID != stack.ID || !runtype.Of(preview).Previews {
			return nil, model.Errorf(model.Invalid, "That is not a preview of %s.", stack.Ref()).At("preview")
		}
		if err := RequireSucceeded(preview); err != nil {
			return nil, err
		}
		if preview.Proposal == nil { // A proposal has just been saved as the latest version, or will be once it is approved.
			run.Version = preview.Version
		}
		if run.TTL() == 0 {
			run = runtype.WithTTL(run, preview.TTL())
		}
	}
	c, err := admission.Load(ctx, tx.View(), stack, run)
	if err != nil {
		return nil, err
	}
	return c, admission.Admit(ctx, tx.View(), c)
}

// RequireSucceeded refuses to deploy a preview that has not succeeded.
func RequireSucceeded(preview model.Run) error {
	if preview.Status == model.RunSucceeded {
		return nil
	}
	return model.Errorf(model.Conflict, "That preview is %s; only one that succeeded can be deployed.", preview.Status).At("preview")
}

// Insert is the second half of Accept. It puts the run in its lane, or has it await approval.
func Insert(ctx context.Context, tx *txn.Tx, c *runtype.RunContext) (model.Run, error) {
	run := c.Run
	t := c.Type()
	unfinished, err := tx.UnfinishedRunsOf(ctx, run.StackID)
	if err != nil {
		return run, err
	}
	run.Lane = c.Lane(unfinished, tx.Now)
	// Nobody would hear of an automatic run's refusal, so such a run is stored, and fails in the stack's history.
	if !run.Automatic() {
		if err := cmp.Or(errorForRequester(c, unfinished), checkQueueLimit(ctx, tx, run, unfinished)); err != nil {
			return run, err
		}
	}
	if run.Shortcut != nil {
		run.Shortcut.Warnings = append(run.Shortcut.Warnings, c.ShortcutWarnings(unfinished)...)
	}
	if cutOff := c.CallerWarning(); cutOff != "" && run.Proposal == nil { // A proposal has the warnings of a save.
		run.Params = cmp.Or(run.Params, &model.RunParams{})
		run.Params.Warnings = append(run.Params.Warnings, cutOff)
	}
	if err := tx.InsertRun(ctx, run); err != nil {
		return run, err
	}
	// Left in the queue, a proposer's park would pass for one that is on its way.
	awaitsNow := t.Approval == runtype.AtOnce || (t.Approval == runtype.InTurn && (len(unfinished) == 0 || run.ByProposer))
	if run.Approval.Wanted() && awaitsNow {
		err := AwaitApproval(ctx, tx, &run)
		return run, err
	}

	goesFirst := t.RollsBack && !run.Approval.Wanted()
	if goesFirst {
		err = MoveToFront(ctx, tx, run)
	} else if run.Lowers() {
		err = supersede(ctx, tx, run, unfinished)
	}
	if err != nil {
		return run, err
	}
	run, err = tx.Run(ctx, run.ID) // Only the store can say how many runs are now ahead of it.
	if err != nil {
		return run, err
	}
	if run.Ahead == 0 && !goesFirst { // MoveToFront has handed out the job already.
		if err := addJob(ctx, tx, run); err != nil {
			return run, err
		}
	}
	return run, tx.ReportAccepted(ctx, run)
}

// errorForRequester turns a run's refusal into the answer to its request. If an earlier run may remove the reason for
// the refusal, there is no error: the run is queued, and is checked again when it starts.
func errorForRequester(c *runtype.RunContext, unfinished []model.Run) error {
	if c.Refusal == nil {
		return nil
	}
	t := c.Type()
	waitsItsTurn := t.FromApplied() && t.Approval != runtype.AtOnce && !t.RollsBack
	dependsOnDeployedState := c.Check() != nil || (c.Run.Shortcut != nil && c.Applied == nil)
	if waitsItsTurn && dependsOnDeployedState && slices.ContainsFunc(unfinished, runtype.Writes) {
		return nil
	}
	return cmp.Or[error](c.RequestError, model.Errorf(model.Conflict, "%s", c.Refusal.Message).Because(c.Refusal.Code))
}

// checkQueueLimit keeps extra room for rollbacks, so that a flood of other runs cannot shut one out. Proposers' runs
// are counted apart, so that an agent in a loop cannot shut out the team.
func checkQueueLimit(ctx context.Context, tx *txn.Tx, run model.Run, unfinished []model.Run) error {
	isCountedApart := func(other model.Run) bool { return other.ByProposer != run.ByProposer }
	unfinished = slices.DeleteFunc(slices.Clone(unfinished), isCountedApart)
	inLane := slices.DeleteFunc(slices.Clone(unfinished), func(other model.Run) bool { return other.Lane != run.Lane })
	if len(inLane) >= maxPerStack && (!runtype.RollsBack(run) || len(unfinished) >= 2*maxPerStack) {
		return model.Errorf(model.Busy, "%s already has %d runs waiting.", run.StackRef(), len(unfinished))
	}
	if !run.Approval.Wanted() {
		return nil
	}
	awaiting, err := tx.Awaiting(ctx, model.System, run.StackID)
	awaiting = slices.DeleteFunc(awaiting, isCountedApart)
	if len(awaiting) >= maxPerStack {
		return model.Errorf(model.Busy, "%s already has %d runs that await approval.", run.StackRef(), len(awaiting))
	}
	return err
}
