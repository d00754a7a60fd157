// Package auth turns a token or a session into an actor.
package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/keys"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 12 * time.Hour

const oneClickCredential = "one-click"

var errStranger = model.Errorf(model.Unauthenticated, "That is not a valid token.")

// Authenticator knows the one admin.
type Authenticator struct {
	store *store.Store
	key   keys.Master
	// credential stands for the admin token. Sessions store it, so a new token ends them.
	credential string
	oneClick   bool
	now        func() time.Time
}

// New makes an Authenticator. oneClick allows signing in with no token, and is for a loopback sandbox alone.
func New(db *store.Store, key keys.Master, adminToken string, oneClick bool) *Authenticator {
	return &Authenticator{store: db, key: key, credential: key.Fingerprint(adminToken), oneClick: oneClick, now: time.Now}
}

func admin(via model.Channel) model.Actor { return model.Actor{Name: "admin", Via: via, Admin: true} }

// Token returns the actor of a bearer token.
func (a *Authenticator) Token(token string) (model.Actor, error) {
	token = strings.TrimSpace(token)
	if token == "" || subtle.ConstantTimeCompare([]byte(a.key.Fingerprint(token)), []byte(a.credential)) != 1 {
		return model.Actor{}, errStranger
	}
	return admin(model.ViaAPI), nil
}

// SignIn starts a session for the holder of a token, and returns the secret for its cookie.
func (a *Authenticator) SignIn(ctx context.Context, token string) (string, error) {
	if _, err := a.Token(token); err != nil {
		return "", err
	}
	return a.start(ctx, a.credential)
}

// OneClick tells whether SignInWithOneClick works.
func (a *Authenticator) OneClick() bool { return a.oneClick }

// SignInWithOneClick starts a session with no token.
func (a *Authenticator) SignInWithOneClick(ctx context.Context) (string, error) {
	if !a.oneClick {
		return "", errStranger
	}
	return a.start(ctx, oneClickCredential)
}

func (a *Authenticator) start(ctx context.Context, credential string) (string, error) {
	secret, now := rand.Text(), a.now()
	return secret, a.store.InTx(ctx, func(tx *store.Tx) error {
		return tx.InsertSession(ctx, a.key.Fingerprint(secret), credential, now, now.Add(SessionLifetime))
	})
}

// Session returns the actor of a session.
func (a *Authenticator) Session(ctx context.Context, secret string) (model.Actor, error) {
	credential, err := a.store.SessionCredential(ctx, a.key.Fingerprint(secret), a.now())
	if err != nil && !model.Is(err, model.NotFound) {
		return model.Actor{}, err
	}
	if credential == a.credential || (credential == oneClickCredential && a.oneClick) {
		return admin(model.ViaPortal), nil
	}
	return model.Actor{}, model.Errorf(model.Unauthenticated, "Sign in first.")
}

// SignOut ends a session.
func (a *Authenticator) SignOut(ctx context.Context, secret string) error {
	return a.store.InTx(ctx, func(tx *store.Tx) error { return tx.DeleteSession(ctx, a.key.Fingerprint(secret)) })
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
