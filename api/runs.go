package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/programs/spec"
)

const longestWait = 10 * time.Minute

type runRequest struct {
	Operation model.Operation  `json:"operation" enum:"preview,up,refresh,destroy,drift" doc:"drift is the deep check."`
	Preview   *string          `json:"preview,omitempty" doc:"For an up: apply this preview, or fail with stalePreview and change nothing. If the preview is of a proposal, the up also saves that as the latest version."`
	Spec      json.RawMessage  `json:"spec,omitempty" doc:"For a preview: a proposal to preview in place of the latest version. It is a spec, or a string with a spec's YAML. Nothing is saved, and the stack need not exist."`
	Team      string           `json:"team,omitempty" doc:"With spec: the team that would own the stack, if it is new."`
	Git       *model.GitOrigin `json:"git,omitempty" doc:"With spec: where in git it is. Its version records that."`
	TTL       *string          `json:"ttl,omitempty" example:"2d" doc:"For a preview or an up of a new or a temporary stack: destroy it this long after the up, and then forget it. An up has that of its preview."`
}

type startRunInput struct {
	Env            string `path:"env"`
	Name           string `path:"name"`
	Team           string `query:"team" doc:"The same as the body's."`
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeated request with the same key returns the first one's run."`
	Body           runRequest
}

