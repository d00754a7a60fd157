package accounts

import (
	"context"
	"fmt"
	"strings"

	"github.com/stoker/stoker/internal/fleet/queue"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
)

// Users lists, by name, the people who have signed in or are disabled. It is for an admin.
func (s *Service) Users(ctx context.Context, actor model.Actor, after string, limit int) (model.Page[model.User], error) {
	if err := actor.RequireAdmin(); err != nil {
		return model.Page[model.User]{}, s.db.AuditRefusal(ctx, actor.NewEntry(model.ActRead, "", ""), err)
	}
	users, err := s.db.Store.Users(ctx, after, limit+1)
	return model.PageOf(users, limit, func(user model.User) string { return user.Name }), err
}

// DisableUser ends a person's sessions, personal tokens, Slack link and waiting runs, and bars the next sign-in.
// The person need not have signed in before. typed is a user's name, an address or id:OBJECT_ID.
func (s *Service) DisableUser(ctx context.Context, actor model.Actor, typed string) (model.User, error) {
	entry := actor.NewEntry(model.ActDisableUser, "", "")
	return s.editUser(ctx, actor, entry, typed, func(tx *txn.Tx, user *model.User) error {
		if user.Name == actor.Person() {
			return model.Errorf(model.Conflict, "You cannot disable yourself.")
		}
		if err := disable(ctx, tx, user, entry); err != nil {
			return err
		}
		if email, isEmail := model.ParseEmail(typed); isEmail {
			return disableOthersKnownAs(ctx, tx, actor, email, user.Name)
		}
		return nil
	})
}

// disableOthersKnownAs is for an admin who knows a leaver by an address that Entra has not verified. That admin must not
// be told of a success while the leaver keeps their tokens.
func disableOthersKnownAs(ctx context.Context, tx *txn.Tx, actor model.Actor, email, done string) error {
	others, err := tx.UsersKnownAs(ctx, email)
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.Name == done || other.Disabled {
			continue
		}
		if other.Name == actor.Person() {
			return model.Errorf(model.Conflict, "You cannot disable yourself, and %s is an address of yours. Name the user as id:OBJECT_ID.", email)
		}
		entry := actor.NewEntry(model.ActDisableUser, "", "")
		if err := disable(ctx, tx, &other, entry); err != nil {
			return err
		}
		if err := tx.PutUser(ctx, other); err != nil {
			return err
		}
		if err := tx.Audit(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}

// disable ends all that a user has, and says so in the entry. The caller writes the user.
func disable(ctx context.Context, tx *txn.Tx, user *model.User, entry *model.Entry) error {
	user.Disabled = true
	user.Suspended = false
	tokens, err := tx.TokensOf(ctx, user.Name)
	if err != nil {
		return err
	}
	var personal []model.Token
	var left []string
	for _, token := range tokens {
		if token.Owner == model.OwnedByPerson {
			personal = append(personal, token)
		} else if tx.Now.Before(token.ExpiresAt) {
			left = append(left, token.ActorName())
		}
	}
	names, err := revoke(ctx, tx, personal)
	if err != nil {
		return err
	}
	entry.Detail = fmt.Sprintf("%s. Tokens revoked: %d.", user.Name, len(names))
	if len(left) > 0 {
		entry.Detail += " These are their teams', and go on working: " + strings.Join(left, ", ") + "."
	}
	if err := tx.DeleteSessionsOf(ctx, user.Name); err != nil {
		return err
	}
	if err := tx.DeleteChatLinksOf(ctx, user.Name); err != nil {
		return err
	}
	return queue.WithdrawRunsOf(ctx, tx, append(names, user.Name), "A user who asked for this run, or approved it, has been disabled.")
}

// EnableUser lets a user sign in again, and frees their address for whichever account now has it. Nothing that was ended
// comes back.
func (s *Service) EnableUser(ctx context.Context, actor model.Actor, typed string) (model.User, error) {
	entry := actor.NewEntry(model.ActEnableUser, "", "")
	return s.editUser(ctx, actor, entry, typed, func(_ *txn.Tx, user *model.User) error {
		entry.Detail = user.Name + "."
		if !user.Disabled {
			return model.Errorf(model.Conflict, "%s is not disabled.", user.Name)
		}
		*user = user.Reset()
		return nil
	})
}

func (s *Service) editUser(ctx context.Context, actor model.Actor, entry *model.Entry, typed string,
	edit func(*txn.Tx, *model.User) error,
) (user model.User, err error) {
	err = s.db.Act(ctx, entry, func(tx *txn.Tx) (err error) {
		if err := actor.RequireAdmin(); err != nil {
			return err
		}
		user, err = tx.UserOrPlaceholder(ctx, typed)
		if err != nil {
			return err
		}
		if err := edit(tx, &user); err != nil {
			return err
		}
		return tx.PutUser(ctx, user)
	})
	return user, err
}
