// Package access serves the pages that decide who can use Stoker: API tokens, users, and the credentials that are
// suspended after a restore from a backup until an admin confirms them.
package access

import (
	"cmp"
	"net/http"
	"net/url"
	"time"

	"github.com/stoker/stoker/internal/fleet/accounts"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/web/internal/forms"
	"github.com/stoker/stoker/web/internal/portal"
	"github.com/stoker/stoker/web/internal/ui"
)

type tokensView struct {
	actor  model.Actor
	offer  specs.Choices
	tokens []model.Token
	now    time.Time
	// posted and errorText are set after the form was refused.
	posted    url.Values
	errorText string
	// secret is set after a token was made. It is shown this once.
	secret string
}

var tokenLabels = map[model.TokenStatus]ui.Label{
	model.TokenActive:    {Text: "Active", Tone: ui.Good},
	model.TokenExpired:   {Text: "Expired", Tone: ui.Idle},
	model.TokenRevoked:   {Text: "Revoked", Tone: ui.Idle},
	model.TokenSuspended: {Text: "Suspended", Tone: ui.Warn},
}

var tokenLifetimes = []forms.Choice{
	{Value: "7d", Text: "A week"}, {Value: "30d", Text: "30 days"}, {Value: "90d", Text: "90 days"}, {Value: "365d", Text: "A year"},
}

// teams returns the teams that the user may make a token for. It is empty if an admin may type any name.
func (v tokensView) teams() []forms.Choice {
	choices := forms.ChoicesOf(v.actor.TeamsAs(model.Viewer))
	if v.actor.SeesAllTeams() && (len(v.offer.AllTeams) > 0 || !v.actor.Admin) {
		choices = append(forms.ChoicesOf(v.offer.AllTeams), forms.Choice{Value: model.AllTeams, Text: "All teams, as a viewer"})
	} else if v.actor.Admin {
		return nil
	}
	if len(choices) > 1 {
		return forms.WithBlank("Choose one", choices)
	}
	return choices
}

func (v tokensView) roles() (choices []forms.Choice) {
	for _, role := range model.TokenRoles {
		if v.actor.RoleIn(model.AllTeams).Includes(role) || len(v.actor.TeamsAs(role)) > 0 {
			choices = append(choices, forms.Choice{Value: string(role), Text: ui.RoleNames[role]})
		}
	}
	return choices
}

var tokenOwners = []forms.Choice{
	{Value: string(model.OwnedByPerson), Text: "Me"}, {Value: string(model.OwnedByTeam), Text: "The team"},
}

func (v tokensView) makesTeamTokens() bool {
	return v.actor.Admin || len(v.actor.TeamsAs(model.Approver)) > 0
}

func (v tokensView) canTransfer(t model.Token) bool {
	return t.Owner == model.OwnedByPerson && t.Role != model.Admin && v.actor.RoleIn(t.Team).Includes(model.Approver)
}

func ownerText(t model.Token) string {
	switch t.Owner {
	case model.OwnedByTeam:
		return "the team's, made by " + t.Maker
	case model.OwnedByCI:
		return "a CI job's, by the rule " + t.CIJob.Rule
	default:
		return "made by " + t.Maker
	}
}

func (v tokensView) postedOr(name, fallback string) string {
	return cmp.Or(v.posted.Get(name), fallback)
}

func renderTokens(r *portal.Request, status int, view tokensView) (err error) {
	view.offer, err = r.Fleet.Specs.Choices(view.actor)
	if err != nil {
		return err
	}
	view.tokens, err = r.Fleet.Accounts.Tokens(r.Context(), view.actor)
	if err != nil {
		return err
	}
	view.now = r.Fleet.Now()
	return r.Page(status, "API tokens", tokensPage(view))
}

// ShowTokens lists the API tokens, under the form that makes one.
func ShowTokens(r *portal.Request) error {
	return renderTokens(r, http.StatusOK, tokensView{actor: r.Actor})
}

// CreateToken makes an API token. It renders the secret without a redirect, because the secret must be neither stored
// nor put in a URL.
func CreateToken(r *portal.Request) (err error) {
	form := r.PostForm
	view := tokensView{actor: r.Actor}
	request := accounts.TokenRequest{
		Name: form.Get("name"), Role: form.Get("role"), Team: form.Get("team"), Envs: form["env"], Owner: form.Get("owner"),
		IdempotencyKey: form.Get("key"),
	}
	request.Expires.In, err = model.ParseSpan(form.Get("life"), "life")
	if err == nil {
		_, view.secret, err = r.Fleet.Accounts.CreateToken(r.Context(), r.Actor, request)
	}
	if err == nil {
		return renderTokens(r, http.StatusCreated, view)
	}
	if model.Is(err, model.Internal) {
		return err
	}
	if model.Refusal(err).Reason != model.ReasonRepeated {
		view.posted = form
	}
	view.errorText = err.Error()
	return renderTokens(r, model.Refusal(err).Code.HTTPStatus(), view)
}

// RevokeToken revokes an API token.
func RevokeToken(r *portal.Request) error {
	if err := r.Fleet.Accounts.RevokeToken(r.Context(), r.Actor, r.Param("id")); err != nil {
		return err
	}
	return r.Redirect("/tokens")
}

// TransferToken gives a personal token to its team.
func TransferToken(r *portal.Request) error {
	if _, err := r.Fleet.Accounts.TransferToken(r.Context(), r.Actor, r.Param("id")); err != nil {
		return err
	}
	return r.Redirect("/tokens")
}
