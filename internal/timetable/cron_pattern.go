package timetable

import (
	"slices"
	"time"

	"github.com/robfig/cron/v3"
)

// pattern is a parsed cron expression: a set of wall times.
type pattern struct {
	// clock finds the month and the time of day. It knows nothing of L, W and #, so it is told to
	// accept any day.
	clock cron.SpecSchedule
	// A date must satisfy one of days, if there are any.
	days []dayRule
	// years lists the allowed years in order. An empty list allows every year.
	years []int
}

func (p *pattern) everyHour() bool { return p.clock.Hour == 1<<24-1 }

// after returns the first match strictly later than wall, or zero if there is none.
func (p *pattern) after(wall time.Time) time.Time {
	for {
		wall = p.clock.Next(wall)
		i, listed := slices.BinarySearch(p.years, wall.Year())
		switch {
		case listed || p.years == nil:
			if p.matchesDay(wall) {
				return wall
			}
			wall = justBefore(wall.Truncate(day).Add(day))
		case i < len(p.years):
			wall = justBefore(time.Date(p.years[i], time.January, 1, 0, 0, 0, 0, time.UTC))
		default:
			return time.Time{}
		}
	}
}

func (p *pattern) matchesDay(date time.Time) bool {
	return len(p.days) == 0 || slices.ContainsFunc(p.days, func(rule dayRule) bool { return rule(date) })
}

// everyCalendar has one year for each of the 14 possible calendars: common and leap years, starting on each weekday.
var everyCalendar = []int{2001, 2002, 2003, 2009, 2010, 2005, 2006, 2024, 2008, 2020, 2004, 2016, 2000, 2012}

// everMatches reports whether any date matches. If none does, pattern.after must not be called: it may never return.
func (p *pattern) everMatches() bool {
	years := p.years
	if years == nil {
		years = everyCalendar
	}
	for _, year := range years {
		for date := time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC); date.Year() == year; date = date.Add(day) {
			if p.clock.Month&(1<<date.Month()) != 0 && p.matchesDay(date) {
				return true
			}
		}
	}
	return false
}
