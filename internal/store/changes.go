package store

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
)

// keptChanges is how far a reader may fall behind before it must read every stack again. A transaction adds one change
// for each stack that it writes.
const keptChanges = 20_000

// Bookmark is a place in the log of written stacks. Its zero value is in no log.
type Bookmark struct {
	number int64
	// mark is random. It tells this place from one with the same number in a log that was voided or restored.
	mark string
}

// StackChanges is what has happened to the stacks since a bookmark.
type StackChanges struct {
	// All means that the log no longer has the bookmark, so any stack may have changed.
	All bool
	// Committed are the ids of the stacks that have been added, changed or removed.
	Committed []string
	// Uncommitted are the ids of those that the reading transaction has written, and may yet roll back.
	Uncommitted []string
	// Next is the bookmark to ask with the next time.
	Next Bookmark
}

// StackChangesSince lets a process keep what it derives from stacks up to date, at a cost that grows with the changes
// and not with the fleet. Read the stacks after this call.
func (r Reads) StackChangesSince(ctx context.Context, since Bookmark) (StackChanges, error) {
	type change struct {
		Bookmark
		stackID string
	}
	const selectChanges = `SELECT number, mark, stack_id FROM stack_changes `
	fields := func(c *change) []any { return []any{&c.number, &c.mark, &c.stackID} }
	changes := StackChanges{Uncommitted: slices.Collect(maps.Keys(r.written))}
	log, err := all(ctx, r.db, fields, selectChanges+`WHERE number >= $1 ORDER BY number`, since.number)
	if err != nil {
		return changes, err
	}
	if len(log) == 0 || log[0].Bookmark != since {
		last, err := one(ctx, r.db, "change", fields, selectChanges+`WHERE number = (SELECT max(number) FROM stack_changes)`)
		changes.All = true
		changes.Next = last.Bookmark
		return changes, err
	}
	for _, later := range log[1:] {
		changes.Committed = append(changes.Committed, later.stackID)
	}
	changes.Next = log[len(log)-1].Bookmark
	return changes, nil
}

// logWrittenStacks is a transaction's last write. Transactions take turns, so the numbers are in the order of commits.
func (tx *Tx) logWrittenStacks(ctx context.Context) error {
	if len(tx.written) == 0 {
		return nil
	}
	mark := rand.Text()
	for id := range tx.written {
		if err := tx.exec(ctx, `INSERT INTO stack_changes VALUES ((SELECT max(number) + 1 FROM stack_changes), $1, $2)`, mark, id); err != nil {
			return err
		}
	}
	return tx.exec(ctx, `DELETE FROM stack_changes WHERE number <= (SELECT max(number) FROM stack_changes) - $1`, keptChanges)
}

// voidBookmarks follows a statement that changes every stack.
func (tx *Tx) voidBookmarks(ctx context.Context) error {
	return tx.exec(ctx, `UPDATE stack_changes SET mark = $1`, rand.Text())
}
