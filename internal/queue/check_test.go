package queue

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

var servers = map[string]func(testing.TB, ...string) *testenv.RedisServer{"redis": testenv.StartRedis, "valkey": testenv.StartValkey}

func assertCause(t *testing.T, q Queue, cause string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var fault *outage.Error
		require.ErrorAs(c, q.Check(t.Context()), &fault)
		assert.Equal(c, cause, fault.Cause, fault.Err)
	}, patience, quietPeriod)
}

// do runs commands that are separated by semicolons, and whose arguments are separated by spaces.
func do(t *testing.T, server *testenv.RedisServer, commands string) {
	t.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		require.NoError(t, server.Do(args...).Err(), command)
	}
}

func TestFaultsAreNamedAndPass(t *testing.T) {
	t.Parallel()
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			do(t, server, "ACL SETUSER app on >sesame ~* +@all")
			url := strings.Replace(server.URL, "//", "//app:sesame@", 1)
			f := connect(t, server, url)
			r := receive(t, f, 1, "a")
			r.finishAll()
			upstream := strings.Replace(testenv.StartRedis(t, "--requirepass", "unknown").Address(), ":", " ", 1)
			for n, fault := range []struct{ cause, begin, end string }{
				{causeReplica, "REPLICAOF " + upstream, "REPLICAOF NO ONE"},
				{causeFull, "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"},
				{causeFull, "CONFIG SET maxmemory 1 maxmemory-policy allkeys-lru", "CONFIG SET maxmemory 0"},
				{causeNoReplicas, "CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0"},
				{fmt.Sprintf(causeForbidden, "EVALSHA"), "ACL SETUSER app -evalsha", "ACL SETUSER app +evalsha"},
				{fmt.Sprintf(causeForbidden, "HSET"), "ACL SETUSER app resetkeys ~other:*", "ACL SETUSER app allkeys"},
			} {
				do(t, server, fault.begin)
				assertCause(t, f, fault.cause)
				assertCause(t, open(t, url, "test", zap.NewNop()), fault.cause) // a process starts in spite of the fault
				do(t, server, fault.end)
				require.NoError(t, f.Check(t.Context()), fault.cause)
				awaitDelivery(t, f, r, n+1)
			}

			do(t, server, "ACL SETUSER app resetpass >changed; CLIENT KILL USER app")
			assertCause(t, f, causeLogin)
			do(t, server, "ACL SETUSER app >sesame")
			assert.NoError(t, f.Check(t.Context()))
			assert.NotContains(t, fmt.Sprint(f.logs.All()), "sesame")
		})
	}
}

func TestAServerThatCannotSave(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := testenv.StartRedis(t, "--dir", dir, "--save", "3600 1")
	f := connect(t, server, server.URL)
	require.NoError(t, os.Remove(dir))
	do(t, server, "BGSAVE")
	assertCause(t, f, causeCannotSave)

	require.NoError(t, server.Do("CONFIG", "SET", "save", "").Err())
	assert.NoError(t, f.Check(t.Context()))
	assert.Equal(t, []string{"Redis cannot carry tasks", "Redis can carry tasks again"}, f.logged())
}

func TestAServerThatIsLoading(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--enable-debug-command", "yes", "--key-load-delay", "10000",
		"--loading-process-events-interval-bytes", "1024", "--rdbcompression", "no")
	f := connect(t, server, server.URL)
	do(t, server, "DEBUG POPULATE 3000 key 1024")
	reloaded := make(chan struct{})
	go func() {
		defer close(reloaded)
		server.Do("DEBUG", "RELOAD")
	}()
	assertCause(t, f, causeLoading)
	do(t, server, "CONFIG SET key-load-delay 0")
	await(t, reloaded)
	f.eventually(func() bool { return f.Check(t.Context()) == nil })
}

func TestAClusterNode(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--cluster-enabled", "yes", "--cluster-require-full-coverage", "no")
	f := connect(t, server, server.URL)
	assertCause(t, f, causeCluster)
	assertCause(t, open(t, server.URL+"/1", "test", zap.NewNop()), causeCluster)

	// A cluster of one shard serves every key, as a single Redis does.
	do(t, server, "CLUSTER ADDSLOTSRANGE 0 16383")
	f.eventually(func() bool { return f.Check(t.Context()) == nil })
	deliversInOrder(t, f)

	slot, err := server.Do("CLUSTER", "KEYSLOT", queueKey(f.prefix+"check 7", "")).Int()
	require.NoError(t, err)
	do(t, server, fmt.Sprint("CLUSTER DELSLOTS ", slot))
	assertCause(t, f, causeCluster)
}

func TestAServerThatLacksACommand(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--rename-command", "eval", "")
	assertCause(t, connect(t, server, server.URL), fmt.Sprintf(causeTooOld, "EVAL"))
}

func TestAServerThatCannotBlockIsPolled(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t, "--rename-command", "blmove", "")
	f := connect(t, server, server.URL)
	r := receive(t, f, 1, "a")
	r.finishAll()
	assertWakesUp(t, f, r)
	assert.NoError(t, f.Check(t.Context()))
}

func TestACheckLeavesNothingBehind(t *testing.T) {
	f := setup(t)
	require.NoError(t, f.Check(t.Context()))
	assert.Empty(t, f.client.Keys(t.Context(), "*").Val())
}

func TestTheDocumentedACLIsEnough(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/failover.md")
	require.NoError(t, err)
	rules := regexp.MustCompile(`(?m)^ACL SETUSER tideway .*`).Find(page)
	require.NotEmpty(t, rules)
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := start(t)
			do(t, server, string(rules))
			f := connect(t, server, strings.Replace(server.URL, "//", "//tideway:PASSWORD@", 1)+"/1")
			require.NoError(t, f.FollowNamespace(t.Context(), func(context.Context) (string, error) { return "test:server", nil }))
			r := receive(t, f, 1, "a")
			r.finishAll()
			f.awaitWaiting(1)
			assertWakesUp(t, f, r)
			require.NoError(t, f.Check(t.Context()))
			require.NoError(t, f.sweepIfDue(t.Context()))
			r.close()

			denied, err := server.Do("ACL", "LOG").Slice()
			require.NoError(t, err)
			assert.Empty(t, denied)
		})
	}
}
