package client

import (
	"context"
	"time"
)

type shortcutRequest struct {
	Images map[string]string `json:"images,omitempty"`
	From   string            `json:"from,omitempty"`
	Canary *int              `json:"canary,omitempty"`
}

// Deploy changes images in a stack's applied version. images is keyed by container name, and the name may be empty if
// only one container can be meant. canary is the percent of the work that the new revision gets, or nil for all of it.
func (c *Client) Deploy(ctx context.Context, ref string, images map[string]string, canary *int) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/deploy", shortcutRequest{Images: images, Canary: canary}))
}

// Redeploy makes a new revision of the applied version. canary is as for Deploy.
func (c *Client) Redeploy(ctx context.Context, ref string, canary *int) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/redeploy", shortcutRequest{Canary: canary}))
}

// Promote deploys one stack's applied images to another stack. canary is as for Deploy.
func (c *Client) Promote(ctx context.Context, from, to string, canary *int) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(to)+"/promote", shortcutRequest{From: from, Canary: canary}))
}

// ShiftCanary changes a canary's share.
func (c *Client) ShiftCanary(ctx context.Context, ref string, percent int) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/canary", map[string]int{"percent": percent}))
}

// FinishCanary gives a canary all the work.
func (c *Client) FinishCanary(ctx context.Context, ref string) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/canary/finish", struct{}{}))
}

// AbortCanary rolls a canary back.
func (c *Client) AbortCanary(ctx context.Context, ref string) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/canary/abort", struct{}{}))
}

// Rollback names the target of a rollback. With neither a revision nor a version, the target is what ran before the
// latest deployment.
type Rollback struct {
	Revision *string `json:"revision,omitempty"`
	Version  *int    `json:"version,omitempty"`
	// LetFinish waits for the run in progress. Without it, that run is stopped at once.
	LetFinish bool `json:"letFinish,omitempty"`
}

// RollBack moves all work to an earlier revision, or deploys a job's earlier spec.
func (c *Client) RollBack(ctx context.Context, ref string, to Rollback) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/rollback", to))
}

// Live is a workload's current readiness and revisions, as Google reports them.
type Live struct {
	Raw
	// Readiness is ready, starting, notReady, absent or unknown. Reason is Google's.
	Readiness string     `json:"readiness"`
	Reason    string     `json:"reason"`
	Revisions []Revision `json:"revisions"`
	// Error is why Google could not be read. The rest is then what Stoker knew at AsOf.
	Error      string    `json:"error"`
	AsOf       time.Time `json:"asOf"`
	LogsURL    string    `json:"logsUrl"`
	MetricsURL string    `json:"metricsUrl"`
}

// Revision is one revision of a service or a worker pool.
type Revision struct {
	Name      string   `json:"name"`
	Readiness string   `json:"readiness"`
	Percent   int      `json:"percent"`
	Images    []string `json:"images"`
	// Version is the spec version that made the revision, or 0 if no successful run made it.
	Version   int       `json:"version"`
	CreatedAt time.Time `json:"createdAt"`
}

// Live asks Google about a stack's workload.
func (c *Client) Live(ctx context.Context, ref string) (*Live, error) {
	return call[Live](ctx, c, get(stackPath(ref)+"/live", nil))
}
