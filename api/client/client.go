// Package client is the Go client of Stoker's HTTP API. The stoker command uses it.
//
// A stack is one workload in one environment, and methods name it by a ref of the form env/name. A run is one
// operation on a stack. A method that starts a run, such as [Client.Apply] or [Client.Park], returns as soon as
// the server has accepted the run. Follow the run with [Client.Events], and read its result with [Client.Outline].
//
// A request that the server refuses returns an [*Error]. The reply types name only the commonly used fields. Most
// embed [Raw], which has the whole reply.
//
// For a Stoker behind Google's Identity-Aware Proxy, set [Client.IAPToken]. A refusal by the proxy is an [*IAPError].
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	defaultRetryFor = 5 * time.Minute
	// requestTimeout is longer than the longest wait that the client asks the server for.
	requestTimeout = 90 * time.Second
	maxReplyBytes  = 256 << 20
)

// Client talks to one Stoker server. After the server has answered once, the client retries each request that gets no
// answer. A request that starts a run or an execution carries an idempotency key, so it takes effect only once. The
// retry of any other request, such as an approval, may be refused because the first try worked.
type Client struct {
	// URL has no path, as in https://stoker.example.com.
	URL, Token string
	// NewToken, if set, gets a token in place of Token: at the first request, and again when the server refuses the last.
	// In a CI job it calls [Client.Exchange].
	NewToken func(context.Context) (string, error)
	// ActingFor is the address of the person for whom a bot asks. That person cannot approve what it asks for.
	ActingFor string
	// IAPToken, if set, takes each request through Identity-Aware Proxy. It is called again when its token has expired.
	IAPToken IAPTokenFunc
	// RetryFor is how long a request is retried. Zero means 5 minutes.
	RetryFor time.Duration
	// OnRetry, if set, is called with the cause before each retry.
	OnRetry func(error)
	// OnWarning, if set, is called with each reply's warning, such as that the token will soon be suspended.
	OnWarning func(string)

	newestToken atomic.Pointer[string]
	answered    atomic.Bool
	iapToken    atomic.Pointer[string]
}

// Error is the server's refusal of a request.
type Error struct {
	Raw
	Status int `json:"status"`
	// Code says what went wrong, as in notFound or quota. Unlike Detail, it stays the same between releases.
	Code   string `json:"code"`
	Detail string `json:"detail"`
	// Faults name the fields of the request that caused the refusal.
	Faults []Fault `json:"errors"`
}

func (e *Error) Error() string { return cmp.Or(e.Detail, http.StatusText(e.Status)) }

// Fault is one error or warning about a field.
type Fault struct {
	Location string `json:"location"`
	Message  string `json:"message"`
}

// Raw is embedded in replies, and keeps their original JSON.
type Raw struct {
	// JSON is the reply as it came, with the fields that this package does not name.
	JSON json.RawMessage `json:"-"`
}

func (r *Raw) setJSON(data []byte) { r.JSON = data }

type reply[T any] interface {
	*T
	setJSON([]byte)
}

func decode[T any, P reply[T]](data []byte) (*T, error) {
	value := new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return nil, fmt.Errorf("the reply is not Stoker's: %w", err)
	}
	P(value).setJSON(bytes.TrimSpace(data))
	return value, nil
}

// httpClient follows no redirect, so that the tokens go only to the address that they were given for.
var httpClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

type request struct {
	method, path string
	body         []byte
	header       http.Header
	// isAtRoot means that path is not under /api/v1. A request that isAnonymous carries no token of Stoker's.
	isAtRoot, isAnonymous bool
}

func get(path string, query url.Values) request {
	return request{method: http.MethodGet, path: strings.TrimSuffix(path+"?"+query.Encode(), "?")}
}

func post[T any](path string, body T) request {
	data, _ := json.Marshal(body) // Text and numbers always encode.
	header := http.Header{"Content-Type": {"application/json"}, "Idempotency-Key": {rand.Text()}}
	return request{method: http.MethodPost, path: path, body: data, header: header}
}

func put[T any](path string, body T) request {
	r := post(path, body)
	r.method = http.MethodPut
	return r
}

func remove(path string) request { return request{method: http.MethodDelete, path: path} }

// do sends a request once, and returns whatever answers it. iapToken may be empty.
func (c *Client) do(ctx context.Context, r request, iapToken string) (*http.Response, error) {
	if !r.isAtRoot {
		r.path = "/api/v1" + r.path
	}
	sent, err := http.NewRequestWithContext(ctx, r.method, strings.TrimRight(c.URL, "/")+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	maps.Copy(sent.Header, r.header)
	if !r.isAnonymous {
		sent.Header.Set("Authorization", "Bearer "+*cmp.Or(c.newestToken.Load(), &c.Token))
	}
	if c.ActingFor != "" {
		sent.Header.Set("Stoker-Acting-For", c.ActingFor)
	}
	if iapToken != "" { // IAP takes this header for itself, and then leaves Authorization alone.
		sent.Header.Set("Proxy-Authorization", "Bearer "+iapToken)
	}
	response, err := httpClient.Do(sent)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("%s cannot be reached: %w", c.URL, failed.Err)
	}
	return response, err
}

