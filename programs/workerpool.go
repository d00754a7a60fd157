package programs

import (
	// Worker pools alone use v9: in v8 they have no probes and no subPath.
	run "github.com/pulumi/pulumi-gcp/sdk/v9/go/gcp/cloudrunv2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// WorkerPool returns the program of a Cloud Run worker pool. Its outputs are readyRevision and consoleUrl.
func WorkerPool(d Deployment) (pulumi.RunFunc, Workload) {
	return d.declareWorkerPool, d.workload("gcp:cloudrunv2/workerPool:WorkerPool", "workerPools")
}

func (d Deployment) declareWorkerPool(ctx *pulumi.Context) error {
	provider, err := d.provider(ctx)
	if err != nil {
		return err
	}
	template := run.WorkerPoolTemplateArgs{
		Annotations:    d.templateAnnotations(),
		Containers:     d.workerPoolContainers(),
		ServiceAccount: optionalString(d.Spec.ServiceAccount),
	}
	if gpu := d.Spec.GPU; gpu != nil {
		template.NodeSelector = run.WorkerPoolTemplateNodeSelectorArgs{Accelerator: pulumi.String(gpu.Type)}
		template.GpuZonalRedundancyDisabled = pulumi.Bool(!gpu.ZonalRedundancy)
	}
	pool, err := run.NewWorkerPool(ctx, workloadName, &run.WorkerPoolArgs{
		Name:               pulumi.String(d.Spec.CloudName()),
		Project:            pulumi.String(d.Project),
		Location:           pulumi.String(d.Spec.Region),
		Labels:             d.labels(),
		DeletionProtection: pulumi.Bool(false),
		// Only the count: the API has no scaling mode to give back, so sending one is a change for ever.
		Scaling: run.WorkerPoolScalingArgs{ManualInstanceCount: pulumi.Int(*d.Spec.Scaling.Instances)},
		// Left out, the split would stay pinned wherever someone last put it.
		InstanceSplits: run.WorkerPoolInstanceSplitArray{run.WorkerPoolInstanceSplitArgs{
			Type: pulumi.String("INSTANCE_SPLIT_ALLOCATION_TYPE_LATEST"), Percent: pulumi.Int(100),
		}},
		Template: template,
	}, workloadOptions(provider)...)
	if err != nil {
		return err
	}
	d.export(ctx, pool.LatestReadyRevision, "worker-pools/details")
	return nil
}

func (d Deployment) workerPoolContainers() (containers run.WorkerPoolTemplateContainerArray) {
	for i, c := range d.Spec.Containers {
		var env run.WorkerPoolTemplateContainerEnvArray
		for _, name := range sortedNames(c.Env) {
			env = append(env, run.WorkerPoolTemplateContainerEnvArgs{Name: pulumi.String(name), Value: pulumi.String(c.Env[name])})
		}
		containers = append(containers, run.WorkerPoolTemplateContainerArgs{
			Name:       optionalString(c.Name),
			Image:      pulumi.String(c.Image),
			Commands:   optionalStrings(c.Command),
			Args:       optionalStrings(c.Args),
			WorkingDir: optionalString(c.WorkingDir),
			Envs:       env,
			Resources:  run.WorkerPoolTemplateContainerResourcesArgs{Limits: d.limits(i)},
		})
	}
	return containers
}
