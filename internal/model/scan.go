package model

import (
	"time"

	"github.com/stoker/stoker/programs/spec"
)

// Scan is one quick check: of the fleet, of an environment, or of a stack.
type Scan struct {
	ID string
	// Env is empty for the fleet. Stack, a name in Env, is empty for more than one.
	Env, Stack string
	// Status is queued, running or succeeded. What could not be read is in the report.
	Status RunStatus
	// ReplicaID is the one that works on it.
	ReplicaID                        string
	Actor                            string
	Report                           Report
	CreatedAt, StartedAt, FinishedAt time.Time
}

// Report is what a scan found. Its JSON is stored.
type Report struct {
	// Checked counts the stacks by ENV/TEAM.
	Checked map[string]int `json:"checked,omitempty"`
	// Stacks are those with something to show.
	Stacks []StackDrift `json:"stacks,omitempty"`
	// Skipped are those that Stoker itself was changing.
	Skipped []StackDrift `json:"skipped,omitempty"`
	// DeepOnly are those of a kind that only a deep check reads. Stacks has what that last found.
	DeepOnly   []StackDrift `json:"deepOnly,omitempty"`
	Unmanaged  []Unmanaged  `json:"unmanaged,omitempty"`
	Unreadable []Unreadable `json:"unreadable,omitempty"`
}

// Total is how many stacks were checked.
func (r Report) Total() (stacks int) {
	for _, count := range r.Checked {
		stacks += count
	}
	return stacks
}

// StackDrift is a stack in a report.
type StackDrift struct {
	Env   string `json:"env"`
	Name  string `json:"name"`
	Team  string `json:"team"`
	Drift Drift  `json:"drift,omitzero"`
}

// Ref is the stack as people name it.
func (s StackDrift) Ref() string { return s.Env + "/" + s.Name }

// Reported is the stack as a report has it.
func (s Stack) Reported() StackDrift {
	s.Drift.Reading = nil
	return StackDrift{Env: s.Env, Name: s.Name, Team: s.Team, Drift: s.Drift.Masked()}
}

// Collection is the workloads of one kind in one region of an environment.
type Collection struct {
	Env    string    `json:"env"`
	Kind   spec.Kind `json:"kind"`
	Region string    `json:"region"`
}

// Unreadable is a collection that Google would not list.
type Unreadable struct {
	Collection
	Message string `json:"message"`
}

// Unmanaged is a GPU workload that is no stack's.
type Unmanaged struct {
	Collection
	ResourceName string    `json:"resourceName"`
	GPU          string    `json:"gpu"`
	Footprint    Footprint `json:"footprint"`
	ChangedBy    string    `json:"changedBy,omitempty"`
	ChangedAt    time.Time `json:"changedAt,omitzero"`
}

// Watch is the scanning of one environment. Its JSON is stored.
type Watch struct {
	// Cron is the expression from which DueAt was worked out.
	Cron       string       `json:"cron,omitempty"`
	DueAt      time.Time    `json:"dueAt,omitzero"`
	ScannedAt  time.Time    `json:"scannedAt,omitzero"`
	Unmanaged  []Unmanaged  `json:"unmanaged,omitempty"`
	Unreadable []Unreadable `json:"unreadable,omitempty"`
}
