package store

import (
	"context"

	"github.com/stoker/stoker/internal/model"
)

const versionColumns = `number, parent, spec, author, created_at, git`

func versionFields(v *model.Version) []any {
	return []any{&v.Number, &v.Parent, jsonColumn(&v.Spec), &v.Author, millis{&v.CreatedAt}, jsonColumn(&v.Git)}
}

// Version finds one version of a stack's spec.
func (r Reads) Version(ctx context.Context, stackID string, number int) (model.Version, error) {
	return one(ctx, r.db, "version", versionFields, `SELECT `+versionColumns+` FROM versions WHERE stack_id = $1 AND number = $2`, stackID, number)
}

// InsertVersion adds a version.
func (tx *Tx) InsertVersion(ctx context.Context, stackID string, version model.Version) error {
	return tx.insert(ctx, "versions", versionColumns+", stack_id", append(versionFields(&version), stackID))
}

// AddVersion inserts a version under the next number, which it returns.
func (tx *Tx) AddVersion(ctx context.Context, stackID string, version model.Version) (_ int, err error) {
	version.Number, err = one(ctx, tx.db, "version", self[int], `SELECT coalesce(max(number), 0) + 1 FROM versions WHERE stack_id = $1`, stackID)
	if err != nil {
		return 0, err
	}
	return version.Number, tx.InsertVersion(ctx, stackID, version)
}

// Versions lists a stack's versions below a number, newest first.
func (r Reads) Versions(ctx context.Context, stackID string, before int64, limit int) ([]model.Version, error) {
	return all(ctx, r.db, versionFields,
		`SELECT `+versionColumns+` FROM versions WHERE stack_id = $1 AND number < $2 ORDER BY number DESC LIMIT $3`,
		stackID, before, limit)
}
