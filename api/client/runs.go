package client

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stoker/stoker/stacks/event"
)

// Status is where a run stands.
type Status string

// The statuses.
const (
	Queued           Status = "queued"
	AwaitingApproval Status = "awaitingApproval"
	Running          Status = "running"
	Succeeded        Status = "succeeded"
	Failed           Status = "failed"
	Cancelled        Status = "cancelled"
	Interrupted      Status = "interrupted"
)

// Ended tells whether the status is final.
func (s Status) Ended() bool { return s != Queued && s != AwaitingApproval && s != Running }

// Run is one operation on a stack.
type Run struct {
	Raw
	ID          string        `json:"id"`
	Stack       string        `json:"stack"`
	Operation   string        `json:"operation"`
	Cause       string        `json:"cause"`
	Status      Status        `json:"status"`
	Version     int           `json:"version"`
	Changes     event.Changes `json:"changes"`
	Disruption  string        `json:"disruption"`
	Error       *RunError     `json:"error"`
	Approval    *Approval     `json:"approval"`
	Preview     string        `json:"preview"`
	Proposal    bool          `json:"proposal"`
	Revision    string        `json:"revision"`
	Warnings    []string      `json:"warnings"`
	RequestedBy string        `json:"requestedBy"`
	ActingFor   string        `json:"actingFor"`
	CreatedAt   time.Time     `json:"createdAt"`
}

// RunError is why a run failed. Cause and Fix are set for the errors from Google that Stoker recognizes.
type RunError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Cause   string `json:"cause"`
	Fix     string `json:"mend"`
	// Lines are the last that a revision printed before it failed to start.
	Lines []LogLine `json:"lines"`
}

// Approval is what a run asks a person to agree to.
type Approval struct {
	Reasons []string `json:"reasons"`
	Before  Peak     `json:"before"`
	After   Peak     `json:"after"`
	// Unpriced means that the kind has no list price, so the peaks tell nothing.
	Unpriced bool `json:"unpriced,omitempty"`
	// Images lists the images that a deployment would run.
	Images []Image `json:"images,omitempty"`
}

// Image is one image of a spec, with the digest that the approval covers. If Digest is empty, Failure says why.
type Image struct {
	Image   string `json:"image"`
	Digest  string `json:"digest,omitempty"`
	Failure string `json:"failure,omitempty"`
}

// Peak is the most that a stack can cost.
type Peak struct {
	Hourly  float64 `json:"hourly"`
	Monthly float64 `json:"monthly"`
}

// Outline is a run with what it changes, and the price.
type Outline struct {
	Run
	Title       string                 `json:"title"`
	BaseVersion int                    `json:"baseVersion"`
	Diff        []event.PropertyChange `json:"diff"`
	// Access says in sentences what the run changes in the workload's access.
	Access     []string `json:"access"`
	CostBefore *Cost    `json:"costBefore"`
	CostAfter  *Cost    `json:"costAfter"`
	ServiceURL string   `json:"serviceUrl"`
	// RemovesParts is set for a preview that would delete or replace something inside the workload, such as a node pool.
	RemovesParts bool `json:"removesParts"`
	// WouldBeRefused and WouldNeedApproval are the policy's verdict on deploying a preview.
	WouldBeRefused    string   `json:"wouldBeRefused"`
	WouldNeedApproval []string `json:"wouldNeedApproval"`
}

func runPath(id string) string { return "/runs/" + url.PathEscape(id) }

// Start asks for a preview, an up, a refresh, a destroy or a drift.
func (c *Client) Start(ctx context.Context, ref, operation string) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/runs", map[string]string{"operation": operation}))
}

// Propose previews a spec, in YAML or JSON, and saves nothing. The stack need not exist. team is the owner of a new
// stack, and may be empty.
func (c *Client) Propose(ctx context.Context, ref, team string, text []byte) (*Run, error) {
	// A JSON string holds only UTF-8, and would silently replace other bytes. A shell on Windows writes UTF-16.
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), text)
	if err != nil {
		return nil, errors.New("the text is not UTF-8; save the file as UTF-8")
	}
	return c.Preview(ctx, ref, PreviewRequest{Spec: new(string(text)), Team: team})
}

