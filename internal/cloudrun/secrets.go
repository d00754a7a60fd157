package cloudrun

import (
	"context"
	"net/http"

	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
)

// HasSecret tells whether a secret exists, and confirms an absence. One that may not be read, as when its API is off,
// cannot have been created either.
func (c *Client) HasSecret(ctx context.Context, name string) (bool, error) {
	return Confirm(ctx, func() (bool, error) {
		_, err := c.secrets.GetSecret(ctx, &secretmanagerpb.GetSecretRequest{Name: name}, patience...)
		return err == nil, unless(err, http.StatusNotFound, http.StatusForbidden)
	}, isFalse)
}

// DeleteSecret deletes a secret with its versions, if there is one.
func (c *Client) DeleteSecret(ctx context.Context, name string) error {
	return unless(c.secrets.DeleteSecret(ctx, &secretmanagerpb.DeleteSecretRequest{Name: name}, patience...), http.StatusNotFound)
}

// SecretValue is what a new instance would get of a secret. It is empty if the latest version is gone or disabled.
func (c *Client) SecretValue(ctx context.Context, name string) (string, error) {
	version, err := c.secrets.AccessSecretVersion(ctx, &secretmanagerpb.AccessSecretVersionRequest{Name: name + "/versions/latest"}, patience...)
	return string(version.GetPayload().GetData()), unless(err, http.StatusNotFound, http.StatusBadRequest)
}

// AddSecretValue makes a value the latest of a secret.
func (c *Client) AddSecretValue(ctx context.Context, name, value string) error {
	_, err := c.secrets.AddSecretVersion(ctx, &secretmanagerpb.AddSecretVersionRequest{
		Parent: name, Payload: &secretmanagerpb.SecretPayload{Data: []byte(value)},
	}, patience...)
	return plain(err)
}
