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

// QueueNamespace returns the name under which the processes on this database exchange messages in Redis.
//
// A copy of the database has the same cluster id, and a base backup is the same in every byte. So the name includes
// when the Postgres server started, and which of its databases and schemas this is. All processes agree on these facts
// by whatever address they connect. The name changes when Postgres restarts or fails over, so it must be read regularly.
//
// The first release knows only the cluster id. While one of its schedulers or workers is at work, the name is that id.
func (s Cluster) QueueNamespace(ctx context.Context) (string, error) {
	query := s.read(ctx).Raw("SELECT id || ':' || ? FROM cluster", processID())
	if !s.Embedded() {
		now := s.dialect.clock(0)
		query = s.read(ctx).Raw(`
			SELECT CASE
				WHEN EXISTS (SELECT FROM scheduler_lease WHERE namespace_fence <> fence AND expires_at >= ?)
					OR EXISTS (SELECT FROM workers WHERE format = 1 AND expires_at > ? AND heartbeat_at > ?) THEN id
				ELSE id || ':' || concat_ws('-',
					(extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint,
					(SELECT oid FROM pg_database WHERE datname = current_database()),
					tableoid)
			END FROM cluster`, now, now, s.dialect.clock(-recentHeartbeat))
	}
	return scan[string](query, "read the namespace of the queues")
}
