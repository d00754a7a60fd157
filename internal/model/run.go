package model

import (
	"time"

	"github.com/stoker/stoker/stacks/event"
)

// Operation is one half of how a run's type is stored and sent, and [Cause] is the other. Package runtype says what
// each pair means.
type Operation string

// The operations.
const (
	OpPreview Operation = "preview"
	OpUp      Operation = "up"
	OpRefresh Operation = "refresh"
	OpDestroy Operation = "destroy"
	// OpDrift is the deep check, which looks for drift with the engine.
	OpDrift Operation = "drift"
	// OpScale sets the count through Google's client, with no engine.
	OpScale Operation = "scale"
	// OpSplit moves traffic or instances between revisions, with no engine either.
	OpSplit Operation = "split"
	// OpResolve adopts or accepts drift once that is approved. It changes only Stoker's own records.
	OpResolve Operation = "resolve"
)

// Cause is why there is a run. Each type of run names its own.
type Cause string

// RunStatus is where a run stands.
type RunStatus string

// The statuses of a run.
const (
	RunQueued           RunStatus = "queued"
	RunAwaitingApproval RunStatus = "awaitingApproval"
	RunRunning          RunStatus = "running"
	RunSucceeded        RunStatus = "succeeded"
	RunFailed           RunStatus = "failed"
	RunCancelled        RunStatus = "cancelled"
	RunInterrupted      RunStatus = "interrupted"
)

// Ended tells whether the status is final.
func (s RunStatus) Ended() bool { return s != RunQueued && s != RunRunning && s != RunAwaitingApproval }

// Cancellation is how hard a run has been asked to stop.
type Cancellation int

// The degrees of cancellation.
const (
	NotCancelled Cancellation = iota
	// CancelAfterStep lets the step in progress finish and be recorded.
	CancelAfterStep
	// CancelNow kills the engine, and leaves the stack to be repaired.
	CancelNow
)

// The codes of a RunError that come from Stoker itself. Package stacks has more, for the engine's errors.
const (
	ErrorStalePreview  = "stalePreview"
	ErrorNameTaken     = "nameTaken"
	ErrorProtected     = "protected"
	ErrorPinned        = "pinnedRevision"
	ErrorSecretMissing = "secretMissing"
	ErrorUnreachable   = "googleUnreachable"
	ErrorLeftBehind    = "leftBehind"
	ErrorNotApplied    = "notApplied"
	ErrorNotDeployed   = "notDeployed"
	ErrorNotScalable   = "notScalable"
	ErrorEntangled     = "entangled"
	ErrorInapplicable  = "inapplicable"
	ErrorGoogle        = "googleError"
	ErrorShortage      = "shortage"
	ErrorPolicy        = "policy"
	ErrorQuota         = "quota"
	ErrorRejected      = "rejected"
	ErrorLapsed        = "approvalLapsed"
	ErrorStaleApproval = "staleApproval"
	ErrorTimedOut      = "timedOut"
	ErrorInterrupted   = "interrupted"
	ErrorInternal      = "internal"
)

// RunError is why a run failed.
type RunError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Cause explains the error and Fix says how to fix it. They are set only for those of Google's errors that Stoker
	// recognises.
	Cause string    `json:"cause,omitempty"`
	Fix   string    `json:"mend,omitempty"`
	Lines []LogLine `json:"lines,omitempty" doc:"The last lines of the revision that failed to start."`
}

// Disruption is how a run takes its workload down. It is empty if the run does not.
type Disruption string

// The disruptions.
const (
	Replaces Disruption = "replace"
	Deletes  Disruption = "delete"
)

func (e *RunError) Error() string { return e.Message }

