//go:build linux

package e2e

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

// A target is a node or a kind of server. It suffers one fault at a time.
type target struct {
	name string
	// nodes are those that suffer with the target: the node itself, or the clients of the server.
	nodes []*node
	// server is set for a target whose steps take so long that the other faults must not wait for them.
	server bool
}

// A step is what the test does next about a fault. It returns the step after that, or nil. The fault has ended after
// the first step, and a second step brings back a server that has been replaced.
type step func() step

func last(do func()) step {
	return func() step {
		do()
		return nil
	}
}

type faultKind struct {
	name    string
	harm    harm
	targets []*target
	// cards is how many faults of a deck are of this kind.
	cards int
	// longest is above the leases and deadlines that matter, so that some faults outlast them and some do not.
	longest time.Duration
	begin   func(*target) step
}

// faultKinds returns the faults that this cluster can suffer. Those that stall everything have the fewest cards.
func (c *chaosCluster) faultKinds() []*faultKind {
	own := map[*node]*target{}
	for _, n := range c.nodes {
		own[n] = &target{name: string(n.name), nodes: []*node{n}}
	}
	each := func(conditions ...func(*node) bool) (targets []*target) {
		for _, n := range c.nodes {
			if !slices.ContainsFunc(conditions, func(holds func(*node) bool) bool { return !holds(n) }) {
				targets = append(targets, own[n])
			}
		}
		return targets
	}
	hasRedisLink := func(n *node) bool { return n.redis != nil }
	hasDisk := func(n *node) bool { return n.disk != nil }
	postgres, redis := []*target{{"Postgres", c.nodes, true}}, []*target{{"Redis", c.nodes, true}}
	bouncer := func(mode testenv.PoolMode) []*target {
		return []*target{{"PgBouncer", c.nodesWith(func(n *node) bool { return n.pooling == mode }), true}}
	}

	const second = time.Second
	kinds := []*faultKind{
		{"kill -9 (scheduler)", harmKilled, each(isScheduler), 8, 3 * second, c.kill},
		{"SIGSTOP (scheduler)", harmFrozen, each(isScheduler), 6, 9 * second, freeze},
		{"partition from Postgres (scheduler)", harmCutOff, each(isScheduler), 4, 9 * second, cutPostgres},
		{"partition from Redis (scheduler)", harmOther, each(isScheduler, hasRedisLink), 3, 9 * second, cutRedis},
		{"partition from both (scheduler)", harmCutOff, each(isScheduler, hasRedisLink), 3, 9 * second, cutBoth},
		{"kill -9 (worker)", harmKilled, each(isWorker), 34, 2 * chaosLease, c.kill},
		{"SIGSTOP (worker)", harmFrozen, each(isWorker), 26, 2 * chaosLease, freeze},
		{"partition from Postgres (worker)", harmCutOff, each(isWorker), 22, 12 * second, cutPostgres},
		{"partition from Redis (worker)", harmOther, each(isWorker, hasRedisLink), 16, 12 * second, cutRedis},
		{"partition from both (worker)", harmCutOff, each(isWorker, hasRedisLink), 14, 12 * second, cutBoth},
		{"full disk", harmDiskFull, each(hasDisk), 20, 2 * chaosLease, fillDisk},
		{"restart (session pooling)", harmCutOff, bouncer(testenv.SessionPooling), 8, 2 * chaosLease, c.restartBouncers},
		{"restart (transaction pooling)", harmCutOff, bouncer(testenv.TransactionPooling), 6, 2 * chaosLease, c.restartBouncers},
		{"partition from Postgres (everybody)", harmCutOff, postgres, 3, 9 * second, cutPostgres},
		{"crash and restart (Postgres)", harmCutOff, postgres, 4, 2 * chaosLease, c.restartPostgres},
		{"failover after a crash (Postgres)", harmCutOff, postgres, 3, 2 * chaosLease, c.failOverCrashedPostgres},
		{"failover after silence (Postgres)", harmCutOff, postgres, 3, 2 * chaosLease, c.failOverSilentPostgres},
		{"wipe (Redis)", harmOther, redis, 6, time.Millisecond, c.wipeRedis},
		{"crash and restart (Redis)", harmOther, redis, 5, 2 * second, c.restartRedis},
		{"failover after a crash (Redis)", harmOther, redis, 3, 2 * second, c.failOverRedis(func(r *testenv.RedisServer) { r.Stop() })},
		{"failover after silence (Redis)", harmOther, redis, 3, 2 * second, c.failOverRedis((*testenv.RedisServer).Freeze)},
	}
	return slices.DeleteFunc(kinds, func(k *faultKind) bool { return len(k.targets) == 0 })
}

