package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
)

type querier interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

// dialect has all the SQL in which the two databases differ.
type dialect struct {
	goose goose.Dialect
	// types rewrites a migration, which is written for SQLite. A line that is for only one database is written as a
	// comment that begins with that database's name.
	types *strings.Replacer
	// now is the database's own clock, in milliseconds. Replicas' clocks may disagree.
	now string
	// hasTable finds one row if the table $1 exists.
	hasTable string
}

// Reads are the queries that need no transaction.
type Reads struct {
	db      querier
	dialect *dialect
	// written has the ids of the stacks that a transaction has written so far. It is nil outside of one.
	written map[string]bool
}

// Store is the database. Only one transaction is open at a time, across all replicas, and reads never wait for it.
type Store struct {
	Reads
	// Name says which database it is, without a password.
	Name string

	// background is for River and for heartbeats, which must not wait behind requests.
	readers, writer, background *sql.DB
	queue                       riverdriver.Driver[*sql.Tx]
	jobs                        *river.Client[*sql.Tx]
	signals                     signals
	// shared is nil on SQLite.
	shared *postgres
}

// Tx is a transaction. No other is open while it is.
type Tx struct {
	Reads
	tx     *sql.Tx
	store  *Store
	topics []Topic
}

// Open opens or makes a database, and migrates it. address is a PostgreSQL URL, or the absolute path of a
// SQLite file.
func Open(ctx context.Context, address string) (*Store, error) {
	if err := makeFile(address); err != nil {
		return nil, err
	}
	s, err := Connect(ctx, address)
	if err != nil {
		return nil, err
	}
	// River logs only what it also returns, until it has workers.
	if err = s.migrate(ctx); err == nil {
		// River tells workers of only one new job in each cooldown. Any other waits a second for their next poll.
		s.jobs, err = s.NewJobClient(&river.Config{Logger: slog.New(slog.DiscardHandler), FetchCooldown: river.FetchCooldownMin})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", s.Name, err), s.Close())
	}
	if s.Shared() {
		s.shared.listen(&s.signals)
	}
	return s, nil
}

// Connect opens a database for reading, and does not migrate it. It may have any format, or be empty.
func Connect(ctx context.Context, address string) (s *Store, err error) {
	if IsPostgres(address) {
		s, err = connectPostgres(ctx, address)
	} else {
		s, err = connectSQLite(address)
	}
	if err != nil {
		return nil, err
	}
	if err := s.readers.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", s.Name, err), s.Close())
	}
	return s, nil
}

// Shared tells whether other processes may be using the database.
func (s *Store) Shared() bool { return s.shared != nil }

// Close closes the database.
func (s *Store) Close() error {
	if s.Shared() {
		s.shared.close()
	}
	return errors.Join(s.readers.Close(), s.background.Close(), s.writer.Close())
}

// Ping tells whether the database can be read.
func (s *Store) Ping(ctx context.Context) error {
	_, err := all(ctx, s.db, self[int], `SELECT count(*) FROM settings`)
	return err
}

// ProbeWrite tells whether the database takes a write. It does not wait its turn among the transactions of
// other replicas.
func (s *Store) ProbeWrite(ctx context.Context) error {
	_, err := s.background.ExecContext(ctx, `INSERT INTO settings (name, value) VALUES ('writeProbe', $1)
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, rand.Text()) // SQLite would not write the same value again.
	return err
}

// InTx runs work in a transaction, and commits it if work returns nil.
func (s *Store) InTx(ctx context.Context, work func(*Tx) error) error {
	begun, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer begun.Rollback() //nolint:errcheck // After a commit it does nothing; else work's error is the one that matters.
	tx := &Tx{Reads: Reads{db: begun, dialect: s.dialect, written: map[string]bool{}}, tx: begun, store: s}
	if s.Shared() {
		if err := tx.exec(ctx, takeTurn); err != nil {
			return err
		}
	}
	if err := work(tx); err != nil {
		return err
	}
	if err := tx.logWrittenStacks(ctx); err != nil {
		return err
	}
	if s.Shared() {
		if err := tx.notify(ctx); err != nil {
			return err
		}
	}
	if err := begun.Commit(); err != nil {
		return err
	}
	s.signals.announce(tx.topics...)
	return nil
}
