package store

import (
	"context"
	"time"

	"github.com/stoker/stoker/internal/model"
)

const tokenColumns = `id, name, hash, role, team, envs, maker, parent_id, created_at, expires_at, used_at, revoked_at, suspended, ` +
	`owner, suspends_at, warned, ci_job`

const selectTokens = `SELECT ` + tokenColumns + ` FROM tokens `

func tokenFields(t *model.Token) []any {
	return []any{
		&t.ID, &t.Name, &t.Hash, &t.Role, &t.Team, jsonColumn(&t.Envs), &t.Maker, &t.ParentID,
		millis{&t.CreatedAt}, millis{&t.ExpiresAt}, millis{&t.UsedAt}, millis{&t.RevokedAt}, &t.Suspended,
		&t.Owner, millis{&t.SuspendsAt}, &t.Warned, jsonColumn(&t.CIJob),
	}
}

// Token finds a token by its id.
func (r Reads) Token(ctx context.Context, id string) (model.Token, error) {
	return one(ctx, r.db, "token", tokenFields, selectTokens+`WHERE id = $1`, id)
}

// TokenByHash finds a token, though it may have ended.
func (r Reads) TokenByHash(ctx context.Context, hash string) (model.Token, error) {
	return one(ctx, r.db, "token", tokenFields, selectTokens+`WHERE hash = $1`, hash)
}

// Tokens lists the tokens that had not expired or been revoked by a time, newest first.
func (r Reads) Tokens(ctx context.Context, since time.Time) ([]model.Token, error) {
	return all(ctx, r.db, tokenFields,
		selectTokens+`WHERE expires_at > $1 AND (revoked_at = 0 OR revoked_at > $1) ORDER BY created_at DESC, id`, millis{&since})
}

// TokensOf lists the tokens that a person has made and that are not revoked, with those that are now a team's.
func (r Reads) TokensOf(ctx context.Context, maker string) ([]model.Token, error) {
	return all(ctx, r.db, tokenFields, selectTokens+`WHERE maker = $1 AND revoked_at = 0`, maker)
}

// PersonBehind returns the maker of the token that has an actor's name. If no token has it, it returns the name itself.
func (r Reads) PersonBehind(ctx context.Context, actor string) (string, error) {
	return one(ctx, r.db, "person", self[string], `SELECT coalesce(max(maker), $2) FROM tokens WHERE actor = $1`, actor, actor)
}

// InsertToken adds a token.
func (tx *Tx) InsertToken(ctx context.Context, token model.Token) error {
	return tx.insert(ctx, "tokens", tokenColumns+", actor", append(tokenFields(&token), token.ActorName()))
}

// RevokeToken ends a token.
func (tx *Tx) RevokeToken(ctx context.Context, id string, now time.Time) error {
	tx.Announce(Access)
	return tx.exec(ctx, `UPDATE tokens SET revoked_at = $2 WHERE id = $1`, id, millis{&now})
}

// MarkTokenUsed stores when a token was last used.
func (tx *Tx) MarkTokenUsed(ctx context.Context, id string, now time.Time) error {
	return tx.exec(ctx, `UPDATE tokens SET used_at = $2 WHERE id = $1`, id, millis{&now})
}

// UpdateToken writes a token that was read in the same transaction.
func (tx *Tx) UpdateToken(ctx context.Context, token model.Token) error {
	return tx.update(ctx, "tokens", tokenColumns, tokenFields(&token))
}

// PutOffSuspension gives a person's own tokens a new time of suspension.
func (tx *Tx) PutOffSuspension(ctx context.Context, maker string, until time.Time) error {
	return tx.exec(ctx, `UPDATE tokens SET suspends_at = $2, warned = FALSE WHERE maker = $1 AND owner = 'person'`, maker, millis{&until})
}

// StartSuspensionClock gives a time of suspension to each personal token from a release that had none.
func (tx *Tx) StartSuspensionClock(ctx context.Context, at time.Time) error {
	return tx.exec(ctx, `UPDATE tokens SET suspends_at = $1 WHERE suspends_at = 0 AND owner = 'person' AND maker <> $2`,
		millis{&at}, model.AdminName)
}

// UnwarnedTokens lists the tokens that are to be suspended between two times, and whose teams have not been told.
func (r Reads) UnwarnedTokens(ctx context.Context, from, to time.Time) ([]model.Token, error) {
	return all(ctx, r.db, tokenFields,
		selectTokens+`WHERE expires_at > $1 AND revoked_at = 0 AND NOT warned AND suspends_at > $1 AND suspends_at <= $2`, millis{&from}, millis{&to})
}

// DeleteCITokens removes the tokens of CI jobs that expired before a time.
func (tx *Tx) DeleteCITokens(ctx context.Context, before time.Time) error {
	return tx.exec(ctx, `DELETE FROM tokens WHERE expires_at < $1 AND owner = 'ci'`, millis{&before})
}
