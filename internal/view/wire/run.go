package wire

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/stacks/event"
)

// Run is one operation on a stack.
type Run struct {
	ID          string           `json:"id"`
	Stack       string           `json:"stack" example:"sandbox/transcriber"`
	Operation   model.Operation  `json:"operation" enum:"preview,up,refresh,destroy,drift,scale,split,resolve"`
	Cause       Cause            `json:"cause"`
	Capacity    *Capacity        `json:"capacity,omitempty" doc:"What a scale, a preview or an up asks for, once it has started."`
	Fields      []string         `json:"fields,omitempty" doc:"The drift that it resolves."`
	Status      model.RunStatus  `json:"status" enum:"queued,awaitingApproval,running,succeeded,failed,cancelled,interrupted"`
	Version     int              `json:"version" doc:"The spec version, pinned when the run was accepted. Any other than a preview or an up of the latest version builds on the one that is applied when it starts."`
	Revision    string           `json:"revision,omitempty" doc:"The one that a deployment made or left ready, or that a rollback goes to."`
	Images      []string         `json:"images,omitempty" doc:"Those that an image deployment or a promotion brings."`
	Canary      int              `json:"canary,omitempty" doc:"The percent that the new revision gets."`
	Warnings    []string         `json:"warnings,omitempty"`
	Preview     string           `json:"preview,omitempty" doc:"The preview that an up keeps to."`
	Proposal    bool             `json:"proposal,omitempty" doc:"The run is of a proposed spec, which is not saved. version is then the latest one, or 0 for a new stack."`
	Ahead       int              `json:"ahead,omitempty" doc:"How many of the stack's runs a queued one waits for."`
	WaitingFor  string           `json:"waitingFor,omitempty" enum:"earlierRuns,repair,worker" doc:"What keeps a queued run from starting."`
	Cancelling  bool             `json:"cancelling,omitempty"`
	Changes     event.Changes    `json:"changes" doc:"Cloud resources only."`
	Disruption  model.Disruption `json:"disruption,omitempty" enum:"replace,delete" doc:"Set if the run takes the workload itself down, or for a preview, would."`
	LogExpired  bool             `json:"logExpired,omitempty" doc:"Only the last of its events is still kept."`
	Error       *model.RunError  `json:"error,omitempty"`
	Approval    *model.Approval  `json:"approval,omitempty" doc:"Set if the policy asks for one."`
	RequestedBy string           `json:"requestedBy"`
	ActingFor   string           `json:"actingFor,omitempty" doc:"The person for whom that bot asked."`
	TTLSeconds  int              `json:"ttlSeconds,omitempty" doc:"The time to live that the deployment gives its stack."`
	Via         model.Channel    `json:"via"`
	CreatedAt   time.Time        `json:"createdAt"`
	StartedAt   time.Time        `json:"startedAt,omitzero" required:"false"`
	FinishedAt  time.Time        `json:"finishedAt,omitzero" required:"false"`
}

// Cause is why there is a run.
type Cause model.Cause

// Schema gives the OpenAPI document the cause of each type of run, so that a new type needs no change here.
func (Cause) Schema(huma.Registry) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString}
	for _, cause := range runtype.Causes() {
		schema.Enum = append(schema.Enum, string(cause))
	}
	return schema
}

// RunOf converts a run.
func RunOf(r model.Run) Run {
	var params model.RunParams
	if r.Params != nil {
		params = *r.Params
	}
	shortcut := cmp.Or(r.Shortcut, &model.Shortcut{})
	return Run{
		Revision: cmp.Or(r.Revision, shortcut.To.Revision), Images: slices.Sorted(maps.Values(shortcut.Images)),
		Canary: shortcut.Percent, Warnings: r.Warnings(),
		Cause: Cause(r.Cause), Capacity: CapacityOf(r.Capacity), Fields: params.Paths, Approval: r.Approval,
		ID: r.ID, Stack: r.StackRef(), Operation: r.Operation, Status: r.Status, Version: r.Version, Preview: r.PreviewID,
		Ahead: r.Ahead, Cancelling: r.Cancellation != model.NotCancelled && !r.Status.Ended(), Changes: r.Changes, Error: r.Error,
		Proposal: r.Proposal != nil, WaitingFor: r.WaitingFor(), Disruption: r.Disruption, LogExpired: r.LogExpired,
		RequestedBy: r.Actor, ActingFor: r.ActsFor, TTLSeconds: int(r.TTL().Seconds()),
		Via: r.Via, CreatedAt: r.CreatedAt, StartedAt: r.StartedAt, FinishedAt: r.FinishedAt,
	}
}

// Capacity is a count, and what decides it.
type Capacity struct {
	Instances int          `json:"instances" doc:"A pool's count or a service's minimum. With external, the most that the autoscaler may run."`
	Source    model.Source `json:"source" enum:"spec,schedule,override,parked,external,manual,idle,backlog"`
}

// CapacityOf converts a capacity. It returns nil for the zero one.
func CapacityOf(c model.Capacity) *Capacity {
	if c.Source == "" {
		return nil
	}
	return new(Capacity(c))
}
