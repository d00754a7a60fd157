package model

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Action is what an entry of the audit log is about. Each is a stored name.
type Action string

// The actions other than runs. Each type of run names its own, in package runtype.
const (
	ActReleaseWorkload   Action = "releaseWorkload"
	ActApprove           Action = "approve"
	ActReject            Action = "reject"
	ActCancel            Action = "cancel"
	ActSave              Action = "save"
	ActForget            Action = "forget"
	ActTransfer          Action = "transfer"
	ActReloadConfig      Action = "reloadConfig"
	ActSetSecret         Action = "setSecret"
	ActDeleteSecret      Action = "deleteSecret"
	ActExecute           Action = "execute"
	ActCancelExecution   Action = "cancelExecution"
	ActHold              Action = "hold"
	ActKeep              Action = "keep"
	ActReportBacklog     Action = "reportBacklog"
	ActEndHold           Action = "release"
	ActSetExpiry         Action = "setExpiry"
	ActExtend            Action = "extend"
	ActClearExpiry       Action = "clearExpiry"
	ActScan              Action = "scan"
	ActSignIn            Action = "signIn"
	ActSignOut           Action = "signOut"
	ActCreateToken       Action = "createToken"
	ActRevokeToken       Action = "revokeToken"
	ActTransferToken     Action = "transferToken"
	ActExchangeToken     Action = "exchangeToken"
	ActDisableUser       Action = "disableUser"
	ActEnableUser        Action = "enableUser"
	ActReviewCredentials Action = "reviewCredentials"
	ActConfirmCredential Action = "confirmCredential"
	ActLinkChat          Action = "linkChat"
	ActUnlinkChat        Action = "unlinkChat"
	ActRetryNotification Action = "retryNotification"
	// ActRead is audited only when it is refused.
	ActRead    Action = "read"
	ActRestore Action = "restore"
)

// Actions lists the constants above.
var Actions = []Action{
	ActReleaseWorkload, ActApprove, ActReject, ActCancel, ActSave, ActForget, ActTransfer,
	ActSetSecret, ActDeleteSecret, ActExecute, ActCancelExecution,
	ActHold, ActKeep, ActReportBacklog, ActEndHold, ActSetExpiry, ActExtend, ActClearExpiry, ActScan,
	ActSignIn, ActSignOut, ActCreateToken, ActRevokeToken, ActDisableUser, ActEnableUser, ActReviewCredentials, ActConfirmCredential,
	ActLinkChat, ActUnlinkChat, ActRetryNotification, ActRead, ActRestore, ActReloadConfig, ActTransferToken, ActExchangeToken,
}

// Result is how an action went. Beside these, it may be the status that a run reached.
type Result string

// The results.
const (
	// Accepted means that a worker or Google has yet to do it.
	Accepted Result = "accepted"
	Refused  Result = "refused"
	// Succeeded has the same text as the status of a run that succeeded.
	Succeeded = Result(RunSucceeded)
)

// Results lists them all.
var Results = []Result{Accepted, Result(RunAwaitingApproval), Succeeded, Refused, Result(RunFailed), Result(RunCancelled), Result(RunInterrupted)}

// Entry is one line of the audit log. Its JSON is sent.
type Entry struct {
	Seq     int64     `json:"seq" doc:"Rises with each entry."`
	Time    time.Time `json:"time"`
	Actor   string    `json:"actor" doc:"A person's address, a token, admin for the admin token, or stoker. Empty for a stranger who could not sign in."`
	Person  string    `json:"person" doc:"The actor, or the maker of a token. For a CI job, ci: and its repository."`
	ActsFor string    `json:"actingFor,omitempty" doc:"The person for whom the actor said that it asked."`
	Via     Channel   `json:"via"`
	Action  Action    `json:"action" example:"deploy"`
	Result  Result    `json:"result" enum:"accepted,awaitingApproval,succeeded,refused,failed,cancelled,interrupted"`
	Team    string    `json:"team,omitempty"`
	Env     string    `json:"env,omitempty"`
	Stack   string    `json:"stack,omitempty" doc:"Its name in the environment."`
	RunID   string    `json:"run,omitempty"`
	Detail  string    `json:"detail,omitempty"`
}

// AuditFilter narrows the log. What is empty matches all.
type AuditFilter struct {
	// People are names of one person. They match what that person or their tokens did, what a bot did for them, and what
	// was done to their account.
	People []string
	// ActorPart matches any actor or person whose name contains it.
	ActorPart        string
	Team, Env, Stack string
	Action           Action
	Result           Result
	Since, Until     time.Time
}

// NewEntry starts the audit entry of what an actor does. env and stack are empty if the action concerns no stack.
func (a Actor) NewEntry(action Action, env, stack string) *Entry {
	return &Entry{Actor: a.Name, Person: a.Person(), ActsFor: a.ActsFor, Via: a.Via, Action: action, Env: env, Stack: stack}
}

// NewRunEntry is NewEntry for an action on a run, whose stack is filled in when the run is loaded.
func (a Actor) NewRunEntry(action Action, runID string) *Entry {
	entry := a.NewEntry(action, "", "")
	entry.RunID = runID
	return entry
}

// NoteValues adds the names of secrets or variables to the detail. The values stay out of the log.
func (e *Entry) NoteValues(values map[string]string) {
	if len(values) > 0 {
		e.Detail += " With values for " + strings.Join(slices.Sorted(maps.Keys(values)), ", ") + "."
	}
}
