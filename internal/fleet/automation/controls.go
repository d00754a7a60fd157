package automation

import (
	"cmp"
	"context"
	"time"

	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/kinds"
)

// UsualExtension is what one click adds to an expiry.
const UsualExtension = 24 * time.Hour

// Service is how people steer automation: with holds and expiries.
type Service struct{ db *txn.DB }

// New returns the service.
func New(db *txn.DB) *Service { return &Service{db} }

// Edit is a developer's change to the stack that an entry names. It keeps the stack within its lifetime, writes it, and
// returns it as the actor may see it.
func Edit(ctx context.Context, db *txn.DB, actor model.Actor, entry *model.Entry, edit func(*txn.Tx, *model.Stack) error) (inventory.Stack, error) {
	var edited model.Stack
	err := db.ActOnStack(ctx, actor, entry, func(tx *txn.Tx, stack model.Stack) error {
		if err := edit(tx, &stack); err != nil {
			return err
		}
		limitLifetime(tx, &stack)
		stack.UpdatedAt = tx.Now
		edited = stack
		return tx.SaveStack(ctx, stack)
	})
	if err != nil {
		return inventory.Stack{}, err
	}
	return inventory.Describe(ctx, db.View(), actor, edited)
}

// Hold stops the clock for a stack's automation: for a while, or if that is 0, for the usual time.
// Holding it again with no reason keeps the reason that it has.
func (s *Service) Hold(ctx context.Context, actor model.Actor, env, name, reason string, while time.Duration) (inventory.Stack, error) {
	reason, err := model.ParseReason(reason)
	if err != nil {
		return inventory.Stack{}, err
	}
	entry := actor.NewEntry(model.ActHold, env, name)
	entry.Detail = reason
	return Edit(ctx, s.db, actor, entry, func(tx *txn.Tx, stack *model.Stack) error {
		if tx.Settings.Policies[env].GuardsHolds(stack.Team) && !actor.Is(model.Approver, stack.Team, env) {
			return model.Errorf(model.Forbidden, "A hold can delay a scale-down, so in %s it needs an approver.", env)
		}
		if stack.Hold.IsBySystem() { // A hold with an end would let automation raise and delete again, with nobody having said so.
			return model.Errorf(model.Conflict, "Stoker has put %s on hold itself. Look at it, and release that hold first.", stack.Ref())
		}
		until, err := model.Deadline{In: cmp.Or(while, model.UsualHold)}.Resolve(tx.Now, "for")
		if err != nil {
			return err
		}
		hold := model.Hold{Since: tx.Now, Until: until, By: actor.Name, Reason: reason}
		if stack.Hold != nil { // The clock stays where it stopped.
			hold.Since = stack.Hold.Since
			hold.Reason = cmp.Or(reason, stack.Hold.Reason)
		}
		stack.Hold = &hold
		if stack.Override != nil {
			stack.Override.DuringHold = false
		}
		if stack.Expiry != nil {
			stack.Expiry.DuringHold = false
		}
		return nil
	})
}

// EndHold lets automation catch up.
func (s *Service) EndHold(ctx context.Context, actor model.Actor, env, name string) (inventory.Stack, error) {
	return Edit(ctx, s.db, actor, actor.NewEntry(model.ActEndHold, env, name), func(_ *txn.Tx, stack *model.Stack) error {
		stack.Hold = nil
		return nil
	})
}

// SetExpiry has a stack parked or destroyed at a time.
func (s *Service) SetExpiry(ctx context.Context, actor model.Actor, env, name string,
	action model.ExpiryAction, deadline model.Deadline,
) (inventory.Stack, error) {
	if action != model.ExpiryParks && action != model.ExpiryDestroys {
		return inventory.Stack{}, model.Errorf(model.Invalid, "The action must be park or destroy.").At("action")
	}
	entry := actor.NewEntry(model.ActSetExpiry, env, name)
	return Edit(ctx, s.db, actor, entry, func(tx *txn.Tx, stack *model.Stack) error {
		if err := requireExpiryAction(ctx, tx, *stack, action); err != nil {
			return err
		}
		at, err := deadline.Resolve(tx.Now, "at")
		if err != nil {
			return err
		}
		return setExpiry(tx, actor, entry, stack, action, at)
	})
}

