package admission

import (
	"context"
	"slices"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

// ReservationOf is the most that a spec can take under a stack's override, hold, pin and executions.
func ReservationOf(ctx context.Context, db txn.View, stack model.Stack, s spec.Spec) (model.Reservation, error) {
	workload, err := workloadOf(ctx, db, stack, s)
	if err != nil {
		return model.Reservation{}, err
	}
	return workload.Reservation(db.Settings.Catalog, db.Now), nil
}

func workloadOf(ctx context.Context, db txn.View, stack model.Stack, s spec.Spec) (policy.Workload, error) {
	s = stack.Pin.Over(s)
	workload := policy.Workload{
		Spec: s, Override: stack.Override, Hold: stack.Hold, Executions: stack.Executions.Active,
		Pinned: map[string]spec.Spec{},
	}
	for _, revision := range model.NamedRevisions(s.Split) {
		if stack.Pin.RolledBack() && revision == stack.Pin.Revision { // The spec itself describes that revision.
			continue
		}
		made, err := db.VersionOfRevision(ctx, stack.ID, revision)
		if err != nil && !model.Is(err, model.NotFound) {
			return workload, err
		}
		if made.Spec.Kind == s.Kind {
			workload.Pinned[revision] = made.Spec
		}
	}
	return workload, nil
}

// stackUsage is what a stack can take with no further request.
type stackUsage struct {
	// specs are those that may be at Google. running has the reservation of each, as if the stack were not parked.
	specs   []spec.Spec
	running []model.Reservation
	// live is what runs now, which drift or a failed scale may have left higher.
	live []model.Reservation
	// elsewhere tells, for each of the specs, whether it puts the workload in another place than where it was last seen.
	elsewhere []bool
}

// atLiveKey is the most that the workload can take where it was last seen.
func (u stackUsage) atLiveKey() (most model.Reservation) {
	for i, reservation := range u.running {
		if !u.elsewhere[i] {
			most = most.Covering(reservation)
		}
	}
	for _, reservation := range u.live {
		most = most.Covering(reservation)
	}
	return most
}

// entitled is what the stack may take again without being checked against the limits. A park gives that up at its start.
func (u stackUsage) entitled(stack model.Stack) []model.Reservation {
	if stack.Intent == model.IntentParked {
		return nil
	}
	return u.running
}

// unavailable is what other stacks cannot have. A park frees it only once Google has done it.
func (u stackUsage) unavailable(stack model.Stack) []model.Reservation {
	isOff := !stack.HasResources || (stack.Capacity.Source == model.Parked && !stack.NeedsRepair.Has(model.RepairCount))
	if stack.Intent == model.IntentParked && isOff {
		return u.live
	}
	reservations := slices.Concat(u.running, u.live)
	if at := slices.Index(u.elsewhere, true); at >= 0 && stack.NeedsRepair.Has(model.RepairState) { // A move may have left both.
		reservations = append(reservations, u.running[at].Plus(u.atLiveKey()))
	}
	return reservations
}

func peakOf(reservations []model.Reservation) model.Peak {
	var peak model.Peak
	for _, reservation := range reservations {
		peak = peak.Covering(reservation.Peak)
	}
	return peak
}

// usageOf takes the stack's applied spec, which is nil while there is none.
func usageOf(ctx context.Context, db txn.View, stack model.Stack, applied *spec.Spec) (usage stackUsage, err error) {
	if !stack.HasResources && !stack.ShouldExist() {
		return usage, nil
	}
	usage.specs, err = specsAtGoogle(ctx, db.Reads, stack, applied)
	if err != nil {
		return usage, err
	}
	for _, s := range usage.specs {
		reservation, err := ReservationOf(ctx, db, stack, s)
		if err != nil {
			return usage, err
		}
		usage.running = append(usage.running, reservation)
		usage.elsewhere = append(usage.elsewhere, stack.IsReplacedBy(s))
	}
	isDeployed := stack.Status == model.StackDeployed && applied != nil
	if isDeployed || stack.Observed.Exists {
		region, _ := stack.Place()
		slot := model.QuotaKey{Region: region, GPU: stack.Observed.GPU}
		if isDeployed && slot.GPU == "" && applied.GPU != nil {
			slot.GPU = applied.GPU.Type
		}
		isRedundant := applied != nil && applied.GPU != nil && applied.GPU.ZonalRedundancy
		usage.live = []model.Reservation{reservationOfFootprint(slot, isRedundant, stack.Footprint, stack.Spec.Kind == spec.KindService)}
	}
	return usage, nil
}

// specsAtGoogle leaves drafts out. It includes what a revert would bring back, and what a failed deployment may have made.
func specsAtGoogle(ctx context.Context, db store.Reads, stack model.Stack, applied *spec.Spec) ([]spec.Spec, error) {
	var specs []spec.Spec
	if applied != nil {
		specs = append(specs, *applied)
	}
	number := stack.LostVersion
	if dependsOnLastAttempt(stack) {
		attempt, err := db.LastAttempt(ctx, stack.ID)
		if err != nil && !model.Is(err, model.NotFound) {
			return nil, err
		}
		number = attempt.Version
	}
	if number == 0 {
		return specs, nil
	}
	version, err := db.Version(ctx, stack.ID, number)
	return append(specs, version.Spec), err
}

// dependsOnLastAttempt means that Google may have the spec of a deployment that has not succeeded.
func dependsOnLastAttempt(stack model.Stack) bool {
	return stack.Status != model.StackDeployed && stack.Status != model.StackMissing
}

// reservationOfFootprint is what a workload takes as it was last seen, whatever its spec says.
func reservationOfFootprint(slot model.QuotaKey, isRedundant bool, f model.Footprint, isElastic bool) model.Reservation {
	demand := model.GPUDemand{QuotaKey: slot, Firm: f.GPUsMax}
	reservation := model.Reservation{Peak: model.Peak{Hourly: f.HourlyMax, Monthly: f.MonthlyMax}}
	if isElastic {
		demand.Firm = f.GPUsMin
		demand.Elastic = f.GPUsMax - f.GPUsMin
		reservation.ElasticMonthly = f.MonthlyMax - f.MonthlyMin
	}
	reservation.GPUs = []model.GPUDemand{demand}
	if f.GPUsMin > 0 {
		resource := model.GPUResource(spec.GPU{Type: slot.GPU, ZonalRedundancy: isRedundant})
		reservation.Regional = []model.RegionalDemand{{Region: slot.Region, Resource: resource, Steady: float64(f.GPUsMin)}}
	}
	return reservation
}
