package plan

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// cluster is a planner with one worker, which takes its messages in the order of sending and drops stale ones. Each DAG
// is named by one letter, so that an order of starts is a word.
type cluster struct {
	*State
	clock time.Time
	// rows holds the runs as the database would.
	rows     map[models.RunKey]*RunFacts
	fixed    Facts
	messages []models.AttemptKey
	running  []*models.Attempt
	starts   strings.Builder
	// rankAll empties the backlogs before each pass.
	rankAll bool
}

func newCluster(slots int, pools ...models.Pool) *cluster {
	fixed := Facts{Workers: workers(1, slots), Pools: pools}
	return &cluster{State: New(fixed, nil, noon), clock: noon, rows: map[models.RunKey]*RunFacts{}, fixed: fixed}
}

// add opens a run, which the edits may make a catch-up or the like.
func (c *cluster) add(d *dag.DAG, edits ...func(*models.DagRun)) {
	facts := started(models.RunKey(len(c.rows)+1), d)
	facts.Run.CreatedAt = c.clock
	for _, edit := range edits {
		edit(&facts.Run)
	}
	// The capacity keeps the pointers to attempts valid.
	facts.Attempts = make([]models.Attempt, 0, len(d.Tasks))
	c.rows[facts.Run.Key] = &facts
	c.Apply(Facts{Runs: []RunFacts{facts}})
}

func catchingUp(run *models.DagRun) {
	run.Kind, run.IntervalStart, run.IntervalEnd = models.ScheduledRun, noon.AddDate(-1, 0, -1), noon.AddDate(-1, 0, 0)
	run.LogicalDate = run.IntervalEnd
}

func backfilling(run *models.DagRun) { run.Backfill = 1 }

func childOfFirstRun(run *models.DagRun) {
	run.Kind, run.Parent = models.SubRun, &models.Parent{AttemptKey: models.AttemptKey{InstanceKey: models.InstanceKey{RunKey: 1}}}
}

func (c *cluster) attempt(key models.AttemptKey) *models.Attempt {
	run := c.rows[key.RunKey]
	at := slices.IndexFunc(run.Attempts, func(a models.Attempt) bool { return a.AttemptKey == key })
	if at < 0 {
		at, run.Attempts = len(run.Attempts), append(run.Attempts, models.Attempt{})
	}
	return &run.Attempts[at]
}

func (c *cluster) set(a *models.Attempt, state models.AttemptState) {
	a.State = state
	c.Apply(Facts{Attempts: []models.Attempt{*a}})
}

// settle lets a second go by, and makes the passes and the claims that follow.
func (c *cluster) settle() {
	c.clock = c.clock.Add(time.Second)
	for range 3 {
		for key := range c.readyQueues {
			if c.rankAll {
				c.markShareForReview(key.share)
			}
		}
		for _, p := range c.Next(c.clock).Runs {
			run := c.rows[p.Run.Key]
			run.Run = p.Run
			for _, row := range p.Instances {
				at, _ := run.Graph.Index(row.TaskID)
				run.Instances[at] = row
			}
			for _, key := range p.Park {
				c.set(c.attempt(key), models.AttemptWaiting)
			}
			for _, a := range slices.Concat(p.Update, p.Start) {
				*c.attempt(a.AttemptKey) = a
			}
		}
		offers := c.Offers()
		c.Sent(offers, c.clock)
		for _, offer := range offers {
			c.messages = append(c.messages, offer.Attempt)
		}
		c.claim()
	}
}

func (c *cluster) claim() {
	for ; len(c.messages) > 0 && len(c.running) < c.fixed.Workers[0].Slots; c.messages = c.messages[1:] {
		if a := c.attempt(c.messages[0]); a.State == models.AttemptQueued {
			a.Worker, a.Token, a.StartedAt, a.WakeAt = "w0", "token", new(c.clock), nil
			c.set(a, models.AttemptRunning)
			c.running = append(c.running, a)
			c.starts.WriteString(string(c.rows[a.RunKey].Run.DagID))
		}
	}
}

// finish ends the oldest process count times over, and returns the DAGs of the processes that start. A check or a poll
// finds nothing. The worker takes its next message before the planner hears of the end.
func (c *cluster) finish(count int) string {
	c.settle()
	c.starts.Reset()
	for range count {
		a, state := c.running[0], models.AttemptSuccess
		if a.Phase != models.PhaseRun {
			state, a.WakeAt = models.AttemptWaiting, new(c.clock)
		}
		if a.Phase == models.PhaseSubmit {
			a.Phase = models.PhasePoll
		}
		c.running = c.running[1:]
		c.set(a, state)
		c.claim()
		c.settle()
	}
	return c.starts.String()
}

// takeOver replaces the planner by one that knows only the rows.
func (c *cluster) takeOver() {
	facts := c.fixed
	for _, run := range c.rows {
		loaded := *run
		loaded.Attempts = slices.DeleteFunc(slices.Clone(run.Attempts), func(a models.Attempt) bool { return !a.State.Open() })
		facts.Runs = append(facts.Runs, loaded)
	}
	c.State = New(facts, nil, c.clock)
}

