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
}

// Hold pauses all automation on a stack.
type Hold struct {
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until,omitzero" required:"false" doc:"Left out if it lasts until it is released."`
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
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
	// Failures counts the automatic runs in a row that did not succeed. The next waits until RetryAt.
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
