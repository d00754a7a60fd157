package accounts

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
)

// chooseOwner says whose a new token is. A personal one gets its time of suspension.
func chooseOwner(ctx context.Context, tx *txn.Tx, actor model.Actor, token *model.Token, typed string) (err error) {
	usual := cmp.Or(actor.Owner, model.OwnedByPerson)
	if usual == model.OwnedByCI {
		return model.Errorf(model.Forbidden, "A CI job cannot make tokens.")
	}
	token.Owner, err = model.ParseChoice([]model.TokenOwner{model.OwnedByPerson, model.OwnedByTeam}, cmp.Or(typed, string(usual)), "owner")
	switch {
	case err != nil:
		return err
	case usual == model.OwnedByTeam && token.Owner == model.OwnedByPerson:
		return model.Errorf(model.Forbidden, "A team's token can make only tokens of the team.").At("owner")
	case usual == model.OwnedByTeam:
		return nil
	case token.Owner == model.OwnedByTeam:
		return mayGiveToTeam(actor, *token)
	case token.Maker == model.AdminName:
		return nil
	case actor.TokenID != "": // Making a token is no sign-in.
		token.SuspendsAt = actor.SuspendsAt
		return nil
	}
	maker, err := tx.User(ctx, token.Maker)
	if model.Is(err, model.NotFound) {
		return nil
	}
	token.SuspendsAt = maker.SignedInAt.Add(model.SignInEvery)
	return err
}

// mayGiveToTeam takes an approver, because whoever has the secret keeps the access after leaving.
func mayGiveToTeam(actor model.Actor, token model.Token) error {
	switch {
	case token.Role == model.Admin:
		return model.Errorf(model.Invalid, "A token with the role admin has no team, so it stays its maker's.").At("owner")
	case !actor.IsPerson() || !actor.RoleIn(token.Team).Includes(model.Approver):
		return model.Errorf(model.Forbidden, "A team's token outlives its maker, so it takes a person who is an approver of the team, or an admin.")
	default:
		return nil
	}
}

// TransferToken makes a personal token its team's. Its secret, its role and its expiry stay.
func (s *Service) TransferToken(ctx context.Context, actor model.Actor, id string) (token model.Token, err error) {
	entry := actor.NewEntry(model.ActTransferToken, "", "")
	err = s.db.Act(ctx, entry, func(tx *txn.Tx) (err error) {
		token, err = tx.Token(ctx, id)
		entry.Team = token.Team
		if err == nil && !manages(actor, token) {
			err = model.Errorf(model.NotFound, "There is no such token.")
		}
		if err := cmp.Or(err, mayGiveToTeam(actor, token)); err != nil {
			return err
		}
		switch status := token.Status(tx.Now); {
		case status == model.TokenRevoked || status == model.TokenExpired:
			return model.Errorf(model.Conflict, "That token is %s.", status)
		case token.Owner == model.OwnedByCI:
			return model.Errorf(model.Conflict, "That token is a CI job's.")
		case token.Owner == model.OwnedByTeam:
			tx.SkipEntry()
			return nil
		}
		token.Owner = model.OwnedByTeam
		token.SuspendsAt = time.Time{}
		entry.Detail = fmt.Sprintf("%s, which %s made, is now the team's, as %s.", token.ActorName(), token.Maker, token.Role)
		return tx.UpdateToken(ctx, token)
	})
	return token, err
}

// WarnOfSuspensions tells each team, once, of the personal tokens that will soon be suspended.
func WarnOfSuspensions(ctx context.Context, db *txn.DB) error {
	now := db.Now()
	due, err := db.Store.UnwarnedTokens(ctx, now, now.Add(model.SuspensionWarning))
	if err != nil || len(due) == 0 {
		return err
	}
	return db.Write(ctx, func(tx *txn.Tx) error {
		due, err := tx.UnwarnedTokens(ctx, now, now.Add(model.SuspensionWarning))
		if err != nil {
			return err
		}
		for _, token := range due {
			token.Warned = true
			err := tx.UpdateToken(ctx, token)
			if err == nil && token.NearsSuspension(now) {
				err = tx.NotifyOfSuspension(ctx, token)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
