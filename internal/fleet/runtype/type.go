package runtype

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/kinds"
)

// Type is one type of run. Each exists once, so pointers to types can be compared.
type Type struct {
	// Operation and Cause are how the type is stored and sent. The pair is unique, and must never change.
	Operation model.Operation
	Cause     model.Cause
	// Action names the run in the audit log. It is stored too.
	Action model.Action
	// Role is the least role that may ask for the run. It is empty if only Stoker starts such runs.
	Role model.Role
	// Trigger says why Stoker starts such a run by itself. It follows the word "for".
	Trigger string
	// Needs is the trait that the stack's kind must have, if any.
	Needs    kinds.Trait
	Version  VersionSource
	Approval ApprovalTiming
	Traits

	// title is required. The other functions may be nil, and the function that calls each one says what that means.
	title  func(model.Run) string
	detail func(model.Run) string

	check         func(*RunContext) *model.RunError
	checkShortcut func(*RunContext) error
	skip          func(*RunContext, time.Time) string
	lane          func(c *RunContext, queue []model.Run, now time.Time) model.Lane
	capacity      func(*RunContext, time.Time) model.Capacity
	pin           func(c *RunContext, readyRevision string) *model.Pin
	plan          func(*RunContext, time.Time) Plan

	params func(*RunContext, time.Time) *model.RunParams
	desire func(*model.Stack, model.Run)
	begin  func(stack *model.Stack, asked model.Footprint)
	commit func(*model.Stack, *Ending)
}

// Traits are the facts about a type that other packages act on.
type Traits struct {
	// Writes means that the run may change the cloud, the Pulumi state or what is desired. It is false of a mere look.
	Writes bool
	// UsesEngine means that a worker starts Pulumi for the run. Other runs make a direct write, or need no worker.
	UsesEngine bool

	// A type has exactly one of the next eight, which says how it is carried out.
	Previews, Deploys, Refreshes, Destroys, ChecksDrift, Scales, MovesSplit, ResolvesDrift bool

	// Parks and Resumes change the stack's intent.
	Parks, Resumes bool
	// SetsCount means that a person has given a count. SavesCount means that it also goes into a new version.
	SetsCount, SavesCount bool
	// FollowsClock means that the run sets a count because its time has come.
	FollowsClock bool
	// FollowsBacklog means that the run is the autoscaler's. There are many, so such a run outdates no preview,
	// and is listed apart from the stack's history.
	FollowsBacklog bool
	// Expires means that the run carries out the stack's expiry.
	Expires bool
	// RollsBack means that the run returns to an earlier revision or spec. It goes to the front of the queue.
	RollsBack bool
	// Reverts means that the run gives the drifted fields in its params their desired values.
	Reverts bool
	// AdoptsDrift means that the run writes the live values of its fields into a new version.
	AdoptsDrift bool
	// Imports means that the run makes an existing workload the stack's own.
	Imports bool
	// Restarts means that the run makes a new revision even if nothing has changed, with the latest values of its secrets.
	Restarts bool
	// Quiet keeps the run out of the audit log, and notifies only of its failure.
	Quiet bool
}

// VersionSource is where a run gets the version that it works on.
type VersionSource int

// The sources of a version.
const (
	// LatestVersion is fixed when the run is accepted. It may be a draft.
	LatestVersion VersionSource = iota
	// AppliedVersion is the one that is deployed when the run starts, so the run never ships a draft.
	AppliedVersion
	// DerivedVersion is made from the applied one by the run's shortcut, when the run starts.
	DerivedVersion
)

// ApprovalTiming is when a run stops to wait for an approver, if the policy asks for one.
type ApprovalTiming int

// The timings of an approval.
const (
	// InTurn waits until the run is first in its queue, since the runs ahead of it may change what it would cost.
	InTurn ApprovalTiming = iota
	// AtOnce waits from the moment that the run is accepted.
	AtOnce
	// AfterPreview runs in two passes: a preview for the approver, and the deployment after the approval.
	AfterPreview
)

type key struct {
	operation model.Operation
	cause     model.Cause
}

var types = map[key]*Type{}

// register is called by each type's file, so that a new type needs no entry in a list.
func register(t Type) *Type {
	k := key{t.Operation, t.Cause}
	if types[k] != nil {
		panic(fmt.Sprint("two types of run are stored as ", k))
	}
	if t.Action == "" || t.title == nil {
		panic(fmt.Sprint("a type of run needs an action and a title: ", k))
	}
	if t.plan == nil && t.isUnderPolicy() {
		panic(fmt.Sprint("a type of run needs a plan, or the policy would not see it: ", k))
	}
	types[k] = &t
	return &t
}

