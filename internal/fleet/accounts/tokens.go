// Package accounts manages who can get in: API tokens, users, and the credentials that a restore has suspended.
// Package auth checks them on each request.
//
// A personal token has no right that its maker lacks. A team's token keeps its rights when its maker leaves (teamtokens.go). Ending a token or a user ends all that came from it: the tokens made with
// it, its sessions, and the runs that it asked for or approved and that have not begun to write.
package accounts

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/fleet/queue"
	"github.com/stoker/stoker/internal/fleet/settings"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/install/keys"
	"github.com/stoker/stoker/internal/model"
)

const (
	usualTokenLife     = 90 * model.Day
	maxTokensPerPerson = 200
	// endedTokensShown is how long a token stays in the list after it has ended.
	endedTokensShown = 30 * model.Day
)

var tokenNamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// Service manages tokens and users.
type Service struct{ db *txn.DB }

// New returns the service.
func New(db *txn.DB) *Service { return &Service{db} }

// TokenRequest asks for an API token.
type TokenRequest struct {
	Name, Role string
	// Team may be left out by someone who is in only one. It may be model.AllTeams for a viewer.
	Team string
	Envs []string
	// Owner is person or team. Empty means that of the token which asks, or else person.
	Owner string
	// Expires is 90 days away if it is zero.
	Expires model.Deadline
	// IdempotencyKey, if set, makes a repeat of the request fail, since the first token's secret cannot be given again.
	IdempotencyKey string
}

// CreateToken returns a token and its secret, which is not kept. A token does not outlast the token that made it,
// unless a person makes it for a team.
func (s *Service) CreateToken(ctx context.Context, actor model.Actor, request TokenRequest) (token model.Token, secret string, err error) {
	secret = model.TokenPrefix + keys.NewSecret()
	entry := actor.NewEntry(model.ActCreateToken, "", "")
	err = s.db.Act(ctx, entry, func(tx *txn.Tx) (err error) {
		token, err = parseToken(tx.Settings, actor, request)
		if err != nil {
			return err
		}
		entry.Team = token.Team
		if !hasAllRightsOf(actor, token) {
			return model.Errorf(model.Forbidden, "A token cannot have a role, a team or an environment that you do not have.")
		}
		if err := chooseOwner(ctx, tx, actor, &token, request.Owner); err != nil {
			return err
		}
		if request.IdempotencyKey != "" {
			token.ID = tx.Settings.Key.Fingerprint("token of " + actor.Name + " for " + request.IdempotencyKey)[:len(token.ID)]
		}
		token.Hash = tx.Settings.Key.Fingerprint(secret)
		token.CreatedAt = tx.Now
		token.ExpiresAt, err = cmp.Or(request.Expires, model.Deadline{In: usualTokenLife}).Resolve(tx.Now, "expiresAt")
		if err != nil {
			return err
		}
		own, err := tx.TokensOf(ctx, token.Maker)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(own, func(t model.Token) bool { return t.ID == token.ID }); at >= 0 {
			return model.Errorf(model.Conflict, "This form has already made the token %s, and no second one was made. "+
				"If you did not copy its secret, revoke it and make another.", own[at].Name).Because(model.ReasonRepeated)
		}
		own = slices.DeleteFunc(own, func(t model.Token) bool { return t.Status(tx.Now) != model.TokenActive })
		if len(own) >= maxTokensPerPerson {
			return model.Errorf(model.Conflict, "You have %d tokens. Revoke one that is no longer used.", len(own))
		}
		parent := slices.IndexFunc(own, func(t model.Token) bool { return t.ID == token.ParentID })
		if parent < 0 && token.ParentID != "" {
			return model.Errorf(model.Unauthenticated, "Your access has ended.")
		}
		if parent >= 0 && own[parent].Owner == token.Owner { // A team's token must outlast the personal one that made it.
			token.ExpiresAt = model.Earliest(token.ExpiresAt, own[parent].ExpiresAt)
		}
		entry.Detail = fmt.Sprintf("%s, as %s, until %s.", token.ActorName(), token.Role, token.ExpiresAt.Format(time.RFC3339))
		if token.Owner == model.OwnedByTeam {
			entry.Detail += " It is the team's."
		}
		return tx.InsertToken(ctx, token)
	})
	if err != nil {
		return model.Token{}, "", err
	}
	return token, secret, nil
}

