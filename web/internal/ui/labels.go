package ui

import (
	"cmp"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/stacks/event"
)

// Tone is a badge's colour together with its symbol, so that colour never carries the meaning alone.
type Tone string

// The tones. Each value is a class in the style sheet.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Warn    Tone = "warn"
	Busy    Tone = "busy"
	Idle    Tone = "idle"
	Planned Tone = "plan"
)

// Label is the text and the tone of a badge.
type Label struct {
	Text string
	Tone Tone
}

// StackLabels has the badge for each status of a stack.
var StackLabels = map[model.StackStatus]Label{
	model.StackNotDeployed: {"Not deployed", Idle},
	model.StackDeploying:   {"Deploying", Busy},
	model.StackDeployed:    {"Deployed", Good},
	model.StackFailed:      {"Failed", Bad},
	model.StackIncomplete:  {"Incomplete", Warn},
	model.StackMissing:     {"Missing", Warn},
	model.StackDestroying:  {"Destroying", Busy},
	model.StackDestroyed:   {"Destroyed", Idle},
}

var stateLabels = map[words.State]Label{
	words.StateUnknown:      {"Unknown", Warn},
	words.StateParking:      {"Parking", Busy},
	words.StateParked:       {"Parked", Idle},
	words.StateNotParked:    {"Not parked", Bad},
	words.StateWoken:        {"Woken", Bad},
	words.StateStillRunning: {"Still running", Warn},
}

// StateLabel returns the badge for a stack's overall state, which is either one of its own or the stack's status.
func StateLabel(state words.State) Label {
	return cmp.Or(stateLabels[state], StackLabels[model.StackStatus(state)])
}

var driftLabels = map[model.DriftStatus]Label{
	model.Drifted:      {"Drifted", Warn},
	model.DriftMissing: {"Deleted outside Stoker", Bad},
	model.DriftUnknown: {"Drift unknown", Warn},
}

var troubleLabels = map[model.Problem]Label{
	model.NotReady:        {"Not ready", Bad},
	model.ExecutionFailed: {"Execution failed", Bad},
}

// RunLabels has the badge for each status of a run.
var RunLabels = map[model.RunStatus]Label{
	model.RunQueued:           {"Queued", Idle},
	model.RunAwaitingApproval: {"Awaiting approval", Warn},
	model.RunRunning:          {"Running", Busy},
	model.RunSucceeded:        {"Succeeded", Good},
	model.RunFailed:           {"Failed", Bad},
	model.RunCancelled:        {"Cancelled", Idle},
	model.RunInterrupted:      {"Interrupted", Warn},
}

// RunLabel returns a run's badge, which tells a rejection and a lapse from a plain cancellation.
func RunLabel(run model.Run) Label {
	switch cmp.Or(run.Error, &model.RunError{}).Code {
	case model.ErrorRejected:
		return Label{"Rejected", Bad}
	case model.ErrorLapsed:
		return Label{"Lapsed", Idle}
	default:
		return RunLabels[run.Status]
	}
}

// StepVerbs describes each of the engine's operations on a resource before, while and after it happens.
var StepVerbs = map[event.Op]struct{ Planned, Doing, Done string }{
	event.OpCreate:         {"Will be created", "Creating", "Created"},
	event.OpUpdate:         {"Will be updated in place", "Updating", "Updated"},
	event.OpDelete:         {"Will be deleted", "Deleting", "Deleted"},
	event.OpReplace:        {"Will be replaced", "Replacing", "Replaced"},
	event.OpDeleteReplaced: {"The old one will be deleted", "Deleting the old one", "Old one deleted"},
	event.OpRefresh:        {"No change", "Reading", "No change"},
	event.OpSame:           {"No change", "Checking", "No change"},
}

// RoleNames has the display name of each role.
var RoleNames = map[model.Role]string{
	model.Reporter: "Backlog reporter", model.Viewer: "Viewer", model.Proposer: "Proposer",
	model.Developer: "Developer", model.Approver: "Approver", model.Admin: "Admin",
}

// TeamName is how a team appears after a role, as in "Viewer of all teams".
func TeamName(team string) string {
	if team == model.AllTeams {
		return "all teams"
	}
	return team
}

// RebuildAdvice is for a stack that no deployment can repair.
const RebuildAdvice = "Google does not repair a cluster whose creation has failed, so deploying it again would fail too. " +
	"Destroy it, and then deploy."
