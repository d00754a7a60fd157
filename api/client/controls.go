package client

import (
	"context"
	"net/url"
)

// Hold pauses a stack's automation, for a duration such as 12h.
func (c *Client) Hold(ctx context.Context, ref, duration, reason string) (*Stack, error) {
	return call[Stack](ctx, c, put(stackPath(ref)+"/hold", map[string]string{"for": duration, "reason": reason}))
}

// EndHold lets automation catch up.
func (c *Client) EndHold(ctx context.Context, ref string) (*Stack, error) {
	return call[Stack](ctx, c, remove(stackPath(ref)+"/hold"))
}

// ExpiryRequest has a stack parked or destroyed. It has either a time or a date in At, or a duration in In.
type ExpiryRequest struct {
	Action string  `json:"action"`
	At     *string `json:"at,omitempty"`
	In     *string `json:"in,omitempty"`
}

// SetExpiry gives a stack an end.
func (c *Client) SetExpiry(ctx context.Context, ref string, expiry ExpiryRequest) (*Stack, error) {
	return call[Stack](ctx, c, put(stackPath(ref)+"/expiry", expiry))
}

// ExtendExpiry puts that end off by a duration.
func (c *Client) ExtendExpiry(ctx context.Context, ref, by string) (*Stack, error) {
	return call[Stack](ctx, c, post(stackPath(ref)+"/expiry/extend", map[string]string{"by": by}))
}

// ClearExpiry lets a stack run on.
func (c *Client) ClearExpiry(ctx context.Context, ref string) (*Stack, error) {
	return call[Stack](ctx, c, remove(stackPath(ref)+"/expiry"))
}

// TeamRuns is the runs of one request for all of a team's stacks.
type TeamRuns struct {
	Raw
	Runs    []*Run `json:"runs"`
	Skipped []struct {
		Stack  string `json:"stack"`
		Reason string `json:"reason"`
	} `json:"skipped"`
}

// ParkTeam parks a team's stacks in an environment, or in all if env is empty.
func (c *Client) ParkTeam(ctx context.Context, team, env string) (*TeamRuns, error) {
	return call[TeamRuns](ctx, c, postForTeam(team, "park", env))
}

// ResumeTeam undoes ParkTeam.
func (c *Client) ResumeTeam(ctx context.Context, team, env string) (*TeamRuns, error) {
	return call[TeamRuns](ctx, c, postForTeam(team, "resume", env))
}

func postForTeam(team, action, env string) request {
	return post("/teams/"+url.PathEscape(team)+"/"+action+"?"+url.Values{"env": {env}}.Encode(), struct{}{})
}
