package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stoker/stoker/internal/fleet/automation"
	"github.com/stoker/stoker/internal/model"
)

type holdRequest struct {
	Reason string  `json:"reason,omitempty"`
	For    *string `json:"for,omitempty" example:"12h" doc:"Left out, 24h."`
}

type holdInput struct {
	Env  string `path:"env"`
	Name string `path:"name"`
	Body *holdRequest
}

type expiryRequest struct {
	Action model.ExpiryAction `json:"action" enum:"park,destroy"`
	At     *string            `json:"at,omitempty" example:"2027-01-31T18:00:00Z" doc:"A time with its zone, or a date, which means its end in UTC."`
	In     *string            `json:"in,omitempty" doc:"In place of at: a length of time from now, as in 7d."`
}

type expiryInput struct {
	Env  string `path:"env"`
	Name string `path:"name"`
	Body expiryRequest
}

type extendRequest struct {
	By *string `json:"by,omitempty" example:"7d" doc:"Left out, 24h."`
}

type extendInput struct {
	Env  string `path:"env"`
	Name string `path:"name"`
	Body *extendRequest
}

// when reads a deadline from two fields, a time and a length of time, of which exactly one must be given.
func when(at *string, atField string, in *string, inField string) (w model.Deadline, err error) {
	switch {
	case (at == nil) == (in == nil):
		err = model.Errorf(model.Invalid, "Give either %s or %s.", atField, inField).At(atField)
	case at != nil:
		w.At, err = model.ParseDeadline(*at, atField)
	default:
		w.In, err = span(in, inField)
	}
	return w, err
}

func (r *routes) addControlRoutes() {
	route := func(id, method, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: stackRoute + path, Tags: []string{"Capacity"}, Summary: summary}
	}
	register(r, route("hold", http.MethodPut, "/hold", "Pause automation on a stack"),
		func(ctx context.Context, actor model.Actor, in *holdInput) (*stackOutput, error) {
			body := cmp.Or(in.Body, &holdRequest{})
			while, err := span(body.For, "for")
			if err != nil {
				return nil, err
			}
			return stackReply(r.fleet.Automation.Hold(ctx, actor, in.Env, in.Name, body.Reason, while))
		})

	register(r, route("release", http.MethodDelete, "/hold", "End a hold"),
		func(ctx context.Context, actor model.Actor, in *stackInput) (*stackOutput, error) {
			return stackReply(r.fleet.Automation.EndHold(ctx, actor, in.Env, in.Name))
		})

	register(r, route("setExpiry", http.MethodPut, "/expiry", "Have a stack parked or destroyed at a time"),
		func(ctx context.Context, actor model.Actor, in *expiryInput) (*stackOutput, error) {
			at, err := when(in.Body.At, "at", in.Body.In, "in")
			if err != nil {
				return nil, err
			}
			return stackReply(r.fleet.Automation.SetExpiry(ctx, actor, in.Env, in.Name, in.Body.Action, at))
		})

	register(r, route("extendExpiry", http.MethodPost, "/expiry/extend", "Postpone an expiry"),
		func(ctx context.Context, actor model.Actor, in *extendInput) (*stackOutput, error) {
			by, err := span(cmp.Or(in.Body, &extendRequest{}).By, "by")
			if err != nil {
				return nil, err
			}
			return stackReply(r.fleet.Automation.Extend(ctx, actor, in.Env, in.Name, cmp.Or(by, automation.UsualExtension), time.Time{}))
		})

	register(r, route("clearExpiry", http.MethodDelete, "/expiry", "Remove an expiry"),
		func(ctx context.Context, actor model.Actor, in *stackInput) (*stackOutput, error) {
			return stackReply(r.fleet.Automation.ClearExpiry(ctx, actor, in.Env, in.Name))
		})
}
