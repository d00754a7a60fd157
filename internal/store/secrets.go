package store

import (
	"context"

	"github.com/stoker/stoker/internal/model"
)

const secretColumns = `name, sealed, edition, deployed_edition, deployed_sealed, author, updated_at` //nolint:gosec // They are columns' names.

func secretFields(s *model.Secret) []any {
	return []any{&s.Name, &s.Sealed, &s.Edition, &s.DeployedEdition, &s.DeployedSealed, &s.Author, millis{&s.UpdatedAt}}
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

// MarkSecretsDeployed records which edition and value of each secret is now in the cloud. The others have none there.
func (tx *Tx) MarkSecretsDeployed(ctx context.Context, stackID string, deployed []model.Secret) error {
	err := tx.exec(ctx, `UPDATE secrets SET deployed_edition = '', deployed_sealed = '' WHERE stack_id = $1`, stackID)
	for i := 0; i < len(deployed) && err == nil; i++ {
		err = tx.exec(ctx, `UPDATE secrets SET deployed_edition = $3, deployed_sealed = $4 WHERE stack_id = $1 AND name = $2`,
			stackID, deployed[i].Name, deployed[i].Edition, deployed[i].Sealed)
	}
	return err
}
