//go:build linux

package e2e

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

var (
	chaosSeed   = flag.Uint64("seed", 1, "TestChaos: the seed of the faults")
	chaosTasks  = flag.Int("tasks", 200, "TestChaos: the least number of tasks")
	chaosFaults = flag.Int("faults", 7, "TestChaos: the number of faults")
)

const chaosLease = 3 * time.Second

// target is a process or a server that faults strike. It suffers one fault at a time.
type target struct {
	name string
	// process is nil for Postgres and Redis.
	process *process
	heal    func()
	healAt  time.Time
}

type fault struct {
	name    string
	targets []*target
	// longest is above the target's lease, so that some faults outlast the lease and some do not.
	longest time.Duration
	strike  func(*target) (heal func())
}

type chaos struct {
	*site
	targets []*target
	faults  []fault
}

func newChaos(s *site) *chaos {
	schedulers := []*target{{name: "scheduler 1", process: s.startScheduler(activeLine)}, {name: "scheduler 2", process: s.startScheduler(standbyLine)}}
	var workers []*target
	for _, name := range []string{"worker-1", "worker-2", "worker-3"} {
		workers = append(workers, &target{name: name, process: s.startWorker(name, "--slots", "8", "--lease", chaosLease.String())})
	}
	postgres, redis := []*target{{name: "Postgres"}}, []*target{{name: "Redis"}}

	kill := func(p *target) func() {
		p.process.kill()
		return func() { p.process = p.process.again() }
	}
	freeze := func(p *target) func() {
		p.process.freeze()
		return p.process.thaw
	}
	do := func(strike, heal func()) func(*target) func() {
		return func(*target) func() {
			strike()
			return heal
		}
	}
	return &chaos{site: s, targets: slices.Concat(schedulers, workers, postgres, redis), faults: []fault{
		{"kill -9", schedulers, 3 * time.Second, kill},
		{"SIGSTOP", schedulers, 9 * time.Second, freeze},
		{"kill -9", workers, 2 * chaosLease, kill},
		{"SIGSTOP", workers, 2 * chaosLease, freeze},
		{"restart", postgres, 2 * chaosLease, do(s.postgres.Stop, s.postgres.Start)},
		{"restart", redis, 2 * time.Second, do(s.redis.Stop, s.redis.Start)},
		{"wipe", redis, time.Millisecond, do(s.redis.Flush, func() {})},
	}}
}

// supervise heals the faults whose time is up, and restarts any process that exited because a server was down at its
// start.
func (c *chaos) supervise() {
	for _, p := range c.targets {
		switch {
		case p.heal != nil && time.Now().After(p.healAt):
			p.heal()
			p.heal = nil
		case p.heal == nil && p.process != nil && p.process.exited():
			require.Equal(c.t, 2, p.process.wait(), "%s ended by itself", p.name)
			require.NotRegexp(c.t, workerStartedLine+"|"+activeLine+"|"+standbyLine, p.process.log(), "%s ended after it had started", p.name)
			p.process = p.process.again()
		}
	}
}

func (c *chaos) until(what string, condition func() bool) {
	c.t.Helper()
	c.await(what, func() bool {
		c.supervise()
		return condition()
	})
}

// tasksDone does not count the ticker's tasks, which would keep finishing even if all other work was stuck.
func (c *chaos) tasksDone() int {
	text := c.state("ledger")
	return strings.Count(text, "\ndone ") - strings.Count(text, "\ndone ticker ")
}

// inject spreads the faults evenly over the work. It draws them from a shuffled deck, so that every kind occurs.
func (c *chaos) inject(random *rand.Rand, count, tasks int) {
	for n := range count {
		if n%len(c.faults) == 0 {
			random.Shuffle(len(c.faults), func(i, j int) { c.faults[i], c.faults[j] = c.faults[j], c.faults[i] })
		}
		f := c.faults[n%len(c.faults)]
		target, lasts := f.targets[random.IntN(len(f.targets))], time.Duration(random.Int64N(int64(f.longest)))
		c.until("the work to go on", func() bool { return target.heal == nil && c.tasksDone() >= tasks*(n+1)/(count+2) })
		c.t.Logf("%s  fault %d: %s of %s, for %s", time.Now().Format("15:04:05.000"), n+1, f.name, target.name, lasts.Round(time.Millisecond))
		target.heal, target.healAt = f.strike(target), time.Now().Add(lasts)
	}
	c.until("the faults to heal", func() bool { return !slices.ContainsFunc(c.targets, func(p *target) bool { return p.heal != nil }) })
}

// settle waits for all runs up to the tick last. It gives up only if runs stop finishing.
func (c *chaos) settle(last time.Time) (runs []ops.Run) {
	for open, before := -1, -1; open != 0; before = open {
		c.until("more runs to finish", func() bool {
			runs = slices.DeleteFunc(query[[]ops.Run](c.site, "runs", "list", "--limit", "0"), func(r ops.Run) bool {
				return r.DagID == "ticker" && r.LogicalDate.After(last)
			})
			open = len(slices.DeleteFunc(slices.Clone(runs), func(r ops.Run) bool { return r.State.Finished() }))
			if !slices.ContainsFunc(runs, func(r ops.Run) bool { return r.DagID == "ticker" && r.LogicalDate.Equal(last) }) {
				open++
			}
			return open != before
		})
	}
	return runs
}

func TestChaos(t *testing.T) {
	t.Parallel()
	s := newClusterWithOwnPostgres(t)
	began, first := time.Now(), lastTick()
	s.writeWorkload(first)
	c := newChaos(s)

	// Stop both schedulers while the runs are triggered, so that all the work still lies ahead at the first fault.
	rounds := (*chaosTasks + tasksPerRound - 1) / tasksPerRound
	c.targets[1].process.freeze()
	c.targets[0].process.stop()
	for round := range rounds {
		for id := range chaosDags {
			s.trigger(id, "--run-id", "round-"+strconv.Itoa(round))
		}
	}
	c.targets[1].process.thaw()
	c.targets[0].process = c.targets[0].process.again()

	c.inject(rand.New(rand.NewPCG(*chaosSeed, 0)), *chaosFaults, rounds*tasksPerRound)
	last := lastTick()
	runs := c.settle(last)

	text, err := os.ReadFile(s.path("state", "ledger"))
	require.NoError(t, err)
	lines := strings.Split(string(text), "\n")
	l := readLedger(lines[:len(lines)-1])
	assert.Empty(t, l.check(chaosRules, runs))
	assert.Empty(t, checkTicks(slices.DeleteFunc(runs, func(r ops.Run) bool { return r.DagID != "ticker" }), first, last))
	assert.GreaterOrEqual(t, len(l.attempts), *chaosTasks)
	t.Logf("seed %d, %d faults, %s, in %s", *chaosSeed, *chaosFaults, l.summary(), time.Since(began).Round(time.Second))
}
