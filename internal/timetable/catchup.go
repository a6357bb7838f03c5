package timetable

import (
	"cmp"
	"time"
)

// maxLateness is how late a tick may be for CatchupNone to still run it, so that a restart or a takeover of the
// scheduler drops no tick.
const maxLateness = time.Minute

// Cursor records how far a DAG has got in its schedule, and the times that decide which ticks count as missed.
type Cursor struct {
	// Last is the newest fire time already run or dropped; zero means none.
	Last time.Time
	// Since is the last time at which the DAG was first seen, unpaused, unlocked, found again or given a new schedule.
	Since time.Time
	// Changed is when the DAG was first seen or given a new schedule; zero means Since.
	Changed time.Time
	// Awake is the time since which some scheduler has been running without a gap.
	Awake time.Time
}

// Due holds the ticks that have fired since a Cursor, divided into those that get a run and those that do not.
type Due struct {
	// Ticks get a run. The oldest is first.
	Ticks []Tick
	// Dropped are the ticks that get no run. They are older than Ticks.
	Dropped Span
}

// Span is the fire times from First to Last, both included. The zero Span holds none.
type Span struct{ First, Last time.Time }

// Due divides the ticks with c.Last < Fire <= now into those that run, at most limit, and those that the catch-up
// policy drops. Ticks past the limit stay due. The cost does not grow with the backlog.
func (t *Timetable) Due(c Cursor, now time.Time, limit int) Due {
	last := c.Last
	c.Last = t.onCalendar(last)
	due := t.due(c, now, limit)
	if len(due.Ticks) > 0 && due.Ticks[0].IntervalStart.Equal(c.Last) {
		// Begin where the last run's interval ended, so that the intervals neither overlap nor leave a gap.
		due.Ticks[0].IntervalStart = last
	}
	return due
}

func (t *Timetable) due(c Cursor, now time.Time, limit int) Due {
	if t.spec.Catchup == CatchupAll {
		after := c.Last
		if after.IsZero() && t.spec.Start.IsZero() {
			after = cmp.Or(c.Changed, c.Since)
		}
		return Due{Ticks: t.ticks(after, now, limit)}
	}

	// Ticks up to the cut are dropped, and those after it run.
	cut := earlier(later(c.Since, c.Awake), now)
	if !cut.After(c.Last) {
		return Due{Ticks: t.ticks(c.Last, now, limit)}
	}
	// missed may lie past the schedule's End, on purpose: a schedule that ended long ago then gets no late run.
	missed := latest(t.fires, cut)
	if missed.After(c.Last) && t.catchesUp(missed, c) {
		cut = justBefore(missed)
	}
	after := c.Last
	if after.IsZero() {
		// The DAG did not exist before Since, so it missed nothing then.
		after = c.Since
	}
	return Due{Ticks: t.ticks(cut, now, limit), Dropped: t.span(after, cut)}
}

// catchesUp reports whether the newest tick that was missed gets a run.
func (t *Timetable) catchesUp(missed time.Time, c Cursor) bool {
	if t.spec.Catchup == CatchupNone && c.Awake.Sub(missed) > maxLateness {
		return false
	}
	return t.spec.Catchup == CatchupLatest || missed.After(c.Since)
}

// span returns the ticks with after < Fire <= until.
func (t *Timetable) span(after, until time.Time) Span {
	after, until = later(after, t.floor), earlier(until, t.ceiling)
	first := t.fires.after(after)
	if first.IsZero() || first.After(until) {
		return Span{}
	}
	return Span{First: first, Last: latest(t.fires, until)}
}
