package client

import (
	"context"
	"net/url"
	"time"
)

// Metrics has a series for each thing that Google measures of a stack.
type Metrics struct {
	Raw
	Series    []Series `json:"series"`
	Simulated bool     `json:"simulated"`
}

// Series has its oldest point first. A ratio is from 0 to 1.
type Series struct {
	Name   string `json:"name"`
	Unit   string `json:"unit"`
	Points []struct {
		Time  time.Time `json:"time"`
		Value float64   `json:"value"`
	} `json:"points"`
}

// Metrics goes back by a length of time, such as 24h.
func (c *Client) Metrics(ctx context.Context, ref, since string) (*Metrics, error) {
	return call[Metrics](ctx, c, get(stackPath(ref)+"/metrics", url.Values{"since": {since}}))
}

// CanaryHealth has the earlier revision, and then the canary. A figure that Google does not have is nil.
type CanaryHealth struct {
	Raw
	Revisions []struct {
		Revision       string   `json:"revision"`
		Requests       *float64 `json:"requests"`
		ErrorRate      *float64 `json:"errorRate"`
		Latency        *float64 `json:"latency"`
		GPUUtilization *float64 `json:"gpuUtilization"`
	} `json:"revisions"`
}

// CompareCanary sets a canary beside the revision before it.
func (c *Client) CompareCanary(ctx context.Context, ref string) (*CanaryHealth, error) {
	return call[CanaryHealth](ctx, c, get(stackPath(ref)+"/canary", nil))
}

// Suggestion is a change that would have saved money in the last week.
type Suggestion struct {
	Raw
	Kind          string  `json:"kind"`
	Summary       string  `json:"summary"`
	MonthlySaving float64 `json:"monthlySaving"`
}

// Suggestions has the greatest saving first.
func (c *Client) Suggestions(ctx context.Context, ref string) ([]*Suggestion, error) {
	return list[Suggestion](ctx, c, stackPath(ref)+"/suggestions", nil, 0)
}

// SaveSuggestion saves one as a draft, and deploys nothing.
func (c *Client) SaveSuggestion(ctx context.Context, ref, kind string) (*Stack, error) {
	return call[Stack](ctx, c, post(stackPath(ref)+"/suggestions/"+url.PathEscape(kind), struct{}{}))
}
