// Package secrets keeps the values that people give Stoker for a stack, encrypted with the master key. A deployment
// copies them to Secret Manager. No method gives a value back.
//
// Each new value is an edition. Each revision, and a job's template, reads fixed versions in Secret Manager, and the
// stack's [model.SecretHistory] records which. A deployment writes its values to the history before the engine starts,
// and each version's number before the workload is told of it. Every write of the stack then brings the history in line
// with its rollback points. So "the deployed value" is always that of the revision which serves, and an earlier value
// is kept for as long as a rollback can need it.
package secrets

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
)

const (
	// MaxBytes is Secret Manager's limit on a value.
	MaxBytes    = 64 << 10
	maxPerStack = 100
)

// Service is what people can do with a stack's secrets.
type Service struct{ db *txn.DB }

// New returns the service.
func New(db *txn.DB) *Service { return &Service{db} }

// Secret is all that anyone may learn of a stored secret.
type Secret struct {
	Name string
	// HasValue is false for a secret that the latest spec names, and that nobody has given yet.
	HasValue bool
	// InUse means that the latest or the applied spec names the secret, or that a revision in the split reads it.
	InUse bool
	// Deployed means that the revision which serves has this very value.
	Deployed bool
	// Retained means that the secret is not in use, and is kept for a deployment to which a rollback can return.
	Retained  bool
	Author    string
	UpdatedAt time.Time
}

// List returns a stack's secrets by name, with those that it still lacks.
func (s *Service) List(ctx context.Context, actor model.Actor, env, name string) ([]Secret, error) {
	stack, err := s.db.ReadStack(ctx, actor, env, name)
	if err != nil {
		return nil, err
	}
	return list(ctx, s.db.Store.Reads, stack)
}

func list(ctx context.Context, db store.Reads, stack model.Stack) ([]Secret, error) {
	stored, storedErr := db.Secrets(ctx, stack.ID)
	applied, appliedErr := versions.AppliedSpec(ctx, db, stack)
	history, historyErr := db.SecretHistory(ctx, stack.ID)
	if err := cmp.Or(storedErr, appliedErr, historyErr); err != nil {
		return nil, err
	}
	named := stack.Spec.StoredSecrets()
	if applied != nil {
		named = append(named, applied.StoredSecrets()...)
	}
	byName := map[string]Secret{}
	for _, name := range named {
		byName[name] = Secret{Name: name, InUse: true}
	}
	for _, secret := range stored {
		inUse := byName[secret.Name].InUse || (history != nil && history.SplitReads(secret.Name))
		byName[secret.Name] = Secret{
			Name:      secret.Name,
			HasValue:  true,
			InUse:     inUse,
			Deployed:  applied != nil && secret.Edition == secret.DeployedEdition,
			Retained:  !inUse && history != nil && history.Reads(secret.Name),
			Author:    secret.Author,
			UpdatedAt: secret.UpdatedAt,
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Secret) int { return strings.Compare(a.Name, b.Name) }), nil
}

// Set stores a value. It reaches the workload with the next deployment.
func (s *Service) Set(ctx context.Context, actor model.Actor, env, name, secret, value string) error {
	entry := actor.NewEntry(model.ActSetSecret, env, name)
	entry.Detail = secret
	return s.db.ActOnStack(ctx, actor, entry, func(tx *txn.Tx, stack model.Stack) error {
		_, err := Put(ctx, tx, actor, stack, map[string]string{secret: value})
		return err
	})
}

// Put stores values by name, and returns all the values that the stack then has.
func Put(ctx context.Context, tx *txn.Tx, actor model.Actor, stack model.Stack, values map[string]string) (map[string]model.SecretValue, error) {
	all, err := Latest(ctx, tx.View(), stack.ID)
	if err != nil {
		return nil, err
	}
	for name, value := range values {
		if err := cmp.Or(stack.RequireTrait(kinds.Containers), checkValue(name, value)); err != nil {
			return nil, err
		}
		current, exists := all[name]
		if !exists && len(all) >= maxPerStack {
			return nil, model.Errorf(model.Conflict, "%s already has %d secrets. Delete one that it no longer uses.", stack.Ref(), len(all))
		}
		if current.Value == value { // A script that sets the value before each deployment must not restart the workload.
			continue
		}
		secret := model.Secret{
			Name:      name,
			Sealed:    tx.Settings.Key.Seal(value, model.SecretContext(stack.ID, name)),
			Edition:   model.NewID(),
			Author:    actor.Author(),
			UpdatedAt: tx.Now,
		}
		if err := tx.PutSecret(ctx, stack.ID, secret); err != nil {
			return nil, err
		}
		all[name] = model.SecretValue{Value: value, Edition: secret.Edition}
	}
	return all, nil
}

func checkValue(name, value string) error {
	switch {
	case !spec.IsStoredName(name):
		return model.Errorf(model.Invalid, "A secret's name holds up to 63 lower-case letters, digits and hyphens, as in hf-token.")
	case value == "" || len(value) > MaxBytes:
		return model.Errorf(model.Invalid, "The value of %s must have from 1 byte to 64 KiB.", name).At("value")
	case strings.Contains(value, spec.Mask):
		return model.Errorf(model.Invalid, "The value of %s was copied with its credential masked. Give the real one.", name).At("value")
	default:
		return nil
	}
}

// Delete removes a secret that is not in use, with its earlier values. No rollback can then return to a deployment
// that read it, and the next deployment deletes it from Secret Manager.
func (s *Service) Delete(ctx context.Context, actor model.Actor, env, name, secret string) error {
	entry := actor.NewEntry(model.ActDeleteSecret, env, name)
	entry.Detail = secret
	return s.db.ActOnStack(ctx, actor, entry, func(tx *txn.Tx, stack model.Stack) error {
		all, err := list(ctx, tx.Reads, stack)
		switch at := slices.IndexFunc(all, func(listed Secret) bool { return listed.Name == secret && listed.HasValue }); {
		case err != nil:
			return err
		case at < 0:
			return model.Errorf(model.NotFound, "There is no such secret.")
		case all[at].InUse:
			return model.Errorf(model.Conflict, "%s uses %s. First deploy a version that does not.", stack.Ref(), secret)
		}
		if err := tx.DeleteSecret(ctx, stack.ID, secret); err != nil {
			return err
		}
		history, err := tx.SecretHistory(ctx, stack.ID)
		if err != nil || history == nil {
			return err
		}
		history.Forget(secret)
		return tx.PutSecretHistory(ctx, stack.ID, history)
	})
}

// Wrap encrypts a value that an actor has typed and not yet saved, so that a page can carry it unseen.
func (s *Service) Wrap(actor model.Actor, value string) string {
	return s.db.Settings().Key.Seal(value, "typed by "+actor.Name)
}

// Unwrap reverses Wrap, for the same actor alone. Anything else gives the empty value.
func (s *Service) Unwrap(actor model.Actor, wrapped string) string {
	value, _ := s.db.Settings().Key.Unseal(wrapped, "typed by "+actor.Name)
	return value
}
