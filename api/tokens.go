package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stoker/stoker/internal/fleet/accounts"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
)

func (r *routes) tokenOf(t model.Token) wire.Token {
	return wire.Token{
		ID: t.ID, Name: t.Name, Actor: t.ActorName(), Role: t.Role, Team: t.Team, Environments: t.Envs, Status: t.Status(r.fleet.Now()),
		Owner: t.Owner, SuspendsAt: t.SuspendsAt, CreatedBy: t.Maker, CreatedAt: t.CreatedAt, ExpiresAt: t.ExpiresAt, LastUsedAt: t.UsedAt,
	}
}

type newToken struct {
	wire.Token
	Secret string `json:"token" doc:"The secret. It is never shown again."`
}

type tokenRequest struct {
	Name         string   `json:"name" example:"ci-deploy"`
	Role         string   `json:"role" example:"developer" doc:"reporter, viewer, proposer, developer, approver or admin; no more than your own."`
	Owner        string   `json:"owner,omitempty" example:"team" doc:"person, or team for one that outlives you, which only an approver can make. Left out, the same as the token that asks."`
	Team         string   `json:"team,omitempty" doc:"Left out, your only one. * makes a viewer of all teams. A token with the role admin has none."`
	Environments []string `json:"environments,omitempty" maxItems:"100" doc:"Left out, all that you may use."`
	ExpiresAt    *string  `json:"expiresAt,omitempty" doc:"A time with its zone, or a date, which means its end in UTC. Up to a year away."`
	ExpiresIn    *string  `json:"expiresIn,omitempty" example:"90d" doc:"In place of expiresAt. With neither, 90d."`
}

type createTokenInput struct{ Body tokenRequest }

func (r *routes) addTokenRoutes() {
	tags := []string{"Access"}
	register(r, huma.Operation{
		OperationID: "createToken", Method: http.MethodPost, Path: "/tokens", Tags: tags, DefaultStatus: http.StatusCreated,
		Summary: "Make an API token", Description: "One that a token makes ends with that token. If a person makes it for a team, only the revocation of that token ends it.",
	}, func(ctx context.Context, actor model.Actor, in *createTokenInput) (_ *reply[newToken], err error) {
		request := accounts.TokenRequest{Name: in.Body.Name, Role: in.Body.Role, Team: in.Body.Team, Envs: in.Body.Environments, Owner: in.Body.Owner}
		if in.Body.ExpiresAt != nil || in.Body.ExpiresIn != nil {
			request.Expires, err = when(in.Body.ExpiresAt, "expiresAt", in.Body.ExpiresIn, "expiresIn")
			if err != nil {
				return nil, err
			}
		}
		made, secret, err := r.fleet.Accounts.CreateToken(ctx, actor, request)
		if err != nil {
			return nil, err
		}
		return &reply[newToken]{newToken{r.tokenOf(made), secret}}, nil
	})

	register(r, huma.Operation{
		OperationID: "listTokens", Method: http.MethodGet, Path: "/tokens", Tags: tags,
		Summary: "List API tokens", Description: "Your own, and for an approver the team's, with those that ended in the last 30 days.",
	}, func(ctx context.Context, actor model.Actor, _ *struct{}) (*reply[list[wire.Token]], error) {
		tokens, err := r.fleet.Accounts.Tokens(ctx, actor)
		return listOf(model.Page[model.Token]{Items: tokens}, r.tokenOf), err
	})

	register(r, huma.Operation{
		OperationID: "revokeToken", Method: http.MethodDelete, Path: "/tokens/{id}", Tags: tags,
		Summary: "Revoke an API token", Description: "It also ends the tokens made with it, their open streams, and their runs that have not begun.",
	}, func(ctx context.Context, actor model.Actor, in *idInput) (*struct{}, error) {
		return nil, r.fleet.Accounts.RevokeToken(ctx, actor, in.ID)
	})

	route := tagged(tags[0])
	register(r, route("transferToken", http.MethodPost, "/tokens/{id}/transfer", "Make a personal token its team's",
		"For an approver of the team. It then outlives its maker. Its secret stays the same."),
		func(ctx context.Context, actor model.Actor, in *idInput) (*reply[wire.Token], error) {
			token, err := r.fleet.Accounts.TransferToken(ctx, actor, in.ID)
			return &reply[wire.Token]{r.tokenOf(token)}, err
		})

	exchange := route("exchangeToken", http.MethodPost, exchangePath, "Trade a CI job's ID token for an API token",
		"It needs no other credentials. The ID token's audience must be Stoker's address, and it works once.")
	exchange.Security = []map[string][]string{{}}
	exchange.MaxBodyBytes = 64 << 10
	register(r, exchange, r.exchange)
}

const exchangePath = "/tokens/exchange"

type exchangeRequest struct {
	IDToken string `json:"idToken" writeOnly:"true" doc:"From GitHub Actions or GitLab."`
	Rule    string `json:"rule,omitempty" doc:"The name of a rule in the config file. Left out, the first that the job matches."`
}

type exchangedToken struct {
	Token     string     `json:"token"`
	ExpiresAt time.Time  `json:"expiresAt"`
	Rule      string     `json:"rule"`
	Role      model.Role `json:"role" enum:"viewer,proposer,developer"`
	Team      string     `json:"team"`
}

func (r *routes) exchange(ctx context.Context, _ model.Actor, in *struct{ Body exchangeRequest }) (*reply[exchangedToken], error) {
	token, secret, err := r.auth.Exchange(ctx, in.Body.IDToken, in.Body.Rule)
	if err != nil {
		return nil, err
	}
	return &reply[exchangedToken]{exchangedToken{secret, token.ExpiresAt, token.CIJob.Rule, token.Role, token.Team}}, nil
}
