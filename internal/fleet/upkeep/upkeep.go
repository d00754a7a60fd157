// Package upkeep looks after the installation as a whole: it removes the records that are past their retention period,
// and counts the rest for the metrics.
package upkeep

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
)

// How long each kind of record is kept after it has ended. What a scan found stays with the stacks.
const (
	scansKept      = model.Day
	logFeedsKept   = time.Hour
	deliveriesKept = 30 * model.Day
	// ciTokensKept is longer than a run can await approval, since its entries get their person from the token.
	ciTokensKept = 60 * model.Day
	// placeholdersKept counts from the newest preview of a stack that was never saved.
	placeholdersKept = 7 * model.Day
)

// RemoveOld removes old scans, deliveries, placeholders and CI jobs' tokens, and the events and plans of runs that ended
// longer ago than logsKept. The runs themselves stay.
func RemoveOld(ctx context.Context, db *txn.DB, logsKept time.Duration) error {
	now := db.Now()
	return errors.Join(
		inBatches(ctx, db, (*txn.Tx).RunsWithLogs, now.Add(-logsKept), (*txn.Tx).ExpireLog),
		inBatches(ctx, db, (*txn.Tx).IdlePlaceholders, now.Add(-placeholdersKept), (*txn.Tx).DeleteStack),
		db.Write(ctx, func(tx *txn.Tx) error { return tx.DeleteLogFeeds(ctx, now.Add(-logFeedsKept)) }),
		db.Write(ctx, func(tx *txn.Tx) error { return tx.DeleteScans(ctx, now.Add(-scansKept)) }),
		db.Write(ctx, func(tx *txn.Tx) error { return tx.DeleteDeliveries(ctx, now.Add(-deliveriesKept)) }),
		db.Write(ctx, func(tx *txn.Tx) error { return tx.DeleteCITokens(ctx, now.Add(-ciTokensKept)) }),
	)
}

// inBatches removes what list finds from before a time, a few records in each transaction, since other writers wait for it.
func inBatches(ctx context.Context, db *txn.DB,
	list func(tx *txn.Tx, ctx context.Context, before time.Time, limit int) ([]string, error),
	before time.Time,
	remove func(tx *txn.Tx, ctx context.Context, id string) error,
) error {
	const atOnce = 20
	for hasMore := true; hasMore; {
		err := db.Write(ctx, func(tx *txn.Tx) error {
			ids, err := list(tx, ctx, before, atOnce)
			hasMore = len(ids) == atOnce
			for _, id := range ids {
				if err := remove(tx, ctx, id); err != nil {
					return err
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Census counts the stacks and runs of every team.
func Census(ctx context.Context, db *txn.DB) (model.Census, error) {
	stackCounts, stacksErr := db.Store.StackCounts(ctx)
	unfinished, runsErr := db.Store.UnfinishedCounts(ctx)
	undelivered, deliveriesErr := db.Store.UndeliveredCounts(ctx)
	replicas, replicasErr := db.Store.Replicas(ctx)
	census := model.Census{
		Stacks:      stackCounts,
		Unfinished:  unfinished,
		Undelivered: undelivered,
		Replicas:    slices.DeleteFunc(replicas, func(replica model.Replica) bool { return replica.Expired }),
		ScannedAt:   map[string]time.Time{},
	}
	for _, env := range db.Settings().Environments {
		scan, err := db.Store.EnvironmentScan(ctx, env.Name)
		if err != nil {
			return census, err
		}
		if !scan.ScannedAt.IsZero() {
			census.ScannedAt[env.Name] = scan.ScannedAt
		}
	}
	return census, cmp.Or(stacksErr, runsErr, deliveriesErr, replicasErr)
}
