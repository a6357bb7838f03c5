package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// send makes a pass, and counts its messages by their queue.
func send(s *State, now time.Time) map[models.QueueName]int {
	s.Next(now)
	offers := s.Offers()
	s.Sent(offers, now)
	counts := map[models.QueueName]int{}
	for _, offer := range offers {
		counts[offer.Queue]++
	}
	return counts
}

func TestABurstIsSharedByFreeSlots(t *testing.T) {
	s := New(Facts{Workers: workers(3, 16), Runs: []RunFacts{started(1, fan("d", 30, dag.Task{}))}}, nil, noon)
	assert.Equal(t, map[models.QueueName]int{"@w0": 10, "@w1": 10, "@w2": 10}, send(s, noon))

	s.Apply(Facts{Runs: []RunFacts{started(2, fan("more", 20, dag.Task{}))}})
	assert.Equal(t, map[models.QueueName]int{"@w0": 6, "@w1": 6, "@w2": 6, "default": 2}, send(s, noon), "what has no slot yet is open to all")

	unequal := workers(2, 4)
	unequal[1].Slots = 12
	s = New(Facts{Workers: unequal, Runs: []RunFacts{started(1, fan("d", 8, dag.Task{}))}}, nil, noon)
	assert.Equal(t, map[models.QueueName]int{"@w0": 2, "@w1": 6}, send(s, noon))
}

func TestAWorkerThatDoesNotAnswerIsPassedOver(t *testing.T) {
	s := New(Facts{Workers: workers(2, 4)}, nil, noon)
	var key models.RunKey
	offerOne := func(after time.Duration) map[models.QueueName]int {
		key++
		s.Apply(Facts{GoneRuns: []models.RunKey{key - 1}, Runs: []RunFacts{started(key, fan("d", 1, dag.Task{}))}})
		return send(s, noon.Add(after))
	}
	assert.Equal(t, map[models.QueueName]int{"@w0": 1}, offerOne(0))
	assert.Equal(t, map[models.QueueName]int{"default": 1}, send(s, noon.Add(answerWithin)))
	assert.Equal(t, map[models.QueueName]int{"@w1": 1}, offerOne(2*avoidFor), "w0 has had no heartbeat since")

	alive := workers(2, 4)
	alive[0].HeartbeatAt = noon
	s.Apply(Facts{Workers: alive})
	assert.Equal(t, map[models.QueueName]int{"@w0": 1}, offerOne(2*avoidFor))
}

func TestWorkersThatRestAreNamedAndPinnedRunsGoToTheirOwn(t *testing.T) {
	all := workers(2, 4)
	all[0].State = models.WorkerDraining
	all[1].State, all[1].Overload = models.WorkerOverloaded, "the load is above 8"
	facts := Facts{Workers: all}
	for i, pin := range []models.WorkerName{"", "w0", "w1", "w2", "w0"} {
		d := fan("d", 1, dag.Task{})
		d.Sticky = i == 4
		facts.Runs = append(facts.Runs, started(models.RunKey(i+1), d))
		facts.Runs[i].Run.PinnedTo = pin
	}
	s := New(facts, nil, noon)
	assert.Equal(t, map[models.QueueName]int{"@w0": 2}, send(s, noon))
	for i, reason := range []string{
		"no worker of queue default takes tasks: w0 is draining, w1 is overloaded (the load is above 8)",
		"it has been offered to worker w0",
		"worker w1, which the run is pinned to, is overloaded (the load is above 8)",
		"worker w2, which the run is pinned to, is gone",
	} {
		assert.Equal(t, reason, s.Explain(models.InstanceKey{RunKey: models.RunKey(i + 1), TaskID: "t0", MapIndex: models.NoIndex}).Text)
	}
}

func TestASlowCommitIsNotHeldAgainstWorkers(t *testing.T) {
	s := New(Facts{Workers: workers(2, 4), Runs: []RunFacts{started(1, fan("d", 2, dag.Task{}))}}, nil, noon)
	s.Next(noon)
	s.Sent(s.Offers(), noon.Add(3*answerWithin))
	assert.Empty(t, send(s, noon.Add(3*answerWithin)))
}

func TestATaskLeavesAloneTheSlotThatAPinnedOneNeeds(t *testing.T) {
	facts := Facts{Workers: workers(2, 1), Runs: []RunFacts{started(1, fan("free", 1, dag.Task{})), started(2, fan("pinned", 1, dag.Task{}))}}
	facts.Runs[1].Run.PinnedTo = "w0"
	assert.Equal(t, map[models.QueueName]int{"@w0": 1, "@w1": 1}, send(New(facts, nil, noon), noon))
}

func TestAStickyRunThatHasDoneNothingLeavesAnOverloadedWorker(t *testing.T) {
	d := fan("d", 1, dag.Task{})
	d.Sticky = true
	facts := Facts{Workers: workers(2, 4), Runs: []RunFacts{started(1, d)}}
	facts.Workers[0].State, facts.Runs[0].Run.Worker, facts.Runs[0].Run.StartedAt = models.WorkerOverloaded, "w0", &noon
	assert.Equal(t, map[models.QueueName]int{"@w1": 1}, send(New(facts, nil, noon), noon))
}
