package plan

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// fan returns a DAG of independent copies of a task.
func fan(id models.DagID, count int, like dag.Task) *dag.DAG {
	d := &dag.DAG{ID: id}
	for i := range count {
		like.ID, like.Commands = models.TaskID(fmt.Sprint("t", i)), command()
		d.Tasks = append(d.Tasks, like)
	}
	return d
}

func workers(count, slots int) []models.Worker {
	list := make([]models.Worker, count)
	for i := range list {
		list[i] = models.Worker{Name: models.WorkerName(fmt.Sprint("w", i)), State: models.WorkerActive, Slots: slots, Queues: []models.QueueName{models.DefaultQueue}}
	}
	return list
}

func poolClaim(pool models.PoolName, slots int) []models.PoolClaim {
	return []models.PoolClaim{{Pool: pool, Slots: slots}}
}

// startsByRun counts the attempts that a plan begins.
func startsByRun(p *Plan) map[models.RunKey]int {
	starts := map[models.RunKey]int{}
	for _, run := range p.Runs {
		if len(run.Start) > 0 {
			starts[run.Run.Key] = len(run.Start)
		}
	}
	return starts
}

func TestOnePoolDoesNotStarveAnother(t *testing.T) {
	s := New(Facts{
		Pools: []models.Pool{{Name: "a", Slots: 20}, {Name: "b", Slots: 20}}, Workers: workers(1, 64),
		Runs: []RunFacts{
			started(1, fan("urgent", 1000, dag.Task{Priority: 100, Pools: poolClaim("a", 1)})),
			started(2, fan("humble", 100, dag.Task{Priority: 1, Pools: poolClaim("b", 1)})),
		},
	}, nil, noon)
	assert.Equal(t, map[models.RunKey]int{1: 20, 2: 20}, startsByRun(s.Next(noon)))
}

func TestABigDagDoesNotStarveASmallOne(t *testing.T) {
	big := fan("big", 5000, dag.Task{Priority: 100})
	big.MaxActiveTasks = 10
	s := New(Facts{Workers: workers(1, 16), Runs: []RunFacts{started(1, big)}}, nil, noon)
	assert.Equal(t, map[models.RunKey]int{1: 10}, startsByRun(s.Next(noon)))

	s.Apply(Facts{Runs: []RunFacts{started(2, fan("small", 1, dag.Task{Priority: 1}))}})
	assert.Equal(t, map[models.RunKey]int{2: 1}, startsByRun(s.Next(noon)))
}

func TestSmallTasksDoNotStarveALargeOne(t *testing.T) {
	s := New(Facts{
		Pools: []models.Pool{{Name: "p", Slots: 3}}, Workers: workers(1, 16),
		Runs: []RunFacts{started(1, fan("small", 50, dag.Task{Priority: 1, Pools: poolClaim("p", 1)}))},
	}, nil, noon)
	holding := s.Next(noon).Runs[0].Start
	s.Apply(Facts{Runs: []RunFacts{started(2, fan("large", 1, dag.Task{Priority: 9, Pools: poolClaim("p", 3)}))}})
	for i, attempt := range holding {
		attempt.State = models.AttemptSuccess
		s.Apply(Facts{Attempts: []models.Attempt{attempt}})
		if starts := startsByRun(s.Next(noon)); i < 2 {
			assert.Empty(t, starts)
		} else {
			assert.Equal(t, map[models.RunKey]int{2: 1}, starts)
		}
	}
}

func TestOnlyWhatWorkersHaveRoomForIsQueued(t *testing.T) {
	s := New(Facts{Runs: []RunFacts{started(1, fan("d", 100, dag.Task{}))}}, nil, noon)
	assert.Empty(t, startsByRun(s.Next(noon)))
	assert.Equal(t, "no live worker serves queue default", s.Explain(models.InstanceKey{RunKey: 1, TaskID: "t0", MapIndex: models.NoIndex}).Text)

	s.Apply(Facts{Workers: workers(2, 4)})
	assert.Equal(t, map[models.RunKey]int{1: 12}, startsByRun(s.Next(noon)))
}

func TestStickyRunsAreSpreadByLiveCounts(t *testing.T) {
	facts := Facts{Workers: workers(3, 16)}
	for key := range models.RunKey(30) {
		d := fan("d", 1, dag.Task{})
		d.Sticky = true
		facts.Runs = append(facts.Runs, started(key+1, d))
	}
	placed := map[models.WorkerName]int{}
	for _, run := range New(facts, nil, noon).Next(noon).Runs {
		placed[run.Run.Worker]++
	}
	assert.Equal(t, map[models.WorkerName]int{"w0": 10, "w1": 10, "w2": 10}, placed)
}

func TestABacklogIsNotSentAgainButALostMessageIs(t *testing.T) {
	s := New(Facts{Workers: workers(1, 2), Runs: []RunFacts{started(1, fan("d", 3, dag.Task{}))}}, nil, noon)
	now := noon
	pass := func(seconds int) (sent []Offer) {
		for range seconds {
			now = now.Add(time.Second)
			s.Next(now)
			offers := s.Offers()
			s.Sent(offers, now)
			sent = append(sent, offers...)
		}
		return sent
	}
	attempts := s.Next(now).Runs[0].Start
	assert.Len(t, pass(1), 3)
	for i := range attempts[:2] {
		attempts[i].State, attempts[i].Worker, attempts[i].Token = models.AttemptRunning, "w0", "token"
	}
	s.Apply(Facts{Attempts: attempts[:2]})
	assert.Empty(t, pass(600), "the worker is busy")

	attempts[0].State = models.AttemptSuccess
	s.Apply(Facts{Attempts: attempts[:1]})
	assert.Empty(t, pass(5))
	assert.Equal(t, []Offer{{Queue: models.DefaultQueue, Attempt: attempts[2].AttemptKey}}, pass(1))
	assert.Len(t, pass(3600), 17, "a worker that never hears should not fill the queue with copies")
}

func TestALostMessageDoesNotStarveBehindAnotherQueue(t *testing.T) {
	all := workers(1, 2)
	all[0].Queues = append(all[0].Queues, "rare")
	s := New(Facts{Workers: all, Runs: []RunFacts{started(1, fan("rare", 1, dag.Task{Queue: "rare"})), started(2, fan("busy", 2, dag.Task{}))}}, nil, noon)
	s.offers.unresponsive["w0"] = missedOffer{at: noon}
	runs := s.Next(noon).Runs
	lost, taken := runs[0].Start[0], runs[1].Start
	offers := s.Offers()
	slices.SortStableFunc(offers, func(a, b Offer) int { return cmp.Compare(a.Attempt.RunKey, b.Attempt.RunKey) })
	s.Sent(offers, noon)
	for i := range taken {
		taken[i].State, taken[i].Worker, taken[i].Token = models.AttemptRunning, "w0", "token"
	}
	s.Apply(Facts{Attempts: taken})
	s.Next(noon.Add(resendAfter))
	assert.Equal(t, []Offer{{Queue: "rare", Attempt: lost.AttemptKey}}, s.Offers())
}
