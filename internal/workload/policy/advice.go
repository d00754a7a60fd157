package policy

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// Adviser works out what would fit in place of a request that passes a limit. It tries each alternative against every
// limit, so that following its advice never leads to another refusal.
type Adviser struct {
	Policy
	Request Request
	// Others has the reservations of everything else in the project.
	Others []Reserved
	// Workload is what the request is for. It is nil where no other count or region could be asked for instead.
	Workload *Workload
	// Count is set if the request sets only a count, and leaves the spec's other counts as they are.
	Count *RequestedCount
	// Live is what runs in LiveRegion. During a move, it goes on running until the new workload is ready.
	Live       model.Reservation
	LiveRegion string
	// IsMove means that the request wants Live beside the Workload.
	IsMove  bool
	Catalog *spec.Catalog
	Now     time.Time
}

// RequestedCount is the count of a scale, with the workload that any other count would give.
type RequestedCount struct {
	Instances int
	Instead   func(instances int) Workload
}

// Advise adds the counts, regions and stacks to an excess.
func (a Adviser) Advise(excess *model.Excess) {
	excess.Env = a.Request.Env
	excess.Park = a.stacksToPark()
	if a.Workload == nil {
		return
	}
	excess.Count = a.mostInstances()
	regions, teamForbidsMove := a.regions()
	excess.Regions = regions
	switch {
	case !excess.Limit.IsRegional() || len(regions) > 0:
	case teamForbidsMove:
		excess.Reason += " In another region, it would pass the team's own limit."
	default:
		excess.Reason += " No other region has room."
	}
}

func (a Adviser) requestFor(w Workload, isMove bool) Request {
	r := a.Request
	r.Wants = w.Reservation(a.Catalog, a.Now)
	if isMove {
		r.Wants = r.Wants.Plus(a.Live)
	}
	return r
}

func (a Adviser) mostInstances() int {
	_, most := a.Workload.Spec.InstanceRange()
	asked := cmp.Or(a.Count, &RequestedCount{most, func(instances int) Workload {
		capped := *a.Workload
		capped.Spec = capped.Spec.CappedAt(instances)
		return capped
	}})
	return sort.Search(max(0, asked.Instances-1), func(fits int) bool {
		return a.overrunAmong(a.requestFor(asked.Instead(fits+1), a.IsMove), a.Others) != nil
	})
}

// regions lists those for which a limit of GPUs is known first, since Google may still refuse any other.
func (a Adviser) regions() (found []model.RegionRoom, teamForbidsMove bool) {
	asked := a.Workload.Spec.Region
	offered := a.Catalog.RegionNames()
	if gpu := a.Workload.Spec.GPU; gpu != nil {
		offered = cmp.Or(a.Catalog.GPUs[gpu.Type], &spec.GPUOffer{}).Regions
	}
	var counted, uncounted []model.RegionRoom
	for _, region := range spec.NearestRegions(asked, offered) {
		if region == asked || !allows(a.Regions, region) {
			continue
		}
		moved := *a.Workload
		moved.Spec.Region = region
		free, isGranted := a.freeGPUs(moved.Reservation(a.Catalog, a.Now))
		over := a.overrunAmong(a.requestFor(moved, region != a.LiveRegion), a.Others)
		switch {
		case !isGranted:
		case over != nil:
			teamForbidsMove = teamForbidsMove || !over.limit.IsRegional()
		case math.IsInf(free, 1):
			uncounted = append(uncounted, model.RegionRoom{Region: region})
		default:
			counted = append(counted, model.RegionRoom{Region: region, Free: count(free)})
		}
	}
	found = slices.Concat(counted, uncounted)
	return found[:min(mostNamed, len(found))], teamForbidsMove
}

// freeGPUs is what the tightest quota leaves where a reservation is. It is infinite if no quota is known.
// A quota of 0 at Google refuses nothing, but is no reason to send someone there, so isGranted is then false.
func (a Adviser) freeGPUs(wants model.Reservation) (free float64, isGranted bool) {
	free = math.Inf(1)
	for _, demand := range wants.GPUs {
		if quota, isLimited := a.Quota[demand.QuotaKey]; isLimited {
			free = min(free, float64(quota)-gpusIn(demand.QuotaKey, a.Overcommit).total(a.Others))
		}
	}
	for _, demand := range wants.Regional {
		limit, isKnown := a.Request.Quotas.Limit(demand.Region, demand.Resource)
		if isKnown && limit == 0 {
			return 0, false
		}
		if isKnown && demand.Resource.IsGPU() {
			free = min(free, limit-steadyOn(demand.Region, demand.Resource).total(a.Others))
		}
	}
	return max(0, free), true
}

// stacksToPark names stacks of the asker's own team. Each try counts the whole project, so only the dearest are tried,
// beginning with those in the same region.
func (a Adviser) stacksToPark() (refs []string) {
	const mostTried, mostAdvised = 20, 3
	here := gpus(1, func(slot model.QuotaKey) bool {
		return slices.ContainsFunc(a.Request.Wants.GPUs, func(wanted model.GPUDemand) bool { return wanted.QuotaKey == slot })
	})
	month := a.monthlyDollars()
	type candidate struct {
		at             int
		gpus, perMonth float64
	}
	var own []candidate
	for at, holder := range a.Others {
		if holder.Env == a.Request.Env && holder.Team == a.Request.Team {
			own = append(own, candidate{at, here.most(holder.Reservations), month.most(holder.Reservations)})
		}
	}
	slices.SortFunc(own, func(x, y candidate) int {
		if order := cmp.Or(cmp.Compare(y.gpus, x.gpus), cmp.Compare(y.perMonth, x.perMonth)); order != 0 {
			return order
		}
		return cmp.Compare(a.Others[x.at].Name, a.Others[y.at].Name)
	})
	rest := slices.Clone(a.Others)
	for _, tried := range own[:min(mostTried, len(own))] {
		parked := rest[tried.at]
		rest[tried.at] = Reserved{}
		fits := len(refs) < mostAdvised && a.overrunAmong(a.Request, rest) == nil
		rest[tried.at] = parked
		if fits {
			refs = append(refs, parked.Env+"/"+parked.Name)
		}
	}
	return refs
}
