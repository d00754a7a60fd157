package model

import (
	"cmp"
	"math"
	"time"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
)

// Intent is whether a stack's workload is meant to exist.
type Intent string

// The intents. A destroy sets IntentAbsent once the workload is gone, and only a deployment that someone asks for
// changes it again.
const (
	IntentAbsent  Intent = "absent"
	IntentRunning Intent = "running"
	IntentParked  Intent = "parked"
)

// StackStatus is how a stack's last change went.
type StackStatus string

// The statuses of a stack.
const (
	StackNotDeployed StackStatus = "notDeployed"
	StackDeploying   StackStatus = "deploying"
	StackDeployed    StackStatus = "deployed"
	StackFailed      StackStatus = "failed"
	// StackIncomplete follows a deployment or a destroy that was cancelled or interrupted.
	StackIncomplete StackStatus = "incomplete"
	// StackMissing means that someone else deleted the workload.
	StackMissing    StackStatus = "missing"
	StackDestroying StackStatus = "destroying"
	StackDestroyed  StackStatus = "destroyed"
)

// Footprint is the GPUs and the money that a workload takes, at its fewest instances and at its most.
type Footprint struct {
	GPUsMin, GPUsMax       int
	HourlyMin, HourlyMax   float64
	MonthlyMin, MonthlyMax float64
	// HourlySaved is what the schedule now saves in an hour, compared with its highest count.
	HourlySaved float64
}

// Covering is the higher of two footprints in each figure.
func (f Footprint) Covering(other Footprint) Footprint {
	return Footprint{
		max(f.GPUsMin, other.GPUsMin), max(f.GPUsMax, other.GPUsMax), max(f.HourlyMin, other.HourlyMin), max(f.HourlyMax, other.HourlyMax),
		max(f.MonthlyMin, other.MonthlyMin), max(f.MonthlyMax, other.MonthlyMax), min(f.HourlySaved, other.HourlySaved),
	}
}

// Lasting returns the footprint with its monthly cost recalculated: the present hourly cost applies for a share of the
// month, from 0 to 1, and the usual cost for the rest.
func (f Footprint) Lasting(share, hoursPerMonth float64) Footprint {
	blend := func(usual, hourly float64) float64 {
		return math.Round((usual+share*(hourly*hoursPerMonth-usual))*100) / 100
	}
	f.MonthlyMin = blend(f.MonthlyMin, f.HourlyMin)
	f.MonthlyMax = blend(f.MonthlyMax, f.HourlyMax)
	return f
}

// Stack is one workload in one environment: its spec's versions, and one Pulumi stack.
type Stack struct {
	// ID names the Pulumi stack, and is the value of the ownership label on the resource.
	ID              string
	Env, Name, Team string
	// ResourceKey is where the latest spec puts the workload, and LiveKey where it was last seen, if anywhere.
	// No two stacks share either.
	ResourceKey, LiveKey ResourceKey
	Intent               Intent
	Status               StackStatus

	// Spec is the spec of Version, which is the latest version. AppliedVersion is 0 while none is deployed. The version
	// of a shortcut that has not succeeded may have a higher number than either.
	Spec                    spec.Spec
	Version, AppliedVersion int
	Outputs                 map[string]string
	// LostVersion is the one that was applied when someone else deleted the workload.
	LostVersion int
	// Git is that of the newest version that came from a repository. The next deployment from there overwrites any edit.
	Git *GitOrigin
	// Temporary means that the stack was deployed with a time to live. Stoker forgets it once it is empty.
	Temporary bool

	// HasResources and Footprint err on the high side: they rise before a run writes, and fall only when a read
	// confirms it. At other times Footprint is that of the observed workload.
	HasResources bool
	Footprint    Footprint
	Observed     Observed
	// ResourceUID identifies the resource as the stack's own even if someone removes its label.
	ResourceUID string

	StateCreated bool
	// StateSerial rises whenever the Pulumi state may have changed.
	StateSerial int
	// NeedsRepair says which parts of Stoker's record cannot be trusted until Google has been read.
	NeedsRepair Repair
	// Rollout rises to make the next deployment replace a revision that has failed, or that still has a setting which
	// has left the spec.
	Rollout int

	Automation
	Serving
	Drift    Drift
	Identity Identity
	// DueAt is when automation next looks at the stack, and DeepAt when it next checks it deeply. Either may be zero.
	DueAt, DeepAt time.Time

	CreatedAt, UpdatedAt time.Time
}

