package timetable

import (
	"fmt"
	"sort"
	"strconv"
	"time"
)

const (
	// maxPeriodCount keeps a period in hours within a Duration.
	maxPeriodCount = 1_000_000
	// monthsPerCycle is the number of months after which the Gregorian calendar repeats.
	monthsPerCycle = 400 * 12
)

// newPeriodic returns the times that lie a period, such as 3M, apart, beginning with first. Hours, minutes and seconds
// are elapsed time, and the longer units keep the time of day in zone.
func newPeriodic(text string, first time.Time, keepsDay bool, zone *time.Location) (series, error) {
	count, err := strconv.Atoi(text[:len(text)-1])
	unit := text[len(text)-1]
	months, days := count*map[byte]int{'y': 12, 'M': 1}[unit], count*map[byte]int{'w': 7, 'd': 1}[unit]
	seconds := int64(count) * map[byte]int64{'h': 3600, 'm': 60, 's': 1}[unit]
	switch {
	case err != nil || count < 1 || count > maxPeriodCount || months+days == 0 && seconds == 0:
		return nil, fmt.Errorf("%.40q is not a period: write a number from 1 to %d and one of y, M (months), w, d, h, m (minutes) and s, such as 3M", text, maxPeriodCount)
	case seconds > 0:
		return stepped{first, seconds, func(steps int) time.Time { return addSeconds(first, int64(steps)*seconds) }}, nil
	case days > 0:
		return stepped{first, int64(days) * shortestSeconds[Day], func(steps int) time.Time {
			return CalendarDuration{Days: steps * days}.AddTo(first, zone).UTC()
		}}, nil
	case keepsDay:
		return Stride{From: first, Count: months, Unit: Month}.in(zone), nil
	}
	// Each step starts from the previous date, so once February has turned the 31st into the 28th, it stays the 28th.
	wall := toWall(first, zone)
	return stepped{first, int64(months) * shortestSeconds[Month], func(steps int) time.Time {
		year, month, date := wall.Date()
		for i := 1; date > 28 && i <= min(steps, monthsPerCycle); i++ {
			date = min(date, time.Date(year, month+time.Month(i*months+1), 0, 0, 0, 0, 0, time.UTC).Day())
		}
		return onDate(time.Date(year, month+time.Month(steps*months), date, 0, 0, 0, 0, time.UTC), wall, zone)
	}}, nil
}

func addSeconds(t time.Time, seconds int64) time.Time {
	return time.Unix(t.Unix()+seconds, int64(t.Nanosecond())).UTC() // A Duration ends at 292 years.
}

// stepped is a series whose nth time can be computed directly, so that a time is found by binary search.
type stepped struct {
	first time.Time
	// shortest is the least that a step lasts, in seconds, give or take a clock change.
	shortest int64
	// at returns the time that lies one or more steps after first.
	at func(steps int) time.Time
}

// index returns the number of steps to the last time that is no later than t, or -1 if t is before the first.
func (s stepped) index(t time.Time) int {
	if t.Before(s.first) {
		return -1
	}
	t = earlier(t, endOfTime)
	enough := int((t.Unix()-s.first.Unix())/s.shortest) + 3
	return sort.Search(enough, func(i int) bool { return s.at(1 + i).After(t) })
}

func (s stepped) after(t time.Time) time.Time {
	if t.Before(s.first) {
		return unlessTooLate(s.first.UTC())
	}
	return unlessTooLate(s.at(s.index(t) + 1))
}

// onDate returns the instant in zone that has the date of midnight and the time of day of wall. Both are wall times.
func onDate(midnight, wall time.Time, zone *time.Location) time.Time {
	if midnight.After(endOfTime.Add(day)) {
		return midnight
	}
	return fromWall(midnight.Add(wall.Sub(wall.Truncate(day))), zone)
}
