package store

import (
	"context"
	"crypto/rand"
	"sync"
	"time"
)

// recentHeartbeat is the age up to which a heartbeat shows that a worker is at work on this database. It is much
// shorter than a lease, since a copy of the database holds the leases of the original's workers.
const recentHeartbeat = 10 * time.Second

// processID names the queues of a SQLite database, which only one process uses at a time.
var processID = sync.OnceValue(rand.Text)

// postgresLocation is an SQL expression on the table cluster. Object ids are kept by a standby, and are new in a
// restored dump. A database that is made from a template has a new id too.
const postgresLocation = "(SELECT oid FROM pg_database WHERE datname = current_database()) || '-' || tableoid"

// Location tells a database from its copies, which have the same cluster id. It outlasts a restart, a failover and a
// change of address. A base backup has the location of its original, since it cannot be told from a promoted standby.
func (s Cluster) Location(ctx context.Context) (string, error) {
	if s.Embedded() {
		return s.File(), nil
	}
	return scan[string](s.read(ctx).Raw("SELECT "+postgresLocation+" FROM cluster"), "read the location of the database")
}

// QueueNamespace returns the name under which the processes on this database exchange messages in Redis.
//
// A copy of the database has the same cluster id, and a base backup is the same in every byte. So the name includes
// when the Postgres server started, and the Location on that server. All processes agree on these facts
// by whatever address they connect. The name changes when Postgres restarts or fails over, so it must be read regularly.
//
// The first release knows only the cluster id. While one of its schedulers or workers is at work, the name is that id.
// Such a scheduler stays active after a migration, until it is stopped or loses the lease.
func (s Cluster) QueueNamespace(ctx context.Context) (string, error) {
	query := s.read(ctx).Raw("SELECT id || ':' || ? FROM cluster", processID())
	if !s.Embedded() {
		now := s.dialect.clock(0)
		query = s.read(ctx).Raw(`
			SELECT CASE
				WHEN EXISTS (SELECT FROM scheduler_lease WHERE namespace_fence <> fence AND expires_at >= ?)
					OR EXISTS (SELECT FROM workers WHERE format = 1 AND expires_at > ? AND heartbeat_at > ?) THEN id
				ELSE id || ':' || (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint || '-' || `+postgresLocation+`
			END FROM cluster`, now, now, s.dialect.clock(-recentHeartbeat))
	}
	return scan[string](query, "read the namespace of the queues")
}
