package api

import (
	"bytes"
	"context"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/programs/spec"
)

type warning struct {
	Location string `json:"location" example:"body.scaling.max"`
	Message  string `json:"message"`
}

func warningsOf(faults []spec.Fault) []warning {
	warnings := make([]warning, len(faults))
	for i, fault := range faults {
		warnings[i] = warning{wire.Location(fault.Path), fault.Message}
	}
	return warnings
}

type validation struct {
	Spec     spec.Spec     `json:"spec" doc:"The spec with its defaults written out."`
	Warnings []warning     `json:"warnings" nullable:"false"`
	Cost     cost.Estimate `json:"cost" doc:"An estimate at list price, in US dollars."`
	Approval []string      `json:"approval,omitempty" doc:"With env: why deploying it would need approval."`
	Access   []string      `json:"access,omitempty" doc:"With env: what deploying it would change in the workload's access, in sentences."`
	Excess   *model.Excess `json:"excess,omitempty" doc:"With env: the limit for which a deployment would be refused. It is among the warnings too."`
}

type validateInput struct {
	Env         string `query:"env" doc:"Also hold it to this environment's policy."`
	Team        string `query:"team" doc:"With env: the team that would own the stack, if it is new."`
	ContentType string `header:"Content-Type" hidden:"true"`
	RawBody     []byte
}

type saveInput struct {
	Env         string `path:"env"`
	Name        string `path:"name"`
	Team        string `query:"team" doc:"The team that owns the stack, if it is new. Left out, your only one, or for an admin, default."`
	IfChanged   bool   `query:"ifChanged" doc:"Make no version if the spec is that of the latest."`
	IfMatch     string `header:"If-Match" doc:"Save only on top of this version, as given in ETag."`
	IfNoneMatch string `header:"If-None-Match" doc:"With *, save only if the stack is new."`
	ContentType string `header:"Content-Type" hidden:"true"`
	RawBody     []byte
}

type savedStack struct {
	wire.Stack
	Warnings []warning `json:"warnings" nullable:"false"`
}

type saveOutput struct {
	Status int
	ETag   string `header:"ETag"`
	Body   savedStack
}

func sourceOf(contentType string, body []byte, name string) spec.Source {
	return spec.Source{Text: body, JSON: strings.Contains(strings.ToLower(contentType), "json"), Name: name}
}

// explainCurl adds a hint to the refusal of YAML that arrived as one line, which is what curl -d makes of a file.
func explainCurl(err error, unreadable model.Code, contentType string, body []byte) error {
	flattened := contentType == curlContentType && !bytes.ContainsAny(body, "\r\n") && !bytes.HasPrefix(body, []byte("{"))
	if refusal := model.Refusal(err); flattened && refusal.Code == unreadable {
		refusal.Message += ". curl -d drops a file's line breaks; send it with --data-binary."
	}
	return err
}

func (r *routes) addSpecRoutes() {
	register(r, huma.Operation{
		OperationID: "validate", Method: http.MethodPost, Path: "/validate", Tags: []string{"Specs"},
		Summary: "Check and price a spec", Description: "Saves nothing. A bad spec is a 422 with every fault at once.",
		MaxBodyBytes: spec.MaxBytes,
	}, func(ctx context.Context, actor model.Actor, in *validateInput) (*reply[validation], error) {
		checked, err := r.fleet.Specs.Check(ctx, actor, specs.SaveRequest{Env: in.Env, Team: in.Team, Source: sourceOf(in.ContentType, in.RawBody, "")})
		body := validation{checked.Spec, warningsOf(checked.Warnings), checked.Cost, checked.Approval, checked.Access, checked.Excess}
		return &reply[validation]{body}, explainCurl(err, model.Malformed, in.ContentType, in.RawBody)
	})

	register(r, huma.Operation{
		OperationID: "saveStack", Method: http.MethodPut, Path: stackRoute, Tags: []string{"Stacks"},
		Summary: "Save a spec as a new version", Description: "Deploys nothing. Answers 201 for a new stack.",
		MaxBodyBytes: spec.MaxBytes,
	}, r.save)

	// The handlers take the bytes, so that spec.Parse can report every fault; the document shows the schema.
	paths := r.api.OpenAPI().Paths
	schemas := r.api.OpenAPI().Components.Schemas
	body := &huma.MediaType{Schema: schemas.Schema(reflect.TypeFor[spec.Spec](), true, "")}
	save := paths[prefix+stackRoute].Put
	for _, operation := range []*huma.Operation{paths[prefix+"/validate"].Post, save} {
		operation.RequestBody.Content = map[string]*huma.MediaType{"application/json": body, "application/yaml": body}
	}
	created := *save.Responses["200"]
	created.Description = "Created"
	save.Responses["201"] = &created
}

func (r *routes) save(ctx context.Context, actor model.Actor, in *saveInput) (*saveOutput, error) {
	var isNew bool
	saved, warnings, err := r.fleet.Specs.Save(ctx, actor, specs.SaveRequest{
		Env: in.Env, Team: in.Team, Source: sourceOf(in.ContentType, in.RawBody, in.Name), IfChanged: in.IfChanged,
		Accepts: func(version int) bool {
			isNew = version == 0
			return (in.IfMatch == "" || namesVersion(in.IfMatch, version)) && !namesVersion(in.IfNoneMatch, version)
		},
	})
	if err != nil {
		return nil, explainCurl(err, model.Malformed, in.ContentType, in.RawBody)
	}
	out := &saveOutput{Status: http.StatusOK, ETag: etag(saved.Version), Body: savedStack{stackOf(saved), warningsOf(warnings)}}
	if isNew {
		out.Status = http.StatusCreated
	}
	return out, nil
}

func etag(version int) string { return `"` + strconv.Itoa(version) + `"` }

// namesVersion tells whether an If-Match or If-None-Match header matches a version. It also accepts a tag that lost its
// quotes to a shell, or that a proxy made weak.
func namesVersion(header string, version int) bool {
	return version > 0 && slices.ContainsFunc(strings.Split(header, ","), func(tag string) bool {
		tag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(tag), "W/"), `"`)
		return tag == "*" || tag == strconv.Itoa(version)
	})
}
