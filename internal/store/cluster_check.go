package store

import (
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/internal/host"
	"github.com/tideway-scheduler/tideway/internal/outage"
)

// diskFaultMemory is how long Check reports a write that failed for want of space. It is longer than the pause between
// two heartbeats or two tries of a failed write, so the report lasts for as long as the fault.
const diskFaultMemory = 5 * time.Second

// leastFreeBytes is about what one small commit adds to the log of a SQLite database.
const leastFreeBytes = 64 << 10

// diskFault is a write that failed for want of space.
type diskFault struct {
	err error
	at  time.Time
}

// Check returns nil if the database can be written, and otherwise an *outage.Error. It changes no row.
func (s Cluster) Check(ctx context.Context) error {
	// A small trial write may still fit on a full disk, so Check first reports any real write that has lately failed.
	if fault := s.observer.diskFault.Load(); fault != nil && time.Since(fault.at) < diskFaultMemory {
		return Outage(fault.err)
	}
	if s.Embedded() {
		// A command such as `tideway why` has made no write of its own that could have failed.
		if disk, err := host.NewLocal().Disk(s.File()); err == nil && disk.Bytes.Below(leastFreeBytes) {
			return &outage.Error{Cause: "the database's disk is full: free some space on it"}
		}
		// The connection that writes is not used, since it may be busy with a long commit.
		if _, err := s.ID(ctx); err != nil {
			return Outage(err)
		}
		return nil
	}
	// A read-only database refuses a DELETE even if it matches no row.
	var unacknowledged bool
	err := s.db.WithContext(ctx).Raw(`
		WITH nothing AS (DELETE FROM changes WHERE FALSE)
		SELECT EXISTS (SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query_start < now() - interval '1 second')`).
		Scan(&unacknowledged).Error
	switch {
	case err != nil:
		return Outage(err)
	case unacknowledged:
		return &outage.Error{Cause: "the database's commits wait for a synchronous standby: bring the standby back, or change synchronous_standby_names"}
	}
	// Heartbeats still fit on a full disk, so a process may have no failed write of its own. This query needs new room
	// but changes nothing: its rows exceed the least work_mem, and go to a temporary file of 70 kB.
	err = s.db.WithContext(ctx).Exec(
		"SELECT count(*) FROM set_config('work_mem', '64kB', TRUE) AS setting, generate_series(length(setting), 5000)").Error
	if diskFailed(err) {
		return Outage(err)
	}
	return nil
}
