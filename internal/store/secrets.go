package store

import (
	"context"

	"github.com/stoker/stoker/internal/model"
)

const secretColumns = `name, sealed, edition, deployed_edition, author, updated_at` //nolint:gosec // They are columns' names.

func secretFields(s *model.Secret) []any {
	return []any{&s.Name, &s.Sealed, &s.Edition, &s.DeployedEdition, &s.Author, millis{&s.UpdatedAt}}
}

// Secrets lists a stack's secrets by name.
func (r Reads) Secrets(ctx context.Context, stackID string) ([]model.Secret, error) {
	return all(ctx, r.db, secretFields, `SELECT `+secretColumns+` FROM secrets WHERE stack_id = $1 ORDER BY name`, stackID)
}

// PutSecret adds a secret, or gives it a new value.
func (tx *Tx) PutSecret(ctx context.Context, stackID string, secret model.Secret) error {
	fields := append(secretFields(&secret), stackID)
	return tx.exec(ctx, `INSERT INTO secrets (`+secretColumns+`, stack_id) VALUES (`+placeholders(1, len(fields))+`)
		ON CONFLICT (stack_id, name) DO UPDATE
		SET sealed = excluded.sealed, edition = excluded.edition, author = excluded.author, updated_at = excluded.updated_at`, fields...)
}

// DeleteSecret removes a secret.
func (tx *Tx) DeleteSecret(ctx context.Context, stackID, name string) error {
	return tx.exec(ctx, `DELETE FROM secrets WHERE stack_id = $1 AND name = $2`, stackID, name)
}

// MarkSecretsDeployed records which edition of each secret is now in the cloud. The others have none there.
func (tx *Tx) MarkSecretsDeployed(ctx context.Context, stackID string, editions map[string]string) error {
	if err := tx.exec(ctx, `UPDATE secrets SET deployed_edition = '' WHERE stack_id = $1`, stackID); err != nil {
		return err
	}
	for name, edition := range editions {
		if err := tx.exec(ctx, `UPDATE secrets SET deployed_edition = $3 WHERE stack_id = $1 AND name = $2`, stackID, name, edition); err != nil {
			return err
		}
	}
	return nil
}
