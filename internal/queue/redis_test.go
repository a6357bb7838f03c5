package queue

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

type fixture struct {
	*Redis
	t      *testing.T
	server *testenv.RedisServer
	logs   *observer.ObservedLogs // at the level that users see
}

func setup(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	server := testenv.StartRedis(t)
	f := connect(t, server, server.URL)
	require.NoError(t, server.Do("CONFIG", "RESETSTAT").Err()) // forgets the commands of the first check
	return f
}

// connect opens a queue on a URL that leads to server.
func connect(t *testing.T, server *testenv.RedisServer, url string) fixture {
	t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	return fixture{Redis: open(t, url, "test", zap.New(core)), t: t, server: server, logs: logs}
}

// calls returns how often the server has run a command, from scripts included. Each dequeue is one rpoplpush.
func (f fixture) calls(command string) int {
	f.t.Helper()
	info, err := f.server.Do("INFO", "commandstats").Text()
	require.NoError(f.t, err)
	_, stats, found := strings.Cut(info, "cmdstat_"+command+":calls=")
	if !found {
		return 0
	}
	count, _, _ := strings.Cut(stats, ",")
	n, err := strconv.Atoi(count)
	require.NoError(f.t, err)
	return n
}

func (f fixture) eventually(condition func() bool) {
	f.t.Helper()
	require.Eventually(f.t, condition, patience, 5*time.Millisecond)
}

// awaitWaiting returns when receivers wait for the messages of this many queues.
func (f fixture) awaitWaiting(queues int) {
	f.t.Helper()
	f.eventually(func() bool {
		info, _ := f.server.Do("INFO", "clients").Text()
		return strings.Contains(info, fmt.Sprintf("\nblocked_clients:%d\r", queues))
	})
}

// awaitDelivery sends attempt n on queue "a" until it arrives, as the scheduler would after a fault.
func awaitDelivery(t *testing.T, q Queue, r *receiver, n int) {
	t.Helper()
	require.Eventually(t, func() bool {
		for len(r.started) > 0 {
			if (<-r.started).Number == n {
				return true
			}
		}
		_ = q.Send(t.Context(), batch("a", n, n))
		return false
	}, patience, quietPeriod)
}

// assertWakesUp passes more messages, one after the other, than the rechecks alone would deliver in time.
func assertWakesUp(t *testing.T, q Queue, r *receiver) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for n := 1000; n < 1000+2*int(patience/recheck); n++ {
		time.Sleep(5 * time.Millisecond) // lets the receiver find the queue empty
		require.NoError(t, q.Send(ctx, batch("a", n, n)))
		for r.next().Number != n {
			continue // a copy that awaitDelivery has sent
		}
	}
}

// keys returns the keys of the cluster's queues that match a pattern, which follows the queue's name.
func (f fixture) keys(pattern string) []string {
	keys, err := f.client.Keys(f.t.Context(), "asynq:{"+f.prefix+"*}:"+pattern).Result()
	assert.NoError(f.t, err)
	return keys
}

func (f fixture) logged() (messages []string) {
	for _, entry := range f.logs.All() {
		messages = append(messages, entry.Message)
	}
	return messages
}

func TestAnIdleReceiverIssuesFewDequeues(t *testing.T) {
	f := setup(t)
	began := time.Now()
	receive(t, f, 4, "a", "b")
	f.awaitWaiting(2)
	for range 30 {
		send(t, f, "elsewhere", 1, 1)
		time.Sleep(10 * time.Millisecond)
	}
	// One look at the start, and one per recheck.
	looks := 1 + int(time.Since(began)/recheck)
	assert.Positive(t, f.calls("rpoplpush"))
	assert.LessOrEqual(t, f.calls("rpoplpush"), 2*(looks+1))
}

func TestWakeUpsReachAnIdleReceiver(t *testing.T) {
	f := setup(t)
	r := receive(t, f, 1, "a")
	r.finishAll()
	f.awaitWaiting(1)
	assertWakesUp(t, f, r)
}

func TestWaitingKeepsTheOrderOfMessages(t *testing.T) {
	f := setup(t)
	send(t, f, "a", 1, 3)
	require.NoError(t, f.awaitPending(t.Context(), f.client, f.asynqQueue("a")))
	r := receive(t, f, 1, "a")
	r.finishAll()
	assert.Equal(t, []int{1, 2, 3}, r.numbers(3))
}

func TestWorkersOfTheFirstReleaseAreWoken(t *testing.T) {
	f := setup(t)
	subscription := f.client.Subscribe(t.Context(), "tideway:test:a:wake")
	defer subscription.Close()
	events := subscription.ChannelWithSubscriptions()
	await(t, events)
	require.NoError(t, f.Send(t.Context(), append(batch("a", 1, 10), batch("b", 1, 1)...)))
	assert.IsType(t, &redis.Message{}, await(t, events))
	assert.Equal(t, 2, f.calls("publish"), "a batch wakes each queue once")
}