// A card is a fault that is yet to strike.
type card struct {
	*faultKind
	// lasts is the time until the first step, and lingers the time from then until the second.
	lasts, lingers time.Duration
}

// deal returns count faults. Every kind comes once at the start, and the rest are drawn from shuffled decks.
func deal(random *rand.Rand, kinds []*faultKind, count int) (cards []card) {
	for deck := slices.Clone(kinds); len(cards) < count; {
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for _, kind := range deck {
			cards = append(cards, card{kind, time.Duration(random.Int64N(int64(kind.longest))), time.Duration(random.Int64N(int64(2 * kind.longest)))})
		}
		deck = nil
		for _, kind := range kinds {
			deck = append(deck, slices.Repeat([]*faultKind{kind}, kind.cards)...)
		}
	}
	// A worker's fault meets no running task while the whole cluster stalls. So every other burst begins with the faults
	// of workers, and the bursts between them stay mixed.
	cards = cards[:count]
	for two := range slices.Chunk(cards, 2*burst) {
		slices.SortStableFunc(two[:min(len(two), burst)], func(a, b card) int { return a.stalls() - b.stalls() })
	}
	return cards
}

// stalls is 1 for a fault that may stall the whole cluster, and else 0.
func (k *faultKind) stalls() int {
	if t := k.targets[0]; t.server || isScheduler(t.nodes[0]) {
		return 1
	}
	return 0
}

func (c *chaosCluster) kill(t *target) step {
	n := t.nodes[0]
	n.down = true
	n.process.Load().kill()
	return last(func() { c.launch(n) })
}

func freeze(t *target) step {
	n := t.nodes[0]
	p := n.process.Load()
	p.freeze()
	n.frozen, n.thawedAt = p, time.Time{}
	return last(func() {
		p.thaw()
		n.thawedAt = time.Now()
	})
}

func cutPostgres(t *target) step {
	var links []*link
	for _, n := range t.nodes {
		links = append(links, n.postgres...)
	}
	return last(cut(links...))
}

func cutRedis(t *target) step { return last(cut(t.nodes[0].redis)) }

func cutBoth(t *target) step {
	n := t.nodes[0]
	return last(cut(append([]*link{n.redis}, n.postgres...)...))
}

func fillDisk(t *target) step {
	disk := t.nodes[0].disk
	disk.fill()
	return last(disk.free)
}

func (c *chaosCluster) restartBouncers(t *target) step {
	bouncers := c.bouncers[t.nodes[0].pooling]
	for _, bouncer := range bouncers {
		bouncer.Stop()
	}
	return last(func() {
		for _, bouncer := range bouncers {
			bouncer.Start()
		}
	})
}

func (c *chaosCluster) restartPostgres(*target) step {
	c.pair.Primary.Stop()
	return last(func() {
		c.pair.Primary.Start()
		// This commit waits until the standby has caught up. A failover before that could lose commits.
		execute(c.t, c.pair.Primary.URL, "SELECT pg_logical_emit_message(true, '', '')")
	})
}

// failOverCrashedPostgres leaves the PgBouncers of the old primary running, so they take clients that they cannot serve.
func (c *chaosCluster) failOverCrashedPostgres(*target) step {
	c.pair.Primary.Stop()
	return func() step {
		c.promote()
		return last(c.pair.Rejoin)
	}
}

// failOverSilentPostgres cuts off the primary's whole host, until that host returns as a read-only standby.
func (c *chaosCluster) failOverSilentPostgres(t *target) step {
	var links []*link
	for _, n := range t.nodes {
		links = append(links, n.postgres[slices.Index(c.hosts, c.pair.Primary)])
	}
	heal := cut(links...)
	return func() step {
		c.promote()
		return last(func() {
			c.pair.Rejoin()
			heal()
		})
	}
}

func (c *chaosCluster) promote() {
	c.pair.Promote()
	c.primaryURL.Store(&c.pair.Primary.URL)
}

func (c *chaosCluster) wipeRedis(*target) step {
	c.group.Master.Flush()
	return last(func() {})
}

func (c *chaosCluster) restartRedis(*target) step {
	c.group.Master.Stop()
	return last(c.group.Master.Start)
}

func (c *chaosCluster) failOverRedis(fail func(master *testenv.RedisServer)) func(*target) step {
	return func(t *target) step {
		fail(c.group.Master)
		return func() step {
			c.group.FailOver()
			// Connections to a frozen master stay open, and lead to a replica once that master has rejoined.
			for _, n := range t.nodes {
				if n.redis != nil {
					n.redis.Redirect(c.group.Master.Address())
				}
			}
			return last(c.group.Rejoin)
		}
	}
}
