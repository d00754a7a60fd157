package web

import (
	"net/http"

	"github.com/stoker/stoker/web/internal/pages/config"
	"github.com/stoker/stoker/web/internal/pages/quotas"

	"github.com/go-chi/chi/v5"

	"github.com/stoker/stoker/internal/auth"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/web/internal/pages/access"
	"github.com/stoker/stoker/web/internal/pages/approvals"
	"github.com/stoker/stoker/web/internal/pages/audit"
	"github.com/stoker/stoker/web/internal/pages/chatops"
	"github.com/stoker/stoker/web/internal/pages/costs"
	"github.com/stoker/stoker/web/internal/pages/drift"
	"github.com/stoker/stoker/web/internal/pages/fleetlist"
	"github.com/stoker/stoker/web/internal/pages/importing"
	"github.com/stoker/stoker/web/internal/pages/runs"
	"github.com/stoker/stoker/web/internal/pages/signin"
	"github.com/stoker/stoker/web/internal/pages/specform"
	"github.com/stoker/stoker/web/internal/pages/stack"
	"github.com/stoker/stoker/web/internal/pages/stack/controls"
	"github.com/stoker/stoker/web/internal/pages/stack/executions"
	"github.com/stoker/stoker/web/internal/pages/stack/logs"
	"github.com/stoker/stoker/web/internal/pages/stack/metrics"
	"github.com/stoker/stoker/web/internal/pages/stack/secrets"
	"github.com/stoker/stoker/web/internal/pages/stack/shortcuts"
	"github.com/stoker/stoker/web/internal/portal"
)

func routes(p *portal.Portal) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	crossOrigin.SetDenyHandler(p.Handle(func(*portal.Request) error {
		return model.Errorf(model.Forbidden, "That form came from another site, so Stoker ignored it.")
	}))

	router := chi.NewRouter()
	router.Use(crossOrigin.Handler)
	router.Get("/static/*", serveStatic)
	router.Get("/sign-in", p.Handle(signin.Show))
	router.Group(func(r chi.Router) {
		r.Use(p.Middleware(signin.RateLimit))
		r.Post("/sign-in", p.Handle(signin.Submit))
		r.Get("/sign-in/provider", p.Handle(signin.RedirectToProvider))
		r.Get(auth.CallbackPath, p.Handle(signin.Callback))
	})
	router.Group(func(r chi.Router) {
		r.Use(p.Middleware(signin.RequireSession))
		signedInRoutes(r, p)
	})
	return router
}