// PreviewRequest has all that a preview can be asked for. Its zero value previews the latest version.
type PreviewRequest struct {
	// Spec and Team are as for Propose. Git is where the spec is from, and passes to its version.
	Spec *string    `json:"spec,omitempty"`
	Team string     `json:"team,omitempty"`
	Git  *GitOrigin `json:"git,omitempty"`
	// TTL, as in 2d, has the stack destroyed that long after the preview is deployed, and then forgotten.
	TTL *string `json:"ttl,omitempty"`
}

// Preview starts a preview.
func (c *Client) Preview(ctx context.Context, ref string, preview PreviewRequest) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/runs", struct {
		Operation string `json:"operation"`
		PreviewRequest
	}{"preview", preview}))
}

// Apply starts an up that makes exactly the changes of a preview, or fails without making any. If the preview came from
// Propose, Apply also saves its spec.
func (c *Client) Apply(ctx context.Context, ref, previewID string) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/runs", map[string]string{"operation": "up", "preview": previewID}))
}

// Scale sets the number of instances for a duration such as 2h. If duration is nil, the count is permanent.
func (c *Client) Scale(ctx context.Context, ref string, instances int, duration *string) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/scale", struct {
		Instances int     `json:"instances"`
		For       *string `json:"for,omitempty"`
	}{instances, duration}))
}

// Park switches a stack's GPUs off.
func (c *Client) Park(ctx context.Context, ref string) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/park", struct{}{}))
}

// Keep has Stoker neither report nor park a stack's idle GPUs, for a duration such as 24h.
func (c *Client) Keep(ctx context.Context, ref, duration string) (*Stack, error) {
	return call[Stack](ctx, c, post(stackPath(ref)+"/keep", map[string]string{"for": duration}))
}

// Resume ends a park or an override.
func (c *Client) Resume(ctx context.Context, ref string) (*Run, error) {
	return call[Run](ctx, c, post(stackPath(ref)+"/resume", struct{}{}))
}

// Outline returns the current state of a run, with its changes and their price.
func (c *Client) Outline(ctx context.Context, id string) (*Outline, error) {
	return call[Outline](ctx, c, get(runPath(id)+"/outline", nil))
}

// Runs lists a stack's newest runs, up to 1,000.
func (c *Client) Runs(ctx context.Context, ref string, count int) ([]*Run, error) {
	return list[Run](ctx, c, stackPath(ref)+"/runs", url.Values{"limit": {strconv.Itoa(count)}}, count)
}

// Approvals lists the runs that await approval, oldest first.
func (c *Client) Approvals(ctx context.Context) ([]*Run, error) {
	return list[Run](ctx, c, "/approvals", url.Values{}, 0)
}

// ApprovalRequest is a run that needs approval, or has had it.
type ApprovalRequest struct {
	Run
	Diff []event.PropertyChange `json:"diff"`
	// Obstacle is why the token may not approve it. It is empty if it may.
	Obstacle string `json:"obstacle"`
}

// Approval describes a run for its approver.
func (c *Client) Approval(ctx context.Context, id string) (*ApprovalRequest, error) {
	return call[ApprovalRequest](ctx, c, get(runPath(id)+"/approval", nil))
}

// Await returns a run once it has ended. Unless throughApproval is set, it also returns one that awaits approval.
func (c *Client) Await(ctx context.Context, id string, throughApproval bool) (*Run, error) {
	query := url.Values{"wait": {"30s"}, "throughApproval": {strconv.FormatBool(throughApproval)}}
	for {
		run, err := call[Run](ctx, c, get(runPath(id), query))
		if err != nil || run.Status.Ended() || (run.Status == AwaitingApproval && !throughApproval) {
			return run, err
		}
	}
}

// Approve lets a run go on.
func (c *Client) Approve(ctx context.Context, id, comment string) (*Run, error) {
	return call[Run](ctx, c, post(runPath(id)+"/approve", map[string]string{"comment": comment}))
}

// Reject ends a run that awaits approval.
func (c *Client) Reject(ctx context.Context, id, reason string) (*Run, error) {
	return call[Run](ctx, c, post(runPath(id)+"/reject", map[string]string{"reason": reason}))
}

// Cancel lets a run's step in progress finish, or with force, kills its engine.
func (c *Client) Cancel(ctx context.Context, id string, force bool) (*Run, error) {
	return call[Run](ctx, c, post(runPath(id)+"/cancel", map[string]bool{"force": force}))
}
