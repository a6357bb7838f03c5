package timetable

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// maxCrons bounds the work of finding one tick.
const maxCrons = 500

// Timetable answers questions about one Spec. It is immutable, and so safe for concurrent use.
type Timetable struct {
	spec Spec
	zone *time.Location
	// fires holds the fire times without those on skip dates. Start and End do not limit it.
	fires series
	// floor and ceiling are Start and End in terms of fire times: a tick has floor < Fire <= ceiling.
	floor, ceiling time.Time
}

// New checks spec and compiles it. Its errors are worded for the author of the DAG.
func New(spec Spec) (*Timetable, error) {
	zone, err := LoadZone(spec.Zone)
	if err != nil {
		return nil, err
	}
	if err := spec.checkOptions(zone); err != nil {
		return nil, err
	}
	spec.Start, spec.End = spec.Start.UTC().Truncate(resolution), spec.End.UTC()
	all, err := spec.series(zone)
	if err != nil {
		return nil, err
	}
	fires, err := withoutDates(all, spec.SkipDates, zone)
	if err != nil {
		return nil, err
	}

	t := &Timetable{spec: spec, zone: zone, fires: fires, floor: justBefore(spec.Start), ceiling: cmp.Or(spec.End, endOfTime)}
	if spec.LogicalDate == IntervalStart {
		// The first fire time starts no run, and only opens the first interval. It does so even on a skip date, whose
		// data would otherwise belong to no run.
		t.floor = all.after(t.floor)
		t.fires = union{fires, once(t.floor)}
		if !spec.End.IsZero() {
			t.ceiling = cmp.Or(t.fires.after(spec.End), endOfTime)
		}
		t.floor = cmp.Or(t.floor, endOfTime)
	}
	return t, nil
}

func (s Spec) checkOptions(zone *time.Location) error {
	switch {
	case !slices.Contains([]Catchup{CatchupDowntime, CatchupNone, CatchupLatest, CatchupAll}, s.Catchup):
		return fmt.Errorf("unknown catchup %q: use false, latest or true", s.Catchup)
	case s.LogicalDate != FireTime && s.LogicalDate != IntervalStart:
		return fmt.Errorf("unknown logical_date %q: use fire_time or interval_start", s.LogicalDate)
	case !s.End.IsZero() && s.End.Before(s.Start):
		return fmt.Errorf("end_date %s is before start_date %s: swap them, or remove one",
			s.End.In(zone).Format(time.RFC3339), s.Start.In(zone).Format(time.RFC3339))
	case s.Every != 0 && s.Every < time.Second:
		return fmt.Errorf("a schedule of %s is too short: use 1s or more", FormatDuration(s.Every))
	case len(s.Crons) > maxCrons:
		return fmt.Errorf("the schedule lists %d crons: use at most %d", len(s.Crons), maxCrons)
	}
	return nil
}

// series returns all fire times of s, before Start, End and SkipDates are applied.
func (s Spec) series(zone *time.Location) (series, error) {
	var all union
	var firstErr error
	add := func(member series, err error) { all, firstErr = append(all, member), cmp.Or(firstErr, err) }
	addCron := func(p *pattern, err error) { add(zonedCron{p, zone}, err) }
	for _, expr := range s.Crons {
		addCron(parseCron(expr, s.Seed))
	}
	if s.Quartz != "" {
		addCron(parseQuartz(s.Quartz, s.Seed))
	}
	if s.Every != 0 {
		add(newEvery(s, zone), nil)
	}
	if s.Stride.Count != 0 {
		add(s.Stride.in(zone), s.Stride.check())
	}
	if s.UTCCron.Expr != "" {
		add(newUTCCronSeries(s.UTCCron, zone))
	}
	if first := s.First.UTC().Truncate(resolution); !first.IsZero() && s.Period == "" {
		add(once(first), nil)
	} else if !first.IsZero() {
		add(newPeriodic(s.Period, first, s.KeepsDay, zone))
	}
	return all, firstErr
}

// Zone returns the time zone in which the schedule and its dates are read.
func (t *Timetable) Zone() *time.Location { return t.zone }

