package txn

import (
	"context"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/stacks/event"
)

// EventsTopic is signalled when a run has new events, or a new place in its queue.
func EventsTopic(runID string) store.Topic { return store.Topic("events/" + runID) }

// StatusTopic is signalled when a run's status changes, or the run is asked to stop.
func StatusTopic(runID string) store.Topic { return store.Topic("state/" + runID) }

// Log adds events to a run's log, with their credentials masked.
func (tx *Tx) Log(ctx context.Context, runID string, events ...model.Event) error {
	tx.Announce(EventsTopic(runID))
	return tx.AppendEvents(ctx, runID, model.MaskedEvents(events)...)
}

// Note adds a message of Stoker's own to a run's log.
func (tx *Tx) Note(ctx context.Context, runID string, severity event.Severity, message string) error {
	return tx.Log(ctx, runID, model.Event{Time: tx.Now, Event: model.Note(severity, message)})
}

// SaveStatus writes a run whose status has changed, and reports that in the audit log, the run's log and notifications.
func (tx *Tx) SaveStatus(ctx context.Context, run model.Run) error {
	run.Error = run.Error.Masked()
	if err := tx.UpdateRun(ctx, run); err != nil {
		return err
	}
	if run.Status.Ended() || run.Status == model.RunAwaitingApproval {
		if err := tx.auditRun(ctx, run, model.Result(run.Status)); err != nil {
			return err
		}
	}
	return tx.announceStatus(ctx, run)
}

// ReportAccepted is SaveStatus for a run that has just been inserted into its queue.
func (tx *Tx) ReportAccepted(ctx context.Context, run model.Run) error {
	if err := tx.auditRun(ctx, run, model.Accepted); err != nil {
		return err
	}
	return tx.announceStatus(ctx, run)
}

// auditRun logs a status of a run under the name of whoever asked for the run.
func (tx *Tx) auditRun(ctx context.Context, run model.Run, result model.Result) error {
	t := runtype.Of(run)
	if t.Quiet {
		return nil
	}
	person, err := tx.PersonBehind(ctx, run.Actor)
	if err != nil {
		return err
	}
	return tx.Audit(ctx, &model.Entry{
		Actor: run.Actor, Person: person, ActsFor: run.ActsFor, Via: run.Via,
		Action: t.Action, Result: result, Detail: runtype.AuditDetail(run),
		Team: run.Team, Env: run.Env, Stack: run.StackName, RunID: run.ID,
	})
}

func (tx *Tx) announceStatus(ctx context.Context, run model.Run) error {
	tx.changedRuns = append(tx.changedRuns, run)
	tx.Announce(StatusTopic(run.ID))
	if err := tx.notifyOfRun(ctx, run.Masked()); err != nil {
		return err
	}
	return tx.Log(ctx, run.ID, run.StatusEvent(tx.Now))
}
