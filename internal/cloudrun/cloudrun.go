// Package cloudrun reads live resources through Google's Go client.
package cloudrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	run "cloud.google.com/go/run/apiv2"
	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/googleapis/gax-go/v2"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
)

// EmulatorToken is the access token that is sent to an emulator, which takes any.
const EmulatorToken = "emulator"

// Client reads one Cloud Run API.
type Client struct {
	services *run.ServicesClient
	pools    *run.WorkerPoolsClient
}

// Options returns what Google's clients need to reach an emulator or, if emulatorURL is empty, Google with
// Application Default Credentials.
func Options(emulatorURL string) []option.ClientOption {
	if emulatorURL == "" {
		return nil
	}
	token := oauth2.StaticTokenSource(&oauth2.Token{AccessToken: EmulatorToken})
	return []option.ClientOption{
		option.WithEndpoint(emulatorURL),
		option.WithHTTPClient(&http.Client{Transport: &oauth2.Transport{Source: token}}),
	}
}

// New makes a client. See Options for emulatorURL.
func New(ctx context.Context, emulatorURL string) (*Client, error) {
	services, err := run.NewServicesRESTClient(ctx, Options(emulatorURL)...)
	if err != nil {
		return nil, err
	}
	pools, err := run.NewWorkerPoolsRESTClient(ctx, Options(emulatorURL)...)
	if err != nil {
		return nil, errors.Join(err, services.Close())
	}
	return &Client{services, pools}, nil
}

// Close releases the client.
func (c *Client) Close() error { return errors.Join(c.services.Close(), c.pools.Close()) }

// Live is a resource as Google has it now. The zero Live means that there is none.
type Live struct {
	UID    string
	Labels map[string]string
	// Fingerprint changes whenever someone changes the resource or who may call it.
	Fingerprint string
	Reconciling bool
	// Failure is Google's reason, if the last change failed.
	Failure string
}

// Exists tells whether there is a resource.
func (l Live) Exists() bool { return l.UID != "" }

var patience = []gax.CallOption{gax.WithTimeout(30 * time.Second), gax.WithRetry(func() gax.Retryer {
	return gax.OnHTTPCodes(gax.Backoff{Initial: 200 * time.Millisecond, Max: 5 * time.Second, Multiplier: 2},
		http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable)
})}

// Service reads a service by its full name.
func (c *Client) Service(ctx context.Context, name string) (Live, error) {
	service, err := c.services.GetService(ctx, &runpb.GetServiceRequest{Name: name}, patience...)
	if err != nil {
		return Live{}, unlessNotFound(err)
	}
	policy, err := c.services.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{Resource: name}, patience...)
	if err != nil {
		return Live{}, unlessNotFound(err)
	}
	live := liveOf(service)
	live.Fingerprint += fmt.Sprintf("/%x", policy.GetEtag())
	return live, nil
}

// WorkerPool reads a worker pool by its full name.
func (c *Client) WorkerPool(ctx context.Context, name string) (Live, error) {
	pool, err := c.pools.GetWorkerPool(ctx, &runpb.GetWorkerPoolRequest{Name: name}, patience...)
	if err != nil {
		return Live{}, unlessNotFound(err)
	}
	return liveOf(pool), nil
}

type workload interface {
	GetUid() string
	GetLabels() map[string]string
	GetGeneration() int64
	GetReconciling() bool
	GetTerminalCondition() *runpb.Condition
}

func liveOf(w workload) Live {
	live := Live{
		UID: w.GetUid(), Labels: w.GetLabels(), Reconciling: w.GetReconciling(),
		Fingerprint: fmt.Sprintf("%s/%d", w.GetUid(), w.GetGeneration()),
	}
	if condition := w.GetTerminalCondition(); condition.GetState() == runpb.Condition_CONDITION_FAILED {
		live.Failure = cmp.Or(condition.GetMessage(), "Google gave no reason.")
	}
	return live
}

// unlessNotFound also cuts Google's error down to its message.
func unlessNotFound(err error) error {
	answer, answered := errors.AsType[*googleapi.Error](err)
	switch {
	case answered && answer.Code == http.StatusNotFound:
		return nil
	case answered && answer.Message != "":
		return errors.New(answer.Message)
	default:
		return err
	}
}