func (c *cluster) holding(id models.DagID) (count int) {
	for _, a := range c.running {
		if c.rows[a.RunKey].Run.DagID == id {
			count++
		}
	}
	return count
}

func (c *cluster) explainLast(run models.RunKey) string {
	return c.Explain(c.rows[run].Instances[len(c.rows[run].Instances)-1].InstanceKey).Text
}

var usual = dag.Task{Priority: dag.DefaultPriority}

func inPool(slots int) dag.Task {
	return dag.Task{Priority: dag.DefaultPriority, Pools: poolClaim("p", slots)}
}

// withLastTask adds a task that depends on all others, which raises their weights.
func withLastTask(d *dag.DAG, priority int) *dag.DAG {
	last := dag.Task{ID: "last", Priority: priority, Commands: command()}
	for i := range d.Tasks {
		last.Upstream = append(last.Upstream, dag.Edge{From: d.Tasks[i].ID})
	}
	d.Tasks = append(d.Tasks, last)
	return d
}

func TestDagsTakeTurnsAtOneSlot(t *testing.T) {
	for name, c := range map[string]struct {
		cluster *cluster
		task    dag.Task
	}{
		"of a worker": {newCluster(1), usual},
		"of a pool":   {newCluster(8, models.Pool{Name: "p", Slots: 1}), inPool(1)},
	} {
		t.Run(name, func(t *testing.T) {
			c.cluster.add(withLastTask(fan("a", 20, c.task), dag.DefaultPriority))
			c.cluster.add(fan("b", 20, c.task))
			c.cluster.add(fan("c", 20, c.task))
			assert.Equal(t, "bcabca", c.cluster.finish(6))
			for _, want := range "bcabca" {
				c.cluster.takeOver()
				assert.Equal(t, string(want), c.cluster.finish(1))
			}
		})
	}
}

func TestADagBelowItsShareGetsTheNextFreeSlot(t *testing.T) {
	c := newCluster(8)
	c.add(fan("a", 100, usual))
	c.settle()
	require.Len(t, c.messages, 4, "attempts are queued ahead of the free slots")
	c.add(fan("b", 100, usual))
	assert.Equal(t, "bbbb", c.finish(4))
	assert.Equal(t, "no worker of queue default has a free slot; the slots are shared between DAGs, and its DAG holds 4", c.explainLast(1))
	for range 40 {
		assert.Len(t, c.finish(1), 1, "no slot stays idle")
		assert.InDelta(t, 4, c.holding("a"), 2)
	}
}

func TestAttemptsThatWereJustQueuedAreOvertakenAMomentLater(t *testing.T) {
	c := newCluster(4)
	c.add(fan("a", 100, usual))
	c.settle()
	c.add(fan("b", 1, usual))
	assert.Empty(t, startsByRun(c.Next(c.clock)))
	wakeAt, _ := c.WakeAt()
	require.Equal(t, c.clock.Add(overtakeAfter), wakeAt)
	assert.Equal(t, map[models.RunKey]int{2: 1}, startsByRun(c.Next(wakeAt)))
}

func TestPriorityWinsOverShares(t *testing.T) {
	for name, add := range map[string]func(*cluster){
		"of a task":       func(c *cluster) { c.add(fan("b", 6, dag.Task{Priority: 2})) },
		"of a descendant": func(c *cluster) { c.add(withLastTask(fan("b", 6, usual), 2)) },
		"of a run":        func(c *cluster) { c.add(fan("b", 6, usual), func(run *models.DagRun) { run.Options.Priority = 1 }) },
		"of a catch-up":   func(c *cluster) { c.add(fan("b", 6, dag.Task{Priority: 2}), catchingUp) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(4)
			c.add(fan("a", 100, usual))
			c.settle()
			add(c)
			assert.Equal(t, "bbbbbba", c.finish(7))
		})
	}
}

func TestTasksOfOtherFormatsHaveTheDefaultPriority(t *testing.T) {
	c := newCluster(1)
	c.add(fan("a", 9, usual))
	c.add(fan("b", 9, dag.Task{ForeignTask: dag.ForeignTask{Type: "command"}}))
	assert.Equal(t, "baba", c.finish(4))
}

func TestSubDagRunsAreInTheShareOfTheirParent(t *testing.T) {
	c := newCluster(1)
	c.add(fan("p", 1, dag.Task{Queue: "unserved"}))
	c.add(fan("x", 9, usual), childOfFirstRun)
	c.add(fan("y", 9, usual), childOfFirstRun)
	c.add(fan("b", 9, usual))
	assert.Equal(t, "bxbx", c.finish(4))
	c.takeOver()
	assert.Equal(t, "bxbx", c.finish(4))
}

func TestATaskThatNeedsSeveralPoolSlotsGetsItsTurn(t *testing.T) {
	c := newCluster(16, models.Pool{Name: "p", Slots: 4})
	c.add(fan("a", 50, inPool(1)))
	c.add(fan("b", 50, inPool(1)))
	c.settle()
	c.add(fan("l", 2, inPool(4)))
	assert.Equal(t, "l", c.finish(4))
	assert.Equal(t, "ab", c.finish(1), "the small tasks are not starved either")
	assert.Equal(t, "l", c.finish(2))
}

