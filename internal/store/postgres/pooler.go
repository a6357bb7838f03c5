package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// pooledConn is a connection through a pooler. A client cannot tell session pooling from transaction pooling, so it
// keeps nothing in the session: no prepared statement and no setting. Each transaction makes the settings for itself,
// and a statement that needs them gets a transaction of its own.
type pooledConn struct {
	*conn
	// beginSQL begins a transaction and makes the settings.
	beginSQL string
	// mode is how statements are sent. It prepares none, unless the URL has chosen a mode of its own.
	mode pgx.QueryExecMode
	// readsNeedSettings is set if the URL has settings, such as search_path.
	readsNeedSettings bool
}

func (s *Server) throughPooler(c *conn) *pooledConn {
	mode := s.config.DefaultQueryExecMode
	if mode == pgx.QueryExecModeCacheStatement {
		mode = pgx.QueryExecModeCacheDescribe
	}
	return &pooledConn{
		conn: c, beginSQL: "BEGIN; SELECT " + setConfig(s.limits.with(s.settings), "TRUE"), mode: mode, readsNeedSettings: len(s.settings) > 0,
	}
}

func (c *pooledConn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	return c.begin(ctx, pgx.TxOptions{BeginQuery: c.beginSQL, CommitQuery: c.name + "COMMIT"})
}

// beginFor begins a transaction for one statement, if it needs one. The returned function ends that transaction, given
// the statement's error.
func (c *pooledConn) beginFor(ctx context.Context, query string) (end func(error) error, err error) {
	command := commandOf(query)
	// VACUUM cannot run in a transaction. A NOTIFY takes no lock, and a SELECT waits only for the locks of a migration,
	// a wait that the watchdog limits.
	if c.inTransaction() || command == "VACUUM" || command == "NOTIFY" || command == "SELECT" && !c.readsNeedSettings {
		return func(err error) error { return err }, nil
	}
	tx, err := c.BeginTx(ctx, driver.TxOptions{})
	if err != nil {
		return nil, err
	}
	return func(err error) error {
		if err == nil {
			return tx.Commit()
		}
		// The driver closes the connection if the rollback fails.
		_ = tx.Rollback()
		return err
	}, nil
}

func (c *pooledConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	ctx, done := dequeue(ctx)
	defer done()
	end, err := c.beginFor(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := c.conn.ExecContext(ctx, c.name+query, withMode(c.mode, args))
	return result, end(err)
}

func (c *pooledConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	ctx, done := dequeue(ctx)
	defer done()
	end, err := c.beginFor(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := c.conn.QueryContext(ctx, c.name+query, withMode(c.mode, args))
	if err != nil {
		return nil, end(err)
	}
	return &pooledRows{Rows: rows.(*stdlib.Rows), end: end}, nil
}

// pooledRows ends the transaction of its query after the last row, or when it is closed before that.
type pooledRows struct {
	*stdlib.Rows
	// end is nil once it has been called.
	end func(error) error
}

// Next reports a failed commit in place of the end of the rows, since few callers look at the error of Close.
func (r *pooledRows) Next(row []driver.Value) error {
	err := r.Rows.Next(row)
	if errors.Is(err, io.EOF) {
		if err := r.Close(); err != nil {
			return err
		}
	}
	return err
}

func (r *pooledRows) Close() error {
	end := r.end
	if end == nil {
		return nil
	}
	r.end = nil
	return end(r.Rows.Close())
}
