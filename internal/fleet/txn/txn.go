// Package txn is how the fleet reads and changes the database. A change is one transaction, and carries with it all
// that must not be lost or doubled: its entry in the audit log, the notifications that it causes, the events of its
// runs, and the spend up to that moment.
//
// Transactions take turns, on either database. So a function can read, decide and write inside one with no other
// locking. They must be short, and must never span a call to Google.
//
// A change that a person asks for goes through [DB.Act] or [DB.ActOnStack]. Stoker's own work uses [DB.Write].
// The portal, the API and Slack cannot import this package, and so can call no function that takes a DB or a Tx.
package txn

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/stoker/stoker/internal/fleet/settings"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// DB is an installation's database and settings.
type DB struct {
	Store *store.Store
	// OnStatus, if set, is called with each run whose status this process has changed, once that is committed.
	OnStatus func(context.Context, model.Run)
	// Clock, if set, stands in for time.Now. Leases go by the database's own clock.
	Clock func() time.Time

	settings atomic.Pointer[settings.Settings]
	ledger   ledger
}

// Settings are those in force. A reload may replace them between two calls, but a View and a Tx each keep one set.
func (db *DB) Settings() *settings.Settings { return db.settings.Load() }

// Use puts settings in force. Once requests are being served, call it inside a transaction, so that no other
// transaction goes on with the earlier settings.
func (db *DB) Use(next *settings.Settings) { db.settings.Store(next) }

// Now is the time, as finely as it is stored.
func (db *DB) Now() time.Time {
	now := time.Now
	if db.Clock != nil {
		now = db.Clock
	}
	return now().UTC().Truncate(time.Millisecond)
}

// View is for code that only reads, and so works both inside a transaction and outside one.
type View struct {
	store.Reads
	Settings *settings.Settings
	Now      time.Time

	ledger *ledger
}

// View reads outside any transaction, and so waits for none.
func (db *DB) View() View { return View{db.Store.Reads, db.Settings(), db.Now(), &db.ledger} }

// Tx is a transaction in progress.
type Tx struct {
	*store.Tx
	Settings *settings.Settings
	// Now is one moment for the whole transaction.
	Now time.Time

	ledger      *ledger
	changedRuns []model.Run
	skipsEntry  bool
}

// View reads inside the transaction.
func (tx *Tx) View() View { return View{tx.Reads, tx.Settings, tx.Now, tx.ledger} }

// Write runs work in a transaction, which is rolled back if work returns an error.
func (db *DB) Write(ctx context.Context, work func(*Tx) error) error {
	tx := &Tx{ledger: &db.ledger}
	err := db.Store.InTx(ctx, func(stored *store.Tx) error {
		tx.Tx = stored
		tx.Settings = db.Settings()
		tx.Now = db.Now()
		return work(tx)
	})
	if err == nil && db.OnStatus != nil {
		for _, run := range tx.changedRuns {
			db.OnStatus(ctx, run)
		}
	}
	return err
}

// lookAgain makes up for a signal that is lost between replicas.
const lookAgain = 5 * time.Second

// Await calls read each time that a topic is signalled, until reached accepts the value. If limit fires first, Await
// returns the value as it then is. limit may be nil.
func Await[T any](ctx context.Context, db *DB, topic store.Topic, limit <-chan time.Time,
	reached func(T) bool, read func() (T, error),
) (T, error) {
	wake, stop := db.Store.Listen(topic)
	defer stop()
	for {
		value, err := read()
		if err != nil || reached(value) {
			return value, err
		}
		select {
		case <-wake:
		case <-time.After(lookAgain):
		case <-limit:
			return read()
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}
