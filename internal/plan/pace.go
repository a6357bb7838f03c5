package plan

import (
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// checksPerSecond is how many repeated checks of sensors each worker is given while tasks are being started. A check
// is a process, and thousands that fall due together would otherwise take every slot and every core.
const checksPerSecond = 20

// pace is what was lately put on a queue. It is not stored: a new State lets the checks of its first second through.
type pace struct {
	lastTask time.Time
	// checks counts those since second, which is less than a second ago while they count.
	second time.Time
	checks int
}

// rechecks reports whether the instance is a sensor that has been checked before.
func (n *node) rechecks() bool {
	return n.attempt != nil && n.attempt.Phase == models.PhaseCheck && n.attempt.StartedAt != nil
}

// outpaced reports whether a repeated check must wait for the next second.
func (s *State) outpaced(queue models.QueueName) bool {
	p := s.paces[queue]
	return s.withinSecond(p.lastTask) && s.withinSecond(p.second) && p.checks >= checksPerSecond*len(s.fleet.serving(queue))
}

func (s *State) withinSecond(t time.Time) bool { return s.now.Sub(t).Abs() < time.Second }

func (s *State) countForPace(n *node, queue models.QueueName) {
	p := s.paces[queue]
	switch {
	case n.attempt == nil:
		p.lastTask = s.now
	case n.rechecks() && s.withinSecond(p.second):
		p.checks++
	case n.rechecks():
		p.second, p.checks = s.now, 1
	}
	s.paces[queue] = p
}