func TestAMessageWithoutAWakeUpArrives(t *testing.T) {
	f := setup(t)
	r := receive(t, f, 1, "a")
	f.awaitWaiting(1)
	require.NoError(t, f.client.ClientKillByFilter(t.Context(), "TYPE", "normal").Err())
	send(t, f, "a", 1, 1)
	assert.Equal(t, 1, r.next().Number)
}

func TestARunningCallLeavesNothingInRedis(t *testing.T) {
	f := setup(t)
	r := receive(t, f, 1, "a", "b")
	send(t, f, "a", 1, 1)
	r.next()
	f.eventually(func() bool { return len(f.keys("t:*"))+len(f.keys("active"))+len(f.keys("lease")) == 0 })

	dequeues := f.calls("rpoplpush")
	send(t, f, "a", 2, 2)
	time.Sleep(recheck + quietPeriod)
	assert.Equal(t, dequeues, f.calls("rpoplpush"), "a full receiver does not dequeue")
	r.finishAll()
	assert.Equal(t, 2, r.next().Number)
}

func TestNamespacesShareAServer(t *testing.T) {
	f := setup(t)
	other := open(t, f.server.URL, "other", zap.NewNop())
	ours, theirs := receive(t, f, 2, "a"), receive(t, other, 2, "a")
	send(t, f, "a", 1, 1)
	send(t, other, "a", 2, 2)
	assert.Equal(t, 1, ours.next().Number)
	assert.Equal(t, 2, theirs.next().Number)
}

func TestFollowingANamespace(t *testing.T) {
	f := setup(t)
	var namespace atomic.Value
	namespace.Store("test:original")
	require.NoError(t, f.FollowNamespace(t.Context(), func(context.Context) (string, error) { return namespace.Load().(string), nil }))
	r := receive(t, f, 2, "a")
	send(t, open(t, f.server.URL, "test:clone", zap.NewNop()), "a", 1, 1)
	send(t, open(t, f.server.URL, "test", zap.NewNop()), "a", 2, 3)
	send(t, f, "a", 4, 4)
	assert.Equal(t, 4, r.next().Number)
	assertSilent(t, r.started)

	namespace.Store("test")
	assert.Equal(t, 2, r.next().Number)
	assertSilent(t, r.started) // the call from the other namespace still holds its slot
	r.close()

	require.NoError(t, f.Purge(t.Context()))
	assert.Empty(t, f.keys("*"), "all namespaces of the cluster are purged")
}

func TestDeliveryAfterAFlush(t *testing.T) {
	f := setup(t)
	r := receive(t, f, 2, "a")
	send(t, f, "a", 1, 1)
	r.next()

	f.server.Flush()
	require.NoError(t, f.client.ScriptFlush(t.Context()).Err())
	send(t, f, "a", 2, 2)
	assert.Equal(t, 2, r.next().Number)
	assert.Empty(t, f.logged())
}

func TestDeliveryAfterARestart(t *testing.T) {
	f := setup(t)
	r := receive(t, f, 2, "a")
	send(t, f, "a", 1, 1)
	r.next()

	f.server.Stop()
	for range 3 {
		assert.Error(t, f.Send(t.Context(), batch("a", 2, 3)))
	}
	f.eventually(func() bool { return f.logs.Len() == 2 })
	time.Sleep(recheck + quietPeriod) // for another failed dequeue, which must not be logged

	f.server.Start()
	f.eventually(func() bool { return f.Send(t.Context(), batch("a", 4, 4)) == nil })
	assert.Equal(t, 4, r.next().Number)
	assert.ElementsMatch(t, []string{
		"cannot send tasks to Redis", "cannot receive tasks from Redis",
		"sending tasks to Redis again", "receiving tasks from Redis again",
	}, f.logged())

	send(t, f, "a", 5, 5)
	assertSilent(t, r.started) // the call from before the outage still holds its slot
}

func TestAReceiverStartsDuringAnOutage(t *testing.T) {
	f := setup(t)
	f.server.Stop()
	r := receive(t, f, 1, "a")
	f.eventually(func() bool { return f.logs.Len() == 1 })

	f.server.Start()
	f.awaitWaiting(1)
	send(t, f, "a", 1, 1)
	assert.Equal(t, 1, r.next().Number)
}

func TestAFrozenServerHoldsNobodyUp(t *testing.T) {
	f := setup(t)
	r := receive(t, f, 1, "a")
	f.awaitWaiting(1)

	f.server.Freeze()
	sent := make(chan error)
	go func() { sent <- f.Send(t.Context(), batch("b", 1, 100)) }()
	r.close()
	assert.Error(t, await(t, sent))

	f.server.Thaw()
	send(t, f, "a", 1, 1)
	assert.Equal(t, 1, receive(t, f, 1, "a").next().Number)
}

