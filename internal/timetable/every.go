package timetable

import "time"

// every is a series of times that lie a fixed elapsed time apart.
type every struct {
	step   time.Duration
	anchor time.Time
	// snaps says that from anchor+step on, the times are multiples of step from the Unix epoch, and not from anchor.
	snaps bool
}

// newEvery returns the series for Spec.Every. It counts intervals from Start, or from the Unix epoch without a Start.
func newEvery(s Spec, zone *time.Location) series {
	switch step := s.Every.Truncate(resolution); {
	case s.KeepsTimeOfDay():
		return everyDays{every{step: s.Every, anchor: toWall(s.Start, zone)}, zone}
	case s.Start.IsZero():
		return every{step: step, anchor: time.Unix(0, 0)}
	default:
		return every{step: step, anchor: s.Start, snaps: s.snaps()}
	}
}

// snaps reports whether the intervals after the first are aligned to the Unix epoch and not to Start. Airflow does so
// if runs are named for their interval's start and do not catch up, and a DAG moved from Airflow must keep its dates.
func (s Spec) snaps() bool { return s.LogicalDate == IntervalStart && s.Catchup != CatchupAll }

func (e every) after(t time.Time) time.Time {
	t = later(earlier(t, endOfTime), time.Time{})
	anchor, step := e.anchor.UnixMilli(), e.step.Milliseconds()
	if e.snaps && !t.Before(e.anchor.Add(e.step)) {
		anchor = 0
	}
	elapsed := ((t.UnixMilli()-anchor)%step + step) % step
	return unlessTooLate(time.UnixMilli(t.UnixMilli() - elapsed + step).UTC())
}

// SetEvery makes s fire at intervals of d.
func (s *Spec) SetEvery(d CalendarDuration) {
	s.Every, s.InDays = d.Length(), d.Days > 0 && d.Elapsed == 0
}

// KeepsTimeOfDay reports whether s steps by calendar days from Start, and so keeps the time of day of Start across
// clock changes. A schedule that counts from 1970 has no time of day to keep.
func (s Spec) KeepsTimeOfDay() bool { return s.InDays && !s.Start.IsZero() && !s.snaps() }

func (s Spec) describeEvery() string {
	if !s.InDays && s.Every%day == 0 {
		return CalendarDuration{Elapsed: s.Every}.String()
	}
	return FormatDuration(s.Every)
}

// everyDays steps by calendar days as CalendarDuration.AddTo does. Unlike a stepped series it has no first time, since
// the data interval of the first run begins before Start.
type everyDays struct {
	walls every
	zone  *time.Location
}

func (e everyDays) after(t time.Time) time.Time {
	// The search begins before t, since a wall time that a clock change skips is moved later, perhaps past t.
	for wall := e.walls.after(toWall(t, e.zone).Add(-maxClockChange)); !wall.IsZero(); wall = e.walls.after(wall) {
		if fire := fromWall(wall, e.zone); fire.After(t) {
			return fire
		}
	}
	return time.Time{}
}

// onCalendar maps a fire time of a schedule in hours to the matching tick of the same schedule in days. After 24h is
// edited to 1d, the last tick may be an hour off the new ticks, and its day must not run a second time.
func (t *Timetable) onCalendar(fire time.Time) time.Time {
	since := fire.Sub(t.spec.Start)
	if !t.spec.KeepsTimeOfDay() || fire.IsZero() || since%t.spec.Every != 0 || t.Has(fire) {
		return fire
	}
	return CalendarDuration{Days: int(since / day)}.AddTo(t.spec.Start, t.zone).UTC()
}
