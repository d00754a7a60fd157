package wire

import (
	"time"

	"github.com/stoker/stoker/internal/model"
)

// Notice is the body of a webhook. It is also stored, until it is delivered.
type Notice struct {
	Type      model.NoticeType `json:"type" enum:"run.finished,approval.wanted,drift.found,drift.resolved,workload.notReady,execution.failed,expiry.near,lowering.overdue,workload.woken,gpu.idle,backlog.trouble,budget.reached,budget.forecast,token.suspensionNear"`
	Timestamp time.Time        `json:"timestamp" doc:"When it happened. A retry does not change it."`
	Data      NoticeData       `json:"data"`
}

// NoticeData describes the stack or the run as it was when the notice was made.
type NoticeData struct {
	Stack    string                `json:"stack" example:"sandbox/transcriber" doc:"Empty with a budget or a token."`
	Team     string                `json:"team"`
	Summary  string                `json:"summary" doc:"One sentence, for people."`
	URL      string                `json:"url" doc:"The run's or the stack's page."`
	Run      *Run                  `json:"run,omitempty" doc:"With run.finished and approval.wanted."`
	Drift    *Finding              `json:"drift,omitempty" doc:"With the others. Its health has Google's reason for a workload or an execution."`
	Expiry   *model.Expiry         `json:"expiry,omitempty"`
	Observed *Observed             `json:"observed,omitempty" doc:"With those that are not about a run."`
	Lowering *model.Lowering       `json:"lowering,omitempty" doc:"With lowering.overdue."`
	Idle     *model.Idleness       `json:"idle,omitempty" doc:"With gpu.idle."`
	Backlog  *model.BacklogTrouble `json:"backlog,omitempty" doc:"With backlog.trouble."`
	Budget   *model.Budget         `json:"budget,omitempty" doc:"With budget.reached and budget.forecast."`
}