type stackPageInput struct {
	Env   string `path:"env"`
	Name  string `path:"name"`
	After string `query:"after"`
	Limit int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

type getRunInput struct {
	ID              string `path:"id"`
	Wait            string `query:"wait" example:"30s" doc:"Hold the answer until the run ends or awaits approval, for this long or 10m at most."`
	ThroughApproval bool   `query:"throughApproval" doc:"Go on waiting while the run awaits approval."`
}

type outline struct {
	wire.Run
	Title             string         `json:"title" example:"Scale to 4 for 2h"`
	BaseVersion       int            `json:"baseVersion" doc:"The applied version that it builds on, or 0."`
	Diff              []specChange   `json:"diff" nullable:"false" doc:"From that version, for a preview, an up or a rollback."`
	Access            []string       `json:"access,omitempty" doc:"What that changes in the workload's access, in sentences."`
	CostBefore        *cost.Estimate `json:"costBefore,omitempty" doc:"For a preview or an up, the price of the applied spec, or 0 if the workload is gone. For a destroy, that of what ran."`
	CostAfter         *cost.Estimate `json:"costAfter,omitempty" doc:"Also for a scale, once it has started."`
	ServiceURL        string         `json:"serviceUrl,omitempty" doc:"While the version that it deployed is the applied one."`
	RemovesParts      bool           `json:"removesParts,omitempty" doc:"The preview would delete or replace something inside the workload, such as a node pool."`
	WouldBeRefused    string         `json:"wouldBeRefused,omitempty" doc:"For a preview: why its up would be refused now."`
	WouldNeedApproval []string       `json:"wouldNeedApproval,omitempty" doc:"For a preview: why the policy would have its up approved."`
}

type cancelInput struct {
	ID    string `path:"id"`
	Force bool   `query:"force" doc:"Kill the engine instead of letting its step finish. Stoker then repairs the stack."`
	Body  *cancelRequest
}

type cancelRequest struct {
	Force bool `json:"force,omitempty" doc:"The same as the query's."`
}

func (r *routes) addRunRoutes() {
	tags := []string{"Runs"}
	register(r, huma.Operation{
		OperationID: "startRun", Method: http.MethodPost, Path: stackRoute + "/runs", Tags: tags, DefaultStatus: http.StatusAccepted,
		Summary: "Preview, deploy, refresh, destroy or check deeply", Description: "A stack's runs go one at a time, in order.",
	}, func(ctx context.Context, actor model.Actor, in *startRunInput) (*startRunOutput, error) {
		t, err := runtype.Requested(in.Body.Operation)
		if err != nil {
			return nil, err
		}
		ttl, err := span(in.Body.TTL, "ttl")
		switch {
		case err != nil:
			return nil, err
		case in.Body.Spec != nil:
			return started(r.previewProposal(ctx, actor, t, in, ttl))
		case in.Body.Git != nil:
			return nil, model.Errorf(model.Invalid, "git says where a spec is from, so it goes with spec.").At("git")
		}
		request := runs.Request{Env: in.Env, Name: in.Name, Operation: in.Body.Operation, IdempotencyKey: in.IdempotencyKey, TTL: ttl}
		if in.Body.Preview != nil {
			// An unset shell variable must not turn a checked deployment into an unchecked one.
			request.PreviewID = *in.Body.Preview
			if request.PreviewID == "" && t.Deploys {
				return nil, model.Errorf(model.Invalid, "preview is empty; give a preview's id, or leave the field out.").At("preview")
			}
		}
		return started(r.fleet.Runs.Start(ctx, actor, request))
	})

	register(r, huma.Operation{
		OperationID: "listRuns", Method: http.MethodGet, Path: stackRoute + "/runs", Tags: tags, Summary: "List a stack's runs, newest first",
	}, func(ctx context.Context, actor model.Actor, in *stackPageInput) (*reply[list[wire.Run]], error) {
		page, err := r.fleet.RunLog.List(ctx, actor, in.Env, in.Name, in.After, in.Limit)
		return listOf(page, wire.RunOf), err
	})

	register(r, huma.Operation{OperationID: "getRun", Method: http.MethodGet, Path: "/runs/{id}", Tags: tags, Summary: "Get a run, or wait for it"},
		func(ctx context.Context, actor model.Actor, in *getRunInput) (*reply[wire.Run], error) {
			wait, err := parseWait(in.Wait)
			if err != nil {
				return nil, err
			}
			found, err := r.fleet.RunLog.Await(ctx, actor, in.ID, time.After(wait), func(run model.Run) bool {
				return wait == 0 || run.Status.Ended() || (run.Status == model.RunAwaitingApproval && !in.ThroughApproval)
			})
			return &reply[wire.Run]{wire.RunOf(found)}, err
		})

	register(r, huma.Operation{OperationID: "getOutline", Method: http.MethodGet, Path: "/runs/{id}/outline", Tags: tags, Summary: "Get a run with its diff and its price"},
		func(ctx context.Context, actor model.Actor, in *idInput) (*reply[outline], error) {
			o, err := r.fleet.RunLog.Outline(ctx, actor, in.ID)
			if err != nil {
				return nil, err
			}
			return &reply[outline]{outline{
				Run: wire.RunOf(o.Run), Title: runtype.Title(o.Run), BaseVersion: o.BaseVersion, Diff: changesOf(o.Diff), Access: o.Access,
				CostBefore: o.Before, CostAfter: o.After, ServiceURL: o.ServiceURL, RemovesParts: o.RemovesParts,
				WouldBeRefused: cmp.Or(o.Obstacle, &model.Error{}).Message, WouldNeedApproval: o.WouldNeedApproval,
			}}, nil
		})

	register(r, huma.Operation{
		OperationID: "cancelRun", Method: http.MethodPost, Path: "/runs/{id}/cancel", Tags: tags, DefaultStatus: http.StatusAccepted,
		Summary: "Cancel a run", Description: "The step in progress finishes and is recorded.",
	}, func(ctx context.Context, actor model.Actor, in *cancelInput) (*reply[wire.Run], error) {
		cancelled, err := r.fleet.Runs.Cancel(ctx, actor, in.ID, in.Force || (in.Body != nil && in.Body.Force))
		return &reply[wire.Run]{wire.RunOf(cancelled)}, err
	})
}

func (r *routes) previewProposal(ctx context.Context, actor model.Actor, t *runtype.Type, in *startRunInput, ttl time.Duration) (model.Run, error) {
	if !t.Previews || in.Body.Preview != nil {
		return model.Run{}, model.Errorf(model.Invalid,
			"Only a preview takes a spec, and it names no other preview. To deploy the spec, ask for an up that names its preview.").At("spec")
	}
	source := spec.Source{Text: in.Body.Spec, JSON: true}
	var text string
	if json.Unmarshal(in.Body.Spec, &text) == nil {
		source = spec.Source{Text: []byte(text)}
	}
	run, err := r.fleet.Runs.PreviewProposal(ctx, actor, runs.Proposal{
		RunTarget: model.RunTarget{Env: in.Env, Name: in.Name, IdempotencyKey: in.IdempotencyKey},
		Source:    source,
		Team:      cmp.Or(in.Body.Team, in.Team),
		Git:       in.Body.Git,
		TTL:       ttl,
	})
	if refusal, refused := errors.AsType[*model.Error](err); refused {
		for i, fault := range refusal.Faults {
			if fault.Path != "team" && !strings.HasPrefix(fault.Path, "git.") { // The request's other fields that can be at fault.
				refusal.Faults[i].Path = strings.TrimSuffix("spec."+fault.Path, ".")
			}
		}
	}
	return run, err
}

func parseWait(text string) (time.Duration, error) {
	text = cmp.Or(text, "0")
	if strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 {
		return 0, model.Errorf(model.Invalid, "wait must be a length of time, as in 30s or 5m.")
	}
	return min(wait, longestWait), nil
}
