package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stoker/stoker/programs/spec"
)

// Cost is an estimate at list price, in US dollars, from the fewest instances to the most.
type Cost struct {
	HourlyMin    float64 `json:"hourlyMin"`
	HourlyMax    float64 `json:"hourlyMax"`
	MonthlyMin   float64 `json:"monthlyMin"`
	MonthlyMax   float64 `json:"monthlyMax"`
	ExecutionMin float64 `json:"executionMin,omitempty"`
	ExecutionMax float64 `json:"executionMax,omitempty"`
	// Unpriced means that the kind has no list price. The amounts are then 0.
	Unpriced bool `json:"unpriced,omitempty"`
}

// Stack is one workload in one environment.
type Stack struct {
	Raw
	Env            string            `json:"env"`
	Name           string            `json:"name"`
	Team           string            `json:"team"`
	Spec           spec.Spec         `json:"spec"`
	Version        int               `json:"version"`
	AppliedVersion int               `json:"appliedVersion"`
	Status         string            `json:"status"`
	Outputs        map[string]string `json:"outputs"`
	// Cost is the estimate for the latest version, and LiveCost the estimate for what runs now.
	Cost     Cost `json:"cost"`
	LiveCost Cost `json:"liveCost"`
	// Observed is nil while nothing is known. Capacity is what Stoker has set, which Google may not have.
	Observed *Observed `json:"observed"`
	Summary  Summary   `json:"summary"`
	Capacity *Capacity `json:"capacity"`
	Override *Override `json:"override"`
	Hold     *Hold     `json:"hold"`
	Expiry   *Expiry   `json:"expiry"`
	Pin      *Pin      `json:"pin"`
	Drift    Finding   `json:"drift"`
	// GPUUtilization is from 0 to 1, and nil if it is not known. Idle is set while the GPUs have been idle for too long.
	GPUUtilization *float64 `json:"gpuUtilization"`
	Idle           *Idle    `json:"idle"`
	// KeptUntil, unless it is zero, is how long idle GPUs are left alone.
	KeptUntil time.Time `json:"keptUntil"`
	// OutOfDate says why it can no longer reach a stack that it names.
	OutOfDate      []string        `json:"outOfDate"`
	BacklogTrouble *BacklogTrouble `json:"backlogTrouble"`
	// Git is set for a stack that is deployed from a repository. Temporary means that it was deployed with a TTL.
	Git       *GitOrigin `json:"git"`
	Temporary bool       `json:"temporary"`
	// Warnings come from Save.
	Warnings []Fault `json:"warnings"`
}

// Idle is a stack whose GPUs do no work. SwitchOffAt is zero if Stoker only warns.
type Idle struct {
	Since       time.Time `json:"since"`
	Dollars     float64   `json:"dollars"`
	SwitchOffAt time.Time `json:"switchOffAt"`
}

// Observed is what Google last said of a stack's workload.
type Observed struct {
	Exists bool `json:"exists"`
	// Instances is a pool's count, a service's minimum or fixed count, or the tasks that a job is running.
	Instances int      `json:"instances"`
	Images    []string `json:"images"`
	Public    bool     `json:"public"`
	// Executions counts a job's unfinished executions.
	Executions int `json:"executions"`
	// Changing means that Google was still changing the workload, or that Stoker has written to it since.
	Changing bool      `json:"changing"`
	At       time.Time `json:"at"`
}

// Summary has what is observed beside what is desired, for people to read.
type Summary struct {
	// State is the status, or for a deployed stack, one of unknown, parking, parked, notParked, woken and stillRunning.
	State    string   `json:"state"`
	Facts    []Fact   `json:"facts"`
	Warnings []string `json:"warnings"`
}

// Fact is one thing that Google said of a workload. Desired is set only where it differs.
type Fact struct {
	Name     string `json:"name"`
	Observed string `json:"observed"`
	Desired  string `json:"desired"`
}

// Capacity is a pool's count or a service's minimum, and what decides it.
type Capacity struct {
	Instances int    `json:"instances"`
	Source    string `json:"source"`
}

// Override is a temporary count.
type Override struct {
	Instances int       `json:"instances"`
	Until     time.Time `json:"until"`
}

