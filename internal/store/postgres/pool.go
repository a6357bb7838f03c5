package postgres

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"

	"github.com/tideway-scheduler/tideway/internal/outage"
)

// longestWaitTicks is how many of the watchdog's ticks a call waits for a connection. A timer for each call would wake a
// thread each time, which shows in the cost of a short query.
const longestWaitTicks = 30

var errPoolBusy = &outage.Error{Cause: "no connection to the database came free in time: the database is too slow for the load"}

// Pool is a pool of connections in which the wait for a connection has a limit, though the call itself has none.
type Pool struct {
	*sql.DB
	watchdog *watchdog
}

// GetDBConn tells gorm which pool this is.
func (p Pool) GetDBConn() (*sql.DB, error) { return p.DB, nil }

func (p Pool) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	return enqueue(ctx, p.watchdog, func(ctx context.Context) (sql.Result, error) { return p.DB.ExecContext(ctx, query, args...) })
}

func (p Pool) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return enqueue(ctx, p.watchdog, func(ctx context.Context) (*sql.Rows, error) { return p.DB.QueryContext(ctx, query, args...) })
}

// BeginTx differs from that of sql.DB in that the caller must end the transaction even if ctx has ended.
func (p Pool) BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error) {
	return enqueue(ctx, p.watchdog, func(ctx context.Context) (*sql.Tx, error) { return p.DB.BeginTx(ctx, options) })
}

// queuedCall passes from enqueue through database/sql to dequeue, as a value of the context.
type queuedCall struct {
	caller context.Context
	giveUp context.CancelCauseFunc
	// served is set while a connection works on the call.
	served atomic.Bool
}

type queuedCallKey struct{}

// enqueue makes a call to database/sql, which takes one context both for the wait for a connection and for the work on
// it. So database/sql gets a context that covers only the wait, and dequeue gives the connection the caller's own.
func enqueue[Result any](ctx context.Context, w *watchdog, call func(context.Context) (Result, error)) (result Result, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	// This context is not cancelled on return, since that would close the rows or the transaction. Having no parent that
	// could end, it holds no resources.
	waiting, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { giveUp(ctx.Err()) })()
	queued := &queuedCall{caller: ctx, giveUp: giveUp}
	w.mu.Lock()
	w.calls[queued] = w.now.Load()
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		delete(w.calls, queued)
		w.mu.Unlock()
	}()

	result, err = call(context.WithValue(waiting, queuedCallKey{}, queued))
	if errors.Is(err, context.Canceled) && waiting.Err() != nil {
		err = context.Cause(waiting)
	}
	return result, err
}

// dequeue is called by a connection as it gets a call, and returns the context for the work. The connection calls done
// as it returns, because database/sql waits for another connection if this one turns out to be broken.
func dequeue(ctx context.Context) (work context.Context, done func()) {
	queued, ok := ctx.Value(queuedCallKey{}).(*queuedCall)
	if !ok {
		return ctx, func() {}
	}
	queued.served.Store(true)
	return queued.caller, func() { queued.served.Store(false) }
}
