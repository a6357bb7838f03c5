package plan

import "time"

// reviewable is a DAG, a run or a task instance. Each has one alarm, which marks it for review at a set time.
type reviewable interface {
	ownAlarm() *alarm
	markForReview(*State)
}

type alarm struct {
	ringsAt  time.Time
	inAlarms heapIndex
}

func (a *alarm) ownAlarm() *alarm { return a }

type byAlarm struct{}

func (byAlarm) before(a, b reviewable) bool   { return a.ownAlarm().ringsAt.Before(b.ownAlarm().ringsAt) }
func (byAlarm) index(a reviewable) *heapIndex { return &a.ownAlarm().inAlarms }

// reached reports whether the time at has come. If not, it sets r's alarm, so that r is reviewed again at that time.
func (s *State) reached(r reviewable, at time.Time) bool {
	if !s.now.Before(at) {
		return true
	}
	s.setAlarm(r, at)
	return false
}

func (s *State) setAlarm(r reviewable, at time.Time) {
	if a := r.ownAlarm(); a.inAlarms == 0 || at.Before(a.ringsAt) {
		s.alarms.remove(r)
		a.ringsAt = at
		s.alarms.add(r)
	}
}

func (s *State) ringAlarms() {
	for !s.alarms.empty() && !s.now.Before(s.alarms.peek().ownAlarm().ringsAt) {
		s.alarms.pop().markForReview(s)
	}
}

// WakeAt returns when Next will have something to do even without new facts, or false if never.
func (s *State) WakeAt() (time.Time, bool) {
	switch {
	case s.busy() || len(s.questions.unanswered) > 0:
		return s.now, true
	case s.alarms.empty():
		return time.Time{}, false
	default:
		return s.alarms.peek().ownAlarm().ringsAt, true
	}
}