// Pin keeps work on an earlier revision. Canary is the percent that the latest revision gets, which is 0 after a
// rollback.
type Pin struct {
	Revision string `json:"revision"`
	Canary   int    `json:"canary"`
}

// Hold pauses a stack's automation. Until is zero if Stoker placed the hold, which then lasts until it is released.
type Hold struct {
	By     string    `json:"by"`
	Reason string    `json:"reason"`
	Until  time.Time `json:"until"`
}

// Expiry is when a stack is parked or destroyed.
type Expiry struct {
	At     time.Time `json:"at"`
	Action string    `json:"action"`
}

// Ref returns env/name, by which the methods of Client name a stack.
func (s *Stack) Ref() string { return s.Env + "/" + s.Name }

func stackPath(ref string) string {
	env, name, _ := strings.Cut(ref, "/")
	return "/stacks/" + url.PathEscape(env) + "/" + url.PathEscape(name)
}

// Find returns a stack by env/name, or by a name that only one environment has.
func (c *Client) Find(ctx context.Context, name string) (*Stack, error) {
	return call[Stack](ctx, c, get("/find", url.Values{"stack": {name}}))
}

// Stacks lists the stacks of a team whose env/name contains search. An empty filter matches all stacks.
func (c *Client) Stacks(ctx context.Context, search, team string) ([]*Stack, error) {
	return list[Stack](ctx, c, "/stacks", url.Values{"search": {search}, "team": {team}, "limit": {"500"}}, 0)
}

// Save stores a spec, in YAML or JSON, as a stack's latest version, unless it equals that version. team is the owner of
// a new stack, and may be empty.
func (c *Client) Save(ctx context.Context, ref, team string, text []byte) (*Stack, error) {
	query := url.Values{"team": {team}, "ifChanged": {"true"}}
	return call[Stack](ctx, c, withSpec(http.MethodPut, stackPath(ref), query, text))
}

// Validation is a spec that passed.
type Validation struct {
	Raw
	Spec     spec.Spec `json:"spec"`
	Warnings []Fault   `json:"warnings"`
	Cost     Cost      `json:"cost"`
	// Approval lists why deploying it would need one.
	Approval []string `json:"approval,omitempty"`
	// Access says in sentences what deploying it would change in the workload's access.
	Access []string `json:"access,omitempty"`
	// Excess is set if a deployment would be refused for a limit. A warning has it in words.
	Excess json.RawMessage `json:"excess,omitempty"`
}

// Validate checks a spec and saves nothing. If env is set, it also applies that environment's policy.
func (c *Client) Validate(ctx context.Context, env, team string, text []byte) (*Validation, error) {
	query := url.Values{"env": {env}, "team": {team}}
	return call[Validation](ctx, c, withSpec(http.MethodPost, "/validate", query, text))
}

// withSpec returns a request whose body is a spec. The server also reads JSON under this content type.
func withSpec(method, path string, query url.Values, text []byte) request {
	return request{method: method, path: path + "?" + query.Encode(), body: text, header: http.Header{"Content-Type": {"application/yaml"}}}
}

// Forget removes a stack that has no resources, with its versions and runs.
func (c *Client) Forget(ctx context.Context, ref string) error {
	return c.ask(ctx, remove(stackPath(ref)))
}

// Clone saves a stack's latest spec as the new stack to, which is an env/name. An empty team means the original's.
func (c *Client) Clone(ctx context.Context, ref, to, team string) (*Stack, error) {
	env, name, _ := strings.Cut(to, "/")
	return call[Stack](ctx, c, post(stackPath(ref)+"/clone", map[string]string{"env": env, "name": name, "team": team}))
}

// Template is a spec to start from.
type Template struct {
	Raw
	Name    string `json:"name"`
	Title   string `json:"title"`
	Summary string `json:"summary"`
	// Text is the file, with its comments.
	Text string `json:"text"`
}

// Templates lists the server's templates.
func (c *Client) Templates(ctx context.Context) ([]*Template, error) {
	return list[Template](ctx, c, "/templates", nil, 0)
}

// Template returns one of them.
func (c *Client) Template(ctx context.Context, name string) (*Template, error) {
	return call[Template](ctx, c, get("/templates/"+url.PathEscape(name), nil))
}
