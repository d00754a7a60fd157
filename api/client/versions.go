package client

import (
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// Version is one saved spec.
type Version struct {
	Raw
	Number    int        `json:"version"`
	Spec      spec.Spec  `json:"spec"`
	Cost      Cost       `json:"cost"`
	Author    string     `json:"author"`
	Git       *GitOrigin `json:"git"`
	CreatedAt time.Time  `json:"createdAt"`
}

// GitOrigin is where in git a spec came from.
type GitOrigin struct {
	// Host is github or gitlab. Repository is the address of its page, and Path begins at its root.
	Host        string `json:"host"`
	Repository  string `json:"repository"`
	Commit      string `json:"commit"`
	PullRequest int    `json:"pullRequest,omitempty"`
	Path        string `json:"path,omitempty"`
}

// Versions lists a stack's newest versions, up to 1,000.
func (c *Client) Versions(ctx context.Context, ref string, count int) ([]*Version, error) {
	return list[Version](ctx, c, stackPath(ref)+"/versions", url.Values{"limit": {strconv.Itoa(count)}}, count)
}

// Version returns one version.
func (c *Client) Version(ctx context.Context, ref string, number int) (*Version, error) {
	return call[Version](ctx, c, get(stackPath(ref)+"/versions/"+strconv.Itoa(number), nil))
}

// Comparison is two versions of a spec.
type Comparison struct {
	Raw
	From Version                `json:"from"`
	To   Version                `json:"to"`
	Diff []event.PropertyChange `json:"diff"`
}

// Compare returns the differences between two versions. If to is 0, it means the latest version. If from is 0, it means
// the applied version, or the parent of the applied version if that equals to.
func (c *Client) Compare(ctx context.Context, ref string, from, to int) (*Comparison, error) {
	return call[Comparison](ctx, c, get(stackPath(ref)+"/diff", url.Values{"from": {strconv.Itoa(from)}, "to": {strconv.Itoa(to)}}))
}
