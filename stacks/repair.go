package stacks

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/providers"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

// Truth is what the cloud holds of a stack.
type Truth struct {
	Workload Resource
	// Ours means that the workload is live, and the stack's own.
	Ours bool
	// Settings are properties of the workload that exist only in the state.
	Settings map[string]any
	// Companions are other resources that are live, and the stack's own.
	Companions []Resource
}

// Repair makes a stack usable after an operation that failed or was killed. It frees the lock, drops the
// records of unfinished steps, and makes the state agree with the truth. It tells whether the state then
// holds any cloud resource. It touches nothing in the cloud. No engine may be alive on the stack.
//
// A resource is written into the state, not imported: an import is followed by an update, which fails
// again if the container is broken, and leaves deletion protection on.
func (e *Engine) Repair(ctx context.Context, stack Stack, truth Truth) (holdsAny bool, err error) {
	err = e.inWorkspace(ctx, Request{Stack: stack}, func(w *workspace) error {
		if err := w.stack.Cancel(ctx); err != nil {
			return err
		}
		return w.editState(ctx, func(state *apitype.DeploymentV3) error {
			state.PendingOperations = nil
			live := truth.Companions
			if truth.Ours {
				live = append(slices.Clone(live), truth.Workload)
			} else {
				forget(state, w.urn(truth.Workload))
			}
			for _, r := range live {
				if err := add(state, w.urn(r), r); err != nil {
					return err
				}
			}
			if at := indexOf(state, w.urn(truth.Workload)); at >= 0 {
				maps.Copy(state.Resources[at].Inputs, truth.Settings)
				maps.Copy(state.Resources[at].Outputs, truth.Settings)
			}
			holdsAny = slices.ContainsFunc(state.Resources, func(r apitype.ResourceV3) bool { return r.Custom && !providers.IsProviderType(r.Type) })
			return nil
		})
	})
	return holdsAny, err
}

func add(state *apitype.DeploymentV3, urn resource.URN, subject Resource) error {
	if indexOf(state, urn) >= 0 {
		return nil
	}
	// A bridged provider keeps the id among the outputs too, and takes a resource without it for deleted.
	outputs := map[string]any{"id": subject.ID}
	maps.Copy(outputs, subject.Properties)
	entry := apitype.ResourceV3{
		URN: urn, Custom: true, ID: resource.ID(subject.ID), Type: urn.Type(), Inputs: maps.Clone(subject.Properties), Outputs: outputs,
	}
	for _, other := range state.Resources {
		if other.Type == resource.RootStackType {
			entry.Parent = other.URN
		} else if providers.IsProviderType(other.Type) {
			entry.Provider = string(other.URN) + "::" + string(other.ID)
		}
	}
	if entry.Provider == "" {
		return errors.New("the resource is live, but its Pulumi state is empty; restore the state from a backup")
	}
	state.Resources = append(state.Resources, entry)
	return nil
}

// forget drops a resource, and those that are deleted with it. The rest no longer depend on them.
func forget(state *apitype.DeploymentV3, urn resource.URN) {
	dropped := map[resource.URN]bool{}
	state.Resources = slices.DeleteFunc(state.Resources, func(r apitype.ResourceV3) bool {
		dropped[r.URN] = r.URN == urn || r.DeletedWith == urn
		return dropped[r.URN]
	})
	isDropped := func(on resource.URN) bool { return dropped[on] }
	for i := range state.Resources {
		r := &state.Resources[i]
		r.Dependencies = slices.DeleteFunc(r.Dependencies, isDropped)
		for property, on := range r.PropertyDependencies {
			r.PropertyDependencies[property] = slices.DeleteFunc(on, isDropped)
		}
	}
}
