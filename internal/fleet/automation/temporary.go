package automation

import (
	"context"
	"time"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
)

// emptyStackKept is how long a temporary stack stays once it has nothing left, so that its last run can be read.
const emptyStackKept = time.Hour

// MakeTemporary gives a stack its end, before a deployment with a time to live writes anything. The environment's
// longest lifetime may bring that end forward.
func MakeTemporary(ctx context.Context, tx *txn.Tx, stack *model.Stack, run model.Run) error {
	at := tx.Now.Add(run.TTL())
	if longest := tx.Settings.Policies[stack.Env].MaxLifetime; longest > 0 {
		at = model.Earliest(at, model.Earliest(stack.LivingSince, tx.Now).Add(longest))
	}
	stack.Temporary = true
	stack.Expiry = &model.Expiry{
		At: at, Action: model.ExpiryDestroys, By: run.Actor,
		Near:       at.Sub(tx.Now) <= model.ExpiryWarning,
		DuringHold: stack.Hold.IsByUser(),
	}
	return tx.SaveStack(ctx, *stack)
}

// forgetIfOver removes a temporary stack that has been empty for a while. isIdle means that it has no runs.
func forgetIfOver(ctx context.Context, tx *txn.Tx, stack *model.Stack, isIdle bool) (isForgotten bool, err error) {
	isToBeDestroyed := stack.Destroying || (stack.Expiry != nil && stack.Expiry.Action == model.ExpiryDestroys)
	if stack.HasResources && !isToBeDestroyed { // Someone has taken its end away, and so means it to stay.
		stack.Temporary = false
	}
	if !stack.Temporary || stack.HasResources || stack.Expiry != nil || !isIdle || stack.NeedsRepair.Has(model.RepairState) {
		return false, nil
	}
	awaiting, err := tx.Awaiting(ctx, model.System, stack.ID)
	if err != nil {
		return false, err
	}
	if len(awaiting) > 0 {
		stack.DueAt = model.Earliest(stack.DueAt, tx.Now.Add(emptyStackKept))
		return false, nil
	}
	if at := stack.UpdatedAt.Add(emptyStackKept); tx.Now.Before(at) {
		stack.DueAt = model.Earliest(stack.DueAt, at)
		return false, nil
	}
	entry := model.System.NewEntry(model.ActForget, stack.Env, stack.Name)
	entry.Team = stack.Team
	entry.Detail = "It was deployed with a time to live, and has nothing left."
	if err := tx.Audit(ctx, entry); err != nil {
		return false, err
	}
	return true, tx.DeleteStack(ctx, stack.ID)
}
