package client

import (
	"context"
	"net/url"
	"strconv"
)

// CostQuery asks for a month's costs. Its zero value is the present month, by team.
type CostQuery struct {
	// Month is as in 2027-01. By is team, stack, env, day or label:KEY. Env and Team narrow the report.
	Month, By, Env, Team string
}

func (q CostQuery) request(format string) request {
	return get("/costs", url.Values{"month": {q.Month}, "by": {q.By}, "env": {q.Env}, "team": {q.Team}, "format": {format}})
}

// Costs is a month at list price, in US dollars.
type Costs struct {
	Raw
	Month string    `json:"month"`
	By    string    `json:"by"`
	Items []CostRow `json:"items"`
	Total CostRow   `json:"total"`
	// Warnings say why Google's figures cannot be read now.
	Warnings  []string `json:"warnings"`
	Simulated bool     `json:"simulated"`
}

// CostRow is one team, stack, environment, day or value of a label.
type CostRow struct {
	Key          string  `json:"key"`
	Dollars      float64 `json:"dollars"`
	GPUHours     float64 `json:"gpuHours"`
	IdleGPUHours float64 `json:"idleGpuHours"`
	// Measured is false if Google had no figure for a part, which is EstimatedDollars.
	Measured         bool    `json:"measured"`
	EstimatedDollars float64 `json:"estimatedDollars"`
	// Forecast is nil for a month that has ended.
	Forecast *float64 `json:"forecast"`
}

// Costs reports on the teams that the token may see.
func (c *Client) Costs(ctx context.Context, q CostQuery) (*Costs, error) {
	return call[Costs](ctx, c, q.request("json"))
}

// CostsCSV is Costs for a spreadsheet.
func (c *Client) CostsCSV(ctx context.Context, q CostQuery) ([]byte, error) {
	return c.send(ctx, q.request("csv"))
}

// Spend is Stoker's estimate for one team and day, from the counts that ran.
type Spend struct {
	Raw
	Day   string  `json:"day"`
	Team  string  `json:"team"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
	Saved float64 `json:"saved"`
}

// Spend covers the last days, up to today.
func (c *Client) Spend(ctx context.Context, days int) ([]*Spend, error) {
	return list[Spend](ctx, c, "/spend", url.Values{"days": {strconv.Itoa(days)}}, 0)
}
