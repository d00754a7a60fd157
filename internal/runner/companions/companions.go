// Package companions is the table of the resources that a stack has beside its workload: its own account, its stored
// secrets, a job's cron, and who may call a service. Each has a file here, which says how it is found, repaired, compared
// and deleted, and what it needs of Google. The file of the same name in package programs declares it.
//
// A companion can have two sorts of resource. One that outlives the workload, such as a secret, has the stack's id in its
// name. Its program lists it, so that a repair can look for it and a destroy can confirm that it is gone. A grant, such as
// an IAM member, goes with the resource that it is on. A repair writes it back into the state without looking for it.
package companions

import (
	"context"
	"slices"

	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/programs"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks"
	"github.com/stoker/stoker/stacks/event"
)

// Companion is one row of the table. Whatever does not apply to a companion is left out.
type Companion struct {
	// Feature names the companion in the doctor's report, which checks that API is enabled and that Stoker has Permissions.
	// Each of those is a collection followed by its verbs, and Role is the role that has them all.
	Feature, API, Role string
	Permissions        []string
	// Endpoints has the provider's variable for each API that the program calls, with its path in the emulator.
	Endpoints map[string]string

	// resourceType is Pulumi's type of the resource that outlives the workload. The next four are for that resource.
	// Only one companion registers each type of resource. Any other with that type leaves these five fields empty.
	resourceType string
	// exists treats a 403 as absent: Stoker cannot have created what it may not read.
	exists func(google *cloudrun.Client, ctx context.Context, id string) (bool, error)
	// isGone is for a resource that is known to have been created. Only a 404 makes it true.
	isGone func(google *cloudrun.Client, ctx context.Context, id string) (bool, error)
	delete func(google cloudrun.Writer, ctx context.Context, id string) error
	// isKeptWhenDropped means that the resource may stay after it has left the spec. Any other is confirmed to be gone.
	isKeptWhenDropped bool

	// grants lists the IAM resources that the program declares, with the ids and the inputs that they have after a deployment.
	grants func(Live) []stacks.Grant

	// driftPath turns the logical name of one of the companion's resources into the path of its drift. It is empty for
	// any other name.
	driftPath func(logicalName string) string
	// driftField, if set, may reword a drifted property. It tells whether it has.
	driftField func(*model.Field) bool
	// resourceOf is the reverse of driftPath: it names the resource under which a deep check reports a field.
	resourceOf func(path string) (step event.Step, isOwn bool)
}

var table []Companion

// add is called from each companion's file.
func add(c Companion) {
	hasSameType := func(other Companion) bool { return other.resourceType == c.resourceType }
	if c.resourceType != "" && slices.ContainsFunc(table, hasSameType) {
		panic("two companions say how to find a " + c.resourceType)
	}
	if c.resourceType != "" && (c.exists == nil || c.isGone == nil || c.delete == nil || c.Endpoints == nil) {
		panic("a companion needs exists, isGone, delete and Endpoints for its " + c.resourceType)
	}
	table = append(table, c)
}

// All lists the companions.
func All() []Companion { return slices.Clone(table) }

func of(resource programs.Resource) Companion {
	return table[slices.IndexFunc(table, func(c Companion) bool { return c.resourceType == resource.Type })]
}

// Exists tells whether one of a program's companions does.
func Exists(ctx context.Context, google *cloudrun.Client, resource programs.Resource) (bool, error) {
	return of(resource).exists(google, ctx, resource.ID)
}

// StillExists is Exists for a resource that a deployment is known to have made. That counts as live until Google says
// that it is gone, so that a permission which is missing for a while cannot make Stoker forget it.
func StillExists(ctx context.Context, google *cloudrun.Client, resource programs.Resource) (bool, error) {
	isGone, err := of(resource).isGone(google, ctx, resource.ID)
	return !isGone, err
}

// Delete deletes a resource that the engine has lost sight of.
func Delete(ctx context.Context, google cloudrun.Writer, resource programs.Resource) error {
	return of(resource).delete(google, ctx, resource.ID)
}

// Dropped returns the resources in earlier that are not in kept, and so must be deleted.
func Dropped(earlier, kept []programs.Resource) []programs.Resource {
	return slices.DeleteFunc(earlier, func(resource programs.Resource) bool {
		return of(resource).isKeptWhenDropped || slices.ContainsFunc(kept, func(other programs.Resource) bool { return other.ID == resource.ID })
	})
}

// Live is what a repair has found of a deployed stack.
type Live struct {
	// Spec is that of the last deployment that succeeded.
	Spec       spec.Spec
	Workload   stacks.Resource
	Companions []stacks.Resource
	// Account is the service account that the workload runs as.
	Account string
	// SecretHistory is nil for a stack that has never deployed a stored secret.
	SecretHistory *model.SecretHistory
}

// Grants lists the grants that a repair puts back in the state. A state without them would leave an account its access
// after the spec had taken that away.
func Grants(live Live) []stacks.Grant {
	var grants []stacks.Grant
	for _, c := range table {
		if c.grants != nil {
			grants = append(grants, c.grants(live)...)
		}
	}
	return grants
}

// Drift turns a step that a deployment of the desired spec would take into drifted fields. It is empty for the workload's
// own step, since the workload is compared directly, without the false differences that the engine reports.
func Drift(step event.Step) []model.Field {
	for _, c := range table {
		if c.driftPath != nil && c.driftPath(step.Name) != "" {
			return c.drift(step)
		}
	}
	return nil
}

func (c Companion) drift(step event.Step) []model.Field {
	path := c.driftPath(step.Name)
	if step.Op == event.OpCreate {
		return []model.Field{{Path: path, Desired: drift.Deleted.Desired, Live: drift.Deleted.Live}}
	}
	if step.Op != event.OpUpdate && step.Op != event.OpReplace {
		return nil
	}
	var fields []model.Field
	for _, change := range step.Changes {
		field := model.Field{Path: path + "." + change.Path, Desired: change.New, Live: change.Old}
		isReworded := c.driftField != nil && c.driftField(&field)
		if isReworded || field.Desired != nil { // Google fills in a dozen settings that the program leaves out.
			fields = append(fields, field)
		}
	}
	return fields
}

// ResourceOf names the companion's resource that a drifted field belongs to, if it belongs to one.
func ResourceOf(path string) (event.Step, bool) {
	for _, c := range table {
		if c.resourceOf == nil {
			continue
		}
		if step, isOwn := c.resourceOf(path); isOwn {
			return step, true
		}
	}
	return event.Step{}, false
}
