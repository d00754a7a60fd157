package auth

import (
	"context"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/go-chi/chi/v5/middleware"
	"github.com/go-chi/httprate"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// guessesPerMinute is how many wrong tokens a client address may send. Beyond that, its tokens are no longer compared
// with the admin token, which an operator may have made short enough to guess.
const guessesPerMinute = 600

func perMinute(limit int) *httprate.RateLimiter { return httprate.NewRateLimiter(limit, time.Minute) }

func clientOf(r *http.Request) string {
	return httprate.CanonicalizeIP(middleware.GetClientIP(r.Context()))
}

// LimitSignIn counts one step of a sign-in, and refuses it past the limit.
func (a *Authenticator) LimitSignIn(w http.ResponseWriter, r *http.Request) error {
	if a.settings().signIns.OnLimit(w, r, clientOf(r)) {
		return model.Errorf(model.Busy, "There have been too many sign-ins from your address. Wait a minute.")
	}
	return nil
}

// ByBearer returns the request with the actor of its bearer token, and counts it against that token's limit.
// The caller must call done.
func (a *Authenticator) ByBearer(w http.ResponseWriter, r *http.Request) (_ *http.Request, done func(), err error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, nil, model.Errorf(model.Unauthenticated, "Send the header Authorization: Bearer TOKEN.")
	}
	identify := a.Token
	_, wrong, _ := a.guesses.Status(clientOf(r)) // A counter in memory cannot fail.
	guessing := wrong >= guessesPerMinute-1
	if guessing {
		identify = a.apiToken
	}
	actor, err := identify(r.Context(), secret)
	switch {
	case model.Is(err, model.Unauthenticated) && (a.guesses.OnLimit(w, r, clientOf(r)) || guessing):
		w.Header().Set("Retry-After", "60")
		return nil, nil, model.Errorf(model.Busy, "Your address has sent too many wrong tokens. Wait a minute.")
	case err != nil:
		return nil, nil, err
	case a.settings().requests.OnLimit(w, r, actor.Name):
		return nil, nil, model.Errorf(model.Busy, "This token has passed its limit of %d requests a minute.", a.settings().RequestsPerMinute)
	}
	actor.ActsFor, err = a.actsFor(r)
	if err != nil {
		return nil, nil, err
	}
	if !actor.SuspendsAt.IsZero() && actor.SuspendsAt.Sub(a.config.Clock()) <= model.SuspensionWarning {
		w.Header().Set(WarningHeader, model.SuspensionText("This token", actor.Maker, actor.SuspendsAt))
	}
	r, done = a.authenticated(r, actor, secret, a.Token)
	return r, done, nil
}

// The headers that Stoker adds to HTTP's own.
const (
	// ActingForHeader names the person for whom a bot asks.
	ActingForHeader = "Stoker-Acting-For"
	// WarningHeader has a sentence that the token's holder should see.
	WarningHeader = "Stoker-Warning"
)

// actsFor refuses a name that could be nobody's, such as a handle in a chat. That person would still be able to approve.
func (a *Authenticator) actsFor(r *http.Request) (string, error) {
	given := r.Header.Values(ActingForHeader)
	if len(given) == 0 {
		return "", nil
	}
	name, isEmail := model.ParseEmail(strings.Join(given, ","))
	if isEmail {
		return name, nil
	}
	user, err := userIfAny(r.Context(), a.store.Reads, name)
	if err == nil && user.Name == "" {
		err = model.Errorf(model.Invalid, "The person to act for, in %s, must be one email address or the name of a user.", ActingForHeader)
	}
	return user.Name, err
}

// hasSameRights overlooks what gives no right.
func hasSameRights(now, before model.Actor) bool {
	now.ActsFor = before.ActsFor
	now.SuspendsAt = before.SuspendsAt
	return reflect.DeepEqual(now, before)
}

// BySession is ByBearer for a session's secret.
func (a *Authenticator) BySession(r *http.Request, secret string) (_ *http.Request, done func(), err error) {
	actor, err := a.Session(r.Context(), secret)
	if err != nil {
		return nil, nil, err
	}
	r, done = a.authenticated(r, actor, secret, a.Session)
	return r, done, nil
}

// authenticated returns the request with its actor. A GET may be a long stream or wait, so its context is cancelled
// when the credential ends or its rights change, with a refusal as the cause. A write needs no such watch, since its
// own transaction checks the actor again.
func (a *Authenticator) authenticated(
	r *http.Request, actor model.Actor, secret string, identify func(context.Context, string) (model.Actor, error),
) (*http.Request, func()) {
	if r.Method != http.MethodGet {
		return r.WithContext(WithActor(r.Context(), actor)), func() {}
	}
	ctx, cancel := context.WithCancelCause(WithActor(r.Context(), actor))
	changed, stop := a.store.Listen(store.Access)
	go func() {
		defer stop()
		// The first check catches a change made just before Listen. The later checks catch an expiry.
		for pause := time.Second; ; pause = 10 * time.Second {
			select {
			case <-changed:
			case <-time.After(pause):
			case <-ctx.Done():
				return
			}
			if now, err := identify(ctx, secret); model.Is(err, model.Unauthenticated) {
				cancel(err)
			} else if err == nil && !hasSameRights(now, actor) {
				cancel(model.Errorf(model.Unauthenticated, "Your rights have changed. Ask again."))
			}
		}
	}()
	return r.WithContext(ctx), func() { cancel(nil) }
}
