package api

import (
	"time"

	"github.com/stoker/stoker/internal/cost"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

type reply[T any] struct{ Body T }

type list[T any] struct {
	Items []T    `json:"items" nullable:"false"`
	Next  string `json:"next" doc:"Pass it as after to get the next page. Empty on the last."`
}

func listOf[From, To any](page fleet.Page[From], convert func(From) To) *reply[list[To]] {
	return &reply[list[To]]{list[To]{each(page.Items, convert), page.Next}}
}

// each never returns nil, which would be sent as null.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

type stack struct {
	ID             string            `json:"id" doc:"Never changes. It is the value of the resource's stoker-stack label."`
	Env            string            `json:"env"`
	Name           string            `json:"name"`
	Team           string            `json:"team"`
	Spec           spec.Spec         `json:"spec" doc:"That of the latest version."`
	Version        int               `json:"version"`
	AppliedVersion int               `json:"appliedVersion" doc:"0 while none is deployed."`
	Status         model.StackStatus `json:"status" enum:"notDeployed,deploying,deployed,failed,incomplete,missing,destroying,destroyed"`
	Intent         model.Intent      `json:"intent" enum:"absent,running,parked"`
	HoldsResources bool              `json:"holdsResources" doc:"True unless Stoker knows that nothing of the stack is in the cloud."`
	Outputs        map[string]string `json:"outputs" doc:"Once deployed: consoleUrl; unless it is a job, readyRevision; for a service, url."`
	Cost           cost.Estimate     `json:"cost" doc:"Of the latest version: an estimate at list price, in US dollars."`
	LiveCost       cost.Estimate     `json:"liveCost" doc:"Of what runs now."`
	Capacity       *capacity         `json:"capacity,omitempty" doc:"What Stoker has set, while there is a workload."`
	Override       *model.Override   `json:"override,omitempty"`
	Hold           *model.Hold       `json:"hold,omitempty"`
	Expiry         *model.Expiry     `json:"expiry,omitempty"`
	Drift          finding           `json:"drift"`
	NeedsAttention bool              `json:"needsAttention"`
	CreatedAt      time.Time         `json:"createdAt"`
	UpdatedAt      time.Time         `json:"updatedAt"`
}

type capacity struct {
	Instances int          `json:"instances" doc:"A pool's count or a service's minimum. With external, the most that the autoscaler may run."`
	Source    model.Source `json:"source" enum:"spec,schedule,override,parked,external"`
}

func capacityOf(c model.Capacity) *capacity {
	if c.Source == "" {
		return nil
	}
	return new(capacity(c))
}

func stackOf(s fleet.Stack) stack {
	if s.Outputs == nil {
		s.Outputs = map[string]string{}
	}
	return stack{
		Capacity: capacityOf(s.Capacity), Override: s.Override, Hold: s.Hold, Expiry: s.Expiry, Drift: findingOf(s.Drift), NeedsAttention: s.NeedsAttention(),
		ID: s.ID, Env: s.Env, Name: s.Name, Team: s.Team, Spec: s.Spec, Version: s.Version, AppliedVersion: s.AppliedVersion,
		Status: s.Status, Intent: s.Intent, HoldsResources: s.HoldsResources, Outputs: s.Outputs, Cost: s.Cost, LiveCost: s.LiveCost,
		CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
	}
}

type specVersion struct {
	Version   int           `json:"version"`
	Parent    int           `json:"parent" doc:"The version that it was made from, or 0."`
	Spec      spec.Spec     `json:"spec"`
	Cost      cost.Estimate `json:"cost"`
	Author    string        `json:"author"`
	CreatedAt time.Time     `json:"createdAt"`
}

type run struct {
	ID          string           `json:"id"`
	Stack       string           `json:"stack" example:"sandbox/transcriber"`
	Operation   model.Operation  `json:"operation" enum:"preview,up,refresh,destroy,drift,scale,resolve"`
	Cause       model.Cause      `json:"cause" enum:"request,scale,override,overrideEnded,schedule,restore,park,resume,expiry,revert,adopt,accept,dailyCheck"`
	Capacity    *capacity        `json:"capacity,omitempty" doc:"What a scale, a preview or an up asks for, once it has started."`
	Fields      []string         `json:"fields,omitempty" doc:"The drift that it resolves."`
	Status      model.RunStatus  `json:"status" enum:"queued,awaitingApproval,running,succeeded,failed,cancelled,interrupted"`
	Version     int              `json:"version" doc:"The spec version, pinned when the run was accepted. A scale, a revert and a deep check take the one that is applied when they start."`
	Preview     string           `json:"preview,omitempty" doc:"The preview that an up keeps to."`
	Ahead       int              `json:"ahead,omitempty" doc:"How many of the stack's runs a queued one waits for."`
	WaitingFor  string           `json:"waitingFor,omitempty" enum:"earlierRuns,repair,worker" doc:"What keeps a queued run from starting."`
	Cancelling  bool             `json:"cancelling,omitempty"`
	Changes     event.Changes    `json:"changes" doc:"Cloud resources only."`
	Disruption  model.Disruption `json:"disruption,omitempty" enum:"replace,delete" doc:"Set if the run takes the workload itself down, or for a preview, would."`
	LogExpired  bool             `json:"logExpired,omitempty" doc:"Only the last of its events is still kept."`
	Error       *model.RunError  `json:"error,omitempty"`
	Approval    *model.Approval  `json:"approval,omitempty" doc:"Set if the policy asks for one."`
	RequestedBy string           `json:"requestedBy"`
	Via         model.Channel    `json:"via"`
	CreatedAt   time.Time        `json:"createdAt"`
	StartedAt   time.Time        `json:"startedAt,omitzero" required:"false"`
	FinishedAt  time.Time        `json:"finishedAt,omitzero" required:"false"`
}

func runOf(r model.Run) run {
	var order model.Order
	if r.Order != nil {
		order = *r.Order
	}
	return run{
		Cause: r.Cause, Capacity: capacityOf(r.Capacity), Fields: order.Paths, Approval: r.Approval,
		ID: r.ID, Stack: r.StackRef(), Operation: r.Operation, Status: r.Status, Version: r.Version, Preview: r.PreviewID,
		Ahead: r.Ahead, Cancelling: r.Cancellation != model.NotCancelled && !r.Status.Ended(), Changes: r.Changes, Error: r.Error,
		WaitingFor: r.WaitingFor(), Disruption: r.Disruption, LogExpired: r.LogExpired,
		RequestedBy: r.Actor, Via: r.Via, CreatedAt: r.CreatedAt, StartedAt: r.StartedAt, FinishedAt: r.FinishedAt,
	}
}
