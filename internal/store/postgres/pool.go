package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"time"

	"github.com/tideway-scheduler/tideway/internal/outage"
)

// longestQueue is how long a call waits for a connection.
const longestQueue = 30 * time.Second

var errPoolBusy = &outage.Error{Cause: "no connection to the database came free in " + longestQueue.String() + ": the database is too slow for the load"}

// Pool is a pool of connections in which the wait for a connection has a limit, though the call itself has none.
type Pool struct{ *sql.DB }

// GetDBConn tells gorm which pool this is.
func (p Pool) GetDBConn() (*sql.DB, error) { return p.DB, nil }

func (p Pool) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return withConn(ctx, p, func(c *sql.Conn) (sql.Result, error) {
		defer c.Close()
		return c.ExecContext(ctx, query, args...)
	})
}

func (p Pool) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return withConn(ctx, p, func(c *sql.Conn) (*sql.Rows, error) {
		defer releaseLater(c)
		return c.QueryContext(ctx, query, args...)
	})
}

func (p Pool) BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error) {
	return withConn(ctx, p, func(c *sql.Conn) (*sql.Tx, error) {
		defer releaseLater(c)
		return c.BeginTx(ctx, options)
	})
}

// releaseLater returns a connection to the pool once its rows are closed or its transaction has ended, which is what
// Close waits for.
func releaseLater(c *sql.Conn) { go c.Close() }

// withConn passes a connection to use, which must release it. Like database/sql, it tries another connection if the
// first turns out to be broken before anything was sent.
func withConn[Result any](ctx context.Context, p Pool, use func(*sql.Conn) (Result, error)) (result Result, err error) {
	queued, cancel := context.WithTimeoutCause(ctx, longestQueue, errPoolBusy)
	defer cancel()
	for range 3 {
		var c *sql.Conn
		if c, err = p.Conn(queued); err == nil {
			result, err = use(c)
		} else if errors.Is(context.Cause(queued), errPoolBusy) {
			err = errPoolBusy
		}
		if !errors.Is(err, driver.ErrBadConn) {
			break
		}
	}
	return result, err
}
