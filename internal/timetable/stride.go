package timetable

import (
	"fmt"
	"time"
)

// Unit is what a Stride counts.
type Unit string

// Minutes are elapsed time, and the other units keep the time of day in a zone.
const (
	Minute Unit = "minute"
	Day    Unit = "day"
	Week   Unit = "week"
	Month  Unit = "month"
)

// MaxStride bounds the Count of a Stride. In minutes it is some 190 years.
const MaxStride = 100_000_000

// shortestSeconds is the least that each unit lasts, give or take a clock change.
var shortestSeconds = map[Unit]int64{Minute: 60, Day: 86400, Week: 7 * 86400, Month: 28 * 86400}

// Add returns the time n units after t, in UTC, as Java's Calendar does. A day that the month lacks becomes its last.
// To prevent an overflow, n is limited to about 20,000 years.
func (u Unit) Add(t time.Time, n int, zone *time.Location) time.Time {
	limit := int(20_000 * 366 * shortestSeconds[Day] / shortestSeconds[u])
	n = max(-limit, min(n, limit))
	switch {
	case n == 0:
		return t.UTC()
	case u == Minute:
		return addSeconds(t, 60*int64(n))
	case u == Week:
		return addDaysAsJava(t, 7*n, zone)
	case u == Day:
		return addDaysAsJava(t, n, zone)
	}
	wall := toWall(t, zone)
	month := time.Date(wall.Year(), wall.Month()+time.Month(n), 1, 0, 0, 0, 0, time.UTC)
	return onDate(month.AddDate(0, 0, min(wall.Day(), daysInMonth(month))-1), wall, zone)
}

// addDaysAsJava gives the times that Oozie gives. It adds days of 24 hours, and then makes up for a change of the clocks
// unless that would alter the date. It differs from CalendarDuration.AddTo only at a time of day that a clock change
// skips or repeats, where the offset at t decides.
func addDaysAsJava(t time.Time, n int, zone *time.Location) time.Time {
	wall, elapsed := toWall(t, zone).AddDate(0, 0, n), t.UTC().AddDate(0, 0, n)
	if moved := wall.Add(-offsetOf(elapsed.In(zone))); toWall(moved, zone).Day() == wall.Day() {
		return moved
	}
	return elapsed
}

// Start returns, in UTC, the local midnight that begins t's day, week or month, moved by n of these units. A week
// begins on Sunday.
func (u Unit) Start(t time.Time, n int, zone *time.Location) time.Time {
	date := toWall(t, zone).Truncate(day)
	switch u {
	case Week:
		date = date.AddDate(0, 0, -int(date.Weekday()))
	case Month:
		date = date.AddDate(0, 0, 1-date.Day())
	default:
	}
	return onDate(u.Add(date, n, time.UTC), time.Time{}, zone)
}

// Stride is the schedule of an Oozie coordinator: From, and the times that lie a multiple of Count units after it. Each
// is computed from From, so a short month has no effect on later times.
type Stride struct {
	From  time.Time `json:"from"`
	Count int       `json:"count"`
	Unit  Unit      `json:"unit"`
}

// At returns the time that lies a number of steps after From.
func (s Stride) At(steps int, zone *time.Location) time.Time {
	const beyondAnyDate = 1 << 35
	return s.Unit.Add(s.From, max(-beyondAnyDate, min(steps, beyondAnyDate))*s.Count, zone)
}

// Index returns the steps to the last time that is no later than t, or -1 if t is before From.
func (s Stride) Index(t time.Time, zone *time.Location) int { return s.in(zone).index(t) }

func (s Stride) in(zone *time.Location) stepped {
	return stepped{s.From, int64(s.Count) * shortestSeconds[s.Unit], func(steps int) time.Time { return s.At(steps, zone) }}
}

func (s Stride) check() error {
	if shortestSeconds[s.Unit] == 0 || s.Count < 1 || s.Count > MaxStride {
		return fmt.Errorf("a schedule cannot step by %d of %.20q: use 1 to %d of minute, day, week or month", s.Count, s.Unit, MaxStride)
	}
	return nil
}

func (s Stride) describe(zone *time.Location) string {
	length := fmt.Sprintf("%d %ss", s.Count, s.Unit)
	switch {
	case s.Unit == Minute:
		length = FormatDuration(time.Duration(s.Count) * time.Minute)
	case s.Count == 1:
		length = string(s.Unit)
	}
	return "every " + length + " from " + s.From.In(zone).Format(time.DateTime)
}
