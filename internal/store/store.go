// Package store keeps Stoker's data and its job queue in SQLite.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // The driver.
)

//go:embed migrations
var migrations embed.FS

type querier interface {
	ExecContext(context.Context, string, ...any) (sql.Result, error)
	QueryContext(context.Context, string, ...any) (*sql.Rows, error)
}

// Reads are the queries that need no transaction.
type Reads struct{ db querier }

// Store is the database. SQLite has one writer at a time, so writes queue for one connection, and reads
// have a pool that never waits for them.
type Store struct {
	Reads
	readers, writer *sql.DB
	jobs            *river.Client[*sql.Tx]
}

// Tx is a transaction. No other is open while it is.
type Tx struct {
	Reads
	tx   *sql.Tx
	jobs *river.Client[*sql.Tx]
}

// Open opens or makes the database at an absolute path, and migrates it.
func Open(ctx context.Context, path string) (_ *Store, err error) {
	// SQLite would make the file readable by everyone. Its side files copy this one's mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.Close(); err != nil {
		return nil, err
	}
	address := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)"
	s := &Store{}
	if s.writer, err = sql.Open("sqlite", address+"&_pragma=journal_mode(WAL)&_txlock=immediate"); err != nil {
		return nil, err
	}
	if s.readers, err = sql.Open("sqlite", address+"&_pragma=query_only(1)"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	s.writer.SetMaxOpenConns(1)
	s.readers.SetMaxOpenConns(8)
	s.readers.SetMaxIdleConns(8)
	s.db = s.readers

	log := slog.New(slog.DiscardHandler) // River logs only what it also returns, until it has workers.
	if err = s.migrate(ctx, log); err == nil {
		s.jobs, err = s.NewJobClient(&river.Config{Logger: log})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), s.Close())
	}
	return s, nil
}

func (s *Store) migrate(ctx context.Context, log *slog.Logger) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(goose.DialectSQLite3, s.writer, files)
	if err != nil {
		return err
	}
	current, known, err := ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("a newer Stoker wrote this database (format %d; this one knows %d)", current, known)
	}
	if _, err := ours.Up(ctx); err != nil {
		return err
	}
	rivers, err := rivermigrate.New(riversqlite.New(s.writer), &rivermigrate.Config{Logger: log})
	if err != nil {
		return err
	}
	_, err = rivers.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.readers.Close(), s.writer.Close()) }

// Ping tells whether the database can be read.
func (s *Store) Ping(ctx context.Context) error {
	_, err := all(ctx, s.db, self[int], `SELECT count(*) FROM settings`)
	return err
}

// InTx runs work in a transaction, and commits it if work returns nil.
func (s *Store) InTx(ctx context.Context, work func(*Tx) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit it does nothing; else work's error is the one that matters.
	if err := work(&Tx{Reads: Reads{tx}, tx: tx, jobs: s.jobs}); err != nil {
		return err
	}
	return tx.Commit()
}
