package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/stoker/stoker/internal/model"
)

// Reserved has the reservations of one stack or unmanaged workload. Only one of them applies at a time, so the largest
// is counted.
type Reserved struct {
	// These are empty for a workload that no stack manages.
	StackID, Env, Team, Name string
	Reservations             []model.Reservation
}

// Request is a stack that has some reservations, and wants another in their place.
type Request struct {
	Env, Team string
	Has       []model.Reservation
	Wants     model.Reservation
	// Quotas are those of the environment's project.
	Quotas model.GoogleQuotas
}

// measure is how much of one limit a reservation takes.
type measure func(model.Reservation) float64

func (m measure) most(reservations []model.Reservation) (most float64) {
	for _, reservation := range reservations {
		most = max(most, m(reservation))
	}
	return most
}

func (m measure) total(holders []Reserved) (sum float64) {
	for _, holder := range holders {
		sum += m.most(holder.Reservations)
	}
	return sum
}

// slack absorbs the rounding of shares.
const slack = 1e-6

func (m measure) grows(r Request) bool { return m(r.Wants) > m.most(r.Has)+slack }

func gpus(overcommit float64, counts func(model.QuotaKey) bool) measure {
	return func(reservation model.Reservation) (sum float64) {
		for _, demand := range reservation.GPUs {
			if counts(demand.QuotaKey) {
				sum += float64(demand.Firm) + float64(demand.Elastic)/max(1, overcommit)
			}
		}
		return sum
	}
}

func gpusIn(slot model.QuotaKey, overcommit float64) measure {
	return gpus(overcommit, func(other model.QuotaKey) bool { return other == slot })
}

// AddsGPUs tells whether the stack could then take more of them anywhere.
func (r Request) AddsGPUs() bool {
	return slices.ContainsFunc(r.Wants.GPUs, func(d model.GPUDemand) bool { return gpusIn(d.QuotaKey, 1).grows(r) })
}

// Excess returns the limit that a request would pass, or nil if it fits. others returns the reservations of everything
// else in the project, and is called only if the request needs more of something that is limited.
func (p Policy) Excess(r Request, others func() ([]Reserved, error)) (*model.Excess, error) {
	allowed := p.allowance(r.Team)
	moreGPUs := allowed.GPUs != nil && p.allGPUs().grows(r)
	moreDollars := allowed.MonthlyBudget != nil && p.monthlyDollars().grows(r)
	if !moreGPUs && !moreDollars && len(p.growingSlots(r)) == 0 && len(r.growingDemands()) == 0 {
		return nil, nil
	}
	all, err := others()
	if err != nil {
		return nil, err
	}
	return p.overrunAmong(r, all).excess(), nil
}

// overrun is a limit that a request would pass. Its reason is put into words only on demand, since that takes far longer
// than the check, and advice tries many requests.
type overrun struct {
	limit  model.Limit
	reason func() string
}

func (o *overrun) excess() *model.Excess {
	if o == nil {
		return nil
	}
	return &model.Excess{Limit: o.limit, Reason: o.reason()}
}

// overrunAmong returns nil if a request fits. It looks at the team's limits first, since no other region is a way
// around those.
func (p Policy) overrunAmong(r Request, all []Reserved) *overrun {
	if over := p.teamOverrun(r, all); over != nil {
		return over
	}
	for _, demand := range p.growingSlots(r) {
		if over := p.quotaOverrun(r, demand.QuotaKey, all); over != nil {
			return over
		}
	}
	for _, demand := range r.growingDemands() {
		if over := googleOverrun(r, demand, all); over != nil {
			return over
		}
	}
	return nil
}

// TeamExcess is Excess for the team's GPUs and budget alone. all has the reservations of everything else in the project.
func (p Policy) TeamExcess(r Request, all []Reserved) *model.Excess {
	return p.teamOverrun(r, all).excess()
}

