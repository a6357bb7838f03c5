package queue

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func TestSentinelFailovers(t *testing.T) {
	t.Parallel()
	group := testenv.StartSentinel(t)
	url := group.URL + "&read_timeout=1s"
	sender := open(t, url, "test", zap.NewNop())
	r := receive(t, open(t, url, "test", zap.NewNop()), 1, "a")
	r.finishAll()
	awaitDelivery(t, sender, r, 1)

	// The old master stays writable, and a sentinel is silent. A process that starts afterwards must reach the others.
	group.Sentinels[1].Freeze()
	group.FailOver()
	awaitDelivery(t, open(t, url, "test", zap.NewNop()), r, 2)
	awaitDelivery(t, sender, r, 3)

	group.Rejoin()
	awaitDelivery(t, sender, r, 4)
	for _, sentinel := range group.Sentinels {
		sentinel.Stop()
	}
	assertWakesUp(t, sender, r)
	assert.NoError(t, sender.Check(t.Context()), "the master works without its sentinels")
}

func TestReachingSentinels(t *testing.T) {
	t.Parallel()
	group := testenv.StartSentinel(t)
	first, second, third := group.Sentinels[0], group.Sentinels[1], group.Sentinels[2]
	refusal := func(url string) error {
		_, err := OpenRedis(t.Context(), url, "test", zap.NewNop())
		return err
	}

	t.Log("a plain URL")
	deliversInOrder(t, open(t, first.URL+"/2", "plain", zap.NewNop()))
	elsewhere := strings.Replace(testenv.StartRedis(t).Address(), ":", " ", 1)
	do(t, first, "SENTINEL MONITOR other "+elsewhere+" 2")
	assertRefusal(t, refusal(first.URL), "watches other and tideway: name the master to use, in a URL of the form redis-sentinel://")
	assertRefusal(t, refusal("redis-sentinel://"+second.Address()+"?master=typo"), "watches tideway: name the master")

	t.Log("a sentinel that has missed a failover")
	do(t, second, "SENTINEL REMOVE tideway; SENTINEL MONITOR tideway "+elsewhere+" 2")
	group.FailOver()
	for _, addresses := range []string{second.Address() + "," + first.Address(), first.Address() + "," + second.Address()} {
		master, _ := open(t, "redis-sentinel://"+addresses+"?master=tideway", "test", zap.NewNop()).sentinels.master.get()
		assert.Equal(t, group.Master.Address(), master)
	}

	t.Log("passwords")
	third.Stop()
	do(t, group.Master, "ACL SETUSER app on >sesame ~* +@all")
	do(t, first, "ACL SETUSER default resetpass >4711")
	url := "redis-sentinel://app:sesame@" + third.Address() + "," + first.Address() + "?master=tideway"
	assertRefusal(t, refusal(url), "WRONGPASS")
	q := open(t, url+"&sentinel_password=4711", "passwords", zap.NewNop())
	require.NoError(t, q.Check(t.Context()))
	assert.Equal(t, "app", q.client.ACLWhoAmI(t.Context()).Val())
}
