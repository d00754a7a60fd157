package client

import (
	"context"
	"net/url"
	"time"
)

// Token is an API token. Only the reply of CreateToken has its Secret.
type Token struct {
	Raw
	ID           string   `json:"id"`
	Name         string   `json:"name"`
	Secret       string   `json:"token"`
	Role         string   `json:"role"`
	Team         string   `json:"team"`
	Environments []string `json:"environments"`
	// Owner is person, team or ci. A personal token stops at SuspendsAt, unless CreatedBy signs in before.
	Owner      string    `json:"owner"`
	Status     string    `json:"status"`
	CreatedBy  string    `json:"createdBy"`
	ExpiresAt  time.Time `json:"expiresAt"`
	SuspendsAt time.Time `json:"suspendsAt"`
	LastUsedAt time.Time `json:"lastUsedAt"`
}

// TokenRequest asks for a token. Only Name and Role are required.
type TokenRequest struct {
	Name         string   `json:"name"`
	Role         string   `json:"role"`
	Team         string   `json:"team,omitempty"`
	Owner        string   `json:"owner,omitempty"`
	Environments []string `json:"environments,omitempty"`
	ExpiresAt    *string  `json:"expiresAt,omitempty"`
	ExpiresIn    *string  `json:"expiresIn,omitempty"`
}

func tokenPath(id string) string { return "/tokens/" + url.PathEscape(id) }

// Tokens lists the tokens that this one may revoke.
func (c *Client) Tokens(ctx context.Context) ([]*Token, error) {
	return list[Token](ctx, c, "/tokens", nil, 0)
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, token TokenRequest) (*Token, error) {
	return call[Token](ctx, c, post("/tokens", token))
}

// RevokeToken ends a token, and those that were made with it.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	return c.ask(ctx, remove(tokenPath(id)))
}

// TransferToken makes a personal token its team's.
func (c *Client) TransferToken(ctx context.Context, id string) (*Token, error) {
	return call[Token](ctx, c, post(tokenPath(id)+"/transfer", struct{}{}))
}

// Exchange trades a CI job's ID token for a short-lived API token. Each ID token works once. rule names a rule of the
// server's config file, and may be empty.
func (c *Client) Exchange(ctx context.Context, idToken, rule string) (*Token, error) {
	r := post("/tokens/exchange", map[string]string{"idToken": idToken, "rule": rule})
	r.isAnonymous = true
	return call[Token](ctx, c, r)
}

// Rights are the roles of a user or a token, by team.
type Rights struct {
	Admin bool              `json:"admin"`
	Roles map[string]string `json:"roles"`
}

// User is a person who has signed in, or is disabled.
type User struct {
	Raw
	Name string `json:"email"`
	Rights
	Disabled   bool      `json:"disabled"`
	Suspended  bool      `json:"suspended"`
	SignedInAt time.Time `json:"signedInAt"`
}

// Users lists them all. Like the two methods below, it is for an admin.
func (c *Client) Users(ctx context.Context) ([]*User, error) {
	return list[User](ctx, c, "/users", url.Values{"limit": {"1000"}}, 0)
}

// DisableUser ends a person's access at once.
func (c *Client) DisableUser(ctx context.Context, name string) (*User, error) {
	return call[User](ctx, c, post("/users/"+url.PathEscape(name)+"/disable", struct{}{}))
}

// EnableUser lets a disabled person sign in again.
func (c *Client) EnableUser(ctx context.Context, name string) (*User, error) {
	return call[User](ctx, c, post("/users/"+url.PathEscape(name)+"/enable", struct{}{}))
}
