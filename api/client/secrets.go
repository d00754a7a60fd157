package client

import (
	"context"
	"errors"
	"net/url"
	"time"
	"unicode/utf8"
)

// Secret is one of a stack's stored secrets. No reply has its value.
type Secret struct {
	Raw
	Name     string `json:"name"`
	HasValue bool   `json:"hasValue"`
	InUse    bool   `json:"inUse"`
	// Deployed means that the revision which serves has this very value.
	Deployed  bool      `json:"deployed"`
	Author    string    `json:"author"`
	UpdatedAt time.Time `json:"updatedAt"`
}

func secretPath(ref, name string) string { return stackPath(ref) + "/secrets/" + url.PathEscape(name) }

// Secrets lists a stack's stored secrets.
func (c *Client) Secrets(ctx context.Context, ref string) ([]*Secret, error) {
	return list[Secret](ctx, c, stackPath(ref)+"/secrets", nil, 0)
}

// SetSecret gives a secret the value that the next deployment brings to the workload.
func (c *Client) SetSecret(ctx context.Context, ref, name, value string) error {
	if !utf8.ValidString(value) { // JSON would silently replace the other bytes.
		return errors.New("a secret must be UTF-8 text; encode other data as base64")
	}
	return c.ask(ctx, put(secretPath(ref, name), map[string]string{"value": value}))
}

// DeleteSecret removes a value that is not in use.
func (c *Client) DeleteSecret(ctx context.Context, ref, name string) error {
	return c.ask(ctx, remove(secretPath(ref, name)))
}
