package store

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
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
