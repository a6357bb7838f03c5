package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

func TestRepeatedChecksYieldToTasksAndTakeTurns(t *testing.T) {
	const sensors = 3 * checksPerSecond
	s := New(Facts{Workers: workers(1, 100), Runs: []RunFacts{started(1, fan("sensors", sensors, dag.Task{Wait: &dag.Wait{Every: time.Second}}))}}, nil, noon)
	now, checks := noon, map[models.TaskID]int{}
	// pass has each check that it queues find nothing.
	pass := func() (count int) {
		for _, run := range s.Next(now).Runs {
			for _, attempt := range append(run.Start, run.Update...) {
				if attempt.Phase == models.PhaseCheck && attempt.State == models.AttemptQueued {
					attempt.State, attempt.StartedAt, attempt.WakeAt = models.AttemptWaiting, &noon, nil
					s.Apply(Facts{Attempts: []models.Attempt{attempt}})
					checks[attempt.TaskID]++
					count++
				}
			}
		}
		return count
	}
	second := func() int {
		now = now.Add(time.Second)
		return pass() + pass()
	}
	assert.Equal(t, sensors, second(), "first checks are like tasks")
	assert.Equal(t, sensors, second(), "nothing else is going on")

	for key := range models.RunKey(6) {
		s.Apply(Facts{Runs: []RunFacts{started(2+key, fan("other", 1, dag.Task{Priority: 9}))}})
		assert.Equal(t, checksPerSecond, second())
	}
	for id, count := range checks {
		assert.Equal(t, 4, count, id)
	}
}
