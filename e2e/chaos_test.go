//go:build linux

package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var (
	chaosSeed   = flag.Uint64("seed", 1, "TestChaos: the seed of the faults")
	chaosTasks  = flag.Int("tasks", 300, "TestChaos: the least number of tasks")
	chaosFaults = flag.Int("faults", 0, "TestChaos: the number of faults (default: one of each kind)")
)

const (
	// burst is how many faults strike in close succession, before the test waits for their share of the tasks.
	burst = 20
	// longestGap is the most time between two faults of a burst, unless their targets are still suffering.
	longestGap = 1500 * time.Millisecond
	// holdBackAfter is how long a part may take to recover before no more faults strike. New faults would restart its
	// clock, and so hide that it is stuck.
	holdBackAfter = resumeWithin / 2
	reportEvery   = 30 * time.Second
)

// TestChaos upgrades a cluster at work, strikes it with faults, and checks what its tasks did against the guarantees.
func TestChaos(t *testing.T) {
	t.Parallel()
	release := releasedBinary(t)
	c := newChaos(t, release)
	if release != "" {
		c.upgrade()
	}
	c.recordHandBacks()
	random, kinds := rand.New(rand.NewPCG(*chaosSeed, 0)), c.faultKinds()
	count := *chaosFaults
	if count == 0 {
		count = len(kinds)
	}
	c.inject(random, deal(random, kinds, count), *chaosTasks)
	c.awaitTasks(*chaosTasks)
	c.check(c.settle())
}

// chaos drives a cluster through faults.
type chaos struct {
	*chaosCluster
	observer *observer
	began    time.Time
	// firstTick is the first logical date of the ticker.
	firstTick time.Time

	ledger *ledger
	// unread is the rest of the ledger's file, and partLine the start of a line whose end has yet to be read.
	unread   *bufio.Reader
	partLine string

	// strikes is the fault log. unresolved are those of its entries that last, or whose parts have yet to resume.
	strikes, unresolved []*strike
	suffering           map[*target]*ongoing
	stepping            sync.WaitGroup
	// played counts the faults, which the steps of the upgrade are not.
	played     int
	reportedAt time.Time
}

// ongoing is a fault that has a step left.
type ongoing struct {
	*strike
	next    step
	lingers time.Duration
	// due is zero while a step is being taken, and taken then delivers the step after that.
	due   time.Time
	taken chan step
}