// Next returns the first tick that fires strictly later than after. It returns false if there is
// no schedule or it has ended.
func (t *Timetable) Next(after time.Time) (Tick, bool) {
	ticks := t.ticks(after, endOfTime, 1)
	if len(ticks) == 0 {
		return Tick{}, false
	}
	return ticks[0], true
}

// Manual returns the dates of a run triggered at now. Its interval is the last complete one,
// whatever Start and End say, or [now, now] if there is none.
func (t *Timetable) Manual(now time.Time) Tick {
	return t.endingBy(now, now)
}

// At returns the dates of a run triggered for a logical date. Its interval is that of the newest
// tick whose logical date is no later, whatever Start and End say, or [logical, logical] if there
// is none.
func (t *Timetable) At(logical time.Time) Tick {
	end := logical
	if t.spec.LogicalDate == IntervalStart && !latest(t.fires, logical).IsZero() {
		end = later(logical, t.fires.after(logical))
	}
	return t.endingBy(end, logical)
}

// TickOf returns interval with Logical set to its start or its fire time, as the schedule's LogicalDate says.
func (t *Timetable) TickOf(interval Tick) Tick {
	if interval.Logical = interval.Fire; t.spec.LogicalDate == IntervalStart {
		interval.Logical = interval.IntervalStart
	}
	return interval
}

// Has reports whether a logical date is that of a tick, whatever Start and End say.
func (t *Timetable) Has(logical time.Time) bool { return latest(t.fires, logical).Equal(logical) }

// Allows reports whether a fire time lies within what Start and End allow.
func (t *Timetable) Allows(fire time.Time) bool { return fire.After(t.floor) && !fire.After(t.ceiling) }

// Unbounded returns the timetable with its fire times going on before Start and after End.
func (t *Timetable) Unbounded() *Timetable {
	return &Timetable{spec: t.spec, zone: t.zone, fires: t.fires, ceiling: endOfTime}
}

// endingBy returns a tick with a logical date, and with the last data interval that is complete at end.
func (t *Timetable) endingBy(end, logical time.Time) Tick {
	logical = logical.UTC()
	fire := latest(t.fires, end)
	if fire.IsZero() {
		return Tick{Logical: logical, IntervalStart: logical, Fire: logical}
	}
	return Tick{Logical: logical, IntervalStart: t.intervalStart(fire), Fire: fire}
}

// intervalStart returns the fire time before fire, or fire itself if it is the very first.
func (t *Timetable) intervalStart(fire time.Time) time.Time {
	return cmp.Or(latest(t.fires, justBefore(fire)), fire)
}

// ticks returns up to limit ticks with after < Fire <= until, oldest first.
func (t *Timetable) ticks(after, until time.Time, limit int) []Tick {
	after, until = later(after, t.floor), earlier(until, t.ceiling)
	var ticks []Tick
	for len(ticks) < limit {
		fire := t.fires.after(after)
		if fire.IsZero() || fire.After(until) {
			break
		}
		if len(ticks) == 0 {
			after = t.intervalStart(fire)
		}
		ticks, after = append(ticks, t.TickOf(Tick{IntervalStart: after, Fire: fire})), fire
	}
	return ticks
}

// Offset returns the logical date that lies d after from, in zone. If the clocks change in between, the plain sum can
// miss this timetable's tick by an hour. So Offset tries each way of adding d, and prefers a result that is a tick.
func (t *Timetable) Offset(from time.Time, d CalendarDuration, zone *time.Location) time.Time {
	onClock := func(wall time.Time) time.Time { return fromWall(wall.Add(d.Length()), zone) }
	readings := []time.Time{d.AddTo(from, zone), onClock(toWall(from, zone)), from.Add(d.Length())}
	// A tick for 02:30 fires at 03:30 where the clocks skip that hour, and still stands for 02:30.
	if unmoved := from.Add(offsetOf(from.Add(-day).In(zone))).UTC(); fromWall(unmoved, zone).Equal(from) {
		readings = append(readings, onClock(unmoved))
	}
	for _, date := range readings {
		if d != (CalendarDuration{}) && t.Has(date) {
			return date.UTC()
		}
	}
	return readings[0].UTC()
}
