package testenv

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// SentinelMaster is the name under which the sentinels watch the master.
const SentinelMaster = "tideway"

// A SentinelGroup is a Redis master, its replica and three sentinels. Call its methods from the test's goroutine.
type SentinelGroup struct {
	// URL names the sentinels and the master.
	URL string
	// Master and Replica change places at each failover.
	Master, Replica *RedisServer
	Sentinels       []*RedisServer

	tb testing.TB
}

// StartSentinel starts a group, and removes it when the test ends. The sentinels fail over only when FailOver tells
// them to, so that a stall of a busy machine causes no failover.
func StartSentinel(tb testing.TB) *SentinelGroup {
	tb.Helper()
	options := []string{"--repl-diskless-sync-delay", "0", "--repl-diskless-load", "swapdb"}
	g := &SentinelGroup{tb: tb, Master: StartRedis(tb, options...), Replica: StartRedis(tb, options...)}
	g.Rejoin()
	var addresses []string
	for range 3 {
		sentinel := g.startSentinel()
		g.Sentinels, addresses = append(g.Sentinels, sentinel), append(addresses, sentinel.address())
	}
	g.URL = "redis-sentinel://" + strings.Join(addresses, ",") + "?master=" + SentinelMaster
	return g
}

func (g *SentinelGroup) startSentinel() *RedisServer {
	g.tb.Helper()
	program, srv := findProgram(g.tb, "redis-server", "redis-server", "redis"), newServer(g.tb, "+monitor")
	file := filepath.Join(srv.box.dir, "sentinel.conf")
	config := fmt.Sprintf("sentinel monitor %[1]s %[2]s %[3]s 2\nsentinel down-after-milliseconds %[1]s 3600000\n",
		SentinelMaster, loopback, g.Master.port)
	require.NoError(g.tb, os.WriteFile(file, []byte(config), 0o600))
	require.NoError(g.tb, srv.startOnFreePort(func(port string) []string {
		return []string{program, file, "--sentinel", "--bind", loopback, "--port", port}
	}))
	srv.URL = "redis://" + srv.address()
	return &RedisServer{srv}
}

// FailOver has the first sentinel promote the replica, and returns when that sentinel names the new master. The old
// master is not touched: Stop or Freeze it first to play a crash, and call Rejoin before the next failover.
func (g *SentinelGroup) FailOver() {
	g.tb.Helper()
	leader := g.Sentinels[0]
	g.await("a failover", func() bool {
		named, _ := leader.Do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", SentinelMaster).StringSlice()
		if len(named) == 2 && named[1] == g.Replica.port {
			return true
		}
		// The sentinel refuses until it has heard from the replica, and while the failover is in progress.
		leader.Do("SENTINEL", "FAILOVER", SentinelMaster)
		return false
	})
	g.Master, g.Replica = g.Replica, g.Master
}

// Rejoin brings the old master back as a replica, whether it was stopped, frozen or left running.
func (g *SentinelGroup) Rejoin() {
	g.tb.Helper()
	g.Replica.Start()
	g.Replica.Thaw()
	require.NoError(g.tb, g.Replica.Do("REPLICAOF", loopback, g.Master.port).Err())
	g.await("replication", func() bool {
		info, _ := g.Replica.Do("INFO", "replication").Text()
		return strings.Contains(info, "master_link_status:up")
	})
}

func (g *SentinelGroup) await(what string, done func() bool) {
	g.tb.Helper()
	for deadline := time.Now().Add(startTimeout); !done(); time.Sleep(50 * time.Millisecond) {
		require.False(g.tb, time.Now().After(deadline), "waited in vain for %s", what)
	}
}
