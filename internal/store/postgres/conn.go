package postgres

import (
	"context"
	"crypto/rand"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"
)

// These are the SQLSTATE codes that this package acts on.
const (
	protocolViolation  = "08P01"
	readOnly           = "25006"
	tooManyConnections = "53300"
)

func code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// conn is one connection, as database/sql sees it.
type conn struct {
	*stdlib.Conn
	socket   *socket
	host     *host
	timeline timeline
	// pooled is set if a pooler stands between this process and Postgres.
	pooled bool
	// name finds the connection in pg_stat_activity. It is the backend's process id, or, behind a pooler, a comment
	// with which each statement begins.
	name string
	// notified is called for each notification that arrives.
	notified func(channel string)
	// reading is set if the latest statement is a SELECT, which the driver may cancel.
	reading atomic.Bool
}

// errNoCancel refuses the connection over which the driver would cancel a write whose caller has given up. A
// cancelled commit stops waiting for the synchronous standby and becomes visible. A repeat of the call would then find
// its work done and report success, though a failover can still lose that work. Left alone, the commit keeps its locks,
// and the repeat waits for it. Behind a pooler not even a read is cancelled, since PgBouncer 1.18 may crash if a process
// ends while it cancels.
var errNoCancel = errors.New("this statement must not be cancelled")

// opening is a context key that open sets. It tells the dials of a new connection from the dials of a cancel request.
type opening struct{}

// open connects to one host. If bare is set, the URL's settings are not sent as startup parameters, but set afterwards.
func (s *Server) open(ctx context.Context, h *host, bare bool) (*conn, error) {
	c, config := &conn{host: h, notified: func(string) {}}, h.config.Copy()
	var unsent map[string]string
	if bare {
		unsent = s.settings
		maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return !passesPooler(name) })
	}
	config.LookupFunc = func(ctx context.Context, name string) ([]string, error) {
		addresses, err := h.config.LookupFunc(ctx, name)
		first := int(h.failures.Load()) % max(1, len(addresses))
		return slices.Concat(addresses[first:], addresses[:first]), err
	}
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		if ctx.Value(opening{}) == nil && (c.pooled || !c.reading.Load()) {
			return nil, errNoCancel
		}
		plain, err := h.config.DialFunc(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &socket{Conn: plain, watchdog: s.watchdog}, nil
	}
	config.ValidateConnect = func(ctx context.Context, session *pgconn.PgConn) error {
		c.socket = socketOf(session)
		return s.prepare(ctx, c, session, unsent)
	}
	config.OnPgError = func(session *pgconn.PgConn, refusal *pgconn.PgError) (keepOpen bool) {
		if refusal.Code == readOnly {
			// The host is not the primary any more. Closing this connection in the middle of its statement also makes a
			// pooler drop its own connection to that host.
			h.failures.Add(1)
			s.watchdog.retireAll()
			return false
		}
		return h.config.OnPgError(session, refusal)
	}
	// A pooler may pass on the notifications of another client, which the driver would otherwise keep for ever.
	config.OnNotification = func(_ *pgconn.PgConn, notification *pgconn.Notification) { c.notified(notification.Channel) }

	opened, err := stdlib.GetConnector(*config, stdlib.OptionAfterConnect(scanTimesAsUTC)).Connect(context.WithValue(ctx, opening{}, true))
	if err != nil {
		return nil, err
	}
	c.Conn = opened.(*stdlib.Conn)
	return c, nil
}

// prepare checks that a new session is on the right host, finds out whether it goes through a pooler, and gives it its
// settings.
func (s *Server) prepare(ctx context.Context, c *conn, session *pgconn.PgConn, unsent map[string]string) (err error) {
	// A pooler makes up the process id that it reports to its client. The settings then last for this statement only,
	// since the next statement on that backend may be another client's.
	isPooled := fmt.Sprintf("pg_backend_pid() <> %d", session.PID())
	row, err := queryRow(ctx, session, "SELECT "+isPooled+", "+setConfig(s.limits.with(unsent), isPooled))
	if err != nil {
		return err
	}
	c.pooled, c.name = row[0] == "t", strconv.FormatUint(uint64(session.PID()), 10)
	if c.pooled {
		c.name = "/* tideway " + rand.Text()[:12] + " */ "
	}
	if validate := c.host.config.ValidateConnect; validate != nil {
		err = validate(ctx, session)
	}
	if err == nil && len(s.hosts) > 1 {
		c.timeline, err = s.readTimeline(ctx, session)
	}
	return err
}

// queryRow runs a query that returns one row, and returns that row as text.
func queryRow(ctx context.Context, session *pgconn.PgConn, query string) (row []string, err error) {
	results, err := session.Exec(ctx, query).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, cell := range results[0].Rows[0] {
		row = append(row, string(cell))
	}
	return row, nil
}

func scanTimesAsUTC(_ context.Context, conn *pgx.Conn) error {
	conn.TypeMap().RegisterType(&pgtype.Type{
		Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
	})
	return nil
}

func (c *conn) pgx() *pgx.Conn { return c.Conn.Conn() }

// IsValid tells database/sql whether the connection may go back into the pool.
func (c *conn) IsValid() bool { return !c.socket.retired.Load() && !c.pgx().IsClosed() }

// ResetSession is called by database/sql when it takes the connection out of the pool.
func (c *conn) ResetSession(ctx context.Context) error {
	if !c.IsValid() {
		return driver.ErrBadConn
	}
	return c.Conn.ResetSession(ctx)
}

// Close reports no error, since it does no harm if a server that is gone cannot be told.
func (c *conn) Close() error {
	_ = c.Conn.Close()
	return nil
}
