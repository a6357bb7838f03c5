package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tideway-scheduler/tideway/internal/outage"
)

const (
	connectTimeout = 5 * time.Second
	// headStart is how long a connection to one host is awaited before the other hosts are used. It is well below 1 s,
	// the shortest deadline of any caller, which is that of a worker's heartbeat.
	headStart = 250 * time.Millisecond
)

var errOldPrimary = &outage.Error{
	Cause: "the database is an old primary that was replaced in a failover: make it a standby, or restart Tideway to use it",
}

// host is one of the hosts of a URL.
type host struct {
	// config names only this host.
	config *pgx.ConnConfig
	// refusesSettings is set once a pooler on the host has refused the URL's settings as startup parameters.
	refusesSettings atomic.Bool
	// failures decides which of the addresses of the host's name is tried first. A silent or read-only address would
	// otherwise be the first for ever.
	failures atomic.Uint32
}

// splitHosts gives each host of a URL a configuration of its own, so that the hosts can be tried at the same time.
func splitHosts(config *pgx.ConnConfig, targetSessionAttrs string) []*host {
	if !slices.Contains([]string{"", "read-write", "primary"}, targetSessionAttrs) {
		// The user does not ask for the primary, so the driver's own order of hosts holds.
		return []*host{{config: config}}
	}
	var hosts []*host
	first := &pgconn.FallbackConfig{Host: config.Host, Port: config.Port, TLSConfig: config.TLSConfig}
	// A host is listed twice in a row if it is to be tried with TLS and without.
	for _, next := range append([]*pgconn.FallbackConfig{first}, config.Fallbacks...) {
		if n := len(hosts); n > 0 && hosts[n-1].config.Host == next.Host && hosts[n-1].config.Port == next.Port {
			hosts[n-1].config.Fallbacks = append(hosts[n-1].config.Fallbacks, next)
			continue
		}
		own := config.Copy()
		own.Host, own.Port, own.TLSConfig, own.Fallbacks = next.Host, next.Port, next.TLSConfig, nil
		hosts = append(hosts, &host{config: own})
	}
	if len(hosts) > 1 && config.ValidateConnect == nil {
		for _, h := range hosts {
			h.config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
		}
	}
	return hosts
}

// connect returns a connection to the primary, which the watchdog does not watch yet. The preferred host has a head
// start. If preferred is nil, all hosts are asked at once, and the one that was promoted last is taken.
func (s *Server) connect(ctx context.Context, preferred *host) (*conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	othersWait, startOthers := context.WithTimeout(ctx, headStart)
	defer startOthers()

	conns, errs := make([]*conn, len(s.hosts)), make([]error, len(s.hosts))
	var attempts sync.WaitGroup
	for i, h := range s.hosts {
		attempts.Go(func() {
			if preferred != nil && h != preferred {
				<-othersWait.Done()
			}
			switch conns[i], errs[i] = s.connectTo(ctx, h); {
			case errs[i] != nil:
				startOthers()
			case preferred == nil:
				time.AfterFunc(s.awaitOthers, cancel)
			default:
				cancel()
			}
		})
	}
	attempts.Wait()

	conns = slices.DeleteFunc(conns, func(c *conn) bool { return c == nil })
	if len(conns) == 0 {
		return nil, unreachableError{hosts: s.hosts, errs: errs}
	}
	best := slices.MaxFunc(conns, func(a, b *conn) int { return a.timeline.compare(b.timeline) })
	for _, c := range conns {
		if c != best {
			_ = c.Close()
		}
	}
	s.follow(best)
	return best, nil
}

// currentHost returns nil before the first connection.
func (s *Server) currentHost() *host {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// follow makes the host of a new connection the current host. If that host was promoted, the connections that are open
// lead to the old primary, and are ended without waiting for their silence.
func (s *Server) follow(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.timeline.compare(s.timeline) > 0 {
		s.watchdog.endAll()
	}
	if c.timeline.compare(s.timeline) >= 0 {
		s.current, s.timeline = c.host, c.timeline
	}
}

func (s *Server) connectTo(ctx context.Context, h *host) (*conn, error) {
	// A host's own timeout begins only after its name is resolved.
	ctx, cancel := context.WithTimeout(ctx, 3*h.config.ConnectTimeout)
	defer cancel()
	c, err := s.open(ctx, h, h.refusesSettings.Load())
	if code(err) == protocolViolation && len(s.settings) > 0 && !h.refusesSettings.Load() {
		if c, err = s.open(ctx, h, true); err == nil {
			h.refusesSettings.Store(true)
		}
	}
	if err != nil {
		h.failures.Add(1)
	}
	return c, err
}

// timeline is a branch of a database's history. Each promotion of a standby begins one with a higher number.
type timeline struct {
	// system is shared by a primary and its standbys. It is "" if the timeline is not known.
	system string
	// number is eight hexadecimal digits.
	number string
}

// compare orders two timelines of one system. Those of different systems count as equal.
func (t timeline) compare(other timeline) int {
	if t.system != other.system {
		return 0
	}
	return strings.Compare(t.number, other.number)
}

// readTimeline fails for a primary that has been replaced. Such a host may well be writable, after a reboot that no
// failover manager has noticed.
func (s *Server) readTimeline(ctx context.Context, session *pgconn.PgConn) (timeline, error) {
	row, err := queryRow(ctx, session, "SELECT system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8) FROM pg_control_system()")
	if err != nil {
		if session.IsClosed() {
			return timeline{}, err
		}
		// Some managed databases keep these functions from their users.
		return timeline{}, nil
	}
	found := timeline{system: row[0], number: row[1]}
	s.mu.Lock()
	defer s.mu.Unlock()
	if found.compare(s.timeline) < 0 {
		return found, errOldPrimary
	}
	return found, nil
}

// unreachableError says in one line why each host failed.
type unreachableError struct {
	hosts []*host
	errs  []error
}

func (e unreachableError) Unwrap() []error { return e.errs }

// at returns the error of one host, or nil if h is nil.
func (e unreachableError) at(h *host) error {
	if i := slices.Index(e.hosts, h); i >= 0 {
		return e.errs[i]
	}
	return nil
}

func (e unreachableError) Error() string {
	causes := make([]string, len(e.hosts))
	for i, h := range e.hosts {
		_, address := pgconn.NetworkAddress(h.config.Host, h.config.Port)
		causes[i] = fmt.Sprintf("at %s: %s", address, connectCause(e.errs[i]))
	}
	return "cannot use the database " + strings.Join(causes, "; nor ")
}

// connectCause picks the cause out of pgx's error, which lists every address and TLS mode that was tried.
func connectCause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	switch {
	case errors.Is(err, pgconn.ErrReadOnlyConnection), errors.Is(err, pgconn.ErrStandbyConnection):
		return "it is read-only"
	case errors.Is(err, errOldPrimary):
		return errOldPrimary.Cause
	case errors.Is(err, context.DeadlineExceeded):
		return "no answer in time"
	default:
		return strings.Join(strings.Fields(err.Error()), " ")
	}
}
