package timetable

import (
	"fmt"
	"strings"
	"time"
)

// dayRule is one item of a day field. It reports whether a wall time is on one of its days.
type dayRule func(date time.Time) bool

// monthDayRule reads an item of the day of month field, which also knows L (the last day), L-3
// (three days before it), and either of those or a number followed by W (the nearest weekday).
func monthDayRule(f field, item, seed string) (dayRule, error) {
	base, onWeekday := strings.CutSuffix(item, "W")
	if !onWeekday && !strings.HasPrefix(base, "L") {
		values, err := f.values(item, seed)
		bits := bitSet(values)
		return func(date time.Time) bool { return bits&(1<<date.Day()) != 0 }, err
	}

	n, ok := numberIn(base, f.first, f.last)
	back, fromEnd := strings.CutPrefix(base, "L-")
	switch {
	case base == "L":
		n, ok, fromEnd = 0, true, true
	case fromEnd:
		n, ok = numberIn(back, 0, f.last-1)
	}
	if !ok {
		return nil, fmt.Errorf("%q cannot be read: write L for the last day, L-3 for three days before it, "+
			"LW for the last weekday or 15W for the weekday nearest the 15th", item)
	}
	return func(date time.Time) bool {
		target := n
		if fromEnd {
			target = daysInMonth(date) - n
		}
		if onWeekday && 1 <= target && target <= daysInMonth(date) {
			target = nearestWeekday(date, target)
		}
		return date.Day() == target
	}, nil
}

// nearestWeekday returns the day from Monday to Friday, in the month of date, that is nearest to target.
func nearestWeekday(date time.Time, target int) int {
	switch weekday := date.AddDate(0, 0, target-date.Day()).Weekday(); {
	case weekday == time.Saturday && target == 1:
		return target + 2
	case weekday == time.Saturday:
		return target - 1
	case weekday == time.Sunday && target == daysInMonth(date):
		return target - 2
	case weekday == time.Sunday:
		return target + 1
	default:
		return target
	}
}

// weekdayRule reads an item of the day of week field, which also knows FRI#2 (the second Friday of
// the month), and L5 or 5L (the last).
func weekdayRule(f field, item, seed string) (dayRule, error) {
	inWeek := func(time.Time) bool { return true }
	base, nthText, counted := strings.Cut(item, "#")
	switch {
	case counted:
		nth, ok := numberIn(nthText, 1, 5)
		if !ok {
			return nil, fmt.Errorf("%q cannot be read: put 1-5 after #, as in FRI#2 for the second Friday", item)
		}
		inWeek = func(date time.Time) bool { return (date.Day()+6)/7 == nth }
	case item == "L":
		return nil, fmt.Errorf("%q needs a day: write FRIL for the last Friday of the month", item)
	case strings.HasPrefix(item, "L"), strings.HasSuffix(item, "L"):
		base = strings.Trim(item, "L")
		inWeek = func(date time.Time) bool { return date.Day()+7 > daysInMonth(date) }
	}
	values, err := f.values(base, seed)
	bits := bitSet(values) >> f.first
	return func(date time.Time) bool { return bits&(1<<date.Weekday()) != 0 && inWeek(date) }, err
}

func daysInMonth(date time.Time) int {
	return time.Date(date.Year(), date.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()
}
