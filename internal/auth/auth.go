// Package auth finds out who is making a request. Package fleet decides what they may do.
//
// Each kind of credential leads to a [model.Actor], which has a name and a role in each team:
//
//   - The admin token, or an API token, in an Authorization header (auth.go).
//   - A portal session, begun with the admin token, with one click in a sandbox, or through OpenID Connect
//     (sessions.go, oidc.go, and entra.go for Microsoft Entra ID). admission.go decides which user an account is.
//   - A short-lived API token, which a CI job gets for its OpenID Connect token (ci.go).
//   - A Slack account that a signed-in person has linked (chat.go).
//
// Tokens and sessions are stored only as keyed hashes. A person's roles are worked out from the config file on each
// request, so a change to them applies to existing sessions and tokens too. The package also limits the rate of
// sign-ins, of requests and of wrong tokens (requests.go).
package auth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-chi/httprate"

	"github.com/stoker/stoker/internal/install/keys"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// Settings come from the operator's config file. A zero value means the default.
type Settings struct {
	Members model.Members
	// OIDC is nil if people cannot sign in with an account.
	OIDC *OIDC
	// CIRules are in the file's order.
	CIRules         []model.CIRule
	SessionLifetime time.Duration
	// SignInsPerMinute is for each client's address, and RequestsPerMinute for each token.
	SignInsPerMinute, RequestsPerMinute int
}

// Config is what an Authenticator works with for as long as it lives.
type Config struct {
	Store      *store.Store
	Key        keys.Master
	AdminToken string
	// OneClick allows signing in with no credential, and is for a loopback sandbox alone.
	OneClick bool
	// URL is where browsers reach Stoker.
	URL string
	// Clock, if set, replaces time.Now.
	Clock func() time.Time
}

// Authenticator says who is asking.
type Authenticator struct {
	config Config
	store  *store.Store
	// adminCredential is the fingerprint of the admin token. Sessions store it, so changing the token ends them.
	adminCredential string
	guesses         *httprate.RateLimiter
	inForce         atomic.Pointer[inForce]
}

// inForce is the settings with what is made from them.
type inForce struct {
	Settings

	// provider caches the result of OpenID Connect discovery.
	provider          *atomic.Pointer[oidc.Provider]
	ciIssuers         map[string]*ciIssuer
	signIns, requests *httprate.RateLimiter
}

// New makes an Authenticator. It does not reach the identity provider until someone signs in.
func New(config Config, settings Settings) *Authenticator {
	if config.Clock == nil {
		config.Clock = time.Now
	}
	a := &Authenticator{
		config: config, store: config.Store, adminCredential: config.Key.Fingerprint(config.AdminToken), guesses: perMinute(guessesPerMinute),
	}
	a.Use(settings)
	return a
}

// Use puts settings in force. A rate limit that stays the same keeps its counts.
func (a *Authenticator) Use(settings Settings) {
	settings.SessionLifetime = cmp.Or(settings.SessionLifetime, 12*time.Hour)
	settings.SignInsPerMinute = cmp.Or(settings.SignInsPerMinute, 120)
	settings.RequestsPerMinute = cmp.Or(settings.RequestsPerMinute, 12_000)
	next := *cmp.Or(a.inForce.Load(), &inForce{})
	if settings.SignInsPerMinute != next.SignInsPerMinute {
		next.signIns = perMinute(settings.SignInsPerMinute)
	}
	if settings.RequestsPerMinute != next.RequestsPerMinute {
		next.requests = perMinute(settings.RequestsPerMinute)
	}
	next.Settings = settings
	next.provider = new(atomic.Pointer[oidc.Provider])
	next.ciIssuers = ciIssuersOf(settings.CIRules)
	a.inForce.Store(&next)
}

func (a *Authenticator) settings() *inForce { return a.inForce.Load() }

var (
	errBadToken  = model.Errorf(model.Unauthenticated, "That is not a valid token.")
	errNoSession = model.Errorf(model.Unauthenticated, "Sign in first.")
)

// errSuspended refuses a credential that was restored from a backup. what is the subject of the message.
func errSuspended(code model.Code, what string) error {
	return model.Errorf(code, "%s is suspended, because Stoker was restored from a backup. Ask an admin of Stoker to confirm it.",
		what)
}

func admin(via model.Channel) model.Actor {
	return model.Actor{Name: model.AdminName, Via: via, Admin: true}
}

func (a *Authenticator) isAdminToken(token string) bool {
	token = strings.TrimSpace(token)
	return token != "" && subtle.ConstantTimeCompare([]byte(a.config.Key.Fingerprint(token)), []byte(a.adminCredential)) == 1
}

// Token returns the actor of a bearer token: the admin token, or an API token.
func (a *Authenticator) Token(ctx context.Context, secret string) (model.Actor, error) {
	if a.isAdminToken(secret) {
		return admin(model.ViaAPI), nil
	}
	return a.apiToken(ctx, secret)
}

