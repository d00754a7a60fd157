package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// ExecuteRequest asks for one execution of the job that is deployed.
type ExecuteRequest struct {
	Env, Name string
	// Container is the one that Args and Variables are for. By default it has the GPU, or else is the first.
	Container string
	// Args take the place of the container's, unless they are nil. Variables are laid over its own.
	Args      []string
	Variables map[string]string
	// IdempotencyKey makes a repeated request return the first one's execution.
	IdempotencyKey string
}

// Execute starts an execution.
func (f *Fleet) Execute(ctx context.Context, actor model.Actor, request ExecuteRequest) (Execution, error) {
	stack, err := f.jobStack(ctx, actor, request.Env, request.Name)
	if err != nil {
		return Execution{}, err
	}
	if request.IdempotencyKey == "" {
		execution, _, err := f.execute(ctx, stack, request)
		return execution, err
	}
	record, repeat, err := f.claimKey(ctx, actor, stack, request)
	if err != nil {
		return Execution{}, err
	} else if repeat {
		return f.Execution(ctx, actor, request.Env, request.Name, record.Execution)
	}

	ctx = context.WithoutCancel(ctx) // A caller that gave up will ask again, and must then find the outcome.
	execution, mayHaveStarted, failure := f.execute(ctx, stack, request)
	err = f.change(ctx, func(c *change) error {
		if !mayHaveStarted {
			return c.DeleteExecutionRequest(ctx, record)
		}
		if failure == nil {
			record.Execution = execution.ID
		}
		return c.PutExecutionRequest(ctx, record, c.now)
	})
	return execution, errors.Join(failure, err)
}

// claimKey stores the request before Google hears of it, since Google would start a job twice.
func (f *Fleet) claimKey(ctx context.Context, actor model.Actor, stack model.Stack, request ExecuteRequest) (record model.ExecutionRequest, repeat bool, err error) {
	if len(request.IdempotencyKey) > maxKeyBytes {
		return record, false, keyTooLong()
	}
	digest := f.key.Fingerprint(fmt.Sprintf("%q %t %q %q", request.Container, request.Args == nil, request.Args, request.Variables))
	err = f.change(ctx, func(c *change) (err error) {
		switch record, err = c.ExecutionRequest(ctx, stack.ID, actor.Name, request.IdempotencyKey); {
		case model.Is(err, model.NotFound):
			record = model.ExecutionRequest{StackID: stack.ID, Actor: actor.Name, Key: request.IdempotencyKey, Digest: digest}
			return c.PutExecutionRequest(ctx, record, c.now)
		case err != nil:
			return err
		case record.Digest != digest:
			return model.Errorf(model.Invalid, "This idempotency key was used for another request.")
		case record.Execution == "":
			return model.Errorf(model.Conflict, "This request was already sent, and Google has not answered it. Look at the job's executions before you start another.")
		}
		repeat = true
		return nil
	})
	return record, repeat, err
}

func (f *Fleet) execute(ctx context.Context, stack model.Stack, request ExecuteRequest) (_ Execution, mayHaveStarted bool, err error) {
	if stack.Status != model.StackDeployed {
		return Execution{}, false, model.Errorf(model.Conflict, "%s can run only while it is deployed; it is %s.", stack.Ref(), stack.Status)
	}
	if stack.Intent == model.IntentAbsent {
		return Execution{}, false, model.Errorf(model.Conflict, "%s is meant to be destroyed. To keep it, deploy it again.", stack.Ref())
	}
	if stack.Intent == model.IntentParked {
		return Execution{}, false, model.Errorf(model.Conflict, "%s is parked. Resume it first.", stack.Ref())
	}
	applied, err := appliedSpec(ctx, f.store.Reads, stack)
	if err != nil {
		return Execution{}, false, err
	}
	override, err := f.override(*applied, request)
	if err != nil {
		return Execution{}, false, err
	}
	job, err := f.liveJob(ctx, stack)
	if err != nil {
		return Execution{}, false, err
	}
	execution, err := job.client.Execute(ctx, job.name, job.etag, override)
	if err = fromGoogle(err); model.Is(err, model.Upstream) {
		return execution, true, model.Errorf(model.Upstream, "%v The job may have started; look at its executions before you start another.", err)
	}
	return execution, err == nil, err
}

// override holds the request to the rules of a spec's own args and env.
func (f *Fleet) override(job spec.Spec, request ExecuteRequest) (cloudrun.Override, error) {
	index := max(0, job.GPUContainer())
	if request.Container != "" {
		if index = slices.IndexFunc(job.Containers, func(c spec.Container) bool { return c.Name == request.Container }); index < 0 {
			return cloudrun.Override{}, model.Errorf(model.Invalid, "The deployed job has no container of that name.").At("container")
		}
	}
	container := &job.Containers[index]
	if request.Args != nil {
		container.Args = request.Args
	}
	env := map[string]string{}
	maps.Copy(env, container.Env)
	maps.Copy(env, request.Variables)
	container.Env = env
	document, err := json.Marshal(job)
	if err != nil {
		return cloudrun.Override{}, err
	}

	_, report := spec.Parse(spec.Source{Text: document, JSON: true}, f.catalog)
	var faults []spec.Fault
	for _, fault := range report.Errors { // The others are the deployed spec's, against a catalog that has changed.
		_, field, _ := strings.Cut(fault.Path, "].")
		if variable, isSecret := strings.CutPrefix(field, "secretEnv."); isSecret {
			faults = append(faults, spec.Fault{Path: "env." + variable, Message: "is a secret of the job, and cannot be overridden"})
		} else if fault.Path == "" || strings.HasPrefix(field, "env") || strings.HasPrefix(field, "args") {
			faults = append(faults, spec.Fault{Path: field, Message: fault.Message})
		}
	}
	if faults != nil {
		return cloudrun.Override{}, refusalOf(spec.Report{Errors: faults})
	}
	return cloudrun.Override{Container: container.Name, Args: request.Args, Env: request.Variables}, nil
}
