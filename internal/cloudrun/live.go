package cloudrun

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
)

// Live is a resource as Google has it now. The zero Live means that there is none.
type Live struct {
	UID    string
	Labels map[string]string
	// Fingerprint changes whenever someone changes the resource or who may call it.
	Fingerprint string
	Etag        string
	Reconciling bool
	// Failure is Google's reason, if the last change failed.
	Failure  string
	Template Template
}

// Template is what the templates of a revision and of a task have in common.
type Template interface {
	GetServiceAccount() string
	GetContainers() []*runpb.Container
	GetVpcAccess() *runpb.VpcAccess
}

// Exists tells whether there is a resource.
func (l Live) Exists() bool { return l.UID != "" }

// Service reads a service by its full name.
func (c *Client) Service(ctx context.Context, name string) (Live, error) {
	service, err := c.services.GetService(ctx, &runpb.GetServiceRequest{Name: name}, patience...)
	if err != nil {
		return Live{}, unless(err, http.StatusNotFound)
	}
	policy, err := c.services.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{Resource: name}, patience...)
	if err != nil {
		return Live{}, unless(err, http.StatusNotFound)
	}
	live := liveOf(service, service.GetTemplate())
	live.Fingerprint += fmt.Sprintf("/%x", policy.GetEtag())
	return live, nil
}

// WorkerPool reads a worker pool by its full name.
func (c *Client) WorkerPool(ctx context.Context, name string) (Live, error) {
	pool, err := c.pools.GetWorkerPool(ctx, &runpb.GetWorkerPoolRequest{Name: name}, patience...)
	if err != nil {
		return Live{}, unless(err, http.StatusNotFound)
	}
	return liveOf(pool, pool.GetTemplate()), nil
}

// Job reads a job by its full name.
func (c *Client) Job(ctx context.Context, name string) (Live, error) {
	job, err := c.jobs.GetJob(ctx, &runpb.GetJobRequest{Name: name}, patience...)
	if err != nil {
		return Live{}, unless(err, http.StatusNotFound)
	}
	return liveOf(job, job.GetTemplate().GetTemplate()), nil
}

// HasSecret tells whether a secret exists. One that may not be read, as when its API is off, cannot have
// been created either.
func (c *Client) HasSecret(ctx context.Context, name string) (bool, error) {
	_, err := c.secrets.GetSecret(ctx, &secretmanagerpb.GetSecretRequest{Name: name}, patience...)
	return err == nil, unless(err, http.StatusNotFound, http.StatusForbidden)
}

// HasCron is HasSecret for a job of Cloud Scheduler, which also refuses a region that it is not in.
func (c *Client) HasCron(ctx context.Context, name string) (bool, error) {
	_, err := c.scheduler.GetJob(ctx, &schedulerpb.GetJobRequest{Name: name}, patience...)
	return err == nil, unless(err, http.StatusNotFound, http.StatusForbidden, http.StatusBadRequest)
}

type workload interface {
	GetUid() string
	GetEtag() string
	GetLabels() map[string]string
	GetGeneration() int64
	GetReconciling() bool
	GetTerminalCondition() *runpb.Condition
}

func liveOf(w workload, template Template) Live {
	live := Live{
		UID: w.GetUid(), Etag: w.GetEtag(), Labels: w.GetLabels(), Reconciling: w.GetReconciling(), Template: template,
		Fingerprint: fmt.Sprintf("%s/%d", w.GetUid(), w.GetGeneration()),
	}
	if condition := w.GetTerminalCondition(); condition.GetState() == runpb.Condition_CONDITION_FAILED {
		live.Failure = cmp.Or(condition.GetMessage(), "Google gave no reason.")
	}
	return live
}
