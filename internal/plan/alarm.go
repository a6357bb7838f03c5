package plan

import "time"

// sleeper is a DAG, a run or a node: something that is reviewed again when its alarm rings.
type sleeper interface {
	clock() *alarm
	wake(*State)
}

type alarm struct {
	ringsAt time.Time
	place   place
}

func (a *alarm) clock() *alarm { return a }

type byAlarm struct{}

func (byAlarm) before(a, b sleeper) bool { return a.clock().ringsAt.Before(b.clock().ringsAt) }
func (byAlarm) place(a sleeper) *place   { return &a.clock().place }

// reached reports whether the time has come. If not, it sees to it that the sleeper is reviewed by then.
func (s *State) reached(sleeper sleeper, at time.Time) bool {
	if !s.now.Before(at) {
		return true
	}
	s.setAlarm(sleeper, at)
	return false
}

func (s *State) setAlarm(sleeper sleeper, at time.Time) {
	if a := sleeper.clock(); a.place == 0 || at.Before(a.ringsAt) {
		s.alarms.remove(sleeper)
		a.ringsAt = at
		s.alarms.add(sleeper)
	}
}

func (s *State) ringAlarms() {
	for !s.alarms.empty() && !s.now.Before(s.alarms.first().clock().ringsAt) {
		s.alarms.take().wake(s)
	}
}

// WakeAt returns when Next will have something to do even without new facts, or false if never.
func (s *State) WakeAt() (time.Time, bool) {
	switch {
	case s.busy() || len(s.inquiries.unanswered) > 0:
		return s.now, true
	case s.alarms.empty():
		return time.Time{}, false
	default:
		return s.alarms.first().clock().ringsAt, true
	}
}