func TestDeliveryAfterASilentPartition(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	proxy := testenv.NewProxy(t, server.Address())
	f := connect(t, server, "redis://"+proxy.Address+"?read_timeout=1s")
	r := receive(t, f, 1, "a")
	r.finishAll()
	f.awaitWaiting(1)

	proxy.Cut()
	assertCause(t, f, causeUnreachable)
	proxy.Heal()

	awaitDelivery(t, f, r, 1)
	assertWakesUp(t, f, r)
	assert.NoError(t, f.Check(t.Context()))
}

// A managed Redis moves its DNS name to the new master, and leaves the connections to the old master open.
func TestReconnectingAfterTheServerBecomesAReplica(t *testing.T) {
	t.Parallel()
	old, promoted := testenv.StartRedis(t), testenv.StartRedis(t)
	f := connect(t, promoted, old.URL+"?conn_max_idle_time=1h")
	var address atomic.Value
	address.Store(old.Address())
	f.options.Dialer = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address.Load().(string))
	}
	require.NoError(t, f.client.Close())
	f.client = f.newClient()
	f.sender = asynq.NewClientFromRedisClient(f.client)
	r := receive(t, f, 1, "a")
	r.finishAll()
	awaitDelivery(t, f, r, 1)

	address.Store(promoted.Address())
	host, port, _ := net.SplitHostPort(promoted.Address())
	require.NoError(t, old.Do("REPLICAOF", host, port).Err())

	f.eventually(func() bool { return f.Check(t.Context()) == nil })
	awaitDelivery(t, f, r, 2)
	assertWakesUp(t, f, r)
}

func TestMalformedMessagesAreDropped(t *testing.T) {
	f := setup(t)
	malformed := []*asynq.Task{
		asynq.NewTask(taskType, []byte("\xff not JSON")),
		asynq.NewTask(taskType, nil),
		asynq.NewTask(taskType, []byte(`{}`)),
		asynq.NewTask(taskType, []byte(`{"run":1,"task":"t","index":-1,"attempt":0}`)),
		asynq.NewTask("other", []byte(`{"run":1,"task":"t","index":-1,"attempt":1}`)),
	}
	// Workers of a newer release must go on reading what an older scheduler sends, and the other way round.
	wellFormed := asynq.NewTask(taskType, []byte(`{"run":7,"task":"load","index":3,"attempt":2,"later":true}`))
	for _, task := range append(malformed, wellFormed) {
		_, err := f.sender.Enqueue(task, asynq.Queue("tideway:test:a"))
		require.NoError(t, err)
	}

	assert.Equal(t, "7/load[3]#2", receive(t, f, 1, "a").next().String())
	assert.Equal(t, len(malformed), f.logs.FilterLevelExact(zap.WarnLevel).FilterMessageSnippet("malformed").Len())
	f.eventually(func() bool { return len(f.keys("t:*")) == 0 })
}

func TestSweepingExpiresLeftoversOfThisClusterOnly(t *testing.T) {
	f := setup(t)
	ctx := t.Context()
	send(t, open(t, f.server.URL, "test2", zap.NewNop()), "a", 1, 1)
	theirs := f.client.Keys(ctx, "asynq:{*").Val()
	require.NotEmpty(t, theirs)

	// A queue without workers holds one message each that is active, archived and pending.
	send(t, f, "abandoned", 1, 3)
	abandoned := fmt.Sprintf("asynq:{%s}:", f.asynqQueue("abandoned"))
	require.NoError(t, f.client.LMove(ctx, abandoned+"pending", abandoned+"active", "RIGHT", "LEFT").Err())
	oldest := f.client.LIndex(ctx, abandoned+"pending", -1).Val()
	require.NoError(t, asynq.NewInspectorFromRedisClient(f.client).ArchiveTask(f.asynqQueue("abandoned"), oldest))
	require.NoError(t, f.client.SAdd(ctx, queueNamesKey, f.asynqQueue("gone"), "foreign").Err())
	for _, key := range []string{"asynq:servers", "asynq:workers"} {
		require.NoError(t, f.client.ZAdd(ctx, key, redis.Z{Score: 1, Member: "dead"}).Err())
	}

	require.NoError(t, f.sweepIfDue(ctx))

	assert.Len(t, f.keys("*"), 6)
	for _, key := range f.keys("*") {
		assert.InDelta(t, keyLifetime, f.client.TTL(ctx, key).Val(), float64(time.Minute), key)
	}
	for _, key := range theirs {
		assert.EqualValues(t, noExpiry, f.client.TTL(ctx, key).Val(), key)
	}
	assert.ElementsMatch(t, []string{"tideway:test:abandoned", "tideway:test2:a", "foreign"},
		f.client.SMembers(ctx, queueNamesKey).Val())
	assert.Zero(t, f.client.Exists(ctx, "asynq:servers", "asynq:workers").Val())

	scans := f.calls("scan")
	require.NoError(t, f.sweepIfDue(ctx))
	assert.Equal(t, scans, f.calls("scan"), "the next sweep is not due yet")
}
