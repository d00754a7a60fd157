package client

import (
	"context"
	"net/url"
	"strconv"
	"time"
)

// Execution is one run of a job.
type Execution struct {
	Raw
	ID string `json:"id"`
	// Status is pending, running or cancelling, and in the end succeeded, failed or cancelled.
	Status    string    `json:"status"`
	Failure   string    `json:"failure"`
	Tasks     int       `json:"tasks"`
	Succeeded int       `json:"succeeded"`
	LogURL    string    `json:"logUrl"`
	CreatedAt time.Time `json:"createdAt"`
}

// Overrides apply to one execution. Args replace the container's arguments unless they are nil. Env is added to the
// container's variables.
type Overrides struct {
	Container string            `json:"container,omitempty"`
	Args      []string          `json:"args,omitzero"`
	Env       map[string]string `json:"env,omitempty"`
}

// Execute starts the job that is deployed.
func (c *Client) Execute(ctx context.Context, ref string, overrides Overrides) (*Execution, error) {
	return call[Execution](ctx, c, post(stackPath(ref)+"/executions", overrides))
}

// Execution returns the current state of an execution.
func (c *Client) Execution(ctx context.Context, ref, id string) (*Execution, error) {
	return call[Execution](ctx, c, get(stackPath(ref)+"/executions/"+url.PathEscape(id), nil))
}

// CancelExecutions asks Google to stop every unfinished execution of a job, and returns those executions.
func (c *Client) CancelExecutions(ctx context.Context, ref string) ([]*Execution, error) {
	cancelled, _, err := callPage[Execution](ctx, c, post(stackPath(ref)+"/executions/cancel", struct{}{}))
	return cancelled, err
}

// Executions lists a job's newest executions, up to 1,000.
func (c *Client) Executions(ctx context.Context, ref string, count int) ([]*Execution, error) {
	return list[Execution](ctx, c, stackPath(ref)+"/executions", url.Values{"limit": {strconv.Itoa(count)}}, count)
}

// CancelExecution asks Google to stop one execution.
func (c *Client) CancelExecution(ctx context.Context, ref, id string) (*Execution, error) {
	return call[Execution](ctx, c, post(stackPath(ref)+"/executions/"+url.PathEscape(id)+"/cancel", struct{}{}))
}
