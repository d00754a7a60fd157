package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// Google's quotas are checked as Google checks them, so that nothing is refused which it would have run. A workload's
// maximum must fit in the whole quota, and the instances that always run must fit together.

// regionalDemands takes the highest count that can come into force.
func (w Workload) regionalDemands(count int) []model.RegionalDemand {
	s := w.Spec
	steady := count
	most := count
	switch {
	case s.Kind == spec.KindEdgeCluster:
		return nil
	case s.Kind == spec.KindJob: // Without a parallelism, Google runs as many tasks as there is room for.
		most = min(max(1, *s.Job.Parallelism), *s.Job.Tasks)
	case s.Autoscales():
		most = *s.Scaling.Max
	case s.Scaling.External:
		steady = 0
	}
	cpus, bytes := s.InstanceSize()
	demand := func(resource model.Resource, each float64) model.RegionalDemand {
		return model.RegionalDemand{Region: s.Region, Resource: resource, Steady: each * float64(steady), Most: each * float64(most)}
	}
	var demands []model.RegionalDemand
	if s.GPU != nil {
		demands = append(demands, demand(model.GPUResource(*s.GPU), 1))
	}
	return append(demands, demand(model.CPUs, cpus), demand(model.Memory, bytes/(1<<30)))
}

// enforcedLimit leaves out a quota of 0 GPUs. A region's first deployment is what makes Google grant its first ones.
func enforcedLimit(quotas model.GoogleQuotas, region string, resource model.Resource) (float64, bool) {
	limit, isKnown := quotas.Limit(region, resource)
	return limit, isKnown && (limit > 0 || !resource.IsGPU())
}

func steadyOn(region string, resource model.Resource) measure {
	return func(reservation model.Reservation) float64 { return reservation.DemandOn(region, resource).Steady }
}

// growingDemands lists what a request wants more of, among the quotas that are known.
func (r Request) growingDemands() []model.RegionalDemand {
	var growing []model.RegionalDemand
	for _, part := range r.Wants.Regional {
		demand := r.Wants.DemandOn(part.Region, part.Resource)
		most := measure(func(reservation model.Reservation) float64 {
			return reservation.DemandOn(part.Region, part.Resource).Most
		})
		_, isLimited := enforcedLimit(r.Quotas, part.Region, part.Resource)
		if isLimited && (most.grows(r) || steadyOn(part.Region, part.Resource).grows(r)) && !slices.Contains(growing, demand) {
			growing = append(growing, demand)
		}
	}
	return growing
}

// googleOverrun returns nil if a demand fits its quota.
func googleOverrun(r Request, demand model.RegionalDemand, all []Reserved) *overrun {
	limit, isLimited := enforcedLimit(r.Quotas, demand.Region, demand.Resource)
	steady := steadyOn(demand.Region, demand.Resource)
	needs := func(amount float64) string {
		return fmt.Sprintf("Google's quota in %s is %s, and this needs %s.", demand.Region, amountOf(limit, demand.Resource), count(amount))
	}
	switch {
	case !isLimited:
		return nil
	case demand.Most > limit+slack:
		return &overrun{model.GoogleQuota, func() string { return needs(demand.Most) }}
	case demand.Steady > 0 && steady.total(all)+demand.Steady > limit+slack:
		return &overrun{model.GoogleQuota, func() string { return needs(demand.Steady) + breakdown(r, all, steady, count) }}
	default:
		return nil
	}
}

func amountOf(amount float64, resource model.Resource) string {
	switch resource {
	case model.CPUs:
		return countOf(amount, "vCPU")
	case model.Memory:
		return count(amount) + " GiB of memory"
	default:
		gpu, isRedundant := strings.CutSuffix(string(resource), model.RedundantSuffix)
		if isRedundant {
			return countOf(amount, gpu+" GPU") + model.RedundantSuffix
		}
		return countOf(amount, gpu+" GPU")
	}
}

// Headroom says how much of Google's quota of GPUs other workloads leave to a spec. It is empty if the quota is not known.
// warning is set in its place for a quota of 0.
func Headroom(s spec.Spec, quotas model.GoogleQuotas, others func() ([]Reserved, error)) (headroom, warning string, err error) {
	if s.GPU == nil {
		return "", "", nil
	}
	resource := model.GPUResource(*s.GPU)
	limit, isKnown := quotas.Limit(s.Region, resource)
	switch {
	case !isKnown:
		return "", "", nil
	case limit == 0 && s.GPU.ZonalRedundancy:
		return "", "Google reports no quota in " + s.Region + " for these GPUs with zonal redundancy. Ask Google for some, or turn it off.", nil
	case limit == 0:
		return "", "Google reports no quota in " + s.Region + " for these GPUs. A region's first deployment usually gets a few, so it is tried.", nil
	}
	all, err := others()
	taken := steadyOn(s.Region, resource).total(all)
	return fmt.Sprintf("Google's quota in %s is %s. Other workloads leave %s.", s.Region, amountOf(limit, resource), count(max(0, limit-taken))), "", err
}
