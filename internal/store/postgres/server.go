// Package postgres keeps the store's connections to Postgres working through failovers, silent networks and PgBouncer.
// It knows nothing of Tideway's tables.
//
// No call waits without a limit, whatever context it is given: connect.go bounds connecting, pool.go the wait for a free
// connection, and watchdog.go every read and write. pooler.go does what a pooler such as PgBouncer needs.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"maps"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tideway-scheduler/tideway/internal/dburl"
)

// Limits says how long the sessions of a Server may wait.
type Limits struct {
	// Silence is how long a connection may wait for Postgres without a sign that Postgres works on its statement.
	Silence time.Duration
	// Stall is how long a transaction may wait for this process, before Postgres ends it and frees its locks.
	Stall time.Duration
	// Lock is how long a statement may wait for a lock. Zero means that waiting for other sessions, or for a standby,
	// counts as work.
	Lock time.Duration
}

// A Server is the database that one URL names, on whichever of the URL's hosts is the primary.
type Server struct {
	limits Limits
	config *pgx.ConnConfig
	hosts  []*host
	// settings are the session settings of the URL that a pooler does not pass on.
	settings map[string]string
	watchdog *watchdog
	// awaitOthers is how long the other hosts may take once one has answered. It is headStart, except in tests.
	awaitOthers time.Duration

	mu sync.Mutex
	// current is the host of the latest connection, and timeline is the latest timeline that any host has reported.
	current  *host
	timeline timeline
}

// New reads a URL, and makes no connection yet. Its error holds no password.
func New(url string, limits Limits) (*Server, error) {
	config, err := dburl.ParsePostgres(url)
	if err != nil {
		return nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	return newServer(config, splitHosts(config, dburl.TargetSessionAttrs(url)), limits), nil
}

func newServer(config *pgx.ConnConfig, hosts []*host, limits Limits) *Server {
	s := &Server{limits: limits, config: config, hosts: hosts, settings: sessionSettings(config.RuntimeParams), awaitOthers: headStart}
	s.watchdog = startWatchdog(limits.Silence, s.working)
	return s
}

// WithLimits returns a second Server for the same database. It is closed separately.
func (s *Server) WithLimits(limits Limits) *Server { return newServer(s.config, s.hosts, limits) }

// Close ends the Server's goroutines. Close its pools first.
func (s *Server) Close() error {
	s.watchdog.stop()
	return nil
}

// SearchPath returns the search_path option of the URL, or "".
func (s *Server) SearchPath() string { return s.config.RuntimeParams["search_path"] }

// Pool returns a new pool of connections.
func (s *Server) Pool() Pool { return Pool{DB: sql.OpenDB(connector{s}), watchdog: s.watchdog} }

// connector gives database/sql connections that the watchdog watches.
type connector struct{ *Server }

func (c connector) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.connect(ctx, c.currentHost())
	if err != nil {
		return nil, err
	}
	c.watchdog.watch(conn.socket, conn.name)
	if conn.pooled {
		return c.throughPooler(conn), nil
	}
	return conn, nil
}

// with adds the settings by which Postgres enforces the limits to a copy of other settings.
func (l Limits) with(settings map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, settings)
	all["idle_in_transaction_session_timeout"], all["lock_timeout"] = milliseconds(l.Stall), milliseconds(l.Lock)
	return all
}
