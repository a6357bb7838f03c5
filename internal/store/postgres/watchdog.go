package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// The watchdog counts time in ticks, and not by the clock, so that a process that was frozen does not blame the server.
const (
	// askAfter is the number of ticks of silence after which Postgres is asked whether it works on the statement, and
	// endAfter is the number after which the connection is dead.
	askAfter, endAfter = 3, 8
	// A write returns once its data is in the buffers of the kernel or of a proxy. So a connection gets one more tick for
	// each bytesPerTick that Postgres has yet to answer, up to the most that such buffers hold.
	bytesPerTick, mostBuffered = 16 << 10, 8 << 20
)

var errSilent = &outage.Error{Cause: "the database has stopped answering: check that it is running and can be reached"}

// watchdog ends the connections on which Postgres has gone silent. No fixed deadline could tell a dead connection from
// a long statement, and a proxy answers TCP keep-alives for a server that is gone. So the watchdog asks Postgres, over
// a new connection, whether it is still at work.
type watchdog struct {
	// now is the current tick. It begins at 1, so that 0 can mean "never".
	now  atomic.Int64
	stop func()

	mu sync.Mutex
	// sockets maps each open socket to the name of its connection in pg_stat_activity.
	sockets map[*socket]string
	// calls maps each call to a Pool to the tick since which it has had no connection.
	calls map[*queuedCall]int64
}

// startWatchdog starts a watchdog that ends a connection after the given silence. working returns those of the named
// connections on whose statements Postgres is working.
func startWatchdog(silence time.Duration, working func(ctx context.Context, names []string) []string) *watchdog {
	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	w := &watchdog{sockets: map[*socket]string{}, calls: map[*queuedCall]int64{}, stop: func() {
		cancel()
		loops.Wait()
	}}
	w.now.Store(1)
	// Asking has a goroutine of its own, since it may hang for as long as the silence lasts.
	questions := make(chan map[string]*socket)
	loops.Go(func() {
		defer close(questions)
		for sleep.For(ctx, silence/endAfter) {
			if silent := w.tick(); len(silent) > 0 {
				select {
				case questions <- silent:
				default:
				}
			}
		}
	})
	loops.Go(func() {
		for silent := range questions {
			bounded, cancel := context.WithTimeout(ctx, silence)
			for _, name := range working(bounded, slices.Collect(maps.Keys(silent))) {
				silent[name].heard.Store(w.now.Load())
			}
			cancel()
		}
	})
	return w
}

// tick ends the overlong waits for a connection, and the dead connections. It returns by name the connections that have
// been silent for long enough to ask about.
func (w *watchdog) tick() map[string]*socket {
	now := w.now.Add(1)
	w.mu.Lock()
	defer w.mu.Unlock()
	for call, since := range w.calls {
		if call.served.Load() {
			w.calls[call] = now
		} else if now-since >= longestWaitTicks {
			call.giveUp(errPoolBusy)
		}
	}
	silent, diedAt := map[string]*socket{}, int64(0)
	for s, name := range w.sockets {
		since := s.silentSince()
		switch {
		case since == 0:
		case now-since >= endAfter+min(s.unanswered.Load(), mostBuffered)/bytesPerTick:
			diedAt = max(diedAt, since)
		case now-since >= askAfter:
			silent[name] = s
		}
	}
	// What silenced one connection has probably silenced all that have heard nothing since. They are ended together, or
	// else each would cost its next user the same wait.
	for s := range w.sockets {
		if diedAt != 0 && s.heard.Load() <= diedAt {
			w.end(s)
		}
	}
	return silent
}

func (w *watchdog) watch(s *socket, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sockets[s] = name
}

// end makes the reads and writes of a socket fail with errSilent. The caller holds w.mu.
func (w *watchdog) end(s *socket) {
	s.retired.Store(true)
	s.ended.Store(true)
	_ = s.Conn.Close()
	delete(w.sockets, s)
}

func (w *watchdog) endAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.sockets {
		w.end(s)
	}
}

