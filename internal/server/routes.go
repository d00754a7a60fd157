package server

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/stoker/stoker/api"
	"github.com/stoker/stoker/internal/agents"
	"github.com/stoker/stoker/internal/httputil/loopback"
	"github.com/stoker/stoker/web"
)

func (s *Server) routes(scrape http.Handler) http.Handler {
	router := chi.NewRouter()
	router.Use(
		s.observe,
		middleware.SetHeader("X-Content-Type-Options", "nosniff"),
		middleware.SetHeader("Referrer-Policy", "same-origin"),
		middleware.SetHeader("Cache-Control", "no-store"),
		middleware.SetHeader("Content-Security-Policy", "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
		middleware.SetHeader("Cross-Origin-Opener-Policy", "same-origin"),
		middleware.ClientIPFromRemoteAddr,
	)
	if s.config.Proxies > 0 {
		router.Use(middleware.ClientIPFromXFFTrustedProxies(s.config.Proxies))
	}
	if strings.HasPrefix(s.config.PublicURL, "https:") {
		router.Use(middleware.SetHeader("Strict-Transport-Security", "max-age=31536000"))
	}
	if s.OneClick {
		router.Use(requireLoopbackHost)
	}
	router.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	router.HandleFunc("/ready", s.serveReady)
	router.With(api.RequireToken(s.auth, s.config.Log), api.RequireAdmin).Handle("/metrics", scrape)
	router.Handle("/api/*", api.Handler(s.fleet, s.auth, s.config.Log))
	router.With(api.RequireToken(s.auth, s.config.Log)).Handle("/mcp", agents.Handler(s.fleet, s.publicURL(), s.config.Log))
	s.slack.AddRoutes(router)
	setup := web.Setup{Emulated: s.emulated(), SlackListens: s.config.Slack.Listens(), LoadExamples: s.examples.Load}
	router.Handle("/*", web.Handler(s.fleet, s.auth, setup, s.config.Log))
	return router
}

// requireLoopbackHost stops a web page that points its own domain at 127.0.0.1 from using one-click sign-in.
func requireLoopbackHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !loopback.Host(r.Host) {
			http.Error(w, "This sandbox answers only to localhost and 127.0.0.1.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
