package model

import (
	"fmt"
	"time"
)

// TokenPrefix begins each API token, so that a scanner for leaked secrets can know one.
const TokenPrefix = "stk_"

// A personal token is suspended when its maker has not signed in for SignInEvery. The warning comes SuspensionWarning before.
const (
	SignInEvery       = 30 * Day
	SuspensionWarning = 7 * Day
)

// TokenOwner says whose a token is, and so what its rights depend on.
type TokenOwner string

// The owners.
const (
	// OwnedByPerson has no right that its maker lacks, and works only while the maker goes on signing in.
	OwnedByPerson TokenOwner = "person"
	// OwnedByTeam keeps its role whatever becomes of its maker.
	OwnedByTeam TokenOwner = "team"
	// OwnedByCI was given to a CI job for its ID token, and has the rights of a rule in the config file.
	OwnedByCI TokenOwner = "ci"
)

// Token is a credential for a bot. It is kept once it has ended, since versions and runs name it.
type Token struct {
	ID, Name string
	// Hash is all that is stored of the secret.
	Hash string
	Role Role
	// Team is empty for an admin's token. Envs is empty for every environment.
	Team  string
	Envs  []string
	Owner TokenOwner
	// CIJob is set if the owner is CI. Maker is then the job's repository.
	CIJob *CIJob
	// Maker is the person who made it. ParentID is the token with which that person made it, if any.
	Maker, ParentID                         string
	CreatedAt, ExpiresAt, UsedAt, RevokedAt time.Time
	// Suspended means that it is from a backup, and that no admin has confirmed it since.
	Suspended bool
	// SuspendsAt is when a personal token stops, unless its maker signs in before. It is zero for any other, and for
	// those of the admin token's holder, who is nobody that could leave. Warned means that its team has been told.
	SuspendsAt time.Time
	Warned     bool
}

// AwaitsSignIn tells whether the token is suspended because its maker has not signed in.
func (t Token) AwaitsSignIn(now time.Time) bool {
	return !t.SuspendsAt.IsZero() && !now.Before(t.SuspendsAt)
}

// NearsSuspension tells whether the token works, and will soon be suspended before it expires.
func (t Token) NearsSuspension(now time.Time) bool {
	return t.Status(now) == TokenActive && t.AwaitsSignIn(now.Add(SuspensionWarning)) && t.SuspendsAt.Before(t.ExpiresAt)
}

// SuspensionText is the warning about a personal token.
func SuspensionText(token, maker string, at time.Time) string {
	return fmt.Sprintf("%s will be suspended on %s, unless %s signs in to Stoker before then. An approver can give it to its team instead.",
		token, at.Format(time.DateOnly), maker)
}

// ActorName is how histories name the token. No person's name has its form.
func (t Token) ActorName() string { return t.Name + tokenInName + t.ID[:8] + ")" }

const tokenInName = " (token "

// TokenStatus is whether a token still works.
type TokenStatus string

// The statuses of a token.
const (
	TokenActive    TokenStatus = "active"
	TokenSuspended TokenStatus = "suspended"
	TokenExpired   TokenStatus = "expired"
	TokenRevoked   TokenStatus = "revoked"
)

// Status is the token's at a time.
func (t Token) Status(now time.Time) TokenStatus {
	switch {
	case !t.RevokedAt.IsZero():
		return TokenRevoked
	case !now.Before(t.ExpiresAt):
		return TokenExpired
	case t.Suspended || t.AwaitsSignIn(now):
		return TokenSuspended
	default:
		return TokenActive
	}
}

// Actor returns the actor for a token. It has the token's role, or its maker's role if that has since become lower.
// For a token that is not personal, pass System as the maker.
func (t Token) Actor(maker Actor) Actor {
	actor := Actor{Name: t.ActorName(), Via: ViaAPI, Envs: t.Envs, TokenID: t.ID, Maker: t.Maker, Owner: t.Owner, SuspendsAt: t.SuspendsAt}
	switch has := maker.RoleIn(t.Team); {
	case t.Role == Admin:
		actor.Admin = maker.Admin
	case t.Role == Reporter:
		if has.Includes(Reporter) {
			actor.ReportsFor = t.Team
		}
	case has.Includes(t.Role):
		actor.Roles = map[string]Role{t.Team: t.Role}
	case has != "":
		actor.Roles = map[string]Role{t.Team: has}
	}
	return actor
}

// Session is a browser that has signed in.
type Session struct {
	Hash string
	// Credential is what it was signed in with, and User is empty unless that was a person's account.
	Credential, User string
	ExpiresAt        time.Time
}
