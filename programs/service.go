package programs

import (
	"fmt"
	"slices"

	run "github.com/pulumi/pulumi-gcp/sdk/v8/go/gcp/cloudrunv2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/stoker/stoker/programs/spec"
)

// Service returns the program of a Cloud Run service. Its outputs are url, readyRevision and consoleUrl.
func Service(d Deployment) (pulumi.RunFunc, Workload) {
	return d.declareService, d.workload("gcp:cloudrunv2/service:Service", "services")
}

var ingressValues = map[spec.Ingress]pulumi.String{
	spec.IngressAll:          "INGRESS_TRAFFIC_ALL",
	spec.IngressInternal:     "INGRESS_TRAFFIC_INTERNAL_ONLY",
	spec.IngressLoadBalancer: "INGRESS_TRAFFIC_INTERNAL_LOAD_BALANCER",
}

func (d Deployment) declareService(ctx *pulumi.Context) error {
	provider, err := d.provider(ctx)
	if err != nil {
		return err
	}
	service, err := run.NewService(ctx, workloadName, &run.ServiceArgs{
		Name:               pulumi.String(d.Spec.CloudName()),
		Project:            pulumi.String(d.Project),
		Location:           pulumi.String(d.Spec.Region),
		Labels:             d.labels(),
		DeletionProtection: pulumi.Bool(false),
		Ingress:            ingressValues[d.Spec.Service.Ingress],
		// Left out, traffic would stay pinned wherever someone last put it.
		Traffics: run.ServiceTrafficArray{run.ServiceTrafficArgs{
			Type: pulumi.String("TRAFFIC_TARGET_ALLOCATION_TYPE_LATEST"), Percent: pulumi.Int(100),
		}},
		Template: d.serviceTemplate(),
	}, workloadOptions(provider)...)
	if err != nil {
		return err
	}

	// The binding is written even when empty, since only a binding removes an allUsers that someone added.
	_, err = run.NewServiceIamBinding(ctx, invokersName, &run.ServiceIamBindingArgs{
		Name:     service.Name,
		Project:  pulumi.String(d.Project),
		Location: pulumi.String(d.Spec.Region),
		Role:     pulumi.String("roles/run.invoker"),
		Members:  pulumi.ToStringArray(d.invokers()),
	}, provider, pulumi.DeletedWith(service))
	if err != nil {
		return err
	}
	exportComputed(ctx, "url", service.Uri)
	d.export(ctx, service.LatestReadyRevision, "detail")
	return nil
}

func (d Deployment) invokers() []string {
	members := slices.Clone(d.Spec.Service.Invokers)
	if d.Spec.Service.Public {
		members = append(members, "allUsers")
	}
	slices.Sort(members)
	return slices.Compact(members)
}

func (d Deployment) serviceTemplate() run.ServiceTemplateArgs {
	least, most := d.Spec.InstanceRange()
	template := run.ServiceTemplateArgs{
		Annotations:                   d.templateAnnotations(),
		Containers:                    d.serviceContainers(),
		ServiceAccount:                optionalString(d.Spec.ServiceAccount),
		Scaling:                       run.ServiceTemplateScalingArgs{MinInstanceCount: pulumi.Int(least), MaxInstanceCount: pulumi.Int(most)},
		MaxInstanceRequestConcurrency: pulumi.Int(*d.Spec.Service.Concurrency),
		Timeout:                       pulumi.String(fmt.Sprintf("%.0fs", d.Spec.Service.Timeout.Value().Seconds())),
	}
	if gpu := d.Spec.GPU; gpu != nil {
		template.NodeSelector = run.ServiceTemplateNodeSelectorArgs{Accelerator: pulumi.String(gpu.Type)}
		template.GpuZonalRedundancyDisabled = pulumi.Bool(!gpu.ZonalRedundancy)
	}
	return template
}

func (d Deployment) serviceContainers() (containers run.ServiceTemplateContainerArray) {
	for i, c := range d.Spec.Containers {
		var env run.ServiceTemplateContainerEnvArray
		for _, name := range sortedNames(c.Env) {
			env = append(env, run.ServiceTemplateContainerEnvArgs{Name: pulumi.String(name), Value: pulumi.String(c.Env[name])})
		}
		container := run.ServiceTemplateContainerArgs{
			Name:       optionalString(c.Name),
			Image:      pulumi.String(c.Image),
			Commands:   optionalStrings(c.Command),
			Args:       optionalStrings(c.Args),
			WorkingDir: optionalString(c.WorkingDir),
			Envs:       env,
			Resources: run.ServiceTemplateContainerResourcesArgs{
				Limits: d.limits(i),
				// Always written: Google's default flips as soon as resources are given.
				CpuIdle: pulumi.Bool(d.Spec.Service.Billing == spec.BillingRequest),
			},
		}
		if c.Port != nil {
			container.Ports = run.ServiceTemplateContainerPortsArgs{Name: pulumi.String("http1"), ContainerPort: pulumi.Int(*c.Port)}
		}
		containers = append(containers, container)
	}
	return containers
}