// retireAll lets each open connection finish what it is doing, and keeps it from being used again.
func (w *watchdog) retireAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.sockets {
		s.retired.Store(true)
	}
}

// working asks Postgres which of the named connections have a statement that it is running. A backend that waits for
// its client is not working: if the client waits too, the network between them has failed.
func (s *Server) working(ctx context.Context, names []string) []string {
	// No host is preferred, since the silent host may still take connections after another was promoted.
	c, err := s.connect(ctx, nil)
	if failed, ok := errors.AsType[unreachableError](err); ok && code(failed.at(s.currentHost())) == tooManyConnections {
		// The host in use is alive, and a long statement must be able to finish on a server that is always full.
		return names
	}
	if err != nil {
		return nil
	}
	defer c.Close()
	// The role is reset because pg_stat_activity hides the user's other sessions from a session that has set a role.
	tx, err := c.pgx().BeginTx(ctx, pgx.TxOptions{BeginQuery: "BEGIN; SET LOCAL ROLE NONE"})
	if err != nil {
		return nil
	}
	defer tx.Rollback(ctx) //nolint:errcheck // The connection is closed next.
	// The user is compared because after a failover a process id may belong to any process of the new host.
	rows, _ := tx.Query(ctx, `
		SELECT name FROM unnest($1::text[]) AS name, pg_stat_activity
		WHERE usename = session_user AND (pid::text = name OR starts_with(query, name))
			AND wait_event_type IS DISTINCT FROM 'Client'
			AND ($2 OR wait_event_type IS DISTINCT FROM 'Lock' AND wait_event IS DISTINCT FROM 'SyncRep'
				AND coalesce(query_start > now() - interval '1 hour', TRUE))`,
		pgx.QueryExecModeExec, names, s.limits.Lock == 0)
	// CollectRows returns the error of Query too. With no answer, no connection is known to be working.
	working, _ := pgx.CollectRows(rows, pgx.RowTo[string])
	return working
}

// socket is a network connection that tells the watchdog when it waits, and when it last heard from Postgres.
type socket struct {
	net.Conn
	watchdog *watchdog
	// waiting counts the reads and writes in progress, of which the driver may have one each.
	waiting atomic.Int32
	// began is the tick at which the latest read or write began, and heard is the tick of the latest sign of life.
	began, heard atomic.Int64
	// unanswered counts the bytes that were written since the last were read.
	unanswered     atomic.Int64
	retired, ended atomic.Bool
}

func socketOf(session *pgconn.PgConn) *socket {
	if secure, ok := session.Conn().(*tls.Conn); ok {
		return secure.NetConn().(*socket)
	}
	return session.Conn().(*socket)
}

// silentSince returns the tick since which the socket has waited in silence, or 0 if it does not wait.
func (s *socket) silentSince() int64 {
	if s.waiting.Load() == 0 {
		return 0
	}
	return max(s.began.Load(), s.heard.Load())
}

func (s *socket) wait(transfer func([]byte) (int, error), data []byte) (int, error) {
	s.began.Store(s.watchdog.now.Load())
	s.waiting.Add(1)
	n, err := transfer(data)
	s.waiting.Add(-1)
	if err != nil && s.ended.Load() {
		err = errSilent
	}
	return n, err
}

func (s *socket) Read(data []byte) (int, error) {
	n, err := s.wait(s.Conn.Read, data)
	if n > 0 {
		s.heard.Store(s.watchdog.now.Load())
		s.unanswered.Store(0)
	}
	return n, err
}

// Write writes in pieces, so that the watchdog sees the progress of a large write on a slow link.
func (s *socket) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, 256<<10) {
		s.unanswered.Add(int64(len(piece)))
		n, err := s.wait(s.Conn.Write, piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (s *socket) Close() error {
	s.watchdog.mu.Lock()
	delete(s.watchdog.sockets, s)
	s.watchdog.mu.Unlock()
	return s.Conn.Close()
}
