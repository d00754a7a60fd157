package stacks

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/providers"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
)

// Resource is a cloud resource at the top level of a program that has one provider.
type Resource struct {
	Type, Name, ID string
	// Properties are enough for the provider to read the resource.
	Properties map[string]any
}

// Repair makes a stack usable after an operation that failed or was killed. It frees the lock, drops the
// records of unfinished steps, and makes the state hold the resource if it is live and ours, and else not.
// It touches nothing in the cloud. No engine may be alive on the stack.
//
// The resource is written into the state, not imported: an import is followed by an update, which fails
// again if the container is broken, and leaves deletion protection on.
func (e *Engine) Repair(ctx context.Context, stack Stack, subject Resource, ours bool) error {
	return e.inWorkspace(ctx, Request{Stack: stack}, func(w *workspace) error {
		if err := w.stack.Cancel(ctx); err != nil {
			return err
		}
		exported, err := w.stack.Export(ctx)
		if err != nil {
			return err
		}
		var state apitype.DeploymentV3
		if err := json.Unmarshal(exported.Deployment, &state); err != nil {
			return err
		}

		urn := resource.NewURN(tokens.QName(stack.Name), tokens.PackageName(projectName(stack.Name)), "", tokens.Type(subject.Type), subject.Name)
		held := slices.ContainsFunc(state.Resources, func(r apitype.ResourceV3) bool { return r.URN == urn })
		switch {
		case ours && !held:
			if err := add(&state, urn, subject); err != nil {
				return err
			}
		case !ours && held:
			forget(&state, urn)
		case len(state.PendingOperations) == 0:
			return nil
		}
		state.PendingOperations = nil
		if exported.Deployment, err = json.Marshal(state); err != nil {
			return err
		}
		return w.stack.Import(ctx, exported)
	})
}

func add(state *apitype.DeploymentV3, urn resource.URN, subject Resource) error {
	// A bridged provider keeps the id among the outputs too, and takes a resource without it for deleted.
	outputs := map[string]any{"id": subject.ID}
	maps.Copy(outputs, subject.Properties)
	entry := apitype.ResourceV3{
		URN: urn, Custom: true, ID: resource.ID(subject.ID), Type: urn.Type(), Inputs: subject.Properties, Outputs: outputs,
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

// forget drops a resource and all that depends on it. In a state, dependents come later.
func forget(state *apitype.DeploymentV3, urn resource.URN) {
	dropped := map[resource.URN]bool{urn: true}
	state.Resources = slices.DeleteFunc(state.Resources, func(r apitype.ResourceV3) bool {
		if dropped[r.Parent] || slices.ContainsFunc(r.Dependencies, func(on resource.URN) bool { return dropped[on] }) {
			dropped[r.URN] = true
		}
		return dropped[r.URN]
	})
}
