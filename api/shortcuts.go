package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/shortcuts"
	"github.com/stoker/stoker/internal/model"
)

type deployRequest struct {
	Image     *string           `json:"image,omitempty" example:"us-docker.pkg.dev/acme/ml/chat:1.5"`
	Container string            `json:"container,omitempty" doc:"Needed if there are several, unless only one has an image of the same repository."`
	Images    map[string]string `json:"images,omitempty" maxProperties:"10" doc:"In place of those two: several images, by their containers' names."`
	Canary    *int              `json:"canary,omitempty" doc:"Give the new revision only this percent, from 1 to 99."`
}

type redeployRequest struct {
	Canary *int `json:"canary,omitempty" doc:"Give the new revision only this percent, from 1 to 99."`
}

type promoteRequest struct {
	From   string `json:"from" example:"dev/chat"`
	Canary *int   `json:"canary,omitempty" doc:"Give the new revision only this percent, from 1 to 99."`
}

type shareRequest struct {
	Percent int `json:"percent" doc:"From 1 to 99."`
}

type rollbackRequest struct {
	Revision  *string `json:"revision,omitempty" minLength:"1" doc:"One that a deployment of Stoker's made."`
	Version   *int    `json:"version,omitempty" minimum:"1" doc:"In its place: a version that has been deployed."`
	LetFinish bool    `json:"letFinish,omitempty" doc:"Wait for the run in progress, which is else stopped at once."`
}

type overview struct {
	model.Overview
	Previous   *milestone `json:"previous,omitempty" doc:"Where a rollback would go."`
	LogsURL    string     `json:"logsUrl,omitempty"`
	MetricsURL string     `json:"metricsUrl,omitempty"`
}

// milestone gives a rollback point the name that its schema has in the OpenAPI document.
type milestone model.RollbackPoint

func (r *routes) addShortcutRoutes() {
	route := tagged("Deployments")
	post := func(id, path, summary, description string) huma.Operation {
		operation := route(id, http.MethodPost, stackRoute+path, summary, description)
		operation.DefaultStatus = http.StatusAccepted
		return operation
	}
	register(r, post("deployImage", "/deploy", "Deploy an image", "Changes that image in the applied version, and nothing else. It deploys no draft."),
		func(ctx context.Context, actor model.Actor, in *runTargetWith[deployRequest]) (*startRunOutput, error) {
			body := in.Body
			if (body.Image == nil) == (body.Images == nil) || (body.Images != nil && body.Container != "") {
				return nil, model.Errorf(model.Invalid, "Give either image, or images.").At("image")
			}
			if body.Image != nil {
				body.Images = map[string]string{body.Container: *body.Image}
			}
			return started(r.fleet.Shortcuts.DeployImages(ctx, actor, in.target(), body.Images, body.Canary))
		})

	register(r, post("redeploy", "/redeploy", "Make a new revision of the applied version",
		"It pulls tags again, and brings the latest values of stored secrets."),
		func(ctx context.Context, actor model.Actor, in *runTargetWith[*redeployRequest]) (*startRunOutput, error) {
			return started(r.fleet.Shortcuts.Redeploy(ctx, actor, in.target(), cmp.Or(in.Body, &redeployRequest{}).Canary))
		})

	register(r, post("promote", "/promote", "Deploy another stack's applied images", "They are pinned by digest where Google gives one."),
		func(ctx context.Context, actor model.Actor, in *runTargetWith[promoteRequest]) (*startRunOutput, error) {
			return started(r.fleet.Shortcuts.Promote(ctx, actor, in.target(), in.Body.From, in.Body.Canary))
		})

	register(r, post("shiftCanary", "/canary", "Change a canary's share", ""),
		func(ctx context.Context, actor model.Actor, in *runTargetWith[shareRequest]) (*startRunOutput, error) {
			return started(r.fleet.Shortcuts.MoveCanary(ctx, actor, shortcuts.CanaryMove{RunTarget: in.target(), Percent: in.Body.Percent}))
		})

	end := func(move *runtype.Type) func(context.Context, model.Actor, *runTargetInput) (*startRunOutput, error) {
		return func(ctx context.Context, actor model.Actor, in *runTargetInput) (*startRunOutput, error) {
			return started(r.fleet.Shortcuts.MoveCanary(ctx, actor, shortcuts.CanaryMove{RunTarget: model.RunTarget(*in), Type: move}))
		}
	}
	register(r, post("finishCanary", "/canary/finish", "Give a canary all the work", ""), end(runtype.CanaryFinish))
	register(r, post("abortCanary", "/canary/abort", "Roll a canary back", ""), end(runtype.CanaryAbort))

	register(r, post("rollBack", "/rollback", "Roll back",
		"With no body, to the last revision that was ready before the latest deployment. It goes first in the queue."),
		func(ctx context.Context, actor model.Actor, in *runTargetWith[*rollbackRequest]) (*startRunOutput, error) {
			body := cmp.Or(in.Body, &rollbackRequest{})
			return started(r.fleet.Shortcuts.RollBack(ctx, actor, shortcuts.Rollback{
				RunTarget: in.target(), Revision: *cmp.Or(body.Revision, new("")), Version: *cmp.Or(body.Version, new(0)), LetFinish: body.LetFinish,
			}))
		})

	register(r, route("getLive", http.MethodGet, stackRoute+"/live", "Get a workload's readiness, revisions and split",
		"If Google cannot be read, it has what Stoker last knew."),
		func(ctx context.Context, actor model.Actor, in *stackInput) (*reply[overview], error) {
			o, err := r.fleet.Stacks.Overview(ctx, actor, in.Env, in.Name)
			body := overview{Overview: o.Overview, LogsURL: o.Logs, MetricsURL: o.Metrics}
			if o.Previous.Version > 0 {
				body.Previous = new(milestone(o.Previous))
			}
			return &reply[overview]{body}, err
		})
}
