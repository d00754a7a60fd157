package cloudrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"github.com/googleapis/gax-go/v2"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// One answer from Google proves little: a 403 or a 404 can be stray, and a read can be stale. What would surprise the caller
// is therefore asked again before it is believed.
const (
	confirmations = 3
	// firstPause doubles before each further read.
	firstPause = 50 * time.Millisecond
)

var (
	errStale             = errors.New("its answers are older than an earlier one")
	errChangedDuringRead = errors.New("the workload changed while it was being read")
)

// Query asks for one workload, and says what the caller knows of it.
type Query struct {
	Kind spec.Kind
	// Name is the full name, with the project and the region.
	Name string
	// Expected means that the workload may exist, so that its absence must be confirmed.
	Expected bool
	// Unlisted means that the caller has just listed the region and not found the workload, so Find need not list it
	// again.
	Unlisted bool
	// UID and Generation are from the last read or write. An earlier generation of that workload is never returned.
	UID        string
	Generation int64
	// WithoutCallers leaves out who may call a service, which is a request and a permission of its own.
	WithoutCallers bool
}

// QueryOf asks for a stack's workload at a full name, given what has been observed of it.
func QueryOf(stack model.Stack, name string) Query {
	return Query{
		Kind: stack.Spec.Kind, Name: name, Expected: stack.HasResources,
		UID: stack.Observed.UID, Generation: stack.Observed.Generation,
	}
}

// IsStale tells whether a read shows an older generation than the caller has already seen.
func (q Query) IsStale(live Live) bool {
	return live.Exists() && live.UID == q.UID && live.Generation < q.Generation
}

// IsSurprisedBy tells whether a read must be confirmed.
func (q Query) IsSurprisedBy(live Live) bool {
	if !live.Exists() {
		return q.Expected
	}
	return q.IsStale(live) || (q.UID != "" && live.UID != q.UID)
}

// Read reads a service, a worker pool or a job of which nothing is known.
func (c *Client) Read(ctx context.Context, kind spec.Kind, name string) (Live, error) {
	return c.Find(ctx, Query{Kind: kind, Name: name})
}

// Find reads a service, a worker pool or a job. It returns the zero Live if there is none.
func (c *Client) Find(ctx context.Context, q Query) (Live, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The policy of a known service is read at the same time as the service, since a person may be waiting for both.
	readPolicy := sync.OnceValues(func() (*iampb.Policy, error) { return c.servicePolicy(ctx, q.Name) })
	isKnownService := q.Kind == spec.KindService && q.Expected && q.UID != ""
	if isKnownService && !q.WithoutCallers {
		go func() { _, _ = readPolicy() }() // The call below gets the same result.
	}

	live, err := Confirm(ctx, func() (Live, error) { return c.get(ctx, q.Kind, q.Name) }, q.IsSurprisedBy)
	if err == nil && !live.Exists() && q.Expected && !q.Unlisted {
		live, err = c.findInList(ctx, q)
	}
	switch {
	case err != nil:
		return Live{}, err
	case q.IsStale(live):
		return Live{}, errStale
	case q.WithoutCallers:
		return live, nil
	case isKnownService && live.UID == q.UID:
		policy, err := readPolicy()
		if err != nil {
			return Live{}, err
		}
		if policy != nil {
			return c.withPolicy(ctx, live, policy)
		}
	}
	return c.WithCallers(ctx, live)
}

// Confirm repeats a read whose result is a surprise. It returns the first result that is none, or the last of several
// surprises in a row.
func Confirm[T any](ctx context.Context, read func() (T, error), surprises func(T) bool) (T, error) {
	for try := 1; ; try++ {
		result, err := read()
		if err != nil || try == confirmations || !surprises(result) {
			return result, err
		}
		if err := gax.Sleep(ctx, firstPause<<(try-1)); err != nil {
			return result, err
		}
	}
}

// confirmRefusal repeats a call that gets a 403, so that one stray 403 is not taken for a missing permission.
func confirmRefusal[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var callErr error
	result, err := Confirm(ctx, func() (result T, _ error) {
		result, callErr = call()
		return result, nil
	}, func(T) bool { return StatusOf(callErr) == http.StatusForbidden })
	return result, cmp.Or(err, callErr)
}

func (c *Client) get(ctx context.Context, kind spec.Kind, name string) (Live, error) {
	var w workload
	var err error
	switch kind {
	case spec.KindService:
		w, err = c.services.GetService(ctx, &runpb.GetServiceRequest{Name: name}, withRetries...)
	case spec.KindWorkerPool:
		w, err = c.pools.GetWorkerPool(ctx, &runpb.GetWorkerPoolRequest{Name: name}, withRetries...)
	default:
		w, err = c.jobs.GetJob(ctx, &runpb.GetJobRequest{Name: name}, withRetries...)
	}
	if err != nil {
		return Live{}, ignoreStatuses(err, http.StatusNotFound)
	}
	return c.withAutoscaling(ctx, liveOf(w))
}

// findInList looks for the workload in its region's list, as a second opinion on reads that found nothing. Without
// permission to list, those reads are believed.
func (c *Client) findInList(ctx context.Context, q Query) (Live, error) {
	parts := strings.Split(q.Name, "/")
	all, err := c.List(ctx, parts[1], parts[3], q.Kind, Unpaced)
	at := slices.IndexFunc(all, func(live Live) bool { return live.Name == path.Base(q.Name) })
	if at < 0 {
		return Live{}, ignoreStatuses(err, http.StatusForbidden)
	}
	return all[at], nil
}

// WithCallers adds who may call a service, and returns any other workload as it is. It returns the zero Live if the
// service has gone since it was read.
func (c *Client) WithCallers(ctx context.Context, live Live) (Live, error) {
	if _, isService := live.message.(*runpb.Service); !isService || live.policy != nil {
		return live, nil
	}
	policy, err := Confirm(ctx, func() (*iampb.Policy, error) { return c.servicePolicy(ctx, live.FullName()) }, isNil)
	if err != nil {
		return Live{}, err
	}
	if policy == nil {
		again, err := c.Find(ctx, Query{Kind: spec.KindService, Name: live.FullName(), Expected: true, WithoutCallers: true})
		if again.Exists() {
			err = errors.New("it has the service, but not who may call it")
		}
		return Live{}, err
	}
	return c.withPolicy(ctx, live, policy)
}

// servicePolicy returns nil if Google says that there is no such service.
func (c *Client) servicePolicy(ctx context.Context, name string) (*iampb.Policy, error) {
	policy, err := c.services.GetIamPolicy(ctx, policyRequest(name), withRetries...)
	return policy, ignoreStatuses(err, http.StatusNotFound)
}

func (c *Client) withPolicy(ctx context.Context, live Live, policy *iampb.Policy) (Live, error) {
	live.policy = policy
	live.Fingerprint += fmt.Sprintf("/%x", policy.GetEtag())
	return c.withIAP(ctx, live)
}

func policyRequest(resource string) *iampb.GetIamPolicyRequest {
	return &iampb.GetIamPolicyRequest{Resource: resource, Options: &iampb.GetPolicyOptions{RequestedPolicyVersion: withConditions}}
}

func isNil[T any](pointer *T) bool { return pointer == nil }