// unknown is the type of the zero Run. It has no traits.
var unknown = &Type{title: func(run model.Run) string { return string(run.Operation) }}

// Of returns a run's type.
func Of(run model.Run) *Type { return Named(run.Operation, run.Cause) }

// Named returns the type that is stored or sent as an operation and a cause.
func Named(operation model.Operation, cause model.Cause) *Type {
	return cmp.Or(types[key{operation, cause}], unknown)
}

// requested is the cause of the types that a person asks for by their operation alone.
const requested model.Cause = "request"

// Requested returns the type that a person means by an operation.
func Requested(operation model.Operation) (*Type, error) {
	if t := types[key{operation, requested}]; t != nil {
		return t, nil
	}
	operations := []model.Operation{Preview.Operation, Deploy.Operation, Refresh.Operation, Destroy.Operation, DeepCheck.Operation}
	return nil, model.Errorf(model.Invalid, "The operation must be one of %v.", operations).At("operation")
}

// All lists the types, in no particular order.
func All() []*Type { return slices.Collect(maps.Values(types)) }

// Causes lists the causes of all types, sorted.
func Causes() []model.Cause { return distinct(func(t *Type) model.Cause { return t.Cause }) }

// Actions lists the audit log's actions for all types, sorted.
func Actions() []model.Action { return distinct(func(t *Type) model.Action { return t.Action }) }

func distinct[T cmp.Ordered](field func(*Type) T) []T {
	var values []T
	for _, t := range types {
		values = append(values, field(t))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// New returns a run of the type, with nothing else filled in.
func (t *Type) New() model.Run { return model.Run{Operation: t.Operation, Cause: t.Cause} }

// NewWith is New for a type that takes params.
func (t *Type) NewWith(params model.RunParams) model.Run {
	run := t.New()
	run.Params = &params
	return run
}

// NewShortcut is New for a type that derives its version.
func (t *Type) NewShortcut(shortcut model.Shortcut) model.Run {
	run := t.New()
	run.Shortcut = &shortcut
	return run
}

// RoleOf is the role that an actor needs to ask for such a run. A proposer may ask for a preview, and for whatever
// can be put to an approver as a change of the workload.
func (t *Type) RoleOf(actor model.Actor) model.Role {
	if t.Role == model.Developer && !t.Refreshes && !t.ChecksDrift && !t.ResolvesDrift {
		return actor.RoleToAsk()
	}
	return cmp.Or(t.Role, model.Admin)
}

// FromApplied tells whether the type works from the version that is deployed when it starts, and never from a draft.
func (t *Type) FromApplied() bool { return t.Version != LatestVersion }

// RunsProgram tells whether the engine is given the inline program of the run's spec.
func (t *Type) RunsProgram() bool { return t.Previews || t.Deploys }

// DeploysDraft tells whether the type deploys the latest version, whatever has been saved in it.
func (t *Type) DeploysDraft() bool { return t.Deploys && !t.FromApplied() }

// UsesLatestSecrets tells whether the run gets the latest values of stored secrets, and not the deployed ones.
func (t *Type) UsesLatestSecrets() bool { return !t.FromApplied() || t.Restarts }

// ChangesVersion tells whether the run goes, or would go, from one version and its price to another or to none.
func (t *Type) ChangesVersion() bool {
	return t.Version == DerivedVersion || (t.Version == LatestVersion && !t.Refreshes)
}

// Writes is that trait of a run's type, in a form that can search a queue. So are Deploys, Parks and RollsBack.
func Writes(run model.Run) bool { return Of(run).Writes }

// Deploys tells whether a run is a deployment.
func Deploys(run model.Run) bool { return Of(run).Deploys }

// Parks tells whether a run parks its stack.
func Parks(run model.Run) bool { return Of(run).Parks }

// RollsBack tells whether a run returns to an earlier revision or spec.
func RollsBack(run model.Run) bool { return Of(run).RollsBack }

// BeginsCanary tells whether a run gives its new revision only a share of the work.
func BeginsCanary(run model.Run) bool {
	return Deploys(run) && run.Shortcut != nil && run.Shortcut.Percent > 0
}

// YieldsToRollback tells whether a rollback stops a run at once. A park and a destroy take GPUs away, so they go on.
func YieldsToRollback(run model.Run) bool {
	t := Of(run)
	return run.Status == model.RunRunning && run.Lane == model.MainLane && !t.RollsBack && !t.Parks && !t.Destroys
}