// requireExpiryAction keeps an expiry from being a way around protect, or around the approval of a destroy.
func requireExpiryAction(ctx context.Context, tx *txn.Tx, stack model.Stack, action model.ExpiryAction) error {
	applied, err := versions.AppliedSpec(ctx, tx.Reads, stack)
	if err != nil {
		return err
	}
	isProtected := stack.Spec.Protect || stack.IsProtected(applied)
	needsApproval := tx.Settings.Policies[stack.Env].Approval.GuardsDestroy()
	switch destroys := action == model.ExpiryDestroys; {
	case !kinds.Has(stack.Spec, kinds.Capacity) && (!destroys || isProtected || needsApproval):
		return model.Errorf(model.Conflict,
			"%s is %s, which cannot be parked. It can expire only by a destroy, while it is not protected and a destroy needs no approval.",
			stack.Ref(), kinds.Of(stack.Spec.Kind).Noun).At("action")
	case destroys && isProtected:
		return model.Errorf(model.Conflict, "%s is protected, so it can expire only by parking.", stack.Ref()).At("action")
	case destroys && needsApproval:
		return model.Errorf(model.Forbidden,
			"A destroy needs approval in %s, so a stack can expire there only by parking.", stack.Env).At("action")
	default:
		return nil
	}
}

func setExpiry(tx *txn.Tx, actor model.Actor, entry *model.Entry, stack *model.Stack, action model.ExpiryAction, at time.Time) error {
	stack.Expiry = &model.Expiry{
		At: at, Action: action, By: actor.Name,
		Near:       at.Sub(tx.Now) <= model.ExpiryWarning,
		DuringHold: stack.Hold.IsByUser(),
	}
	stack.RetryAt = time.Time{}
	entry.Detail = "To " + string(action) + " at " + at.Format(time.RFC3339) + "."
	return requireWithinLifetime(tx, actor, stack, at)
}

// Extend puts a stack's expiry off. If from is set, Extend acts only while the expiry is still at that time, so that
// a second click adds nothing.
func (s *Service) Extend(ctx context.Context, actor model.Actor, env, name string, by time.Duration, from time.Time) (inventory.Stack, error) {
	entry := actor.NewEntry(model.ActExtend, env, name)
	return Edit(ctx, s.db, actor, entry, func(tx *txn.Tx, stack *model.Stack) error {
		expiry := stack.Expiry
		if expiry == nil || stack.Status == model.StackDestroying {
			return model.Errorf(model.Conflict, "%s has no expiry to extend, or it has already been carried out.", stack.Ref())
		}
		if !from.IsZero() && !from.Equal(expiry.At) {
			tx.SkipEntry()
			return nil
		}
		timeLeft := max(0, expiry.At.Sub(tx.Now))
		at, err := model.Deadline{In: timeLeft + by}.Resolve(tx.Now, "by")
		if err != nil {
			return err
		}
		return setExpiry(tx, actor, entry, stack, expiry.Action, at)
	})
}

// ClearExpiry lets a stack run on.
func (s *Service) ClearExpiry(ctx context.Context, actor model.Actor, env, name string) (inventory.Stack, error) {
	return Edit(ctx, s.db, actor, actor.NewEntry(model.ActClearExpiry, env, name), func(_ *txn.Tx, stack *model.Stack) error {
		if stack.Expiry != nil && stack.Expiry.By == model.ByPolicy {
			return model.Errorf(model.Forbidden, "This expiry is the end of the longest lifetime in %s, and cannot be removed.", env)
		}
		stack.Expiry = nil
		return nil
	})
}
