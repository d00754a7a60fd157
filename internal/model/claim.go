package model

import (
	"slices"
	"time"
)

// Slot is a type of GPU in a region, which is what Google's quota counts.
type Slot struct {
	Region string `json:"region"`
	GPU    string `json:"gpu"`
}

// Demand is the most GPUs that a workload can take in one slot.
type Demand struct {
	Slot
	Firm int `json:"firm,omitempty"`
	// Elastic are those that a service which scales to zero takes only under load.
	Elastic int `json:"elastic,omitempty"`
}

// Claim is the most that a stack can take, now or by its own schedule. Its JSON is stored.
type Claim struct {
	GPUs []Demand `json:"gpus,omitempty"`
	Peak Peak     `json:"peak,omitzero"`
	// ElasticMonthly is the part of the peak's month that such a service costs only under load.
	ElasticMonthly float64 `json:"elasticMonthly,omitempty"`
}

// Covering is the greater of two claims in each figure.
func (c Claim) Covering(other Claim) Claim {
	in := func(claim Claim, slot Slot) (sum Demand) {
		for _, d := range claim.GPUs {
			if d.Slot == slot {
				sum.Firm, sum.Elastic = sum.Firm+d.Firm, sum.Elastic+d.Elastic
			}
		}
		return sum
	}
	both := Claim{Peak: c.Peak.Covering(other.Peak)}
	both.ElasticMonthly = both.Peak.Monthly - max(c.Peak.Monthly-c.ElasticMonthly, other.Peak.Monthly-other.ElasticMonthly)
	for _, d := range slices.Concat(c.GPUs, other.GPUs) {
		if a, b := in(c, d.Slot), in(other, d.Slot); in(both, d.Slot) == (Demand{}) {
			firm := max(a.Firm, b.Firm)
			both.GPUs = append(both.GPUs, Demand{Slot: d.Slot, Firm: firm, Elastic: max(a.Firm+a.Elastic, b.Firm+b.Elastic) - firm})
		}
	}
	return both
}

// Executions counts those of a job while limits apply to it. Its JSON is stored.
type Executions struct {
	// Active is how many may be running at once, as of the last count.
	Active    int       `json:"active,omitempty"`
	CountedAt time.Time `json:"countedAt,omitzero"`
	// Admitted rises with each that Stoker lets start.
	Admitted int `json:"admitted,omitempty"`
	// Starting has the time at which each was admitted that Google has not yet answered for.
	Starting []time.Time `json:"starting,omitempty"`
}