// ShouldExist tells whether the stack has, or has lost, a workload that is meant to exist.
func (s Stack) ShouldExist() bool {
	return s.Intent != IntentAbsent && (s.ResourceUID != "" || (s.Status == StackMissing && s.LostVersion > 0))
}

// LastChangeFailed tells whether the last deployment or destroy failed, or was stopped before its end.
func (s Stack) LastChangeFailed() bool { return s.Status == StackFailed || s.Status == StackIncomplete }

// NeedsAttention tells whether a person should look at the stack.
func (s Stack) NeedsAttention() bool {
	return s.Status.NeedsAttention() || s.Drift.Status().IsFinding() || s.Drift.Trouble != nil || s.Failures > 0 ||
		(s.Expiry != nil && s.Expiry.Near) || s.Hold.IsBySystem() || s.Lowering.IsOverdue() || s.RunsWhileParked() || s.Idle != nil ||
		len(s.Identity.OutOfDate) > 0 || s.BacklogTrouble() != nil
}

// RunsWhileParked tells whether the stack is meant to be parked, and Google has said that it takes GPUs or can start them.
func (s Stack) RunsWhileParked() bool {
	if s.Intent != IntentParked || (s.Lowering != nil && !s.Lowering.Overdue) {
		return false
	}
	return s.Observed.Awake() || s.Observed.Executions > 0
}

// Woken tells whether Stoker has parked the stack, and someone else has undone that since.
func (s Stack) Woken() bool {
	parked := s.Intent == IntentParked && s.Capacity.Source == Parked
	return parked && !s.NeedsRepair.Has(RepairCount) && !s.RecheckCount && !s.Observed.Outdated && s.Observed.Awake()
}

// AsShown returns the stack with the status and the intent that people are shown. Runs work from the stored ones.
func (s Stack) AsShown() Stack {
	switch {
	case s.Status == StackDeployed && s.Observed.Gone():
		s.Status = StackMissing
	case s.Status == StackDestroying:
		s.Intent = IntentAbsent
	}
	return s
}

// Ref is the stack as people name it.
func (s Stack) Ref() string { return s.Env + "/" + s.Name }

// Place is where the workload was last seen, or else where the latest spec would put it.
func (s Stack) Place() (region, name string) { return cmp.Or(s.LiveKey, s.ResourceKey).Place() }

// NeedsRebuild tells whether an edge cluster's creation has left it broken. Google repairs no such cluster, so each
// deployment fails until it has been destroyed.
func (s Stack) NeedsRebuild() bool {
	isBroken := s.Drift.Trouble != nil && s.Drift.Trouble.Problem == NotReady
	return s.Spec.Kind == spec.KindEdgeCluster && s.AppliedVersion == 0 && s.HasResources && isBroken
}

// IsReplacedBy tells whether deploying a spec would delete the workload and make it elsewhere.
func (s Stack) IsReplacedBy(next spec.Spec) bool {
	return s.LiveKey != "" && s.LiveKey != s.LiveKey.MovedTo(next)
}

// Version is one saved spec. It never changes.
type Version struct {
	Number int
	// Parent is the version that it was made from, or 0. It has a lower number.
	Parent int
	Spec   spec.Spec
	Authorship
	CreatedAt time.Time
}

// Authorship is who wrote a spec, and where. Its JSON is stored.
type Authorship struct {
	// Author is as [Actor.Author] gives it.
	Author string `json:"author"`
	// Git is set for a spec that came from a repository.
	Git *GitOrigin `json:"git,omitempty"`
}

// WrittenBy is the authorship of a spec that did not come from git.
func WrittenBy(author string) Authorship { return Authorship{Author: author} }

// LiveResource is what Google says of a stack's own resource. The zero LiveResource means that there is none.
type LiveResource struct {
	UID    string
	Key    ResourceKey
	Failed bool
	// Companions means that a secret, a cron job or the account of the stack may exist, with or without the workload.
	Companions bool
}

