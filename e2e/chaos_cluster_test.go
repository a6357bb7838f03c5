//go:build linux

package e2e

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

const (
	chaosLease = 3 * time.Second
	// restartPause is how long the test, as a supervisor, lets pass between two starts of a process.
	restartPause = 500 * time.Millisecond
)

// A layout says how a scheduler or a worker is installed.
type layout struct {
	name part
	// pooling is empty for a part that does not go through PgBouncer.
	pooling testenv.PoolMode
	// sentinel is set for a part that asks the sentinels for the master. The others have one address that follows the
	// master, as with a managed Redis. Only they can be cut off singly, since sentinels name the master's real address.
	sentinel  bool
	smallDisk bool
}

var layouts = []layout{
	{name: "scheduler-1"},
	{name: "scheduler-2", pooling: testenv.TransactionPooling, sentinel: true},
	{name: "worker-1", smallDisk: true},
	{name: "worker-2", pooling: testenv.SessionPooling, sentinel: true, smallDisk: true},
	{name: "worker-3", pooling: testenv.TransactionPooling},
	{name: "worker-4", sentinel: true},
	{name: "worker-5", pooling: testenv.SessionPooling},
}

// A link is the network between a part and a server. Several faults may cut it at once.
type link struct {
	*testenv.Proxy
	mu   sync.Mutex
	cuts int
}

func (l *link) addCuts(count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cuts += count; l.cuts > 0 {
		l.Cut()
	} else {
		l.Heal()
	}
}

func cut(links ...*link) (heal func()) {
	for _, l := range links {
		l.addCuts(1)
	}
	return func() {
		for _, l := range links {
			l.addCuts(-1)
		}
	}
}

// A node is a scheduler or a worker, through all its restarts.
type node struct {
	layout
	// postgres has a link to each of the two hosts. redis is nil for a node that uses the sentinels.
	postgres []*link
	redis    *link
	disk     *smallDisk

	// urls are the flags that lead through the links.
	urls []string
	// process is also read by the observer's goroutines.
	process   atomic.Pointer[process]
	startedAt time.Time
	// down is set while the test does not want the node to run.
	down bool
	// frozen is the process that was frozen last. thawedAt is zero until that freeze has ended.
	frozen   *process
	thawedAt time.Time
}

// chaosCluster has two database hosts, each with Postgres and a PgBouncer of either mode, and a Redis with a replica
// and sentinels. Every URL of the database names both hosts.
type chaosCluster struct {
	*site
	pair *testenv.PostgresPair
	// hosts keep their order through failovers.
	hosts    []*testenv.Server
	bouncers map[testenv.PoolMode][]*testenv.Server
	group    *testenv.SentinelGroup
	nodes    []*node
	// primaryURL bypasses the links. It is also read by the observer's goroutines.
	primaryURL atomic.Pointer[string]
}

func newChaosCluster(t *testing.T) *chaosCluster {
	c := &chaosCluster{pair: testenv.StartPostgresPair(t), group: testenv.StartSentinel(t), bouncers: map[testenv.PoolMode][]*testenv.Server{}}
	c.hosts = []*testenv.Server{c.pair.Primary, c.pair.Standby}
	c.primaryURL.Store(&c.pair.Primary.URL)
	for _, host := range c.hosts {
		// By default a standby waits 5 s before it tries a restarted primary again, and PgBouncer 15 s. No fault
		// crashes the machine, so syncs would only slow the restarts down.
		execute(t, host.URL, "ALTER SYSTEM SET fsync = off", "ALTER SYSTEM SET wal_retrieve_retry_interval = '100ms'", "SELECT pg_reload_conf()")
		for _, mode := range []testenv.PoolMode{testenv.SessionPooling, testenv.TransactionPooling} {
			// The limits leave room for the clients that partitions leave behind, which the proxies keep alive for ever.
			bouncer := testenv.StartPgBouncer(t, host.URL, mode, "server_login_retry = 1", "default_pool_size = 200", "max_client_conn = 900")
			c.bouncers[mode] = append(c.bouncers[mode], bouncer)
		}
	}
	c.site = newEmbedded(t)
	c.db = c.pair.Primary.URL
	for _, l := range layouts {
		c.nodes = append(c.nodes, c.newNode(l))
	}
	return c
}

func (c *chaosCluster) newNode(l layout) *node {
	n := &node{layout: l}
	servers, redisURL := c.hosts, c.group.URL
	if l.pooling != "" {
		servers = c.bouncers[l.pooling]
	}
	for _, server := range servers {
		parsed, err := url.Parse(server.URL)
		require.NoError(c.t, err)
		n.postgres = append(n.postgres, &link{Proxy: testenv.NewProxy(c.t, parsed.Host)})
	}
	if !l.sentinel {
		n.redis = &link{Proxy: testenv.NewProxy(c.t, c.group.Master.Address())}
		redisURL = "redis://" + n.redis.Address
	}
	n.urls = []string{"--db", testenv.PostgresURL(n.postgres[0].Address, n.postgres[1].Address), "--redis", redisURL}
	if l.smallDisk {
		var err error
		if n.disk, err = newSmallDisk(c.t, c.path("home", string(l.name))); err != nil {
			c.t.Logf("%s gets no full disk, since no tmpfs can be mounted here: %v", l.name, err)
		}
	}
	return n
}

func (c *chaosCluster) nodesWith(wanted func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !wanted(n) })
}

func isScheduler(n *node) bool { return n.name.isScheduler() }

func isWorker(n *node) bool { return !n.name.isScheduler() }

func (c *chaosCluster) launch(n *node) { c.launchProgram(n, binary, n.urls...) }

func (c *chaosCluster) launchProgram(n *node, program string, urls ...string) {
	args := []string{"scheduler", "--dags", c.path("dags"), "--listen", "127.0.0.1:0"}
	if isWorker(n) {
		args = []string{"worker", "--name", string(n.name), "--home", c.path("home", string(n.name)), "--slots", "8", "--lease", chaosLease.String()}
	}
	line := slices.Concat([]string{program}, args, urls)
	if n.disk != nil {
		line = slices.Concat(n.disk.enter, line)
	}
	p := c.spawnCommand(c.commandOf(line[0], line[1:]...), args)
	p.renameLog(string(n.name) + "@" + clock(time.Now()))
	n.process.Store(p)
	n.startedAt, n.down = time.Now(), false
}

var startedLines = regexp.MustCompile(workerStartedLine + "|" + activeLine + "|" + standbyLine)

// supervise restarts the processes that have exited. A process may do so only if a server was away at its start, or
// if it is a frozen worker, which its watcher may kill. That worker is restarted when the freeze ends.
func (c *chaosCluster) supervise() {
	for _, n := range c.nodes {
		p := n.process.Load()
		if n.down || !p.exited() || time.Since(n.startedAt) < restartPause || n.frozen == p && n.thawedAt.IsZero() {
			continue
		}
		if n.frozen == p && !isScheduler(n) && p.wait() == -1 && time.Since(n.thawedAt) < 2*chaosLease {
			c.t.Logf("%s was killed while it was frozen", n.name)
			c.launch(n)
			continue
		}
		assert.True(c.t, p.wait() == 2 && !startedLines.MatchString(p.log()), "%s ended by itself with status %d: see %s", n.name, p.wait(), p.logPath)
		c.launch(n)
	}
}

// execute runs statements on a connection of their own.
func execute(tb testing.TB, database string, statements ...string) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), waitTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, database)
	require.NoError(tb, err)
	defer conn.Close(ctx)
	for _, statement := range statements {
		_, err := conn.Exec(ctx, statement)
		require.NoError(tb, err, statement)
	}
}
