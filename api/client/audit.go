package client

import (
	"context"
	"io"
	"net/url"
	"strconv"
	"time"
)

// AuditEntry is one line of the audit log.
type AuditEntry struct {
	Raw
	Seq       int64     `json:"seq"`
	Time      time.Time `json:"time"`
	Actor     string    `json:"actor"`
	ActingFor string    `json:"actingFor"`
	Action    string    `json:"action"`
	Result    string    `json:"result"`
	Env       string    `json:"env"`
	Stack     string    `json:"stack"`
	Detail    string    `json:"detail"`
}

// AuditQuery narrows the log. What is empty matches all. Since and Until are dates, or times with their zones.
type AuditQuery struct{ Actor, Team, Env, Stack, Action, Result, Since, Until string }

func (q AuditQuery) values() url.Values {
	return url.Values{
		"actor": {q.Actor}, "team": {q.Team}, "env": {q.Env}, "stack": {q.Stack},
		"action": {q.Action}, "result": {q.Result}, "since": {q.Since}, "until": {q.Until},
	}
}

// Audit lists the newest entries, up to 1,000.
func (c *Client) Audit(ctx context.Context, q AuditQuery, count int) ([]*AuditEntry, error) {
	query := q.values()
	query.Set("limit", strconv.Itoa(count))
	return list[AuditEntry](ctx, c, "/audit", query, count)
}

// ExportAudit writes the entries after a Seq as JSON Lines, the oldest first. It does not retry, since some may have been written.
func (c *Client) ExportAudit(ctx context.Context, q AuditQuery, after int64, to io.Writer) error {
	query := q.values()
	query.Set("after", strconv.FormatInt(after, 10))
	response, err := c.open(ctx, get("/audit/export", query))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(to, response.Body)
	return err
}

// Notification is one message to a webhook or to Slack.
type Notification struct {
	Raw
	ID        string    `json:"id"`
	Type      string    `json:"type"`
	Target    string    `json:"target"`
	Stack     string    `json:"stack"`
	Status    string    `json:"status"`
	Error     string    `json:"error"`
	CreatedAt time.Time `json:"createdAt"`
}

// Notifications lists the newest, up to 1,000. With failing, it lists only those whose last try failed.
func (c *Client) Notifications(ctx context.Context, failing bool, count int) ([]*Notification, error) {
	return list[Notification](ctx, c, "/notifications", url.Values{"failing": {strconv.FormatBool(failing)}, "limit": {strconv.Itoa(count)}}, count)
}

// RetryNotification tries one again now.
func (c *Client) RetryNotification(ctx context.Context, id string) (*Notification, error) {
	return call[Notification](ctx, c, post("/notifications/"+url.PathEscape(id)+"/retry", struct{}{}))
}
