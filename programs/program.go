// Package programs turns a spec into an inline Pulumi program.
//
// The logical names of the resources are a stored format: changing one replaces what is deployed.
package programs

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"

	"github.com/pulumi/pulumi-gcp/sdk/v9/go/gcp"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/stoker/stoker/programs/spec"
)

// OwnerLabel is the label that marks a live resource as one stack's. Its value is the stack's id.
const OwnerLabel = "stoker-stack"

const (
	providerName      = "gcp"
	workloadName      = "workload"
	invokersName      = "invokers"
	rolloutAnnotation = "stoker-rollout"
)

// Deployment is what a program is built from.
type Deployment struct {
	// Spec is as spec.Parse returned it.
	Spec    spec.Spec
	Project string
	StackID string
	// Rollout makes a new revision from an unchanged spec each time that it rises.
	Rollout int
}

// Workload is how a program's main resource stands in Pulumi's state. It is enough to put a live
// resource back there after a create that Pulumi did not record; a refresh reads the rest.
type Workload struct {
	Type, Name, ID string
	Properties     map[string]any
}

func (d Deployment) workload(typeToken, collection string) Workload {
	return Workload{
		Type: typeToken,
		Name: workloadName,
		ID:   fmt.Sprintf("projects/%s/locations/%s/%s/%s", d.Project, d.Spec.Region, collection, d.Spec.CloudName()),
		Properties: map[string]any{
			"project": d.Project, "location": d.Spec.Region, "name": d.Spec.CloudName(), "deletionProtection": false,
		},
	}
}

// provider is the one provider of every resource, whichever SDK declares it. Endpoints and credentials
// reach it through its environment: as inputs they would be stored, and used by every later destroy.
func (d Deployment) provider(ctx *pulumi.Context) (pulumi.ResourceOption, error) {
	unset := pulumi.ToOutput((*string)(nil)).(pulumi.StringPtrOutput)
	provider, err := gcp.NewProvider(ctx, providerName, &gcp.ProviderArgs{
		Project: pulumi.String(d.Project),
		// Given nil, the SDK would read these from Stoker's own environment.
		Region: unset, Zone: unset,
		// The default is 10 seconds, which every step would then take at the least.
		PollInterval: pulumi.String("2s"),
	})
	if err != nil {
		return nil, err
	}
	return pulumi.Provider(provider), nil
}

func workloadOptions(provider pulumi.ResourceOption) []pulumi.ResourceOption {
	// A GPU container may take 30 minutes to start; the provider's own limit is 20.
	const limit = "40m"
	return []pulumi.ResourceOption{
		provider,
		pulumi.DeleteBeforeReplace(true), // Names are fixed, and GPUs must never double.
		pulumi.Timeouts(&pulumi.CustomTimeouts{Create: limit, Update: limit, Delete: limit}),
	}
}

func (d Deployment) labels() pulumi.StringMap {
	labels := pulumi.ToStringMap(d.Spec.Labels)
	labels[OwnerLabel] = pulumi.String(d.StackID)
	return labels
}

func (d Deployment) templateAnnotations() pulumi.StringMapInput {
	if d.Rollout == 0 {
		return nil
	}
	return pulumi.StringMap{rolloutAnnotation: pulumi.String(strconv.Itoa(d.Rollout))}
}

// limits always names both cpu and memory: one that Google fills in would show as a change for ever.
func (d Deployment) limits(container int) pulumi.StringMap {
	c := d.Spec.Containers[container]
	limits := pulumi.StringMap{"cpu": pulumi.String(c.CPU), "memory": pulumi.String(c.Memory)}
	if container == d.Spec.GPUContainer() {
		limits["nvidia.com/gpu"] = pulumi.String("1")
	}
	return limits
}

// exportComputed exports a value that Google decides. A preview would give the old value, and the saved
// plan would then refuse the new one.
func exportComputed(ctx *pulumi.Context, name string, value pulumi.Output) {
	if ctx.DryRun() {
		value = pulumi.UnsafeUnknownOutput(nil)
	}
	ctx.Export(name, value)
}

func (d Deployment) export(ctx *pulumi.Context, readyRevision pulumi.StringOutput, consolePage string) {
	exportComputed(ctx, "readyRevision", readyRevision.ApplyT(func(name string) string {
		_, short := path.Split(name)
		return short
	}))
	ctx.Export("consoleUrl", pulumi.String(fmt.Sprintf("https://console.cloud.google.com/run/%s/%s/%s?project=%s",
		consolePage, d.Spec.Region, d.Spec.CloudName(), url.QueryEscape(d.Project))))
}

func sortedNames(env map[string]string) []string { return slices.Sorted(maps.Keys(env)) }

func optionalString(text string) pulumi.StringPtrInput {
	if text == "" {
		return nil
	}
	return pulumi.String(text)
}

func optionalStrings(list []string) pulumi.StringArrayInput {
	if len(list) == 0 {
		return nil
	}
	return pulumi.ToStringArray(list)
}
