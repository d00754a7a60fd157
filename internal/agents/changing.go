package agents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/stoker/stoker/internal/fleet/runlog"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/shortcuts"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/programs/spec"
)

// longestWait is below the minute after which many clients give up on a call.
const longestWait = 45 * time.Second

type previewInput struct {
	Stack string `json:"stack" jsonschema:"env/name. The stack need not exist."`
	Spec  string `json:"spec" jsonschema:"The whole spec, as YAML or JSON. What it leaves out is removed."`
	Team  string `json:"team,omitempty" jsonschema:"The team that would own a new stack."`
	TTL   string `json:"ttl,omitempty" jsonschema:"For an experiment, as in 2d: a new stack is destroyed this long after its deployment."`
}

type deployInput struct {
	Preview          string `json:"preview" jsonschema:"The id of a run of preview_spec that has succeeded."`
	AllowReplacement bool   `json:"allowReplacement,omitempty" jsonschema:"Needed if the preview has a disruption. Ask the user first."`
}

// changeInput is in the input of each tool that changes a stack without a preview.
type changeInput struct {
	Stack     string `json:"stack" jsonschema:"env/name, in full."`
	RequestID string `json:"requestId,omitempty" jsonschema:"Any text of yours. A call that is repeated with the same one starts no second run."`
}

type scaleInput struct {
	changeInput
	Instances int    `json:"instances" jsonschema:"A pool's count, or a service's minimum."`
	For       string `json:"for,omitempty" jsonschema:"Go back after this long, as in 2h. Prefer that when you raise a count. Left out, the count stays."`
}

type rollbackInput struct {
	changeInput
	Version int `json:"version,omitempty" jsonschema:"A version that has been deployed. Left out, what ran before the latest deployment."`
}

type runInput struct {
	Run string `json:"run" jsonschema:"The run's id."`
}

type runResult struct {
	Run             string   `json:"run" jsonschema:"Its id."`
	Stack           string   `json:"stack"`
	Title           string   `json:"title"`
	Status          string   `json:"status" jsonschema:"queued, running, awaitingApproval, succeeded, failed, cancelled or interrupted."`
	Next            string   `json:"next,omitempty" jsonschema:"What to do now."`
	URL             string   `json:"url" jsonschema:"Its page in the portal."`
	Changes         []string `json:"changes,omitempty" jsonschema:"To the spec, and to the workload's access."`
	Disruption      string   `json:"disruption,omitempty" jsonschema:"replace or delete, if it takes the workload or a part of it down."`
	CostBefore      *price   `json:"costBefore,omitempty"`
	CostAfter       *price   `json:"costAfter,omitempty"`
	Warnings        []string `json:"warnings,omitempty"`
	ApprovalReasons []string `json:"approvalReasons,omitempty" jsonschema:"Why it needs approval, or for a preview, why the policy would ask for one."`
	Error           string   `json:"error,omitempty"`
	ServiceURL      string   `json:"serviceUrl,omitempty"`
}

func (t *tools) addChanging() {
	const waits = " It waits up to 45 seconds, and returns the run."
	add(t, &mcp.Tool{
		Name: "preview_spec", Title: "Preview a spec", Annotations: previews,
		Description: "Show what deploying a spec would change and cost. It saves nothing, and changes nothing at Google." + waits,
	}, t.preview)
	add(t, &mcp.Tool{
		Name: "deploy_preview", Title: "Deploy a preview", Annotations: changes,
		Description: "Deploy exactly what a preview showed, or nothing if the stack has changed since. It may need a person's approval. " +
			"Calling it again returns the same run." + waits,
	}, t.deploy)
	add(t, &mcp.Tool{
		Name: "scale_stack", Title: "Scale a stack", Annotations: changes,
		Description: "Set a pool's count or a service's minimum, and change nothing else. Each instance is billed, busy or not." + waits,
	}, t.scale)
	add(t, &mcp.Tool{
		Name: "park_stack", Title: "Park a stack", Annotations: changes,
		Description: "Switch a stack's GPUs off until it is resumed. A pool stops working, and a service stops answering." + waits,
	}, t.changeWith(t.fleet.Scaling.Park))
	add(t, &mcp.Tool{
		Name: "resume_stack", Title: "Resume a stack", Annotations: changes,
		Description: "End a park or a timed count, so that the spec's count holds again. That may start GPUs." + waits,
	}, t.changeWith(t.fleet.Scaling.Resume))
	add(t, &mcp.Tool{
		Name: "roll_back", Title: "Roll a stack back", Annotations: changes,
		Description: "Give all of a stack's work to an earlier revision. It stops a deployment in progress. Each call without a version goes one step further back." + waits,
	}, t.rollBack)
	add(t, &mcp.Tool{
		Name: "get_run", Title: "Wait for a run", Annotations: readsOnly,
		Description: "Get a run that another tool has started." + waits,
	}, func(ctx context.Context, actor model.Actor, in runInput) (runResult, error) {
		return t.await(ctx, actor, model.Run{ID: in.Run}, nil)
	})
}

// target takes no name without its environment, since a guess could change the wrong stack.
func (in changeInput) target() (model.RunTarget, error) {
	env, name, isWhole := strings.Cut(strings.ToLower(strings.TrimSpace(in.Stack)), "/")
	if !isWhole {
		return model.RunTarget{}, model.Errorf(model.Invalid, "Name the stack with its environment, as in prod/chat.")
	}
	return model.RunTarget{Env: env, Name: name, IdempotencyKey: in.RequestID}, nil
}

