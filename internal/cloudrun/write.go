package cloudrun

import (
	"context"
	"slices"

	"cloud.google.com/go/run/apiv2/runpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/stoker/stoker/internal/model"
)

// Scale sets a pool's count, or a service's minimum or fixed count, and nothing else. It makes no revision,
// and does not wait for the instances.
func (c *Client) Scale(ctx context.Context, live Live, to model.Capacity) error {
	count := int32(to.Instances) //nolint:gosec // A spec's counts have 32 bits.
	switch w := proto.CloneOf(live.message).(type) {
	case *runpb.WorkerPool:
		w.Scaling = &runpb.WorkerPoolScaling{ManualInstanceCount: &count}
		return c.update(ctx, w, "scaling.manual_instance_count")
	case *runpb.Service:
		if w.GetScaling().GetScalingMode() != runpb.ServiceScaling_MANUAL && to.Counted() {
			w.Scaling = &runpb.ServiceScaling{MinInstanceCount: count}
			return c.update(ctx, w, "scaling.min_instance_count")
		}
		// Google drops the service's own bounds with a switch to manual, and wants both or neither with the switch back.
		if w.Scaling = (&runpb.ServiceScaling{ScalingMode: runpb.ServiceScaling_MANUAL, ManualInstanceCount: &count}); to.Counted() {
			w.Scaling = &runpb.ServiceScaling{ScalingMode: runpb.ServiceScaling_AUTOMATIC, MinInstanceCount: count}
		}
		return c.update(ctx, w, "scaling")
	default:
		return nil
	}
}

// update writes some fields of a workload. The etag in it makes Google refuse if anything has changed since
// it was read.
func (c *Client) update(ctx context.Context, w workload, fields ...string) (err error) {
	if len(fields) == 0 {
		return nil
	}
	t := templateMetadata(w).ProtoReflect()
	if name := t.Descriptor().Fields().ByName("revision"); name != nil && slices.Contains(fields, "template") {
		t.Clear(name) // It cannot serve a second revision.
	}
	mask := &fieldmaskpb.FieldMask{Paths: fields}
	switch w := w.(type) {
	case *runpb.WorkerPool:
		_, err = c.pools.UpdateWorkerPool(ctx, &runpb.UpdateWorkerPoolRequest{WorkerPool: w, UpdateMask: mask}, patience...)
	case *runpb.Service:
		_, err = c.services.UpdateService(ctx, &runpb.UpdateServiceRequest{Service: w, UpdateMask: mask}, patience...)
	case *runpb.Job: // It takes no mask.
		w.CreateExecution = nil
		_, err = c.jobs.UpdateJob(ctx, &runpb.UpdateJobRequest{Job: w}, patience...)
	}
	return plain(err)
}
