package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// ErrNotEmpty means that a database already belongs to an installation.
var ErrNotEmpty = errors.New("the database is not empty; restore into a new one")

// tablesToCopy lists a SQLite database's tables in the order in which they were made, so each comes after
// those that it refers to. It leaves out what belongs to running processes: jobs, leases,
// sessions, codes, the copy of containers' lines, the log of written stacks, and notifications, which would be sent again.
func (r Reads) tablesToCopy(ctx context.Context) ([]string, error) {
	return all(ctx, r.db, self[string], `SELECT name FROM sqlite_master WHERE type = 'table'
		AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'goose_*' AND name NOT GLOB 'river_*'
		AND name NOT IN ('replicas', 'leases', 'sessions', 'chat_codes', 'deliveries', 'log_feeds', 'log_lines', 'stack_changes') ORDER BY rowid`)
}

// Snapshot writes the data as it is at one moment to a new SQLite file of the same format, and calls amend
// on the copy. The database may be in use.
func (s *Store) Snapshot(ctx context.Context, path string, amend func(*Tx) error) (err error) {
	reading, err := s.readers.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return err
	}
	defer reading.Rollback() //nolint:errcheck // It only read.
	source := Reads{db: reading, dialect: s.dialect}
	format, err := source.Format(ctx)
	if err != nil {
		return err
	}
	if format == 0 {
		return fmt.Errorf("%s holds no data of Stoker's", s.Name)
	}

	if err := makeFile(path); err != nil {
		return err
	}
	target, err := Connect(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	if err := target.migrateTo(ctx, format); err != nil {
		return err
	}
	return target.InTx(ctx, func(tx *Tx) error {
		if err := tx.copyTables(ctx, source, tx.Reads); err != nil {
			return err
		}
		return amend(tx)
	})
}

// requireEmpty answers ErrNotEmpty if a Stoker has ever served from the database.
func (r Reads) requireEmpty(ctx context.Context) error {
	found, err := all(ctx, r.db, self[int], `SELECT 1 FROM settings UNION ALL SELECT 1 FROM stacks LIMIT 1`)
	if found != nil {
		return ErrNotEmpty
	}
	return err
}

// OpenEmpty is Open for a restore. It refuses a database that is in use before it would migrate it.
func OpenEmpty(ctx context.Context, address string) (*Store, error) {
	if err := makeFile(address); err != nil {
		return nil, err
	}
	s, err := Connect(ctx, address)
	if err != nil {
		return nil, err
	}
	format, err := s.Format(ctx)
	if err == nil && format > 0 {
		err = s.requireEmpty(ctx)
	}
	if err = errors.Join(err, s.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	return Open(ctx, address)
}

// Load fills an empty database from a snapshot, wholly or not at all.
func (s *Store) Load(ctx context.Context, snapshot *Store) error {
	return s.InTx(ctx, func(tx *Tx) error {
		if err := tx.requireEmpty(ctx); err != nil {
			return err
		}
		if err := tx.copyTables(ctx, snapshot.Reads, snapshot.Reads); err != nil || !s.Shared() {
			return err
		}
		return tx.exec(ctx, `SELECT setval(pg_get_serial_sequence('runs', 'seq'), (SELECT max(seq) FROM runs)),
			setval(pg_get_serial_sequence('audit', 'seq'), (SELECT max(seq) FROM audit))`)
	})
}

func (tx *Tx) copyTables(ctx context.Context, source, sqlite Reads) error {
	tables, err := sqlite.tablesToCopy(ctx)
	for i := 0; i < len(tables) && err == nil; i++ {
		err = tx.copyTable(ctx, source, tables[i])
	}
	return err
}

func (tx *Tx) copyTable(ctx context.Context, source Reads, table string) error {
	const rowsAtOnce = 50
	rows, err := source.db.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	var names, tuples []string
	for _, column := range columns {
		names = append(names, column.Name())
	}
	var values []any
	for more := rows.Next(); more; {
		row := make([]any, len(columns))
		for i, column := range columns {
			row[i] = scanTargetFor(column)
		}
		if err := rows.Scan(row...); err != nil {
			return err
		}
		tuples = append(tuples, "("+placeholders(len(values)+1, len(row))+")")
		values = append(values, row...)
		more = rows.Next()
		if more && len(tuples) < rowsAtOnce {
			continue
		}
		if err := tx.exec(ctx, `INSERT INTO `+table+` (`+strings.Join(names, ", ")+`) VALUES `+strings.Join(tuples, ", "), values...); err != nil {
			return fmt.Errorf("copying %s: %w", table, err)
		}
		tuples, values = nil, nil
	}
	return rows.Err()
}

// scanTargetFor returns a variable to scan a column into, of a type that both databases take. SQLite returns a boolean
// as a number.
func scanTargetFor(column *sql.ColumnType) any {
	switch column.DatabaseTypeName() {
	case "BOOL", "BOOLEAN":
		return new(bool)
	case "INT8", "INTEGER", "BIGINT":
		return new(int64)
	case "FLOAT8", "DOUBLE PRECISION":
		return new(float64)
	case "BYTEA", "BLOB":
		return new([]byte)
	default:
		return new(string)
	}
}