func TestWorkerSlotsThatAreNotScarceDoNotCountAgainstADagInAPool(t *testing.T) {
	c := newCluster(16, models.Pool{Name: "p", Slots: 1})
	c.add(fan("a", 9, inPool(1)))
	c.add(fan("b", 9, inPool(1)))
	c.add(fan("b", 5, usual))
	c.settle()
	c.running = slices.DeleteFunc(c.running, func(a *models.Attempt) bool { return a.RunKey == 3 })
	assert.Equal(t, "baba", c.finish(4))
}

func TestChecksAndPollsCountTowardsAShare(t *testing.T) {
	for name, task := range map[string]dag.Task{
		"checks": {Priority: dag.DefaultPriority, Wait: &dag.Wait{Every: time.Second}},
		"polls":  {Priority: dag.DefaultPriority, External: &dag.External{Every: time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(1)
			c.add(fan("a", 5, task))
			c.finish(10)
			c.add(fan("b", 9, usual))
			assert.Equal(t, "bababa", c.finish(6))
		})
	}
}

func TestPollsAndChecksAreNotStarvedByPriority(t *testing.T) {
	polls := newCluster(2)
	polls.add(fan("a", 1, dag.Task{External: &dag.External{Every: time.Second}}))
	polls.settle()
	polls.add(fan("b", 50, dag.Task{Priority: 9}))
	assert.Contains(t, polls.finish(12)[6:], "a")

	checks := newCluster(1)
	checks.add(fan("a", 1, dag.Task{Wait: &dag.Wait{Every: time.Second}}))
	checks.settle()
	checks.add(fan("b", 3, dag.Task{Priority: 9, Wait: &dag.Wait{Every: time.Second}}))
	assert.Contains(t, checks.finish(12)[6:], "a")
}

func TestCurrentWorkGoesFirstButDoesNotStopACatchUp(t *testing.T) {
	for reason, edit := range map[string]func(*models.DagRun){
		"it is part of a catch-up, which goes after current runs": catchingUp,
		"it is part of a backfill, which goes after other runs":   backfilling,
	} {
		t.Run(reason, func(t *testing.T) {
			c := newCluster(4)
			c.add(fan("x", 100, usual), edit)
			c.add(fan("y", 100, usual), edit)
			c.settle()
			c.add(fan("a", 200, usual))
			assert.Equal(t, strings.Repeat("a", 50), c.finish(50))
			assert.Equal(t, "no worker of queue default has a free slot; "+reason, c.explainLast(1))
			// Each end takes a second, so two minutes have two tasks of the catch-up.
			assert.Equal(t, "xy", strings.ReplaceAll(c.finish(120), "a", ""))
		})
	}
}

func TestAPassLooksOnlyAtTheSharesThatChanged(t *testing.T) {
	for name, task := range map[string]dag.Task{"waiting for workers": usual, "waiting for a pool": inPool(1)} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(4, models.Pool{Name: "p", Slots: 2})
			for id := range 100 {
				c.add(fan(models.DagID(rune('a'+id)), 3, task))
			}
			for range 20 {
				c.finish(1)
				assert.Less(t, len(c.sharesToReview), 10)
			}
		})
	}
}

func TestBacklogsGiveTheSameOrderAsRankingEveryShareInEachPass(t *testing.T) {
	for seed := range uint64(20) {
		order := func(rankAll bool) (starts string) {
			random := rand.New(rand.NewPCG(seed, 0))
			c := newCluster(2+random.IntN(6), models.Pool{Name: "p", Slots: 2 + random.IntN(6)})
			c.rankAll = rankAll
			c.add(fan("z", 200, dag.Task{}), backfilling)
			for range 100 {
				d := fan(models.DagID(rune('a'+random.IntN(12))), 1+random.IntN(4), []dag.Task{usual, inPool(1), inPool(2), {Priority: 2}}[random.IntN(4)])
				d.MaxActiveTasks = random.IntN(3)
				c.add(d, []func(*models.DagRun){catchingUp, backfilling, func(*models.DagRun) {}}[random.IntN(3)])
				starts += c.finish(1)
			}
			return starts
		}
		assert.Equal(t, order(true), order(false), "seed %d", seed)
	}
}

// BenchmarkAdmission makes the pass that follows the end of one task, while 600 DAGs wait for 64 slots.
func BenchmarkAdmission(b *testing.B) {
	facts := Facts{Workers: workers(4, 16)}
	for key := range models.RunKey(600) {
		facts.Runs = append(facts.Runs, started(key+1, fan(models.DagID(rune('a'+key)), 100, usual)))
	}
	s := New(facts, nil, noon)
	var open []models.Attempt
	for b.Loop() {
		for _, run := range s.Next(noon).Runs {
			open = append(open, run.Start...)
		}
		if len(open) > 0 {
			open[0].State = models.AttemptSuccess
			s.Apply(Facts{Attempts: open[:1]})
			open = open[1:]
		}
	}
}