func (a *Authenticator) apiToken(ctx context.Context, secret string) (model.Actor, error) {
	token, err := a.store.TokenByHash(ctx, a.config.Key.Fingerprint(strings.TrimSpace(secret)))
	now := a.config.Clock()
	switch status := token.Status(now); {
	case model.Is(err, model.NotFound):
		return model.Actor{}, errBadToken
	case err != nil:
		return model.Actor{}, err
	case status == model.TokenSuspended && token.Suspended:
		return model.Actor{}, errSuspended(model.Unauthenticated, "That token")
	case status == model.TokenSuspended:
		return model.Actor{}, model.Errorf(model.Unauthenticated, "That token is suspended, because %s has not signed in to Stoker for 30 days. "+
			"It works again once they do, or once an approver gives it to its team.", token.Maker)
	case status != model.TokenActive:
		return model.Actor{}, model.Errorf(model.Unauthenticated, "That token is %s.", status)
	}
	actor, err := a.actorOfToken(ctx, token)
	if err != nil {
		return model.Actor{}, err
	}
	if now.Sub(token.UsedAt) >= time.Minute { // Otherwise every read would queue behind the writes.
		err = a.store.InTx(ctx, func(tx *store.Tx) error { return tx.MarkTokenUsed(ctx, token.ID, now) })
	}
	return actor, err
}

// actorOfToken gives a token the rights that its owner has now.
func (a *Authenticator) actorOfToken(ctx context.Context, token model.Token) (model.Actor, error) {
	switch token.Owner {
	case model.OwnedByCI:
		return a.actorOfCIJob(token)
	case model.OwnedByTeam:
		if !a.settings().Members.Allows(token.Team) {
			return model.Actor{}, model.Errorf(model.Unauthenticated, "That token's team no longer exists.")
		}
		return token.Actor(model.System), nil
	default:
		maker, err := a.currentActor(ctx, token.Maker, model.ViaAPI)
		actor := token.Actor(maker)
		if err == nil && !actor.HasRole() {
			err = a.errMakerHasNoRole(ctx, token)
		}
		return actor, err
	}
}

func (a *Authenticator) errMakerHasNoRole(ctx context.Context, token model.Token) error {
	maker, err := userIfAny(ctx, a.store.Reads, token.Maker)
	switch {
	case err != nil:
		return err
	case maker.Entra.GroupsUnknown:
		return model.Errorf(model.Unauthenticated, "Whoever made that token has no known role for it. %s", groupsUnknownAdvice)
	default:
		return model.Errorf(model.Unauthenticated, "Whoever made that token no longer has a role for it.")
	}
}

// currentActor returns a person with the roles that they have now, which may be none.
func (a *Authenticator) currentActor(ctx context.Context, name string, via model.Channel) (model.Actor, error) {
	if name == model.AdminName {
		return admin(via), nil
	}
	user, err := a.store.User(ctx, name)
	if err != nil {
		return model.Actor{}, err
	}
	if user.Suspended {
		return model.Actor{}, errSuspended(model.Unauthenticated, "The account of "+user.Name)
	}
	aliases, err := a.store.UsersOfAccount(ctx, user)
	if err != nil || slices.ContainsFunc(aliases, isDisabled) {
		return model.Actor{}, err
	}
	return a.ActorOf(user, via), nil
}

// ActorOf returns a user with the roles that the config file gives them now. It does so for a suspended user too, so
// that an admin can see what a confirmation would give back.
func (a *Authenticator) ActorOf(user model.User, via model.Channel) model.Actor {
	settings := a.settings()
	switch provider := settings.OIDC; {
	case user.Issuer == sandboxIssuer && a.config.OneClick && !user.Disabled:
		return a.sandboxActor(user, via)
	case provider != nil && user.Issuer == provider.Issuer && provider.allows(user):
		return settings.Members.Actor(user, via)
	default:
		return model.Actor{}
	}
}

// ActorAtNextSignIn is ActorOf for a user who has no account yet, since an admin has just enabled them. It has the roles
// that go by the address alone.
func (a *Authenticator) ActorAtNextSignIn(user model.User) model.Actor {
	if provider := a.settings().OIDC; provider != nil {
		user.Issuer = provider.Issuer
		user.Entra.TiedEmail = user.Name
		user.Entra.EmailCounts = user.NameIsEmail()
	} else if strings.HasSuffix(user.Name, "@"+sandboxIssuer) {
		user.Issuer = sandboxIssuer
	}
	return a.ActorOf(user, model.ViaPortal)
}

type actorKey struct{}

// WithActor returns a context that carries who is asking.
func WithActor(ctx context.Context, actor model.Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// Actor returns who is asking, or the zero Actor, who may do nothing.
func Actor(ctx context.Context) model.Actor {
	actor, _ := ctx.Value(actorKey{}).(model.Actor)
	return actor
}
