package store

import (
	"database/sql"
	"errors"
	"net/url"
	"os"
	"strings"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"modernc.org/sqlite"
)

var sqliteDialect = &dialect{
	goose:    goose.DialectSQLite3,
	types:    strings.NewReplacer("-- sqlite: ", ""),
	now:      `CAST(unixepoch('subsec') * 1000 AS INTEGER)`,
	hasTable: `SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = $1`,
}

// makeFile creates the database file before SQLite can, since SQLite would make it readable by everyone. SQLite gives
// its side files the same mode.
func makeFile(address string) error {
	if IsPostgres(address) {
		return nil
	}
	file, err := os.OpenFile(address, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func connectSQLite(path string) (s *Store, err error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	address := (&url.URL{Scheme: "file", Path: path}).String() + "?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)"
	s = &Store{Name: path}
	s.writer, err = openPool(address + "&_pragma=journal_mode(WAL)&_txlock=immediate")
	if err != nil {
		return nil, err
	}
	s.readers, err = openPool(address + "&_pragma=query_only(1)")
	if err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	s.Reads = Reads{db: sized(s.readers, 8), dialect: sqliteDialect}
	s.background = sized(s.writer, 1)
	s.queue = sqliteQueue{Driver: riversqlite.New(s.writer), readers: s.readers}
	return s, nil
}

func openPool(address string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(address)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(preparingConnector{connector}), nil
}

func sized(pool *sql.DB, connections int) *sql.DB {
	pool.SetMaxOpenConns(connections)
	pool.SetMaxIdleConns(connections)
	return pool
}