func parseToken(config *settings.Settings, actor model.Actor, request TokenRequest) (token model.Token, err error) {
	normalize := func(typed string) string { return strings.ToLower(strings.Join(strings.Fields(typed), "-")) }
	token = model.Token{
		ID: model.NewID(), Name: normalize(request.Name), Team: normalize(request.Team),
		Maker: actor.Person(), ParentID: actor.TokenID,
	}
	for _, typed := range request.Envs {
		env, err := config.Environment(normalize(typed))
		if err != nil {
			return token, model.Errorf(model.Invalid, "%v", err).At("environments")
		}
		token.Envs = append(token.Envs, env.Name)
	}
	token.Envs = slices.Compact(slices.Sorted(slices.Values(token.Envs)))
	if len(token.Envs) == 0 {
		token.Envs = actor.Envs
	}
	token.Role, err = model.ParseChoice(model.TokenRoles, cmp.Or(strings.TrimSpace(request.Role), "none"), "role")
	switch {
	case err != nil:
		return token, err
	case !tokenNamePattern.MatchString(token.Name):
		return token, model.Errorf(model.Invalid, "A token's name holds up to 63 letters, digits, dots and hyphens, as in ci-deploy.").At("name")
	case token.Role == model.Admin && (token.Team != "" || len(token.Envs) > 0):
		return token, model.Errorf(model.Invalid, "A token with the role admin is for every team and environment, so name none, or choose another role.").At("role")
	case token.Team == model.AllTeams && token.Role != model.Viewer:
		return token, model.Errorf(model.Invalid, "Only a viewer's token can be for all teams.").At("role")
	case token.Role == model.Admin || token.Team == model.AllTeams:
		return token, nil
	}
	token.Team, err = config.ChooseTeam(actor, token.Team)
	if err != nil && token.Role == model.Viewer && actor.SeesAllTeams() {
		err = model.Errorf(model.Invalid, "%v For all teams, give %s.", err, model.AllTeams).At("team").Because(model.Refusal(err).Reason)
	}
	return token, err
}

func hasAllRightsOf(actor model.Actor, token model.Token) bool {
	isOutOfReach := func(env string) bool { return !actor.Reaches(env) }
	reachesAll := len(actor.Envs) == 0 || (len(token.Envs) > 0 && !slices.ContainsFunc(token.Envs, isOutOfReach))
	return reachesAll && actor.RoleIn(token.Team).Includes(token.Role)
}

// manages is true of the actor's own tokens, and for an approver, of all that are for the team.
func manages(actor model.Actor, token model.Token) bool {
	isMaker := actor.IsPerson() && actor.Person() == token.Maker
	switch {
	case actor.TokenID == token.ID || (actor.Name == token.Maker && token.Owner == model.OwnedByPerson):
		return true
	case !hasAllRightsOf(actor, token):
		return false
	default:
		return isMaker || actor.RoleIn(token.Team).Includes(model.Approver) || (actor.TokenID != "" && actor.TokenID == token.ParentID)
	}
}

// Tokens lists the tokens that the actor may revoke, newest first, with those that ended in the last 30 days.
// A CI job's is listed only while it works, since there is one for each job.
func (s *Service) Tokens(ctx context.Context, actor model.Actor) ([]model.Token, error) {
	now := s.db.Now()
	tokens, err := s.db.Store.Tokens(ctx, now.Add(-endedTokensShown))
	return slices.DeleteFunc(tokens, func(token model.Token) bool {
		return !manages(actor, token) || (token.Owner == model.OwnedByCI && token.Status(now) != model.TokenActive)
	}), err
}

// RevokeToken ends a token, the tokens that were made with it, and their runs that have not begun to write.
func (s *Service) RevokeToken(ctx context.Context, actor model.Actor, id string) error {
	entry := actor.NewEntry(model.ActRevokeToken, "", "")
	return s.db.Act(ctx, entry, func(tx *txn.Tx) error {
		token, err := tx.Token(ctx, id)
		entry.Team = token.Team
		switch {
		case err != nil:
			return err
		case !manages(actor, token):
			return model.Errorf(model.NotFound, "There is no such token.")
		case !token.RevokedAt.IsZero():
			tx.SkipEntry()
			return nil
		default:
			return revokeWithDescendants(ctx, tx, token, entry)
		}
	})
}

// revokeWithDescendants names the revoked tokens in the entry.
func revokeWithDescendants(ctx context.Context, tx *txn.Tx, token model.Token, entry *model.Entry) error {
	own, err := tx.TokensOf(ctx, token.Maker)
	if err != nil {
		return err
	}
	family := []model.Token{token}
	for i := 0; i < len(family); i++ { // The list grows as children are found.
		for _, other := range own {
			if other.ParentID == family[i].ID {
				family = append(family, other)
			}
		}
	}
	names, err := revoke(ctx, tx, family)
	if err != nil {
		return err
	}
	entry.Detail = strings.Join(names, ", ") + "."
	return queue.WithdrawRunsOf(ctx, tx, names, "A token that asked for this run, or approved it, has been revoked.")
}

func revoke(ctx context.Context, tx *txn.Tx, tokens []model.Token) (actorNames []string, err error) {
	for _, token := range tokens {
		if err := tx.RevokeToken(ctx, token.ID, tx.Now); err != nil {
			return nil, err
		}
		actorNames = append(actorNames, token.ActorName())
	}
	return actorNames, nil
}
