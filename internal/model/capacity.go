package model

import (
	"fmt"
	"time"
)

// Source is what decides a workload's count.
type Source string

// The sources.
const (
	FromSpec     Source = "spec"
	FromSchedule Source = "schedule"
	FromOverride Source = "override"
	Parked       Source = "parked"
	// External leaves the count to an outside autoscaler, up to Instances.
	External Source = "external"
	// Manual is a service that someone has fixed at a count. Stoker never wants that.
	Manual Source = "manual"
)

// Capacity is a pool's count or a service's minimum, and why. Its JSON is stored.
type Capacity struct {
	Instances int    `json:"instances"`
	Source    Source `json:"source"`
}

// Counted tells whether the capacity is no more than its count.
func (c Capacity) Counted() bool {
	return c.Source != Parked && c.Source != External && c.Source != Manual
}

// Same tells whether two capacities ask the same of Google.
func (c Capacity) Same(other Capacity) bool {
	return c == other || (c.Counted() && other.Counted() && c.Instances == other.Instances)
}

// Below tells whether going to the capacity from another lowers it.
func (c Capacity) Below(other Capacity) bool {
	return other.Source != Parked && (c.Source == Parked || c.Instances < other.Instances)
}

func (c Capacity) String() string {
	switch c.Source {
	case Parked:
		return "parked"
	case External:
		return fmt.Sprintf("up to %d", c.Instances)
	case Manual:
		return fmt.Sprintf("fixed at %d", c.Instances)
	default:
		return fmt.Sprint(c.Instances)
	}
}

// Override is a count that holds for a while.
type Override struct {
	Instances int       `json:"instances"`
	Until     time.Time `json:"until"`
	By        string    `json:"by"`
	// DuringHold lets it end on time: whoever set it knew of the hold.
	DuringHold bool `json:"duringHold,omitempty" doc:"It was set while the stack was on hold, which does not put its end off."`
}

// Hold stops the clock for a stack's automation. A lowering that has begun, or that a person asks for, goes on.
type Hold struct {
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until,omitzero" required:"false" doc:"Left out only for a hold that Stoker placed, which lasts until it is released."`
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
}

// UsualHold is how long a hold lasts unless its end is given.
const UsualHold = 24 * time.Hour

// IsBySystem tells whether there is a hold, and Stoker placed it because it does not know what people have decided.
// Such a hold has no end. It leaves the clock running, and lets automation lower counts, but raise and delete nothing.
func (h *Hold) IsBySystem() bool { return h != nil && h.By == System.Name }

// IsByUser tells whether there is a hold, and a person placed it.
func (h *Hold) IsByUser() bool { return h != nil && !h.IsBySystem() }

// Lowering is a park or a lower count that no read has confirmed yet. Its JSON is both stored and sent.
type Lowering struct {
	Since time.Time `json:"since"`
	// Overdue is set by the first failure, or after LoweringPatience.
	Overdue bool      `json:"overdue" doc:"A try has failed, or it has taken over a minute. Stoker goes on trying."`
	Error   string    `json:"error,omitempty" doc:"Why the last try failed."`
	Retries int       `json:"retries,omitempty" doc:"How many of Stoker's own tries have failed."`
	RetryAt time.Time `json:"retryAt,omitzero" required:"false"`
}

// LoweringPatience is how long a lowering may take before someone is told.
const LoweringPatience = time.Minute

// IsOverdue tells whether there is a lowering, and someone should know of it.
func (l *Lowering) IsOverdue() bool { return l != nil && l.Overdue }

// LoweredCount is the last count that a person lowered for good. It passed the runs that were queued then, and their
// versions must not bring the old count back.
type LoweredCount struct {
	Instances int    `json:"instances"`
	By        string `json:"by"`
	// Seq is that of the run that lowered it.
	Seq int64 `json:"seq"`
}

// ExpiryAction is what happens to a stack when its time is up.
type ExpiryAction string

// The actions.
const (
	ExpiryParks    ExpiryAction = "park"
	ExpiryDestroys ExpiryAction = "destroy"
)

// ExpiryWarning is how long before its expiry a stack asks for attention.
const ExpiryWarning = 24 * time.Hour

// ByPolicy is who sets the expiry at the end of an environment's longest lifetime.
const ByPolicy = "policy"

// Expiry is when a stack stops by itself.
type Expiry struct {
	At     time.Time    `json:"at"`
	Action ExpiryAction `json:"action" enum:"park,destroy"`
	By     string       `json:"by"`
	Near   bool         `json:"near" doc:"It is less than 24 hours away."`
	// DuringHold lets it come on time: whoever set it knew of the hold.
	DuringHold bool `json:"duringHold,omitempty" doc:"It was set while the stack was on hold, which does not put it off."`
}

// Due tells whether there is an expiry, and its time has come.
func (e *Expiry) Due(now time.Time) bool { return e != nil && !now.Before(e.At) }

// Automation is what Stoker does to a stack unasked, and how far it has got. Its JSON is stored.
type Automation struct {
	Override *Override `json:"override,omitempty"`
	Hold     *Hold     `json:"hold,omitempty"`
	Expiry   *Expiry   `json:"expiry,omitempty"`
	// Expired means that it was the expiry that parked the stack.
	Expired bool `json:"expired,omitempty"`
	// LivingSince is where the lifetime begins, if the environment has a longest one.
	LivingSince time.Time `json:"livingSince,omitzero"`

	// Capacity is what Stoker last gave Google. Unsure means that it may since have given another.
	Capacity Capacity `json:"capacity,omitzero"`
	Unsure   bool     `json:"unsure,omitempty"`
	// Recount means that a deployment may leave, or may have left, another count than Capacity. Reads check for that.
	Recount      bool          `json:"recount,omitempty"`
	Lowering     *Lowering     `json:"lowering,omitempty"`
	LoweredCount *LoweredCount `json:"loweredCount,omitempty"`
	// Destroying is set from a destroy's first write until the next up's. If the workload then goes, that was meant.
	Destroying bool `json:"destroying,omitempty"`
	// Restored means that the record is from a backup, and has not yet been compared with the workload.
	Restored bool `json:"restored,omitempty"`
	// Failures counts the automatic runs in a row, other than lowerings, that did not succeed. The next waits until RetryAt.
	Failures int       `json:"failures,omitempty"`
	RetryAt  time.Time `json:"retryAt,omitzero"`

	Executions Executions `json:"executions,omitzero"`
}

// Earliest returns the first of some times, leaving out those that are not set.
func Earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
