package server

import (
	"fmt"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/stoker/stoker/api"
	"github.com/stoker/stoker/internal/auth"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/loopback"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/web"
)

func (s *Server) routes(f *fleet.Fleet, db *store.Store, authenticator *auth.Authenticator) http.Handler {
	router := chi.NewRouter()
	router.Use(
		middleware.SetHeader("X-Content-Type-Options", "nosniff"),
		middleware.SetHeader("Referrer-Policy", "same-origin"),
		middleware.SetHeader("Cache-Control", "no-store"),
		middleware.SetHeader("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
	)
	if s.OneClick {
		router.Use(requireLoopbackHost)
	}
	router.HandleFunc("/health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	router.HandleFunc("/ready", func(w http.ResponseWriter, r *http.Request) {
		if err := db.Ping(r.Context()); err != nil {
			s.config.Log.Error("the database cannot be read", "error", err)
			http.Error(w, "the database cannot be read", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	router.Handle("/api/*", api.Handler(f, authenticator, s.config.Log))
	router.Handle("/*", web.Handler(f, authenticator, s.emulated(), s.config.Log))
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
