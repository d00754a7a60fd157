package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/stoker/stoker/internal/auth"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/specfields"
	"github.com/stoker/stoker/programs/spec"
)

const (
	prefix     = "/api/v1"
	schemaPath = "/api/spec.schema.json"
	// curlContentType is what curl calls a body unless told otherwise.
	curlContentType = "application/x-www-form-urlencoded"
)

type routes struct {
	api   huma.API
	fleet *fleet.Fleet
	auth  *auth.Authenticator
	log   *slog.Logger
	// schema is the spec's JSON Schema. It is built once for each catalog, since its route is open to anyone.
	schema atomic.Pointer[builtSchema]
}

type builtSchema struct {
	catalog *spec.Catalog
	text    []byte
}

// Handler serves everything under /api.
func Handler(f *fleet.Fleet, authenticator *auth.Authenticator, log *slog.Logger) http.Handler {
	r := &routes{fleet: f, auth: authenticator, log: log}
	router := chi.NewRouter()
	router.Use(middleware.Maybe(RequireToken(authenticator, log), needsToken), middleware.Maybe(limitSignIns(authenticator), isExchange))
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, huma.Error404NotFound("There is no such route; /api/docs lists them."))
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, request *http.Request) {
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
			if router.Match(chi.NewRouteContext(), method, request.URL.Path) {
				w.Header().Add("Allow", method)
			}
		}
		writeProblem(w, huma.Error405MethodNotAllowed("This route does not take that method."))
	})
	router.Mount("/api/docs", docsPage())
	router.Get(schemaPath, r.serveSchema)

	r.api = humachi.New(router, config())
	r.addSpecRoutes()
	r.addStackRoutes()
	r.addRunRoutes()
	r.addEventRoute()
	r.addShortcutRoutes()
	r.addCapacityRoutes()
	r.addControlRoutes()
	r.addDriftRoutes()
	r.addSpendRoute()
	r.addConvertRoute()
	r.addImportRoutes()
	r.addExportRoute()
	r.addSecretRoutes()
	r.addExecutionRoutes()
	r.addTemplateRoutes()
	r.addCloneRoute()
	r.addApprovalRoutes()
	r.addTokenRoutes()
	r.addUserRoutes()
	r.addSuspendedRoutes()
	r.addAuditRoutes()
	r.addNotificationRoutes()
	r.addQuotaRoute()
	r.addContainerLogRoutes()
	r.addMetricRoutes()
	r.addCostRoute()
	r.addTransferRoute()
	r.addAccessRoute()
	r.addBacklogRoutes()
	r.addConfigRoutes()
	return router
}

func config() huma.Config {
	c := huma.DefaultConfig("Stoker", "1")
	c.Info.Description = "GPU workloads on Google Cloud Run. Errors are RFC 9457 problem documents. " +
		"A bot names the person that it asks for in the header " + auth.ActingForHeader + "."
	c.OpenAPIPath = "/api/openapi"
	c.DocsPath = ""
	c.SchemasPath = ""
	c.CreateHooks = nil
	c.RejectUnknownQueryParameters = true // A misspelt filter would otherwise widen the answer, and say nothing.
	c.Transformers = []huma.Transformer{explainSize}
	c.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	c.Security = []map[string][]string{{"token": {}}}

	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: func(data []byte, into any) error {
		err := json.Unmarshal(data, into)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("not valid JSON at byte %d: %w", syntax.Offset, err)
		}
		return err
	}}
	c.Formats = map[string]huma.Format{"application/json": format, "json": format, curlContentType: format}
	return c
}

// serveSchema needs no token, since an editor sends none.
func (r *routes) serveSchema(w http.ResponseWriter, _ *http.Request) {
	schema := r.schema.Load()
	if catalog := r.fleet.Catalog(); schema == nil || schema.catalog != catalog {
		text, err := specfields.Schema(catalog)
		if err != nil {
			r.log.Error("the schema could not be written", "error", err)
			writeProblem(w, problemOf(err))
			return
		}
		schema = &builtSchema{catalog, text}
		r.schema.Store(schema)
	}
	w.Header().Set("Content-Type", "application/schema+json")
	_, _ = w.Write(schema.text) // A caller that has gone needs no answer.
}

// tagged makes the operations of one section of the docs.
func tagged(tag string) func(id, method, path, summary, description string) huma.Operation {
	return func(id, method, path, summary, description string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: path, Tags: []string{tag}, Summary: summary, Description: description}
	}
}

// register adds a route whose handler gets the actor, and whose errors become problem documents.
func register[In, Out any](r *routes, operation huma.Operation, handle func(context.Context, model.Actor, *In) (*Out, error)) {
	operation.Path = prefix + operation.Path
	huma.Register(r.api, operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, auth.Actor(ctx), in)
		if cutOff := context.Cause(ctx); model.Is(cutOff, model.Unauthenticated) {
			err = cutOff
		}
		if model.Is(err, model.Internal) && ctx.Err() == nil {
			r.log.ErrorContext(ctx, "a request failed", "operation", operation.OperationID, "error", err)
		}
		if model.Is(err, model.Unauthenticated) {
			return nil, huma.ErrorWithHeaders(problemOf(err), http.Header{"WWW-Authenticate": {"Bearer"}})
		}
		if model.Is(err, model.Busy) {
			return nil, huma.ErrorWithHeaders(problemOf(err), http.Header{"Retry-After": {"30"}})
		}
		if err != nil {
			return nil, problemOf(err).locatedFor(operation.Method)
		}
		return out, nil
	})
}
