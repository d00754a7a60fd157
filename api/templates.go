package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/templates"
	"github.com/stoker/stoker/programs/spec"
)

type template struct {
	Name    string    `json:"name"`
	Title   string    `json:"title"`
	Summary string    `json:"summary"`
	Text    string    `json:"text" doc:"The file, with its comments."`
	Spec    spec.Spec `json:"spec" doc:"Without defaults. It may lack what its user must fill in."`
}

type templateInput struct {
	Name string `path:"name"`
}

type cloneTarget struct {
	Env  string `json:"env,omitempty"`
	Name string `json:"name,omitempty"`
	Team string `json:"team,omitempty"`
}

type cloneInput struct {
	Env  string `path:"env"`
	Name string `path:"name"`
	Body cloneTarget
}

func (r *routes) addTemplateRoutes() {
	tags := []string{"Specs"}
	register(r, huma.Operation{OperationID: "listTemplates", Method: http.MethodGet, Path: "/templates", Tags: tags, Summary: "List the templates"},
		func(_ context.Context, actor model.Actor, _ *struct{}) (*reply[list[template]], error) {
			offer, err := r.fleet.Offer(actor)
			return listOf(fleet.Page[templates.Template]{Items: offer.Templates}, func(t templates.Template) template { return template(t) }), err
		})

	register(r, huma.Operation{OperationID: "getTemplate", Method: http.MethodGet, Path: "/templates/{name}", Tags: tags, Summary: "Get a template"},
		func(_ context.Context, actor model.Actor, in *templateInput) (*reply[template], error) {
			offer, err := r.fleet.Offer(actor)
			if err != nil {
				return nil, err
			}
			found, err := offer.Template(in.Name)
			return &reply[template]{template(found)}, err
		})

	register(r, huma.Operation{
		OperationID: "cloneStack", Method: http.MethodPost, Path: stackRoute + "/clone", Tags: []string{"Stacks"}, DefaultStatus: http.StatusCreated,
		Summary:     "Save a stack's latest spec as a new stack",
		Description: "What the body leaves out is as in the original. It drops resourceName and split, copies no secret's value, and deploys nothing.",
	}, func(ctx context.Context, actor model.Actor, in *cloneInput) (*reply[savedStack], error) {
		clone, warnings, err := r.fleet.Clone(ctx, actor, in.Env, in.Name, fleet.CloneTarget(in.Body))
		return &reply[savedStack]{savedStack{stackOf(clone), warningsOf(warnings)}}, err
	})
}
