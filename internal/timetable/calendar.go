package timetable

import (
	"fmt"
	"time"
)

// The functions of this file go by the calendar and the clocks of a time's own zone.

// AddDate is like time.Time.AddDate, but a day that the month lacks becomes the month's last day before days are
// added. A time of day that a clock change skips or repeats is read as CalendarDuration.AddTo reads it.
func AddDate(t time.Time, years, months, days int) time.Time {
	wall := toWall(t, t.Location())
	return moveTo(t, Month.Add(wall, 12*years+months, time.UTC).AddDate(0, 0, days))
}

// WithDay moves t by a number of months and sets its day of the month, keeping the time of day. Day 0 means the last
// day of the month before the target month.
func WithDay(t time.Time, months, day int) time.Time {
	return moveTo(t, toWall(t, t.Location()).AddDate(0, months, day-t.Day()))
}

// moveTo returns the instant at which the clocks of t's zone show wall. If they already show wall at t, it returns t,
// so that a time in a repeated hour does not jump to the other occurrence of that hour.
func moveTo(t, wall time.Time) time.Time {
	if wall.Equal(toWall(t, t.Location())) {
		return t
	}
	return InZone(wall, t.Location())
}

// InZone returns the instant at which the clocks of zone show what wall shows in UTC, as ParseDate would read it.
func InZone(wall time.Time, zone *time.Location) time.Time { return fromWall(wall, zone).In(zone) }

// ClockChange returns how far the clocks of the zone of to have been put forward since from.
func ClockChange(from, to time.Time) time.Duration {
	return offsetOf(to) - offsetOf(from.In(to.Location()))
}

// Truncate is like time.Time.Truncate, but rounds what the clocks show, so that a day begins at local midnight.
func Truncate(t time.Time, size time.Duration) time.Time {
	return roundedTo(t, toWall(t, t.Location()).Truncate(size), size)
}

// Round is like time.Time.Round, but rounds the time that the clocks of t's zone show.
func Round(t time.Time, size time.Duration) time.Time {
	return roundedTo(t, toWall(t, t.Location()).Round(size), size)
}

// roundedTo converts wall, the rounded wall time of t, back to an instant. In an hour that the clocks repeat, a size of
// up to an hour stays in t's occurrence of that hour, and a larger size takes the first occurrence.
func roundedTo(t, wall time.Time, size time.Duration) time.Time {
	moved := t.Add(wall.Sub(toWall(t, t.Location())))
	if size > time.Hour || moved.Before(t) && ClockChange(moved, t) != 0 {
		return firstAt(wall, t.Location())
	}
	return moved
}

// firstAt returns the first instant at which the clocks of zone show wall, or have been put past it.
func firstAt(wall time.Time, zone *time.Location) time.Time {
	p := fixedOffsetFrom(wall.Add(-maxClockChange), zone)
	for !wall.Before(p.end.Add(p.offset)) {
		p = fixedOffsetFrom(p.end, zone)
	}
	return later(p.start, wall.Add(-p.offset)).In(zone)
}

// StartOf returns the first instant of the hour, day, week, month, quarter or year that holds t. A week begins on Monday.
func StartOf(t time.Time, unit string) (time.Time, error) {
	year, month, day := t.Date()
	switch unit {
	case "hour":
		return Truncate(t, time.Hour), nil
	case "day":
	case "week":
		day -= int(t.Weekday()+6) % 7
	case "month":
		day = 1
	case "quarter":
		month, day = month-(month-1)%3, 1
	case "year":
		month, day = time.January, 1
	default:
		return time.Time{}, fmt.Errorf("%.40q is not a unit: use hour, day, week, month, quarter or year", unit)
	}
	return firstAt(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), t.Location()), nil
}
