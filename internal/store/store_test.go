package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"

	"github.com/stoker/stoker/internal/model"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func TestAJobCommitsWithItsChangeOrNotAtAll(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	s := open(t, path)
	for name, outcome := range map[string]error{"kept": nil, "dropped": errors.New("refused")} {
		err := s.InTx(t.Context(), func(tx *Tx) error {
			return errors.Join(tx.InsertSetting(t.Context(), name, ""), tx.Enqueue(t.Context(), RunJob{RunID: name}), outcome)
		})
		if !errors.Is(err, outcome) {
			t.Fatal(err)
		}
	}
	got, err := all(t.Context(), open(t, path).db, self[string], `SELECT name FROM settings UNION ALL SELECT args ->> 'runId' FROM river_job`)
	if strings.Join(got, " ") != "kept kept" {
		t.Errorf("stored: %v (%v)", got, err)
	}
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "stoker.db")
	if _, err := open(t, path).writer.ExecContext(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "a newer Stoker wrote this database") {
		t.Errorf("got %v", err)
	}
}

func TestAFirstFormatDatabaseKeepsItsPrices(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "stoker.db")
	db, openErr := sql.Open("sqlite", path)
	files, subErr := fs.Sub(migrations, "migrations")
	old, err := goose.NewProvider(goose.DialectSQLite3, db, files)
	if err := errors.Join(openErr, subErr, err); err != nil {
		t.Fatal(err)
	}
	_, upErr := old.UpTo(t.Context(), 1)
	_, err = db.ExecContext(t.Context(), `INSERT INTO environments VALUES ('dev', 'acme', false);
		INSERT INTO stacks VALUES ('id', 'dev', 'pool', 'a', 'k', 'running', 'deployed', 1, 1, '{}', true, 1, 2, 0.90517, 1.810339, 'u', true, 1, false, 0, 1, 1)`)
	if err := errors.Join(upErr, err, db.Close()); err != nil {
		t.Fatal(err)
	}
	totals, err := open(t, path).Totals(t.Context(), StackFilter{Actor: model.Actor{Name: "admin", Admin: true}})
	if got := totals.Footprint; got.MonthlyMin != 660.77 || got.MonthlyMax != 1321.55 || err != nil {
		t.Errorf("the fleet's footprint is %+v (%v)", got, err)
	}
}
