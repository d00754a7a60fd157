package auth

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/keys"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

func TestASessionLastsNoLongerThanWhatItRestsOn(t *testing.T) {
	t.Parallel()
	ctx, dir := t.Context(), t.TempDir()
	db, err := store.Open(ctx, filepath.Join(dir, "stoker.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	key, keyErr := keys.OpenMaster(ctx, db, "", filepath.Join(dir, "master.key"))
	first := New(db, key, "token", true)
	byToken, tokenErr := first.SignIn(ctx, "token")
	byClick, clickErr := first.SignInWithOneClick(ctx)
	if err := errors.Join(keyErr, tokenErr, clickErr); err != nil {
		t.Fatal(err)
	}
	later := New(db, key, "token", true)
	later.now = func() time.Time { return time.Now().Add(SessionLifetime) }

	for name, c := range map[string]struct {
		authenticator *Authenticator
		valid         map[string]bool
	}{
		"a restart":         {New(db, key, "token", true), map[string]bool{byToken: true, byClick: true, "": false, "token": false}},
		"a new token":       {New(db, key, "rotated", true), map[string]bool{byToken: false, byClick: true}},
		"one click is off":  {New(db, key, "token", false), map[string]bool{byToken: true, byClick: false}},
		"the lifetime ends": {later, map[string]bool{byToken: false, byClick: false}},
	} {
		for secret, valid := range c.valid {
			if actor, err := c.authenticator.Session(ctx, secret); actor.Admin != valid || model.Is(err, model.Unauthenticated) == valid {
				t.Errorf("after %s: %+v, %v; want valid to be %v", name, actor, err, valid)
			}
		}
	}
}
