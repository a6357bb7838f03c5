package plan

import (
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// checksPerSecond limits how many repeated sensor checks each worker gets while ordinary tasks are being started. Each
// check is a process, so thousands that fall due together would otherwise take every slot and every core.
const checksPerSecond = 20

// checkRate counts the checks that were put on one queue in the last second. It is not stored, so a new State starts at
// zero.
type checkRate struct {
	// lastTask is when an ordinary task was last put on the queue.
	lastTask time.Time
	// second is when the current one-second window began, and checks counts the checks in that window.
	second time.Time
	checks int
}

// isRecheck reports whether the instance is a sensor that has been checked before.
func (ti *instance) isRecheck() bool {
	return ti.attempt != nil && ti.attempt.Phase == models.PhaseCheck && ti.attempt.StartedAt != nil
}

// overCheckRate reports whether a repeated check must wait for the next second.
func (s *State) overCheckRate(queue models.QueueName) bool {
	p := s.checkRates[queue]
	return s.withinSecond(p.lastTask) && s.withinSecond(p.second) && p.checks >= checksPerSecond*len(s.workers.serving(queue))
}

func (s *State) withinSecond(t time.Time) bool { return s.now.Sub(t).Abs() < time.Second }

func (s *State) countForCheckRate(ti *instance, queue models.QueueName) {
	p := s.checkRates[queue]
	switch {
	case ti.attempt == nil:
		p.lastTask = s.now
	case ti.isRecheck() && s.withinSecond(p.second):
		p.checks++
	case ti.isRecheck():
		p.second, p.checks = s.now, 1
	}
	s.checkRates[queue] = p
}