// Run is one operation on a stack.
type Run struct {
	// Seq orders runs by when they were accepted.
	Seq            int64
	ID, StackID    string
	Env, StackName string
	Team           string
	Operation      Operation
	Status         RunStatus
	Cause          Cause
	Lane           Lane
	// Params is set for a requested count, a resolution of drift and an import.
	Params *RunParams
	// Shortcut is set for a run that derives its version from the applied one.
	Shortcut *Shortcut
	// Capacity is what a scale, a preview or a deployment asks of Google. It is set when the run starts.
	Capacity Capacity
	// Version is fixed when the run is accepted, unless the run works on the applied version. BaseVersion is the
	// version that is applied when the run starts.
	Version, BaseVersion int
	// Proposal is set for a preview of a spec that is not saved, and for a deployment that came too late to save it.
	// A proposer's deployment has it until it is approved. Version is then the latest one, or 0 for a new stack.
	Proposal *Proposal
	// StackUnsaved means that the run's stack is a placeholder.
	StackUnsaved bool
	// RequestFingerprint identifies the request that came with IdempotencyKey.
	RequestFingerprint string
	// PreviewID names the preview whose plan a deployment must keep to.
	PreviewID string
	// PlanFingerprint identifies what a preview saw of the spec, the state and the live resource.
	PlanFingerprint string
	// Ahead counts the stack's unfinished runs before a queued one.
	Ahead int
	// BehindRepair means that a queued run waits for its stack to be repaired.
	BehindRepair bool
	Cancellation Cancellation
	// MayHaveWritten means that the run was allowed to write.
	MayHaveWritten bool
	Changes        event.Changes
	Disruption     Disruption
	Error          *RunError
	// LogExpired means that only the last of its events is still kept.
	LogExpired bool
	// FootprintBefore is what was observed at the run's start, if its price begins there and not at the applied version's.
	FootprintBefore *Footprint
	// Reservation is what the run counts against its environment's limits, until it ends.
	Reservation Reservation
	// Approval is set if the policy asks for one.
	Approval *Approval
	// Revision is the one that was ready after a deployment, or that a rollback went to.
	Revision string

	// ByAdmin means that Actor was an admin when it asked for the run.
	// ByProposer means that it was a proposer, so that the run needs approval whatever the policy says.
	ByAdmin, ByProposer              bool
	Actor, ActsFor                   string
	Via                              Channel
	IdempotencyKey                   string
	CreatedAt, StartedAt, FinishedAt time.Time
}

// StackRef is the run's stack as people name it.
func (r Run) StackRef() string { return r.Env + "/" + r.StackName }

// KeepsToPreview tells whether the run must apply a preview's plan or nothing. Once it is approved, the
// approval's terms hold instead.
func (r Run) KeepsToPreview() bool { return r.PreviewID != "" && !r.Approval.Granted() }

// WaitingFor says what keeps a queued run from starting: earlierRuns, repair or worker.
func (r Run) WaitingFor() string {
	switch {
	case r.Status != RunQueued:
		return ""
	case r.Ahead > 0:
		return "earlierRuns"
	case r.BehindRepair:
		return "repair"
	default:
		return "worker"
	}
}

// WasCutOff tells whether the run's engine was killed, and so may have sent a request that it did not record.
func (r Run) WasCutOff() bool {
	return r.Status == RunInterrupted || r.Cancellation == CancelNow || (r.Error != nil && r.Error.Code == ErrorTimedOut)
}

// Start moves a queued run to running.
func (r *Run) Start(baseVersion int, now time.Time) error {
	if r.Status != RunQueued {
		return Errorf(Conflict, "The run is %s, so it cannot start.", r.Status)
	}
	r.Status = RunRunning
	r.BaseVersion = baseVersion
	r.StartedAt = now
	return nil
}

// Finish ends a running run.
func (r *Run) Finish(status RunStatus, now time.Time) error {
	if r.Status != RunRunning || !status.Ended() {
		return Errorf(Conflict, "The run is %s, so it cannot become %s.", r.Status, status)
	}
	r.Status, r.FinishedAt = status, now
	return nil
}

// Cancel ends a run that waits, and asks a running one to stop. Asking again never softens the request, and
// only force hardens it, so that a retried call is safe.
func (r *Run) Cancel(force bool, now time.Time) error {
	switch {
	case r.Status == RunCancelled:
	case r.Status.Ended():
		return Errorf(Conflict, "The run has already ended as %s.", r.Status)
	case r.Status != RunRunning:
		r.Drop(RunCancelled, nil, now)
	case force:
		r.Cancellation = CancelNow
	default:
		r.Cancellation = max(r.Cancellation, CancelAfterStep)
	}
	return nil
}
