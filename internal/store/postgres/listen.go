package postgres

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tideway-scheduler/tideway/internal/sleep"
)

const (
	// testEvery is the pause between two test notifications, and testTimeout is how long one may take to arrive.
	testEvery, testTimeout = 2 * time.Second, time.Second
	// The pause before LISTEN is tried again doubles from the first of these to the second.
	shortestRelisten, longestRelisten = time.Second, 5 * time.Minute
)

// Notify sends a notification on a channel.
func (p Pool) Notify(ctx context.Context, channel string) error {
	_, err := p.ExecContext(ctx, "NOTIFY "+pgx.Identifier{channel}.Sanitize())
	return err
}

// Listen calls heard for each notification on a channel, until ctx ends. It calls works with true once notifications
// are known to arrive, and with false when they have ceased to.
//
// LISTEN succeeds even where no notification can arrive, as behind a pooler in transaction mode. So Listen keeps
// sending itself test notifications through pool. The same test finds a connection that is silent, or that leads to
// another host than the pool's connections do.
func (s *Server) Listen(ctx context.Context, pool Pool, channel string, heard func(), works func(bool)) {
	for pause := shortestRelisten; ; pause = min(2*pause, longestRelisten) {
		// A failure is not reported, since the caller polls meanwhile and so notices an outage itself.
		if c, err := s.connect(ctx, s.currentHost()); err != nil {
			pause = shortestRelisten
		} else {
			l := &listener{conn: c, pool: pool, testChannel: "tideway_test_" + strings.ToLower(rand.Text())}
			if l.start(ctx, channel, heard) {
				works(true)
				l.run(ctx)
				works(false)
				pause = shortestRelisten
			}
			_ = c.Close()
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}

type listener struct {
	conn        *conn
	pool        Pool
	testChannel string
	// arrived is set when a test notification has arrived.
	arrived bool
}

// start subscribes to channel, and reports whether that works. The test comes first, or else a backend that a pooler
// shares among its clients would stay subscribed to a busy channel.
func (l *listener) start(ctx context.Context, channel string, heard func()) bool {
	l.conn.notified = func(on string) {
		if on == l.testChannel {
			l.arrived = true
		} else {
			heard()
		}
	}
	return l.subscribe(ctx, l.testChannel) && l.test(ctx) && l.subscribe(ctx, channel)
}

// run receives notifications until a test fails or ctx ends.
func (l *listener) run(ctx context.Context) {
	for ok := true; ok; ok = l.test(ctx) {
		l.arrived = false
		l.receive(ctx, testEvery)
	}
}

func (l *listener) subscribe(ctx context.Context, channel string) bool {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err := l.conn.pgx().Exec(ctx, "LISTEN "+pgx.Identifier{channel}.Sanitize())
	return err == nil
}

func (l *listener) test(ctx context.Context) bool {
	sending, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if l.pool.Notify(sending, l.testChannel) == nil {
		l.receive(ctx, testTimeout)
	}
	return l.arrived
}

// receive handles notifications until a test notification arrives, the time is over, or the connection fails.
func (l *listener) receive(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for !l.arrived && l.conn.pgx().PgConn().WaitForNotification(ctx) == nil { //nolint:revive // The work is done by conn.notified.
	}
}
