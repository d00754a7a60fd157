package cloudrun

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"

	"cloud.google.com/go/iam/apiv1/iampb"
	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/stoker/stoker/internal/cloudnames"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// Live is a resource as Google has it now. The zero Live means that there is none.
type Live struct {
	// Name is its short one.
	Name, UID string
	Labels    map[string]string
	// Fingerprint changes whenever someone changes the resource or who may call it.
	Fingerprint string
	Etag        string
	Reconciling bool
	// Failure is Google's reason, if the last change failed.
	Failure  string
	Template Template

	message workload
	policy  *iampb.Policy
}

// Template is what the templates of a revision and of a task have in common.
type Template interface {
	GetServiceAccount() string
	GetContainers() []*runpb.Container
	GetVolumes() []*runpb.Volume
	GetVpcAccess() *runpb.VpcAccess
	GetNodeSelector() *runpb.NodeSelector
	GetGpuZonalRedundancyDisabled() bool
	GetEncryptionKey() string
}

// Exists tells whether there is a resource.
func (l Live) Exists() bool { return l.UID != "" }

// NamesMode tells whether it is a service that states whether it scales by itself.
func (l Live) NamesMode() bool {
	service, _ := l.message.(*runpb.Service)
	return service.GetScaling().GetScalingMode() != runpb.ServiceScaling_SCALING_MODE_UNSPECIFIED
}

// BelongsTo tells whether the resource is a stack's own, given that it is where the stack has one.
func (l Live) BelongsTo(stack model.Stack) bool {
	return l.Exists() && (l.Labels[cloudnames.OwnerLabel] == stack.ID || l.UID == stack.ResourceUID)
}

func (c *Client) service(ctx context.Context, name string) (Live, error) {
	service, err := c.services.GetService(ctx, &runpb.GetServiceRequest{Name: name}, patience...)
	if err != nil {
		return Live{}, unless(err, http.StatusNotFound)
	}
	return c.WithCallers(ctx, liveOf(service))
}

// WithCallers adds who may call a service. It returns the zero Live if the service has gone.
func (c *Client) WithCallers(ctx context.Context, service Live) (Live, error) {
	const withConditions = 3
	policy, err := c.services.GetIamPolicy(ctx, &iampb.GetIamPolicyRequest{
		Resource: service.message.GetName(), Options: &iampb.GetPolicyOptions{RequestedPolicyVersion: withConditions},
	}, patience...)
	if err != nil {
		return Live{}, unless(err, http.StatusNotFound)
	}
	service.policy = policy
	service.Fingerprint += fmt.Sprintf("/%x", policy.GetEtag())
	return service, nil
}

func (c *Client) workerPool(ctx context.Context, name string) (Live, error) {
	pool, err := c.pools.GetWorkerPool(ctx, &runpb.GetWorkerPoolRequest{Name: name}, patience...)
	if err != nil {
		return Live{}, unless(err, http.StatusNotFound)
	}
	return liveOf(pool), nil
}

func (c *Client) job(ctx context.Context, name string) (Live, error) {
	job, err := c.jobs.GetJob(ctx, &runpb.GetJobRequest{Name: name}, patience...)
	if err != nil {
		return Live{}, unless(err, http.StatusNotFound)
	}
	return liveOf(job), nil
}

var readers = map[spec.Kind]func(*Client, context.Context, string) (Live, error){
	spec.KindService: (*Client).service, spec.KindWorkerPool: (*Client).workerPool, spec.KindJob: (*Client).job,
}

// Read reads a service, a worker pool or a job by its full name.
func (c *Client) Read(ctx context.Context, kind spec.Kind, name string) (Live, error) {
	return readers[kind](c, ctx, name)
}

// Observe is the reading of a workload, with Google's reason if a job's latest execution failed.
func (c *Client) Observe(ctx context.Context, live Live) model.Observation {
	reading := live.Reading()
	if trouble := reading.Trouble; trouble != nil && trouble.Problem == model.ExecutionFailed {
		execution, _ := c.Execution(ctx, live.message.GetName(), trouble.Execution) // It failed, with or without a reason.
		trouble.Message = cmp.Or(execution.Failure, "Google gave no reason.")
	}
	return model.Observation{Reading: reading}
}

type metadata interface {
	proto.Message
	GetLabels() map[string]string
	GetAnnotations() map[string]string
}

type workload interface {
	metadata
	GetName() string
	GetUid() string
	GetEtag() string
	GetGeneration() int64
	GetReconciling() bool
	GetTerminalCondition() *runpb.Condition
	GetLastModifier() string
	GetUpdateTime() *timestamppb.Timestamp
	GetBinaryAuthorization() *runpb.BinaryAuthorization
}

// templatesOf returns what labels a workload's revisions or executions, and what describes their instances.
func templatesOf(w workload) (metadata, Template) {
	switch w := w.(type) {
	case *runpb.Service:
		return w.GetTemplate(), w.GetTemplate()
	case *runpb.WorkerPool:
		return w.GetTemplate(), w.GetTemplate()
	default:
		execution := w.(*runpb.Job).GetTemplate()
		return execution, execution.GetTemplate()
	}
}

func templateMetadata(w workload) metadata {
	labelled, _ := templatesOf(w)
	return labelled
}

func liveOf(w workload) Live {
	live := Live{
		Name: path.Base(w.GetName()), UID: w.GetUid(), Etag: w.GetEtag(), Labels: w.GetLabels(), Reconciling: w.GetReconciling(),
		Fingerprint: fmt.Sprintf("%s/%d", w.GetUid(), w.GetGeneration()), message: w,
	}
	_, live.Template = templatesOf(w)
	if condition := w.GetTerminalCondition(); condition.GetState() == runpb.Condition_CONDITION_FAILED {
		live.Failure = cmp.Or(condition.GetMessage(), "Google gave no reason.")
	}
	return live
}
