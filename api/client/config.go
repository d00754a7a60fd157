package client

import (
	"context"
	"time"
)

// ConfigEffect is what a config file changes, or would change.
type ConfigEffect struct {
	Raw
	Digest   string   `json:"digest"`
	Changes  []string `json:"changes"`
	Breaches []Breach `json:"breaches"`
}

// Breach is something that is deployed, and that a config file no longer allows.
type Breach struct {
	Stacks  []string `json:"stacks"`
	Message string   `json:"message"`
}

// ConfigStatus says which config file each replica goes by.
type ConfigStatus struct {
	Raw
	Path     string          `json:"path"`
	Agree    bool            `json:"agree"`
	Replicas []ReplicaConfig `json:"replicas"`
}

// ReplicaConfig is the config of one replica.
type ReplicaConfig struct {
	Host     string    `json:"host"`
	Digest   string    `json:"digest"`
	LoadedAt time.Time `json:"loadedAt"`
	// Faults say why the file, as it is now, is not applied.
	Faults []string `json:"faults"`
}

// Config returns the state of the config file. Like the two methods below, it is for an admin.
func (c *Client) Config(ctx context.Context) (*ConfigStatus, error) {
	return call[ConfigStatus](ctx, c, get("/config", nil))
}

// ReloadConfig has the server read its config file again.
func (c *Client) ReloadConfig(ctx context.Context) (*ConfigEffect, error) {
	return call[ConfigEffect](ctx, c, post("/config/reload", struct{}{}))
}

// CheckConfig says what a config file would change. templates has the files of its templates folder, by their names.
// If it is nil, the server's own stand in for them.
func (c *Client) CheckConfig(ctx context.Context, text string, templates map[string]string) (*ConfigEffect, error) {
	return call[ConfigEffect](ctx, c, post("/config/check", struct {
		Text      string            `json:"text"`
		Templates map[string]string `json:"templates,omitzero"`
	}{text, templates}))
}
