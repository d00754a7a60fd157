package client

import (
	"context"
	"time"
)

// SuspendedCredential is a user, a token or a Slack link from a backup. It does not work until an admin confirms it.
type SuspendedCredential struct {
	Raw
	ID string `json:"id"`
	// Kind is user, token or slackLink, or newUsers for everyone who had not signed in when the backup was made.
	Kind       string    `json:"kind"`
	Name       string    `json:"name"`
	Person     string    `json:"person"`
	Detail     string    `json:"detail"`
	LastUsedAt time.Time `json:"lastUsedAt"`
}

// SuspendedCredentials lists the credentials that await an admin's decision after a restore.
func (c *Client) SuspendedCredentials(ctx context.Context) ([]*SuspendedCredential, error) {
	return list[SuspendedCredential](ctx, c, "/credentials/suspended", nil, 0)
}

// ConfirmCredentials lets suspended credentials work again.
func (c *Client) ConfirmCredentials(ctx context.Context, ids ...string) error {
	return c.ask(ctx, post("/credentials/confirm", map[string][]string{"ids": ids}))
}

// RevokeCredentials ends suspended credentials for good.
func (c *Client) RevokeCredentials(ctx context.Context, ids ...string) error {
	return c.ask(ctx, post("/credentials/revoke", map[string][]string{"ids": ids}))
}
