package client

import (
	"context"
	"encoding/json"
	"net/url"
)

// Execution is one run of a job.
type Execution struct {
	Raw
	ID string `json:"id"`
	// Status is pending, running or cancelling, and in the end succeeded, failed or cancelled.
	Status    string `json:"status"`
	Failure   string `json:"failure"`
	Tasks     int    `json:"tasks"`
	Succeeded int    `json:"succeeded"`
	LogURL    string `json:"logUrl"`
}

// Overrides are for one execution. Args take the place of the container's unless they are nil, and Env is laid over its own.
type Overrides struct {
	Container string            `json:"container,omitempty"`
	Args      []string          `json:"args,omitzero"`
	Env       map[string]string `json:"env,omitempty"`
}

// Execute starts the job that is deployed.
func (c *Client) Execute(ctx context.Context, ref string, overrides Overrides) (*Execution, error) {
	return call[Execution](ctx, c, post(stackPath(ref)+"/executions", overrides))
}

// Execution returns one as it stands.
func (c *Client) Execution(ctx context.Context, ref, id string) (*Execution, error) {
	return call[Execution](ctx, c, get(stackPath(ref)+"/executions/"+url.PathEscape(id), nil))
}

// CancelExecutions asks Google to stop each of a job's executions that has not ended, and returns those.
func (c *Client) CancelExecutions(ctx context.Context, ref string) ([]*Execution, error) {
	page, err := call[struct {
		Raw
		Items []json.RawMessage
	}](ctx, c, post(stackPath(ref)+"/executions/cancel", struct{}{}))
	if err != nil {
		return nil, err
	}
	executions := make([]*Execution, 0, len(page.Items))
	for _, data := range page.Items {
		execution, err := decode[Execution](data)
		if err != nil {
			return nil, err
		}
		executions = append(executions, execution)
	}
	return executions, nil
}
