package api

import (
	"time"

	"github.com/stoker/stoker/internal/cost"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

type finding struct {
	Stack         string             `json:"stack,omitempty" example:"sandbox/transcriber" doc:"Left out in a stack's own reply."`
	Status        model.DriftStatus  `json:"status" enum:"unchecked,clean,drifted,missing,unknown"`
	Error         string             `json:"error,omitempty" doc:"Why the status is unknown. The rest is then from the last check that worked."`
	Fields        []model.Field      `json:"fields" nullable:"false" doc:"Without those that are accepted."`
	Accepted      []model.Acceptance `json:"accepted,omitempty"`
	Contested     []string           `json:"contested,omitempty" doc:"Fields that Stoker has reverted three times, and no longer reverts."`
	Fingerprint   string             `json:"fingerprint,omitempty" doc:"Send it with a resolution, to be refused if the finding has changed."`
	ChangedBy     string             `json:"changedBy,omitempty" doc:"Who had last changed the workload when the drift appeared. Google does not say who changed its access."`
	ChangedAt     time.Time          `json:"changedAt,omitzero" required:"false"`
	CostChange    model.CostChange   `json:"costChange" doc:"What the fields add to an hour, in US dollars."`
	Health        *model.Trouble     `json:"health,omitempty" doc:"Set if the workload is not ready, or its latest execution failed."`
	CheckedAt     time.Time          `json:"checkedAt,omitzero" required:"false"`
	DeepCheckedAt time.Time          `json:"deepCheckedAt,omitzero" required:"false"`
}

func findingOf(d model.Drift) finding {
	f := finding{
		Status: d.Status(), Error: d.Failure, Fields: append([]model.Field{}, d.Open()...), Accepted: d.Accepted, Contested: d.Contested(),
		ChangedBy: d.ChangedBy, ChangedAt: d.ChangedAt, CostChange: d.CostChange, Health: d.Trouble, CheckedAt: d.CheckedAt, DeepCheckedAt: d.DeepCheckedAt,
	}
	if len(d.All()) > 0 {
		f.Fingerprint = d.Fingerprint()
	}
	return f
}

type unhealthy struct {
	Stack string `json:"stack"`
	model.Trouble
}

type unmanaged struct {
	Env          string        `json:"env"`
	Kind         spec.Kind     `json:"kind"`
	Region       string        `json:"region"`
	ResourceName string        `json:"resourceName"`
	GPU          string        `json:"gpu"`
	GPUsMin      int           `json:"gpusMin"`
	GPUsMax      int           `json:"gpusMax"`
	Cost         cost.Estimate `json:"cost"`
	ChangedBy    string        `json:"changedBy,omitempty"`
	ChangedAt    time.Time     `json:"changedAt,omitzero" required:"false"`
}

func unmanagedOf(u model.Unmanaged) unmanaged {
	return unmanaged{u.Env, u.Kind, u.Region, u.ResourceName, u.GPU, u.Footprint.GPUsMin, u.Footprint.GPUsMax, fleet.CostOf(u.Footprint), u.ChangedBy, u.ChangedAt}
}

type findings struct {
	Findings   []finding          `json:"findings" nullable:"false" doc:"The dearest first. It leaves out clean stacks."`
	Unhealthy  []unhealthy        `json:"unhealthy" nullable:"false"`
	Unmanaged  []unmanaged        `json:"unmanaged" nullable:"false" doc:"GPU workloads that are no stack's."`
	Unreadable []model.Unreadable `json:"unreadable" nullable:"false" doc:"What Google would not list."`
}

func findingsOf(report model.Report) findings {
	all := findings{[]finding{}, []unhealthy{}, each(report.Unmanaged, unmanagedOf), append([]model.Unreadable{}, report.Unreadable...)}
	for _, s := range report.Stacks {
		if f := findingOf(s.Drift); f.Status.IsFinding() {
			f.Stack = s.Ref()
			all.Findings = append(all.Findings, f)
		}
		if s.Drift.Trouble != nil {
			all.Unhealthy = append(all.Unhealthy, unhealthy{s.Ref(), *s.Drift.Trouble})
		}
	}
	return all
}

type scan struct {
	ID          string             `json:"id"`
	Status      model.RunStatus    `json:"status" enum:"queued,running,succeeded"`
	Env         string             `json:"env,omitempty"`
	Stack       string             `json:"stack,omitempty"`
	Checked     int                `json:"checked" doc:"How many stacks it looked for."`
	Skipped     []string           `json:"skipped" nullable:"false" doc:"Stacks that Stoker itself was changing."`
	Findings    []finding          `json:"findings" nullable:"false" doc:"The dearest first. It leaves out clean stacks."`
	Unhealthy   []unhealthy        `json:"unhealthy" nullable:"false"`
	Unmanaged   []unmanaged        `json:"unmanaged" nullable:"false" doc:"GPU workloads that are no stack's."`
	Unreadable  []model.Unreadable `json:"unreadable" nullable:"false" doc:"What Google would not list."`
	RequestedBy string             `json:"requestedBy"`
	CreatedAt   time.Time          `json:"createdAt"`
	FinishedAt  time.Time          `json:"finishedAt,omitzero" required:"false"`
}

func scanOf(s model.Scan) scan {
	found := findingsOf(s.Report)
	reply := scan{
		ID: s.ID, Status: s.Status, Env: s.Env, Skipped: each(s.Report.Skipped, model.StackDrift.Ref), RequestedBy: s.Actor, CreatedAt: s.CreatedAt, FinishedAt: s.FinishedAt,
		Findings: found.Findings, Unhealthy: found.Unhealthy, Unmanaged: found.Unmanaged, Unreadable: found.Unreadable,
	}
	if s.Stack != "" {
		reply.Stack = s.Env + "/" + s.Stack
	}
	for _, count := range s.Report.Checked {
		reply.Checked += count
	}
	return reply
}