// newChaos starts a cluster with the release, or with the new binary if release is empty.
func newChaos(t *testing.T, release string) *chaos {
	c := &chaos{chaosCluster: newChaosCluster(t), ledger: newLedger(), suffering: map[*target]*ongoing{}}
	c.began, c.reportedAt, c.firstTick = time.Now(), time.Now(), lastTick()
	// A run with few tasks gets slow tasks, so that it leaves the processor to the tests beside it.
	c.writeWorkload(c.firstTick, max(1, 6-*chaosTasks/1000))
	file, err := os.Open(c.path("state", "ledger"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	c.unread = bufio.NewReader(file)
	t.Cleanup(c.keepEvidence)

	for i, n := range c.nodes {
		if release == "" {
			c.launch(n)
		} else {
			c.launchRelease(n, release)
		}
		if i == 0 {
			n.process.Load().awaitLog(activeLine)
		}
	}
	c.observer = observe(c.chaosCluster)
	return c
}

// until keeps the cluster going while it waits for a condition.
func (c *chaos) until(what string, condition func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(25 * time.Millisecond) {
		c.takeDueSteps()
		c.supervise()
		c.followLedger()
		c.unresolved = slices.DeleteFunc(c.unresolved, c.resolved)
		if time.Since(c.reportedAt) > reportEvery {
			c.reportedAt = time.Now()
			c.t.Logf("%s: %d tasks, %d faults", time.Since(c.began).Round(time.Second), len(c.ledger.attempts), c.played)
		}
		if condition() {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s; parts that do not work: %v", what, c.awaited())
		}
	}
}

func (c *chaos) takeDueSteps() {
	for t, fault := range c.suffering {
		if !fault.due.IsZero() && time.Now().After(fault.due) {
			c.takeStep(t, fault)
		}
		select {
		case next, succeeded := <-fault.taken:
			require.True(c.t, succeeded, "the test could not undo the %s", fault.strike)
			if fault.next, fault.due = next, time.Now().Add(fault.lingers); fault.to.IsZero() {
				fault.to = time.Now()
			}
			if fault.taken = nil; next == nil {
				delete(c.suffering, t)
			}
		default:
		}
	}
}

func (c *chaos) takeStep(t *target, fault *ongoing) {
	next, taken := fault.next, make(chan step, 1)
	fault.due, fault.taken = time.Time{}, taken
	take := func() {
		// A step that fails ends its goroutine without a result.
		defer close(taken)
		taken <- next()
	}
	if t.server {
		c.stepping.Go(take)
	} else {
		take()
	}
}

func (c *chaos) followLedger() {
	for {
		text, err := c.unread.ReadString('\n')
		if c.partLine += text; err != nil {
			return
		}
		c.ledger.read(c.partLine)
		c.partLine = ""
	}
}

func (c *chaos) resolved(s *strike) bool {
	return !s.to.IsZero() && !slices.ContainsFunc(s.mustResume(), func(p part) bool { return !c.observer.resumed(p, s.to) })
}

// awaited returns the parts that have not worked since a fault ended, each with the first such fault.
func (c *chaos) awaited() map[part]*strike {
	parts := map[part]*strike{}
	for _, s := range c.unresolved {
		for _, p := range s.mustResume() {
			if !s.to.IsZero() && parts[p] == nil && !c.observer.resumed(p, s.to) {
				parts[p] = s
			}
		}
	}
	return parts
}

// awaitTasks returns once count tasks have begun. It gives up only if tasks stop beginning.
func (c *chaos) awaitTasks(count int) {
	for len(c.ledger.attempts) < count {
		goal := min(count, len(c.ledger.attempts)+100)
		c.until(fmt.Sprintf("%d tasks", goal), func() bool { return len(c.ledger.attempts) >= goal })
	}
}

// inject spreads the faults over the tasks, and returns when the cluster has recovered from all of them.
func (c *chaos) inject(random *rand.Rand, cards []card, tasks int) {
	for count := len(cards); len(cards) > 0; {
		c.awaitTasks(tasks * ((count - len(cards)) / burst * burst) / count)
		notBefore := time.Now().Add(time.Duration(random.Int64N(int64(longestGap))))
		turn := random.Int()
		c.until("a part to recover", func() bool {
			if time.Now().Before(notBefore) {
				return false
			}
			at, t := c.choose(cards[:min(len(cards), burst)], turn)
			if t != nil {
				c.play(cards[at], t)
				cards = slices.Delete(cards, at, at+1)
			}
			return t != nil
		})
	}
	c.until("all parts to recover", func() bool { return len(c.suffering) == 0 && len(c.unresolved) == 0 })
}

// choose returns the first card that can be played and its target, or else no target.
func (c *chaos) choose(cards []card, turn int) (int, *target) {
	awaited := c.awaited()
	for _, s := range awaited {
		if time.Since(s.to) > holdBackAfter {
			return 0, nil
		}
	}
	for at, card := range cards {
		free := slices.DeleteFunc(slices.Clone(card.targets), func(t *target) bool {
			// A kill would cure a process that an earlier fault has left stuck.
			return c.suffering[t] != nil || card.harm == harmKilled && awaited[t.nodes[0].name] != nil
		})
		if len(free) > 0 {
			return at, free[turn%len(free)]
		}
	}
	return 0, nil
}

func (c *chaos) play(card card, t *target) {
	c.played++
	entry := c.logStrike(card.name, t, card.harm)
	c.suffering[t] = &ongoing{strike: entry, next: card.begin(t), due: time.Now().Add(card.lasts), lingers: card.lingers}
}

func (c *chaos) logStrike(kind string, t *target, harm harm) *strike {
	entry := &strike{kind: kind, target: t.name, harm: harm, from: time.Now()}
	for _, n := range t.nodes {
		entry.parts = append(entry.parts, n.name)
	}
	c.strikes, c.unresolved = append(c.strikes, entry), append(c.unresolved, entry)
	return entry
}

// settle ends the supply of work, and waits for the open runs. It returns a tick that the ticker has reached.
func (c *chaos) settle() (reached time.Time) {
	c.db = c.pair.Primary.URL
	for id := range chaosDags {
		c.cli("dags", "lock", id, "--db", c.db)
	}
	conn, reached := c.connect(), lastTick()
	holds := func(query string, args ...any) func() bool {
		return func() (holds bool) {
			require.NoError(c.t, conn.QueryRow(c.t.Context(), query, args...).Scan(&holds))
			return holds
		}
	}
	c.until("the ticker to catch up", holds(
		"SELECT count(*) > $1 FROM dag_runs WHERE dag_id = 'ticker' AND logical_date <= $2", int(reached.Sub(c.firstTick)/tickEvery), reached))
	c.cli("dags", "lock", "ticker", "--db", c.db)
	c.until("the open runs to end", holds("SELECT NOT EXISTS (SELECT FROM dag_runs WHERE state IN ('queued', 'running'))"))
	c.observer.stop()
	c.followLedger()
	return reached
}
