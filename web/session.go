package web

import (
	"net/http"
	"net/url"
	"regexp"

	"github.com/stoker/stoker/internal/auth"
	"github.com/stoker/stoker/internal/model"
)

const sessionCookie = "stoker_session"

func sessionSecret(r *http.Request) string {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return ""
	}
	return cookie.Value
}

func setSession(w http.ResponseWriter, r *http.Request, secret string, seconds int) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure is set wherever the browser came by HTTPS.
		Name: sessionCookie, Value: secret, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func (p *portal) requireSession(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		actor, err := p.auth.Session(r.Context(), sessionSecret(r))
		fromScript := r.Header.Get("HX-Request") != "" || r.Header.Get("Accept") == "text/event-stream"
		switch {
		case err == nil:
			next.ServeHTTP(w, r.WithContext(auth.WithActor(r.Context(), actor)))
		case model.Is(err, model.Unauthenticated) && r.Method == http.MethodGet && !fromScript:
			http.Redirect(w, r, "/sign-in?next="+url.QueryEscape(r.URL.RequestURI()), http.StatusSeeOther)
		case model.Is(err, model.Unauthenticated):
			p.showError(w, r, model.Errorf(model.Unauthenticated,
				"Your session has ended. Sign in in another tab and then reload this one, and what you sent is not lost."))
		default:
			p.showError(w, r, err)
		}
	})
}

// Browsers read //host and /\host as other sites, and drop tabs and line breaks before they look.
var localPath = regexp.MustCompile(`^/[A-Za-z0-9][A-Za-z0-9/?&=%_.+-]*$`)

func nextPath(r *http.Request) string {
	if next := r.FormValue("next"); localPath.MatchString(next) {
		return next
	}
	return "/"
}

// offersOneClick is false behind a proxy, which would pass strangers off as this machine.
func (p *portal) offersOneClick(r *http.Request) bool {
	for _, header := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip", "Via"} {
		if r.Header.Get(header) != "" {
			return false
		}
	}
	return p.auth.OneClick()
}

func (p *portal) showSignIn(w http.ResponseWriter, r *http.Request, _ model.Actor) error {
	return p.page(w, r, http.StatusOK, "Sign in", signInPage(nextPath(r), p.offersOneClick(r), ""))
}

func (p *portal) signIn(w http.ResponseWriter, r *http.Request, _ model.Actor) (err error) {
	var secret string
	if r.PostForm.Has("oneClick") && p.offersOneClick(r) {
		secret, err = p.auth.SignInWithOneClick(r.Context())
	} else {
		secret, err = p.auth.SignIn(r.Context(), r.PostForm.Get("token"))
	}
	if model.Is(err, model.Unauthenticated) {
		return p.page(w, r, http.StatusUnauthorized, "Sign in", signInPage(nextPath(r), p.offersOneClick(r), err.Error()))
	} else if err != nil {
		return err
	}
	setSession(w, r, secret, int(auth.SessionLifetime.Seconds()))
	return redirect(w, r, nextPath(r))
}

func (p *portal) signOut(w http.ResponseWriter, r *http.Request, _ model.Actor) error {
	if err := p.auth.SignOut(r.Context(), sessionSecret(r)); err != nil {
		return err
	}
	setSession(w, r, "", -1)
	return redirect(w, r, "/sign-in")
}
