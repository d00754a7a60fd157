package store

import (
	"context"
	"time"
)

// SessionCredential finds what an unexpired session was signed in with.
func (r Reads) SessionCredential(ctx context.Context, hash string, now time.Time) (string, error) {
	return one(ctx, r.db, "session", self[string], `SELECT credential FROM sessions WHERE hash = $1 AND expires_at > $2`, hash, millis{&now})
}

// InsertSession adds a session, and removes those that have expired.
func (tx *Tx) InsertSession(ctx context.Context, hash, credential string, now, expiry time.Time) error {
	if err := tx.exec(ctx, `DELETE FROM sessions WHERE expires_at <= $1`, millis{&now}); err != nil {
		return err
	}
	return tx.exec(ctx, `INSERT INTO sessions (hash, credential, expires_at) VALUES ($1, $2, $3)`, hash, credential, millis{&expiry})
}

// DeleteSession ends a session.
func (tx *Tx) DeleteSession(ctx context.Context, hash string) error {
	return tx.exec(ctx, `DELETE FROM sessions WHERE hash = $1`, hash)
}