// open sends a request, and returns the response if it is a success. An error that a retry would not fix is
// wrapped in a backoff.PermanentError.
func (c *Client) open(ctx context.Context, r request) (*http.Response, error) {
	if c.NewToken == nil || r.isAnonymous {
		return c.openOnce(ctx, r)
	}
	if c.newestToken.Load() != nil {
		response, err := c.openOnce(ctx, r)
		if refusal, refused := errors.AsType[*Error](err); !refused || refusal.Status != http.StatusUnauthorized {
			return response, err
		}
	}
	token, err := c.NewToken(ctx)
	if err != nil {
		return nil, backoff.Permanent(err)
	}
	c.newestToken.Store(&token)
	return c.openOnce(ctx, r)
}

func (c *Client) openOnce(ctx context.Context, r request) (response *http.Response, err error) {
	if c.IAPToken != nil {
		response, err = c.doThroughIAP(ctx, r)
	} else {
		response, err = c.do(ctx, r, "")
	}
	if err != nil {
		return nil, err
	}
	if warning := response.Header.Get("Stoker-Warning"); warning != "" && c.OnWarning != nil {
		c.OnWarning(warning)
	}
	contentType := response.Header.Get("Content-Type")
	// The API never answers with a page. A proxy's sign-in page may have the status 200.
	if response.StatusCode/100 == 2 && !strings.HasPrefix(contentType, "text/html") && !isFromIAP(response) {
		c.answered.Store(true)
		return response, nil
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err == nil && strings.HasPrefix(contentType, "application/problem+json") {
		if refusal, err := decode[Error](data); err == nil {
			return nil, backoff.Permanent(refusal)
		}
	}
	switch to := response.Header.Get("Location"); {
	case isFromIAP(response):
		err = c.iapError(response.StatusCode, data)
	case to != "":
		err = fmt.Errorf("%s redirects to %s; give Stoker's own address", c.URL, to)
	default:
		err = fmt.Errorf("%s answered %s, and not as Stoker does; check the address", c.URL, response.Status)
	}
	// A 5xx may come from a proxy while Stoker restarts, so it is retried.
	if response.StatusCode < http.StatusInternalServerError {
		err = backoff.Permanent(err)
	}
	return nil, err
}

func retry[T any](ctx context.Context, c *Client, try func() (T, error)) (T, error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 200 * time.Millisecond
	pauses.MaxInterval = 5 * time.Second
	options := []backoff.RetryOption{
		backoff.WithBackOff(pauses),
		backoff.WithMaxElapsedTime(cmp.Or(c.RetryFor, defaultRetryFor)),
		backoff.WithNotify(func(err error, _ time.Duration) { c.notifyRetry(err) }),
	}
	if !c.answered.Load() { // A wrong address must not take minutes to show.
		options = append(options, backoff.WithMaxTries(1))
	}
	return backoff.Retry(ctx, try, options...)
}

func (c *Client) notifyRetry(why error) {
	if c.OnRetry != nil {
		c.OnRetry(why)
	}
}

func (c *Client) send(ctx context.Context, r request) ([]byte, error) {
	return retry(ctx, c, func() ([]byte, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		response, err := c.open(ctx, r)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		return io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	})
}

func call[T any, P reply[T]](ctx context.Context, c *Client, r request) (*T, error) {
	data, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	return decode[T, P](data)
}

// ask is for a request whose reply has no body.
func (c *Client) ask(ctx context.Context, r request) error {
	_, err := c.send(ctx, r)
	return err
}

// page is one page of a list.
type page struct {
	Raw
	Items []json.RawMessage
	Next  string
}

// callPage returns the items of one page, and the cursor of the next page if there is one.
func callPage[T any, P reply[T]](ctx context.Context, c *Client, r request) (items []*T, next string, err error) {
	got, err := call[page](ctx, c, r)
	if err != nil {
		return nil, "", err
	}
	items = make([]*T, len(got.Items))
	for i, data := range got.Items {
		items[i], err = decode[T, P](data)
		if err != nil {
			return nil, "", err
		}
	}
	return items, got.Next, nil
}

// list fetches pages until it has at least enough items. If enough is 0, it fetches them all.
func list[T any, P reply[T]](ctx context.Context, c *Client, path string, query url.Values, enough int) (items []*T, err error) {
	for {
		more, next, err := callPage[T, P](ctx, c, get(path, query))
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
		if next == "" || (enough > 0 && len(items) >= enough) {
			return items, nil
		}
		query.Set("after", next)
	}
}

// Identity is the owner of a token, with the environments that the token can see.
type Identity struct {
	Raw
	Name   string `json:"name"`
	Person string `json:"person"`
	Rights
	Environments []string `json:"environments"`
}

// Me returns the token's identity.
func (c *Client) Me(ctx context.Context) (*Identity, error) {
	return call[Identity](ctx, c, get("/me", nil))
}
