package wire

import (
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/programs/spec"
)

// Stack is one workload in one environment.
type Stack struct {
	ID             string                `json:"id" doc:"Never changes. It is the value of the resource's stoker-stack label."`
	Env            string                `json:"env"`
	Name           string                `json:"name"`
	Team           string                `json:"team"`
	Spec           spec.Spec             `json:"spec" doc:"That of the latest version."`
	Version        int                   `json:"version"`
	AppliedVersion int                   `json:"appliedVersion" doc:"0 while none is deployed."`
	Status         model.StackStatus     `json:"status" enum:"notDeployed,deploying,deployed,failed,incomplete,missing,destroying,destroyed"`
	Intent         model.Intent          `json:"intent" enum:"absent,running,parked"`
	HasResources   bool                  `json:"holdsResources" doc:"True unless Stoker knows that nothing of the stack is in the cloud."`
	Outputs        map[string]string     `json:"outputs" doc:"Once deployed: consoleUrl; for a service or a pool, readyRevision; for a service, url; for an edge cluster, endpoint and controlPlaneVersion."`
	Cost           cost.Estimate         `json:"cost" doc:"Of the latest version: an estimate at list price, in US dollars."`
	LiveCost       cost.Estimate         `json:"liveCost" doc:"Of what runs now."`
	Capacity       *Capacity             `json:"capacity,omitempty" doc:"What Stoker has set, while there is a workload."`
	Observed       *Observed             `json:"observed,omitempty" doc:"What Google last said. Left out while nothing is known."`
	Summary        words.StackSummary    `json:"summary" doc:"What is observed beside what is desired, in the words of the portal."`
	Lowering       *model.Lowering       `json:"lowering,omitempty" doc:"Set from the start of a park or a lower count until a read confirms it."`
	Override       *model.Override       `json:"override,omitempty"`
	Hold           *model.Hold           `json:"hold,omitempty"`
	Expiry         *model.Expiry         `json:"expiry,omitempty"`
	GPUUtilization *float64              `json:"gpuUtilization,omitempty" doc:"The mean of its GPUs in the last minute that Google has, from 0 to 1. Left out if that is not known."`
	Idle           *model.Idleness       `json:"idle,omitempty" doc:"Set while its GPUs have done no work for longer than idle.after."`
	KeptUntil      time.Time             `json:"keptUntil,omitzero" required:"false" doc:"Until then, idle GPUs are neither reported nor parked."`
	Pin            *Pin                  `json:"pin,omitempty" doc:"Set after a rollback and during a canary. It holds in place of the spec's split until the next deployment."`
	OutOfDate      []string              `json:"outOfDate,omitempty" doc:"Why it can no longer reach a stack that it names under access or stackEnv, in sentences."`
	BacklogTrouble *model.BacklogTrouble `json:"backlogTrouble,omitempty" doc:"Why a pool that follows a backlog needs attention."`
	Git            *model.GitOrigin      `json:"git,omitempty" doc:"That of the newest version which came from a repository."`
	Temporary      bool                  `json:"temporary,omitempty" doc:"It was deployed with a ttl, and is forgotten an hour after it is destroyed."`
	Drift          Finding               `json:"drift"`
	NeedsAttention bool                  `json:"needsAttention"`
	CreatedAt      time.Time             `json:"createdAt"`
	UpdatedAt      time.Time             `json:"updatedAt"`
}

// Observed is what Google last said of a stack's workload.
type Observed struct {
	Exists     bool      `json:"exists"`
	Instances  int       `json:"instances" doc:"A pool's count, a service's minimum or fixed count, or the tasks that a job is running."`
	Images     []string  `json:"images" nullable:"false" doc:"Those of the revisions that have a share of the work, or of the job."`
	Public     bool      `json:"public" doc:"Anyone may call the service."`
	Off        bool      `json:"off" doc:"Nothing starts by itself: a pool is at 0, a service is parked with no tag, or a job has no active cron."`
	Revisions  []string  `json:"revisions,omitempty" doc:"Those that have a share of the work."`
	Executions int       `json:"executions,omitempty" doc:"Those of a job that have not ended."`
	Changing   bool      `json:"changing,omitempty" doc:"Google was still changing the workload, or Stoker has written to it since."`
	At         time.Time `json:"at" doc:"When Google said so."`
}

// ObservedOf converts what Google last said of a stack. It returns nil while nothing is known.
func ObservedOf(s model.Stack) *Observed {
	o := s.Observed
	if !o.Known() {
		return nil
	}
	return &Observed{
		Exists: o.Exists, Instances: o.Capacity.Instances, Images: append([]string{}, o.Images...), Public: o.Public, Off: !o.Awake(),
		Revisions: o.Revisions, Executions: o.Executions, Changing: o.Reconciling || o.Outdated, At: o.At,
	}
}

// Pin keeps traffic or instances on an earlier revision, after a rollback or during a canary.
type Pin struct {
	Revision string    `json:"revision"`
	Canary   int       `json:"canary" doc:"The percent that the latest revision has. It is 0 after a rollback."`
	Run      string    `json:"run"`
	By       string    `json:"by"`
	Since    time.Time `json:"since"`
}

// PinOf converts a pin. It returns nil for nil.
func PinOf(p *model.Pin) *Pin {
	if p == nil {
		return nil
	}
	return &Pin{p.Revision, p.Percent, p.RunID, p.By, p.Since}
}
