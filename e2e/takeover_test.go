//go:build linux

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestStandbyTakesOverAfterACleanStopAndAfterAKill(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	first := s.writeTicker(0)
	a, b := s.startScheduler(activeLine), s.startScheduler(standbyLine)
	s.startWorker("first")
	s.requireEachTickOnce(first)

	b.freeze()
	a.stop()
	var resigned bool
	require.NoError(t, s.connect().QueryRow(t.Context(), "SELECT expires_at IS NULL FROM scheduler_lease").Scan(&resigned))
	require.True(t, resigned, "a standby must not have to wait for the lease")
	b.thaw()
	b.awaitLog(activeLine)

	c := s.startScheduler(standbyLine)
	b.kill()
	c.awaitLog(activeLine)
	s.requireEachTickOnce(first)
}

func TestSchedulerFrozenInsideATransactionBlocksNoOneAndWritesNothing(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	first := s.writeTicker(0)
	frozen, standby := s.startScheduler(activeLine), s.startScheduler(standbyLine)
	s.startWorker("first")

	// It freezes in the middle of writing a plan, with the lease's row locked.
	release := s.lock("LOCK TABLE dag_runs IN SHARE MODE")
	s.awaitBlocked("%dag_runs%")
	frozen.freeze()
	release()
	standby.awaitLog(activeLine)
	s.requireEachTickOnce(first)

	frozen.thaw()
	frozen.awaitLog(standbyLine)
	s.requireEachTickOnce(first)
}

func TestSchedulerFrozenPastItsLeaseStandsByWhenItWakes(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	first := s.writeTicker(0)
	frozen, standby := s.startScheduler(activeLine), s.startScheduler(standbyLine)
	s.startWorker("first")
	frozen.freeze()
	standby.awaitLog(activeLine)
	frozen.thaw()
	frozen.awaitLog(standbyLine)
	s.requireEachTickOnce(first)
}
