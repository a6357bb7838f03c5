package timetable

import (
	"fmt"
	"time"
)

// resolution is the precision of fire times, so that a fire time comes back from a database unchanged.
const resolution = time.Millisecond

const day = 24 * time.Hour

// endOfTime is the last second that RFC 3339 can write.
var endOfTime = time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)

// series is a set of times after the zero time and up to endOfTime.
type series interface {
	// after returns, in UTC, the first time strictly later than t, or zero if there is none.
	after(t time.Time) time.Time
}

// latest returns the last time of s that is no later than t, or zero if there is none. A series only
// looks forward, so it reaches ever further back until it finds a time, and then bisects.
func latest(s series, t time.Time) time.Time {
	t = earlier(t, endOfTime)
	within := func(fire time.Time) bool { return !fire.IsZero() && !fire.After(t) }

	// No time of s lies in (high, t]. high is in Unix milliseconds, since a Duration spans only 292 years.
	high := t.UnixMilli()
	var found time.Time
	for reach := int64(1000); ; reach *= 8 {
		from := time.UnixMilli(high - reach)
		if found = s.after(from); within(found) {
			break
		}
		if from.Before(time.Time{}) {
			return time.Time{}
		}
		high -= reach
	}
	for next := s.after(found); within(next); next = s.after(found) {
		found = next
		middle := (found.UnixMilli() + high) / 2
		if fire := s.after(time.UnixMilli(middle)); within(fire) {
			found = fire
		} else {
			high = middle
		}
	}
	return found
}

type union []series

func (u union) after(t time.Time) time.Time {
	var first time.Time
	for _, s := range u {
		if fire := s.after(t); first.IsZero() || !fire.IsZero() && fire.Before(first) {
			first = fire
		}
	}
	return first
}

type once time.Time

func (o once) after(t time.Time) time.Time {
	if time.Time(o).After(t) {
		return time.Time(o)
	}
	return time.Time{}
}

// withSkipDates holds the times of another series, except for those on certain dates.
type withSkipDates struct {
	all  series
	zone *time.Location
	// dates are midnights in UTC.
	dates map[time.Time]bool
}

func withoutDates(all series, dates []string, zone *time.Location) (series, error) {
	if len(dates) == 0 {
		return all, nil
	}
	s := withSkipDates{all: all, zone: zone, dates: make(map[time.Time]bool, len(dates))}
	for _, text := range dates {
		date, err := time.Parse(time.DateOnly, text)
		if err != nil {
			return nil, fmt.Errorf("skip date %.40q is not a day: write year-month-day, such as 2026-12-25", text)
		}
		s.dates[date.UTC()] = true
	}
	return s, nil
}

func (s withSkipDates) after(t time.Time) time.Time {
	for {
		fire := s.all.after(t)
		if fire.IsZero() {
			return fire
		}
		p := fixedOffsetFrom(fire, s.zone)
		date := fire.Add(p.offset).Truncate(day)
		if !s.dates[date] {
			return fire
		}
		// Skip to the end of the day. Stop at a clock change before then, since the day then ends at another instant.
		t = justBefore(earlier(date.Add(day-p.offset), p.end))
	}
}

func justBefore(t time.Time) time.Time { return t.Add(-time.Nanosecond) }

// unlessTooLate returns the zero time, which ends a series, in place of a time after endOfTime.
func unlessTooLate(t time.Time) time.Time {
	if t.After(endOfTime) {
		return time.Time{}
	}
	return t
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
