package api

import (
	"time"

	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/programs/spec"
)

type reply[T any] struct{ Body T }

type list[T any] struct {
	Items []T    `json:"items" nullable:"false"`
	Next  string `json:"next" doc:"Pass it as after to get the next page. Empty on the last."`
}

func listOf[From, To any](page model.Page[From], convert func(From) To) *reply[list[To]] {
	return &reply[list[To]]{list[To]{each(page.Items, convert), page.Next}}
}

// each converts every item of a list. It never returns nil, which would be sent as null.
func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func stackOf(s inventory.Stack) wire.Stack {
	if s.Outputs == nil {
		s.Outputs = map[string]string{}
	}
	return wire.Stack{
		Capacity: wire.CapacityOf(s.Capacity), Pin: wire.PinOf(s.Pin), Override: s.Override, Hold: s.Hold, Expiry: s.Expiry,
		Drift: wire.FindingOf(s.Drift), NeedsAttention: s.NeedsAttention(), Git: s.Git, Temporary: s.Temporary,
		GPUUtilization: s.GPUUse, Idle: s.Idle, KeptUntil: s.KeptUntil, OutOfDate: s.Identity.OutOfDateReasons(), BacklogTrouble: s.BacklogTrouble(),
		ID: s.ID, Env: s.Env, Name: s.Name, Team: s.Team, Spec: s.Spec, Version: s.Version, AppliedVersion: s.AppliedVersion,
		Status: s.Status, Intent: s.Intent, HasResources: s.HasResources, Outputs: s.Outputs, Cost: s.Cost, LiveCost: s.LiveCost,
		Observed: wire.ObservedOf(s.Stack), Summary: s.Summary, Lowering: s.Lowering, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt,
	}
}

type specVersion struct {
	Version   int              `json:"version"`
	Parent    int              `json:"parent" doc:"The version that it was made from, or 0."`
	Spec      spec.Spec        `json:"spec"`
	Cost      cost.Estimate    `json:"cost"`
	Author    string           `json:"author"`
	Git       *model.GitOrigin `json:"git,omitempty" doc:"Set if the spec came from a repository."`
	CreatedAt time.Time        `json:"createdAt"`
}

func versionOf(v specs.Version) specVersion {
	return specVersion{v.Number, v.Parent, v.Spec, v.Cost, v.Author, v.Git, v.CreatedAt}
}