func signedInRoutes(r chi.Router, p *portal.Portal) {
	r.Get("/", p.Handle(fleetlist.Show))
	r.Post("/examples", p.Handle(fleetlist.LoadExamples))
	r.Get("/teams/{team}/{action:park|resume}", p.Handle(fleetlist.ConfirmTeamParking))
	r.Post("/teams/{team}/{action:park|resume}", p.Handle(fleetlist.ParkTeam))

	r.Get("/new", p.Handle(specform.Show))
	r.Post("/new", p.Handle(specform.Submit))
	r.Post("/check", p.Handle(specform.Check))
	r.Post("/convert", p.Handle(specform.ConvertPaste))
	r.Get("/stacks/{env}/{name}/edit", p.Handle(specform.Show))
	r.Post("/stacks/{env}/{name}/edit", p.Handle(specform.Submit))
	r.Post("/stacks/{env}/{name}/check", p.Handle(specform.Check))

	r.Get("/adopt", p.Handle(importing.Show))
	r.Post("/adopt", p.Handle(importing.Submit))
	r.Post("/adopt/review", p.Handle(importing.Review))

	r.Get("/stacks/{env}/{name}", p.Handle(stack.Show))
	r.Get("/stacks/{env}/{name}/revisions", p.Handle(stack.ShowRevisions))
	r.Get("/stacks/{env}/{name}/drift", p.Handle(stack.ShowDrift))
	r.Get("/stacks/{env}/{name}/history", p.Handle(stack.ShowHistory))
	r.Get("/stacks/{env}/{name}/access", p.Handle(stack.ShowAccess))
	r.Get("/stacks/{env}/{name}/spec", p.Handle(stack.ShowSpec))
	r.Get("/stacks/{env}/{name}/transfer", p.Handle(stack.ConfirmTransfer))
	r.Post("/stacks/{env}/{name}/transfer", p.Handle(stack.Transfer))
	r.Get("/stacks/{env}/{name}/compare", p.Handle(stack.Compare))
	r.Get("/stacks/{env}/{name}/export", p.Handle(stack.Export))
	r.Get("/stacks/{env}/{name}/{action:destroy|forget}", p.Handle(stack.ConfirmDestroyOrForget))
	r.Post("/stacks/{env}/{name}/{action:destroy|forget}", p.Handle(stack.DestroyOrForget))
	r.Get("/stacks/{env}/{name}/release", p.Handle(stack.ConfirmRelease))
	r.Post("/stacks/{env}/{name}/release", p.Handle(stack.Release))

	r.Get("/stacks/{env}/{name}/logs", p.Handle(logs.Show))
	r.Get("/stacks/{env}/{name}/logs/lines", p.Handle(logs.Lines))
	r.Get("/stacks/{env}/{name}/logs/last", p.Handle(logs.Last))
	r.Get("/stacks/{env}/{name}/metrics", p.Handle(metrics.Show))
	r.Get("/stacks/{env}/{name}/metrics/charts", p.Handle(metrics.Charts))
	r.Get("/stacks/{env}/{name}/metrics/canary", p.Handle(metrics.Canary))
	r.Get("/stacks/{env}/{name}/metrics/suggestions", p.Handle(metrics.Suggestions))
	r.Post("/stacks/{env}/{name}/metrics/suggestions", p.Handle(metrics.SaveSuggestion))

	r.Get("/stacks/{env}/{name}/capacity", p.Handle(controls.Show))
	r.Post("/stacks/{env}/{name}/capacity", p.Handle(controls.Submit))

	r.Get("/stacks/{env}/{name}/deploy", p.Handle(shortcuts.ShowDeploy))
	r.Post("/stacks/{env}/{name}/deploy", p.Handle(shortcuts.Deploy))
	r.Post("/stacks/{env}/{name}/canary", p.Handle(shortcuts.MoveCanary))
	r.Get("/stacks/{env}/{name}/rollback", p.Handle(shortcuts.ConfirmRollback))
	r.Post("/stacks/{env}/{name}/rollback", p.Handle(shortcuts.RollBack))

	r.Get("/stacks/{env}/{name}/executions", p.Handle(executions.ShowAll))
	r.Get("/stacks/{env}/{name}/execute", p.Handle(executions.ConfirmExecute))
	r.Post("/stacks/{env}/{name}/execute", p.Handle(executions.Execute))
	r.Post("/stacks/{env}/{name}/executions/cancel", p.Handle(executions.CancelAll))
	r.Post("/stacks/{env}/{name}/executions/{id}/cancel", p.Handle(executions.Cancel))

	r.Get("/stacks/{env}/{name}/secrets", p.Handle(secrets.ShowAll))
	r.Get("/stacks/{env}/{name}/secrets/{secret}", p.Handle(secrets.Show))
	r.Post("/stacks/{env}/{name}/secrets/{secret}", p.Handle(secrets.Submit))

	r.Post("/stacks/{env}/{name}/runs", p.Handle(runs.Start))
	r.Get("/runs/{id}", p.Handle(runs.Show))
	r.Get("/runs/{id}/live", p.Handle(runs.Follow))
	r.Post("/runs/{id}/cancel", p.Handle(runs.Cancel))

	r.Get("/approvals", p.Handle(approvals.Show))
	r.Post("/runs/{id}/{action:approve|reject}", p.Handle(approvals.Decide))

	r.Get("/drift", p.Handle(drift.Show))
	r.Post("/drift/scan", p.Handle(drift.Scan))
	r.Post("/stacks/{env}/{name}/scan", p.Handle(drift.Scan))
	r.Post("/stacks/{env}/{name}/drift", p.Handle(drift.Resolve))

	r.Get("/costs", p.Handle(costs.Show))
	r.Get("/quotas", p.Handle(quotas.Show))

	r.Get("/audit", p.Handle(audit.Show))
	r.Get("/audit/export", p.Handle(audit.Export))

	r.Get(portal.SettingsPath, p.Handle(portal.ShowSettings))
	r.Get(portal.ConfigPath, p.Handle(config.Show))
	r.Post(portal.ConfigPath, p.Handle(config.Reload))

	r.Get("/chatops", p.Handle(chatops.Show))
	r.Post("/chatops", p.Handle(chatops.ChangeLink))
	r.Post("/notifications/{id}/retry", p.Handle(chatops.RetryDelivery))

	r.Get("/tokens", p.Handle(access.ShowTokens))
	r.Post("/tokens", p.Handle(access.CreateToken))
	r.Post("/tokens/{id}/revoke", p.Handle(access.RevokeToken))
	r.Post("/tokens/{id}/transfer", p.Handle(access.TransferToken))
	r.Get("/users", p.Handle(access.ShowUsers))
	r.Post("/users", p.Handle(access.ChangeUser))
	r.Get(portal.SuspendedPath, p.Handle(access.ShowSuspended))
	r.Post(portal.SuspendedPath, p.Handle(access.ReviewSuspended))

	r.Post("/sign-out", p.Handle(signin.SignOut))
	r.NotFound(p.Handle(func(*portal.Request) error {
		return model.Errorf(model.NotFound, "There is no such page.")
	}))
}