func (p Policy) teamOverrun(r Request, all []Reserved) *overrun {
	allowed := p.allowance(r.Team)
	team := sync.OnceValue(func() []Reserved { return ofTeam(all, r.Env, r.Team) })
	if gpus := p.allGPUs(); allowed.GPUs != nil && gpus.grows(r) {
		if limit := float64(*allowed.GPUs); gpus.total(team())+gpus(r.Wants) > limit+slack {
			return &overrun{model.TeamGPUs, func() string {
				return fmt.Sprintf("Team %s may have %s in %s, and this needs %s.%s",
					r.Team, countOf(limit, "GPU"), r.Env, count(gpus(r.Wants)), breakdown(r, team(), gpus, count))
			}}
		}
	}
	if month := p.monthlyDollars(); allowed.MonthlyBudget != nil && month.grows(r) {
		if budget := *allowed.MonthlyBudget; month.total(team())+month(r.Wants) > budget+cent {
			return &overrun{model.TeamBudget, func() string {
				return fmt.Sprintf("Team %s has a budget of %s a month in %s, and this can cost %s.%s",
					r.Team, dollars(budget), r.Env, dollars(month(r.Wants)), breakdown(r, team(), month, dollars))
			}}
		}
	}
	return nil
}

func ofTeam(all []Reserved, env, team string) (own []Reserved) {
	for _, holder := range all {
		if holder.Env == env && holder.Team == team {
			own = append(own, holder)
		}
	}
	return own
}

// growingSlots lists what a request wants more of, among the policy's quotas.
func (p Policy) growingSlots(r Request) []model.GPUDemand {
	return slices.DeleteFunc(slices.Clone(r.Wants.GPUs), func(d model.GPUDemand) bool {
		_, limited := p.Quota[d.QuotaKey]
		return !limited || (!gpusIn(d.QuotaKey, p.Overcommit).grows(r) && !gpusIn(d.QuotaKey, 1).grows(r))
	})
}

func (p Policy) allGPUs() measure {
	return gpus(p.Overcommit, func(model.QuotaKey) bool { return true })
}

func (p Policy) monthlyDollars() measure {
	return func(reservation model.Reservation) float64 {
		return reservation.Peak.Monthly - reservation.ElasticMonthly + reservation.ElasticMonthly/max(1, p.Overcommit)
	}
}

func (p Policy) quotaOverrun(r Request, slot model.QuotaKey, all []Reserved) *overrun {
	limit, isLimited := p.Quota[slot]
	quota := float64(limit)
	taken := gpusIn(slot, p.Overcommit)
	// Services may share a quota, but none can have more than all of it.
	needs := taken(r.Wants)
	whole := gpusIn(slot, 1)(r.Wants)
	if whole > quota {
		needs = whole
	}
	if !isLimited || taken.total(all)+needs <= quota+slack {
		return nil
	}
	return &overrun{model.PolicyQuota, func() string {
		return fmt.Sprintf("The quota in %s is %s, and this needs %s.%s",
			slot.Region, countOf(quota, slot.GPU+" GPU"), count(needs), breakdown(r, all, taken, count))
	}}
}

// mostNamed is how many stacks, teams or regions a message lists.
const mostNamed = 5

// breakdown says who has reserved how much of one limit. It names only the asking team's own stacks, and of other teams
// only the team.
func breakdown(r Request, holdings []Reserved, m measure, format func(float64) string) string {
	shares := map[string]float64{}
	for _, h := range holdings {
		name := "team " + h.Team
		if h.Team == "" {
			name = "workloads that no stack manages"
		} else if h.Team == r.Team && h.Env == r.Env {
			name = h.Env + "/" + h.Name
		}
		if amount := m.most(h.Reservations); amount > 0 {
			shares[name] += amount
		}
	}
	if len(shares) == 0 {
		return ""
	}
	names := slices.SortedFunc(maps.Keys(shares), func(a, b string) int { return cmp.Or(cmp.Compare(shares[b], shares[a]), cmp.Compare(a, b)) })
	var parts []string
	for _, name := range names[:min(mostNamed, len(names))] {
		parts = append(parts, fmt.Sprintf("%s by %s", format(shares[name]), name))
	}
	if more := len(names) - mostNamed; more > 0 {
		parts = append(parts, fmt.Sprintf("the rest by %d more", more))
	}
	return " Already held: " + strings.Join(parts, ", ") + "."
}

func count(gpus float64) string { return humanize.FtoaWithDigits(gpus+slack, 2) }

func countOf(gpus float64, noun string) string {
	if gpus != 1 {
		noun += "s"
	}
	return count(gpus) + " " + noun
}

func dollars(amount float64) string {
	return "$" + strings.TrimSuffix(humanize.FormatFloat("#,###.##", amount), ".00")
}
