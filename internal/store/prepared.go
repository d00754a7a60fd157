package store

import (
	"context"
	"database/sql/driver"
	"errors"
)

// mostPrepared limits the statements that one connection keeps. Stoker and River have fewer fixed ones, but a query
// with a list of values has another text for each length of the list.
const mostPrepared = 500

// preparingConnector opens SQLite connections that parse each statement once, as PostgreSQL's driver does by itself.
// Parsing takes longer than most queries, and River repeats its own many times a second. River takes a plain *sql.DB,
// so a cache above database/sql would miss those.
type preparingConnector struct{ driver.Connector }

// sqliteConn leaves out the driver's ExecContext and QueryContext. Without them, database/sql prepares each statement,
// runs it, and closes it once its rows are closed.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// preparingConn needs no lock, since database/sql makes one call at a time on a connection and its statements.
type preparingConn struct {
	sqliteConn
	// idle holds statements by their text. One that is in use is taken out, so a query can run inside a loop over the
	// rows of the same query.
	idle map[string]sqliteStatement
}

// borrowedStatement goes back to its connection when it is closed.
type borrowedStatement struct {
	sqliteStatement
	conn *preparingConn
	text string
}

func (c preparingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparingConn{sqliteConn: conn.(sqliteConn), idle: map[string]sqliteStatement{}}, nil
}

func (c *preparingConn) PrepareContext(ctx context.Context, text string) (driver.Stmt, error) {
	if statement, found := c.idle[text]; found {
		delete(c.idle, text)
		return borrowedStatement{statement, c, text}, nil
	}
	statement, err := c.sqliteConn.PrepareContext(ctx, text)
	if err != nil {
		return nil, err
	}
	return borrowedStatement{statement.(sqliteStatement), c, text}, nil
}

func (c *preparingConn) Close() error { return errors.Join(c.closeIdle(), c.sqliteConn.Close()) }

func (c *preparingConn) closeIdle() (err error) {
	for _, statement := range c.idle {
		err = errors.Join(err, statement.Close())
	}
	clear(c.idle)
	return err
}

func (s borrowedStatement) Close() (err error) {
	if _, hasAnother := s.conn.idle[s.text]; hasAnother {
		return s.sqliteStatement.Close()
	}
	if len(s.conn.idle) == mostPrepared {
		err = s.conn.closeIdle()
	}
	s.conn.idle[s.text] = s.sqliteStatement
	return err
}