// ConfirmState records that the Pulumi state agrees with the cloud again, and what the cloud has.
func (s *Stack) ConfirmState(live LiveResource) {
	exists := live.UID != ""
	if !exists && s.Status == StackDeployed {
		s.LostVersion = s.AppliedVersion
	}
	if exists && s.Status == StackMissing && s.LostVersion > 0 { // The workload was there after all.
		s.Status = StackDeployed
		s.AppliedVersion = s.LostVersion
		s.LostVersion = 0
		s.LiveKey = live.Key
	}
	if live.Key != s.LiveKey { // What was applied is gone, as after a replacement that broke off.
		s.AppliedVersion = 0
		s.Outputs = nil
	}
	if !exists || (s.ResourceUID != "" && live.UID != s.ResourceUID) { // The revisions have gone with the workload.
		s.Serving = Serving{}
		s.NeedsRepair.Clear(RepairSplit)
	}
	s.NeedsRepair.Clear(RepairState)
	s.ResourceUID = live.UID
	s.LiveKey = live.Key
	s.HasResources = exists || live.Companions || len(s.Identity.Grants) > 0
	if live.Failed {
		s.Rollout++
	}
	if !exists {
		s.confirmGone()
	} else if s.AppliedVersion == 0 && s.Status != StackFailed { // No run that Stoker knows of finished making it.
		s.Status = StackIncomplete
	}
}

func (s *Stack) confirmGone() {
	s.AppliedVersion = 0
	s.Footprint = Footprint{}
	s.Outputs = nil
	s.Capacity = Capacity{}
	s.NeedsRepair.Clear(RepairCount)
	s.RecheckCount = false
	s.Lowering = nil
	if s.Destroying {
		s.Intent = IntentAbsent
		s.Override = nil
		s.Expired = false
		s.SwitchedOffIdle = false
	}
	if s.Intent == IntentAbsent && s.Status != StackNotDeployed && s.Status != StackDestroyed && !s.HasResources {
		s.MarkDestroyed()
	} else if s.Status == StackDeployed {
		s.Status = StackMissing
	}
	if !s.ShouldExist() {
		s.Drift = Drift{}
	}
}

// MarkDestroyed ends the stack's automation too, so that no schedule or expiry outlives the workload.
func (s *Stack) MarkDestroyed() {
	s.Status = StackDestroyed
	s.Intent = IntentAbsent
	s.Automation = Automation{}
	s.NeedsRepair.Clear(RepairCount)
}

// IsProtected tells whether the workload may not be deleted. applied is the applied spec, or nil if there is none.
// Saving a version with protect is enough to turn it on, but only a deployment turns it off.
func (s Stack) IsProtected(applied *spec.Spec) bool {
	return s.AppliedVersion > 0 && (applied.Protect || s.Spec.Protect)
}

// ExpiryIsDue tells whether the stack's time is up. A person's hold puts off an expiry that was set before the hold.
func (s Stack) ExpiryIsDue(now time.Time) bool {
	return s.Expiry.Due(now) && (s.Expiry.DuringHold || !s.Hold.IsByUser())
}

// WorkloadName is the workload's full name at Google, where it was last seen.
func (s Stack) WorkloadName() string {
	region, name := s.Place()
	return cloudnames.Workload(s.ResourceKey.Project(), region, s.Spec.Kind, name)
}

var withoutTrait = map[kinds.Trait]string{
	kinds.Capacity:   "has no instances to scale, park or resume. Change its spec and deploy that, or destroy it.",
	kinds.Containers: "has no containers, and so no images, revisions or secrets. Change its spec, and deploy that.",
}

// RequireTrait refuses a stack whose kind lacks a trait. Every stack has the zero Trait.
func (s Stack) RequireTrait(trait kinds.Trait) error {
	if trait == 0 || kinds.Has(s.Spec, trait) {
		return nil
	}
	return Errorf(Conflict, "%s is %s, which %s", s.Ref(), kinds.Of(s.Spec.Kind).Noun, withoutTrait[trait])
}

// NeedsAttention tells whether a person should look at the stack.
func (s StackStatus) NeedsAttention() bool {
	return s == StackFailed || s == StackIncomplete || s == StackMissing
}

// Estimate returns the footprint's price.
func (f Footprint) Estimate() cost.Estimate {
	return cost.Estimate{HourlyMin: f.HourlyMin, HourlyMax: f.HourlyMax, MonthlyMin: f.MonthlyMin, MonthlyMax: f.MonthlyMax}
}
