package api

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stoker/stoker/internal/auth"
	"github.com/stoker/stoker/internal/model"
)

// needsToken is true of every route but the few that it lists, so that a new route needs a token by default.
func needsToken(request *http.Request) bool {
	path := request.URL.Path
	return path != "/api/openapi.json" && path != schemaPath && path != "/api/docs" && !strings.HasPrefix(path, "/api/docs/") && !isExchange(request)
}

// isExchange looks at the method too, since DELETE /tokens/{id} has the same path.
func isExchange(request *http.Request) bool {
	return request.Method == http.MethodPost && request.URL.Path == prefix+exchangePath
}

// limitSignIns counts each request as a step of a sign-in.
func limitSignIns(authenticator *auth.Authenticator) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if err := authenticator.LimitSignIn(w, request); err != nil {
				writeProblem(w, problemOf(err))
				return
			}
			next.ServeHTTP(w, request)
		})
	}
}

// RequireToken lets a request through only with a bearer token, and gives its context the actor.
func RequireToken(authenticator *auth.Authenticator, log *slog.Logger) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			admitted, done, err := authenticator.ByBearer(w, request)
			if err == nil {
				defer done()
				next.ServeHTTP(w, admitted)
				return
			}
			if model.Is(err, model.Unauthenticated) {
				w.Header().Set("WWW-Authenticate", "Bearer")
			} else if model.Is(err, model.Internal) && request.Context().Err() == nil {
				log.ErrorContext(request.Context(), "a token could not be checked", "error", err)
			}
			writeProblem(w, problemOf(err))
		})
	}
}

// RequireAdmin lets only an admin through. It goes after RequireToken, on a route that has data about every team.
func RequireAdmin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !auth.Actor(request.Context()).Admin {
			writeProblem(w, huma.Error403Forbidden("Only an admin may read that."))
			return
		}
		next.ServeHTTP(w, request)
	})
}
