// Package approvals is where a second person decides on a run that the policy has stopped. Nobody may approve what they
// asked for or wrote any part of, and a person and that person's tokens count as one.
//
// A deployment that needs approval runs in two passes: a preview before the approval, and the update after it. The
// preview also resolves the images' tags, and the approval writes those digests into a new version, since a tag can move
// at any time. Drift, rollbacks and later deployments all go by versions, and so need to know nothing of approvals.
// An approved run is admitted again when it starts, and fails if it has outgrown what the approver saw.
package approvals

import (
	"context"
	"strings"

	"github.com/stoker/stoker/internal/fleet/findings"
	"github.com/stoker/stoker/internal/fleet/queue"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
)

// Service lists the runs that await approval, and decides on them.
type Service struct{ db *txn.DB }

// New returns the service.
func New(db *txn.DB) *Service { return &Service{db} }

// Approve lets a run go on. It goes to the end of its stack's queue, unless it is a rollback or a lowering.
func (s *Service) Approve(ctx context.Context, actor model.Actor, id, comment string) (model.Run, error) {
	return s.decide(ctx, actor, id, decision{
		action:  model.ActApprove,
		answer:  model.Approved,
		comment: comment,
		check: func(tx *txn.Tx, run model.Run) error {
			if err := mayApprove(ctx, tx.Reads, actor, run); err != nil {
				return err
			}
			stack, err := tx.StackByID(ctx, run.StackID)
			if err != nil {
				return err
			}
			if why := queue.WhyStale(run, stack); why != "" {
				return model.Errorf(model.Conflict, "%s It must be asked for again.", why)
			}
			return nil
		},
		carryOut: func(tx *txn.Tx, run *model.Run) error {
			if runtype.Of(*run).ResolvesDrift {
				return findings.ResolveApproved(ctx, tx, run)
			}
			if err := runs.SaveApprovedProposal(ctx, tx, actor, run); err != nil {
				return err
			}
			if err := pinApprovedImages(ctx, tx, run); err != nil {
				return err
			}
			return queue.Requeue(ctx, tx, run)
		},
	})
}

// Reject ends a run that awaits approval.
func (s *Service) Reject(ctx context.Context, actor model.Actor, id, reason string) (model.Run, error) {
	return s.decide(ctx, actor, id, decision{
		action:  model.ActReject,
		answer:  model.Rejected,
		comment: reason,
		check: func(_ *txn.Tx, run model.Run) error {
			if strings.TrimSpace(reason) == "" {
				return model.Errorf(model.Invalid, "Say why you reject it, so that %s can fix it.", run.Actor).At("reason")
			}
			return nil
		},
		carryOut: func(tx *txn.Tx, run *model.Run) error {
			why := &model.RunError{Code: model.ErrorRejected, Message: actor.Name + " rejected it: " + run.Approval.Comment}
			run.Drop(model.RunCancelled, why, tx.Now)
			return tx.SaveStatus(ctx, *run)
		},
	})
}

// decision is an approver's answer, with what must be checked before it is recorded and done afterwards.
type decision struct {
	action   model.Action
	answer   model.Decision
	comment  string
	check    func(*txn.Tx, model.Run) error
	carryOut func(*txn.Tx, *model.Run) error
}

// decide does nothing for the same answer from the same actor again.
func (s *Service) decide(ctx context.Context, actor model.Actor, id string, d decision) (run model.Run, err error) {
	comment, commentErr := model.ParseReason(d.comment)
	entry := actor.NewRunEntry(d.action, id)
	entry.Detail = comment
	err = s.db.Act(ctx, entry, func(tx *txn.Tx) (err error) {
		tx.SkipEntry() // The entry is written below, so that it comes before those that follow from the decision.
		run, err = tx.View().RunAs(ctx, actor, model.Approver, entry)
		approval := run.Approval
		switch {
		case err != nil:
			return err
		case approval != nil && approval.Decision == d.answer && approval.DecidedBy == actor.Name:
			return nil
		case approval != nil && approval.Decision != "":
			return model.Errorf(model.Conflict, "%s has already %s it.", approval.DecidedBy, approval.Decision)
		case run.Status != model.RunAwaitingApproval:
			return model.Errorf(model.Conflict, "The run does not await approval; it is %s.", run.Status)
		case !tx.Now.Before(approval.LapsesAt):
			return model.Errorf(model.Conflict, "The request has lapsed. It must be asked for again.")
		case commentErr != nil:
			return commentErr
		}
		if err := d.check(tx, run); err != nil {
			return err
		}
		approval.Decision = d.answer
		approval.DecidedBy = actor.Name
		approval.DecidedAt = tx.Now
		approval.Comment = comment
		if err := tx.Audit(ctx, entry); err != nil {
			return err
		}
		if err := d.carryOut(tx, &run); err != nil {
			return err
		}
		run, err = tx.Run(ctx, id)
		return err
	})
	return run.Masked(), err
}
