// Package migrated gives tests empty databases that already have Stoker's tables.
//
// Running every migration takes more CPU than most tests do. So each test binary runs them once for SQLite and once
// for PostgreSQL, and each test gets a copy of the result. The migrations have tests of their own, in packages store
// and compat, and each Stoker that cmd/stoker's tests start runs them all.
package migrated

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/test/pgtest"
)

// OnBoth is pgtest.OnBoth with migrated databases.
func OnBoth(t *testing.T, test func(pgtest.Trial)) {
	t.Helper()
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		test(pgtest.Trial{T: t, Address: SQLite(t)})
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		test(pgtest.Trial{T: t, Address: PostgreSQL(t)})
	})
}

// SQLite returns the path of a new database. Its name has the characters that a URL must escape.
func SQLite(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	WriteSQLite(t, path)
	return path
}

// WriteSQLite puts a new database at a path.
func WriteSQLite(t testing.TB, path string) {
	t.Helper()
	content, err := sqliteTemplate()
	if err == nil {
		err = os.WriteFile(path, content, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// PostgreSQL returns the URL of a new database. With -short it skips the test.
func PostgreSQL(t testing.TB) string {
	t.Helper()
	return pgtest.Copy(t, postgresTemplate)
}

var postgresTemplate = &pgtest.Template{Fill: migrate}

var sqliteTemplate = sync.OnceValues(func() (content []byte, err error) {
	dir, err := os.MkdirTemp("", "migrated")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "template.db")
	if err := migrate(path); err != nil {
		return nil, err
	}
	return os.ReadFile(path) // Closing the database has moved its write-ahead log into this file.
})

func migrate(address string) error {
	db, err := store.Open(context.Background(), address)
	if err != nil {
		return err
	}
	return db.Close()
}
