package stacks

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/events"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optdestroy"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optpreview"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optrefresh"
	"github.com/pulumi/pulumi/sdk/v3/go/auto/optup"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/stoker/stoker/stacks/event"
)

// Engine is a Pulumi CLI with its plugins and its state backend.
type Engine struct {
	// CLI is the path of the pulumi executable, of the same version as the Automation API.
	CLI     string
	Plugins []Plugin
	// StateURL is a self-managed backend, such as file:///dir?metadata=skip.
	StateURL   string
	Passphrase string
	// WorkDir holds the folders of running operations and of spares. No other Engine may use it.
	WorkDir string
	// SpareLifetime, if set, ends the spares once no operation has begun, and Expect has not been called, for so long.
	SpareLifetime time.Duration

	spares *spares
}

// Plugin is an installed resource provider. The engine never downloads a provider.
type Plugin struct{ Name, Version, Path string }

// Stack is one Pulumi stack, and the environment in which its providers run.
type Stack struct {
	Name string
	// Env holds NAME=value pairs. Nothing is inherited from this process.
	Env []string
	// Deadline, if set, is polled for the time at which the caller's lease on the stack ends. The engine is killed at
	// that time, even if this process is frozen.
	Deadline func() time.Time
}

// Operation is something to do to a stack.
type Operation string

// The operations. Each begins with a refresh, so that it works from what is really there.
const (
	Preview Operation = "preview"
	Up      Operation = "up"
	Refresh Operation = "refresh"
	Destroy Operation = "destroy"
)

// Request is one operation to run.
type Request struct {
	Stack     Stack
	Operation Operation
	// Program is needed by Preview and Up.
	Program pulumi.RunFunc
	// Plan, from a Preview's Result, limits an Up to what that preview showed.
	Plan []byte
	// Forget makes an Up remove some properties from the state first. If a program leaves out such a property, the
	// provider would otherwise send its live value again, and the property could never be unset.
	Forget *Forgotten
	// Secrets are masked wherever they appear in an event or an error.
	Secrets []string
	// Emit receives each event in order. The engine waits while Emit blocks.
	Emit func(event.Event)
	// Interrupt, once closed, lets the steps in progress finish and be recorded, and starts no more.
	Interrupt <-chan struct{}
	// Unattended means that nobody waits for the result, so the operation neither takes a spare nor keeps the spares alive.
	Unattended bool
}

// Forgotten names properties of one resource by their paths, as in template.containers[0].ports.
type Forgotten struct {
	Of    Resource
	Paths []string
}

// Result is what an operation did, or for a Preview what it would do.
type Result struct {
	Changes event.Changes
	// Outputs are the program's outputs after an Up. Plan is set by a Preview, for a later Request.Plan.
	Outputs map[string]string
	Plan    []byte
	// Found counts the resources that the refresh found to exist.
	Found int
}

// Create makes an empty stack, unless it exists.
func (e *Engine) Create(ctx context.Context, stack Stack) error {
	return e.inWorkspace(ctx, nil, Request{Stack: stack}, func(w *workspace) error {
		if err := w.stack.Workspace().CreateStack(ctx, stack.Name); err != nil && !auto.IsCreateStack409Error(err) {
			return err
		}
		return nil
	})
}

// Run runs an operation. When ctx is done the engine is killed at once, and the stack then needs Repair.
// A failure of the operation wraps an *Error; the result then counts the steps that did finish.
func (e *Engine) Run(ctx context.Context, request Request) (result Result, err error) {
	var ready *site
	if e.spares != nil && request.Unattended {
		ready = e.spares.start(request.Stack.Env).claim(ctx)
	} else if e.spares != nil {
		ready = e.spares.take(ctx, request.Stack.Env)
		defer e.spares.replaceSoon(request.Stack.Env)()
	}
	err = e.inWorkspace(ctx, ready, request, func(w *workspace) (err error) {
		stream, stop := w.reporter.listen()
		result.Plan, err = w.operate(ctx, request, stream)
		stop()
		result.Changes = w.reporter.changes
		result.Outputs = w.reporter.outputs
		result.Found = w.reporter.found
		return err
	})
	return result, err
}

func (w *workspace) operate(ctx context.Context, request Request, stream chan<- events.EngineEvent) (plan []byte, err error) {
	planFile := filepath.Join(w.Dir, "plan.json")
	switch request.Operation {
	case Preview:
		if _, err := w.stack.Preview(ctx, optpreview.Refresh(), optpreview.Plan(planFile), optpreview.EventStreams(stream)); err != nil {
			return nil, err
		}
		return os.ReadFile(planFile)
	case Up:
		options := []optup.Option{optup.EventStreams(stream)}
		if request.Forget == nil {
			options = append(options, optup.Refresh())
		} else if err := w.refreshAndForget(ctx, *request.Forget); err != nil {
			return nil, err
		}
		if request.Plan != nil {
			if err := os.WriteFile(planFile, request.Plan, 0o600); err != nil {
				return nil, err
			}
			options = append(options, optup.Plan(planFile))
		}
		_, err = w.stack.Up(ctx, options...)
	case Refresh:
		_, err = w.stack.Refresh(ctx, optrefresh.EventStreams(stream))
	case Destroy:
		_, err = w.stack.Destroy(ctx, optdestroy.Refresh(), optdestroy.EventStreams(stream))
	default:
		err = fmt.Errorf("unknown operation %q", request.Operation)
	}
	return nil, err
}

// Sweep ends the processes and removes the folders that a killed Engine left in WorkDir. Call it before
// the first operation: when it returns, no earlier engine is alive.
func (e *Engine) Sweep(ctx context.Context) error {
	left, err := os.ReadDir(e.WorkDir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range left {
		err = errors.Join(err, removeSite(ctx, filepath.Join(e.WorkDir, entry.Name())))
	}
	return err
}
