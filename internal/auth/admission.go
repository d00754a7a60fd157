package auth

import (
	"context"
	"slices"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// arrival is a person whom the identity provider has identified. What they may do is not decided yet.
type arrival interface {
	// match finds the stored user who this person is, if there is one.
	match(ctx context.Context, db store.Reads) (match, error)
}

// match is an arrival beside what Stoker has stored of them.
type match struct {
	// user is what the provider says now, under the name that Stoker gives the person.
	user model.User
	// known is the stored user. It is zero for someone new.
	known model.User
	// aliases are all the users that the account has been.
	aliases []model.User
	// noRole says what an admin can configure, if the person turns out to have no role.
	noRole string
	// note goes in the audit log's entry of a sign-in.
	note string
}

// byAddress is an arrival from a provider that verifies each address. The address is the user's name, so an account
// that changes its address becomes another user.
type byAddress model.User

func (b byAddress) match(ctx context.Context, db store.Reads) (m match, err error) {
	m.user = model.User(b)
	m.noRole = b.Name + " is in no team. Ask an admin of Stoker to add it to one."
	m.known, err = userIfAny(ctx, db, b.Name)
	if err != nil {
		return m, err
	}
	m.aliases, err = db.UsersOfAccount(ctx, m.user)
	return m, err
}

func userIfAny(ctx context.Context, db store.Reads, name string) (model.User, error) {
	user, err := db.User(ctx, name)
	if model.Is(err, model.NotFound) {
		return model.User{}, nil
	}
	return user, err
}

func isDisabled(user model.User) bool { return user.Disabled }

// admit decides whether a person may sign in, and stores what the provider has said of them.
func (a *Authenticator) admit(ctx context.Context, tx *store.Tx, m match) (refusal, err error) {
	user := m.user
	disabled, err := disabledName(ctx, tx.Reads, m)
	if err != nil {
		return nil, err
	}
	if disabled != "" {
		return model.Errorf(model.Forbidden, "An admin has disabled %s.", disabled), nil
	}
	isSameAccount := slices.ContainsFunc(m.aliases, func(alias model.User) bool { return alias.Name == m.known.Name })
	if m.known.Issuer == user.Issuer && !isSameAccount {
		return model.Errorf(model.Forbidden,
			"%s has signed in before from another account. To let this one in, an admin must disable the user and enable it again.",
			user.Name), nil
	}
	isNew := m.known.Name == ""
	user.SignedInAt = m.known.SignedInAt
	user.Suspended = m.known.Suspended
	if isNew {
		user.Suspended, err = startsSuspended(ctx, tx, m.aliases)
		if err != nil {
			return nil, err
		}
	}
	if err := updateAliases(ctx, tx, user, m.aliases); err != nil {
		return nil, err
	}
	switch {
	case !a.ActorOf(user, model.ViaPortal).HasRole():
		refusal = model.Errorf(model.Forbidden, "%s", m.noRole)
		if isNew { // Anyone else is stored, since groups that they have left must stop counting for their tokens too.
			return refusal, nil
		}
	case user.Suspended: // The user is stored, so that an admin finds them in the list.
		refusal = errSuspended(model.Forbidden, "The account of "+user.Name)
	default:
		user.SignedInAt = a.config.Clock()
		if err := keepTokensWorking(ctx, tx, user, m.aliases); err != nil {
			return nil, err
		}
	}
	if !isNew && m.known.Name != user.Name { // It stood for an object id that had not signed in.
		if err := tx.DeleteUser(ctx, m.known.Name); err != nil {
			return nil, err
		}
	}
	return refusal, tx.PutUser(ctx, user)
}

// keepTokensWorking follows a sign-in. It covers the tokens that the account made under an earlier address.
func keepTokensWorking(ctx context.Context, tx *store.Tx, user model.User, aliases []model.User) error {
	for _, alias := range append([]model.User{user}, aliases...) {
		if err := tx.PutOffSuspension(ctx, alias.Name, user.SignedInAt.Add(model.SignInEvery)); err != nil {
			return err
		}
	}
	return nil
}

// disabledName returns the name of a disabled user that the account has been, or whose address it has. Otherwise it
// returns "".
func disabledName(ctx context.Context, db store.Reads, m match) (string, error) {
	if i := slices.IndexFunc(m.aliases, isDisabled); i >= 0 {
		return m.aliases[i].Name, nil
	}
	for _, name := range m.user.KnownAs() {
		user, err := userIfAny(ctx, db, name)
		if err != nil || user.Disabled {
			return name, err
		}
	}
	return "", nil
}

// updateAliases keeps a token that was made under an earlier address from outliving its maker's place in a group.
func updateAliases(ctx context.Context, tx *store.Tx, user model.User, aliases []model.User) error {
	for _, alias := range aliases {
		if alias.Name == user.Name || alias.Issuer != user.Issuer {
			continue
		}
		alias.Groups = user.Groups
		if err := tx.PutUser(ctx, alias); err != nil {
			return err
		}
	}
	return nil
}

// startsSuspended tells whether a user whom Stoker has not seen must wait for an admin. A suspended account
// must not get in by changing its address.
func startsSuspended(ctx context.Context, tx *store.Tx, aliases []model.User) (bool, error) {
	if slices.ContainsFunc(aliases, func(u model.User) bool { return u.Suspended }) {
		return true, nil
	}
	return tx.NewUsersAreSuspended(ctx)
}
