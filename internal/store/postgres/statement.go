package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// largeArguments is the size from which a statement's arguments may take longer than Limits.Stall to arrive.
const largeArguments = 64 << 10

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	ctx, done := dequeue(ctx)
	defer done()
	c.reading.Store(false)
	result, err := c.Conn.ExecContext(ctx, query, c.unprepareIfLarge(args))
	return result, c.explain(err)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	ctx, done := dequeue(ctx)
	defer done()
	c.reading.Store(commandOf(query) == "SELECT")
	rows, err := c.Conn.QueryContext(ctx, query, c.unprepareIfLarge(args))
	return rows, c.explain(err)
}

// commandOf returns the first word of a statement.
func commandOf(query string) string {
	command, _, _ := strings.Cut(strings.TrimSpace(query), " ")
	return command
}

// unprepareIfLarge keeps a large statement on a slow link from being taken for a stalled transaction. Postgres counts a
// transaction as idle until the first message of a statement has arrived whole, and the first message of a prepared
// statement holds all its arguments. So a large statement is not prepared, and its text goes first.
func (c *conn) unprepareIfLarge(args []driver.NamedValue) []driver.NamedValue {
	if c.pooled || !c.inTransaction() || c.host.config.DefaultQueryExecMode != pgx.QueryExecModeCacheStatement {
		return args
	}
	size := 0
	for _, arg := range args {
		if value := reflect.ValueOf(arg.Value); value.Kind() == reflect.String || value.Kind() == reflect.Slice {
			size += value.Len()
		}
	}
	if size < largeArguments {
		return args
	}
	return withMode(pgx.QueryExecModeCacheDescribe, args)
}

// withMode puts a mode before the arguments of a statement, which is where the driver looks for it.
func withMode(mode pgx.QueryExecMode, args []driver.NamedValue) []driver.NamedValue {
	return slices.Concat([]driver.NamedValue{{Value: mode}}, args)
}

// explain restores the cause of a failure for which the driver says only that the connection is closed.
func (c *conn) explain(err error) error {
	if err != nil && c.socket.ended.Load() && !errors.Is(err, driver.ErrBadConn) {
		return errSilent
	}
	return err
}

func (c *conn) inTransaction() bool { return c.pgx().PgConn().TxStatus() != 'I' }

// BeginTx ignores the options, which the store does not use.
func (c *conn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	return c.begin(ctx, pgx.TxOptions{})
}

func (c *conn) begin(ctx context.Context, options pgx.TxOptions) (driver.Tx, error) {
	ctx, done := dequeue(ctx)
	defer done()
	tx, err := c.pgx().BeginTx(ctx, options)
	if err != nil {
		return nil, c.explain(err)
	}
	return transaction{ctx: ctx, conn: c, tx: tx}, nil
}

type transaction struct {
	ctx  context.Context
	conn *conn
	tx   pgx.Tx
}

func (t transaction) Commit() error {
	t.conn.reading.Store(false)
	return t.conn.explain(t.tx.Commit(t.ctx))
}

func (t transaction) Rollback() error { return t.conn.explain(t.tx.Rollback(t.ctx)) }
