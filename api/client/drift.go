package client

import (
	"context"
	"net/url"
)

// Scan is a quick check for drift.
type Scan struct {
	Raw
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Verdict is clean, drifted, incomplete if something could not be read, or empty if no stack was checked.
	// Warning says why it is empty.
	Verdict string `json:"verdict"`
	Warning string `json:"warning"`
	Checked int    `json:"checked"`
	// Skipped are the stacks that Stoker itself was changing.
	Skipped []string `json:"skipped"`
	// DeepOnly lists the stacks that only a drift run can check. Findings has the result of their last such run.
	DeepOnly   []string        `json:"deepOnly"`
	Findings   []Finding       `json:"findings"`
	Unhealthy  []HealthProblem `json:"unhealthy"`
	Unmanaged  []Unmanaged     `json:"unmanaged"`
	Unreadable []Unreadable    `json:"unreadable"`
}

// Finding is the result of comparing a workload with its spec.
type Finding struct {
	Stack string `json:"stack"`
	// Status is unchecked, clean, drifted, missing, or unknown if the check failed. Error then says why.
	Status      string         `json:"status"`
	Error       string         `json:"error"`
	Fields      []Field        `json:"fields"`
	Fingerprint string         `json:"fingerprint"`
	ChangedBy   string         `json:"changedBy"`
	Health      *HealthProblem `json:"health"`
}

// Field is a setting that has drifted. Want or Live is nil where the setting is absent.
type Field struct {
	Path string  `json:"path"`
	Want *string `json:"want"`
	Live *string `json:"live"`
}

// HealthProblem is a workload that is not ready, or a job whose latest execution failed.
type HealthProblem struct {
	Stack   string `json:"stack"`
	Problem string `json:"problem"`
	Message string `json:"message"`
}

// Unmanaged is a GPU workload that no stack manages.
type Unmanaged struct {
	Env          string `json:"env"`
	Kind         string `json:"kind"`
	Region       string `json:"region"`
	ResourceName string `json:"resourceName"`
	Cost         Cost   `json:"cost"`
}

// Unreadable is a kind in a region that Google would not list.
type Unreadable struct {
	Env     string `json:"env"`
	Kind    string `json:"kind"`
	Region  string `json:"region"`
	Message string `json:"message"`
}

// Scan checks a stack, an environment if ref is empty, or the fleet if both are. It returns once the scan has ended.
func (c *Client) Scan(ctx context.Context, env, ref string) (*Scan, error) {
	scan, err := call[Scan](ctx, c, post("/drift/scans", map[string]string{"env": env, "stack": ref}))
	for err == nil && !scan.Status.Ended() {
		scan, err = call[Scan](ctx, c, get("/drift/scans/"+url.PathEscape(scan.ID), url.Values{"wait": {"30s"}}))
	}
	return scan, err
}

// Findings returns what the last checks found, and starts none. Only the lists of the Scan are set.
func (c *Client) Findings(ctx context.Context) (*Scan, error) {
	return call[Scan](ctx, c, get("/drift", nil))
}

// Resolution chooses among a stack's drifted fields.
type Resolution struct {
	// Fields are paths. None means all that are not accepted.
	Fields []string `json:"fields,omitempty"`
	// Fingerprint is the finding's. If it is set, the request is refused once the finding has changed.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Until or For says how long AcceptDrift accepts them.
	Until *string `json:"until,omitempty"`
	For   *string `json:"for,omitempty"`
}

// Resolved is a stack after a resolution. If that awaits approval, Run is set, and nothing has changed yet.
type Resolved struct {
	Stack
	Run *Run `json:"run"`
}

// RevertDrift gives fields their desired values.
func (c *Client) RevertDrift(ctx context.Context, ref string, chosen Resolution) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/drift/revert", chosen))
}

// AdoptDrift saves their live values as a new version.
func (c *Client) AdoptDrift(ctx context.Context, ref string, chosen Resolution) (*Resolved, error) {
	return call[Resolved](ctx, c, post(stackPath(ref)+"/drift/adopt", chosen))
}

// AcceptDrift lets them keep their live values for a while.
func (c *Client) AcceptDrift(ctx context.Context, ref string, chosen Resolution) (*Resolved, error) {
	return call[Resolved](ctx, c, post(stackPath(ref)+"/drift/accept", chosen))
}