func optionalSpan(typed, field string) (time.Duration, error) {
	if typed == "" {
		return 0, nil
	}
	return model.ParseSpan(typed, field)
}

func (t *tools) preview(ctx context.Context, actor model.Actor, in previewInput) (runResult, error) {
	target, targetErr := changeInput{Stack: in.Stack}.target()
	ttl, ttlErr := optionalSpan(in.TTL, "ttl")
	if err := cmp.Or(targetErr, ttlErr); err != nil {
		return runResult{}, err
	}
	run, err := t.fleet.Runs.PreviewProposal(ctx, actor, runs.Proposal{RunTarget: target, Source: spec.Source{Text: []byte(in.Spec)}, Team: in.Team, TTL: ttl})
	return t.await(ctx, actor, run, err)
}

func (t *tools) deploy(ctx context.Context, actor model.Actor, in deployInput) (runResult, error) {
	preview, err := t.fleet.RunLog.Outline(ctx, actor, in.Preview)
	if err != nil {
		return runResult{}, err
	}
	if !preview.Type().Previews {
		return runResult{}, model.Errorf(model.Invalid, "That run is not a preview. Call preview_spec first.")
	}
	if disruption := disruptionOf(preview); disruption != "" && !in.AllowReplacement {
		return runResult{}, model.Errorf(model.Conflict,
			"This would %s the workload, or a part of it. If the user agrees, call again with allowReplacement.", disruption)
	}
	run, err := t.fleet.Runs.Start(ctx, actor, runs.Request{
		Env: preview.Env, Name: preview.StackName, Operation: model.OpUp, PreviewID: preview.ID, IdempotencyKey: "mcp " + preview.ID,
	})
	return t.await(ctx, actor, run, err)
}

func (t *tools) scale(ctx context.Context, actor model.Actor, in scaleInput) (runResult, error) {
	while, err := optionalSpan(in.For, "for")
	if err != nil {
		return runResult{}, err
	}
	return t.changeWith(func(ctx context.Context, actor model.Actor, target model.RunTarget) (model.Run, error) {
		return t.fleet.Scaling.Scale(ctx, actor, target, in.Instances, while)
	})(ctx, actor, in.changeInput)
}

func (t *tools) rollBack(ctx context.Context, actor model.Actor, in rollbackInput) (runResult, error) {
	return t.changeWith(func(ctx context.Context, actor model.Actor, target model.RunTarget) (model.Run, error) {
		return t.fleet.Shortcuts.RollBack(ctx, actor, shortcuts.Rollback{RunTarget: target, Version: in.Version})
	})(ctx, actor, in.changeInput)
}

// changeWith makes a tool of a method that starts a run.
func (t *tools) changeWith(
	start func(context.Context, model.Actor, model.RunTarget) (model.Run, error),
) func(context.Context, model.Actor, changeInput) (runResult, error) {
	return func(ctx context.Context, actor model.Actor, in changeInput) (runResult, error) {
		target, err := in.target()
		if err != nil {
			return runResult{}, err
		}
		run, err := start(ctx, actor, target)
		return t.await(ctx, actor, run, err)
	}
}

// await describes a run once it has ended or awaits approval, or after the longest wait. err is the error from starting it.
func (t *tools) await(ctx context.Context, actor model.Actor, run model.Run, err error) (runResult, error) {
	if err != nil {
		return runResult{}, err
	}
	isSettled := func(run model.Run) bool { return run.Status.Ended() || run.Status == model.RunAwaitingApproval }
	if _, err := t.fleet.RunLog.Await(ctx, actor, run.ID, time.After(longestWait), isSettled); err != nil {
		return runResult{}, err
	}
	o, err := t.fleet.RunLog.Outline(ctx, actor, run.ID)
	if err != nil {
		return runResult{}, err
	}
	var changed []string
	for _, change := range o.Diff {
		changed = append(changed, fmt.Sprintf("%s: %s → %s", change.Path, valueText(change.Old), valueText(change.New)))
	}
	result := runResult{
		Run: o.ID, Stack: o.StackRef(), Title: runtype.Title(o.Run), Status: string(o.Status), Next: nextStep(o), URL: t.url + words.RunPath(o.ID),
		Changes: shortList(slices.Concat(o.Access, changed)), Disruption: string(disruptionOf(o)), CostBefore: priceOf(o.Before), CostAfter: priceOf(o.After),
		Warnings: shortList(o.Warnings()), ApprovalReasons: o.WouldNeedApproval, Error: errorText(o.Error), ServiceURL: o.ServiceURL,
	}
	if o.Approval.Wanted() {
		result.ApprovalReasons = o.Approval.Reasons
	}
	return result, nil
}

func disruptionOf(o runlog.Outline) model.Disruption {
	if o.Disruption == "" && o.RemovesParts {
		return model.Deletes
	}
	return o.Disruption
}

func nextStep(o runlog.Outline) string {
	switch {
	case o.Status == model.RunAwaitingApproval:
		return "Nothing has changed yet. A person must approve it at its url. Do not ask again."
	case !o.Status.Ended():
		return "It goes on. Call get_run."
	case o.Obstacle != nil:
		return "It cannot be deployed. " + short(o.Obstacle.Message)
	case o.Spent != "":
		return o.Spent
	case runtype.IsDeployable(o.Run):
		return "Show the user the changes and the price. To go ahead, call deploy_preview with this run's id."
	default:
		return ""
	}
}
