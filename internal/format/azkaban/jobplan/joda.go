package jobplan

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// newDate evaluates new("org.joda.time.DateTime", ...). It returns now, or the given epoch milliseconds or ISO date.
func newDate(args []value, now time.Time) (value, error) {
	if len(args) == 0 || args[0] != "org.joda.time.DateTime" {
		return nil, errors.New("new makes no class but org.joda.time.DateTime")
	}
	if len(args) == 1 {
		return checkYear(now)
	}
	if millis, ok := args[1].(int64); ok && len(args) == 2 {
		return checkYear(time.UnixMilli(millis).In(now.Location()))
	}
	if text, ok := args[1].(string); ok && len(args) == 2 {
		if t, err := time.Parse(time.RFC3339, text); err == nil {
			return checkYear(t.In(now.Location()))
		}
		for _, layout := range []string{time.DateOnly, "2006-01-02T15:04:05"} {
			if wall, err := time.Parse(layout, text); err == nil {
				return checkYear(inZone(wall, now.Location()))
			}
		}
	}
	return nil, errors.New("a DateTime is made from nothing, from epoch milliseconds or from an ISO date such as 2024-01-31")
}

func checkYear(t time.Time) (value, error) {
	if t.Year() < 1 || t.Year() > 9999 {
		return nil, errors.New("a date falls outside the years 1 to 9999")
	}
	return t, nil
}

func callDate(t time.Time, name string, args []value) (value, error) {
	if name == "toString" && len(args) == 1 {
		if pattern, ok := args[0].(string); ok {
			return formatDate(t, pattern)
		}
	}
	n, ok := ints(args)
	switch {
	case !ok:
		return nil, unsupportedMethod(name)
	case len(n) == 0:
		return readDate(t, name)
	case len(n) == 1:
		return changeDate(t, name, n[0])
	case len(n) == 3 && name == "withDate":
		return setFields(t, []string{"Year", "MonthOfYear", "DayOfMonth"}, n)
	case len(n) == 4 && name == "withTime":
		return setFields(t, []string{"HourOfDay", "MinuteOfHour", "SecondOfMinute", "MillisOfSecond"}, n)
	default:
		return nil, unsupportedMethod(name)
	}
}

// readDate calls a method of DateTime that takes no arguments.
func readDate(t time.Time, name string) (value, error) {
	switch name {
	case "getMillis":
		return t.UnixMilli(), nil
	case "withTimeAtStartOfDay":
		return inZone(time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC), t.Location()), nil
	case "dayOfMonth", "dayOfWeek", "dayOfYear", "monthOfYear":
		return dateProperty{t, strings.ToUpper(name[:1]) + name[1:]}, nil
	}
	if fieldName, ok := strings.CutPrefix(name, "get"); ok {
		if f, ok := fieldOf(t, fieldName); ok {
			return int64(f.value), nil
		}
	}
	return nil, unsupportedMethod(name)
}

// changeDate calls a method of DateTime that takes one number: withX, plusX or minusX.
func changeDate(t time.Time, name string, n int) (value, error) {
	if fieldName, ok := strings.CutPrefix(name, "with"); ok {
		if _, ok := fieldOf(t, fieldName); ok {
			return setFields(t, []string{fieldName}, []int{n})
		}
	}
	for prefix, sign := range map[string]int{"plus": 1, "minus": -1} {
		if unit, ok := strings.CutPrefix(name, prefix); ok {
			if shifted, ok := plus(t, unit, sign*n); ok {
				return checkYear(shifted)
			}
		}
	}
	return nil, unsupportedMethod(name)
}

// A dateField is one field of a date, with the range of values that it can have on that date.
type dateField struct {
	value, minimum, maximum int
	unit                    string
}

func fieldOf(t time.Time, name string) (dateField, bool) {
	weekYear, week := t.ISOWeek()
	_, weeks := time.Date(weekYear, time.December, 28, 0, 0, 0, 0, time.UTC).ISOWeek()
	field, known := map[string]dateField{
		"Year":           {t.Year(), 1, 9999, "Years"},
		"MonthOfYear":    {int(t.Month()), 1, 12, "Months"},
		"WeekOfWeekyear": {week, 1, weeks, "Weeks"},
		"DayOfYear":      {t.YearDay(), 1, lastOfMonth(t.Year(), time.December).YearDay(), "Days"},
		"DayOfMonth":     {t.Day(), 1, lastOfMonth(t.Year(), t.Month()).Day(), "Days"},
		"DayOfWeek":      {java.DayOfWeek(t), 1, 7, "Days"},
		"HourOfDay":      {t.Hour(), 0, 23, "Hours"},
		"MinuteOfHour":   {t.Minute(), 0, 59, "Minutes"},
		"SecondOfMinute": {t.Second(), 0, 59, "Seconds"},
		"MillisOfSecond": {java.Millis(t), 0, 999, "Millis"},
	}[name]
	return field, known
}

func setFields(t time.Time, names []string, values []int) (value, error) {
	wall := wallClock(t)
	for i, name := range names {
		f, _ := fieldOf(wall, name)
		if values[i] < f.minimum || values[i] > f.maximum {
			return nil, fmt.Errorf("%s must be from %d to %d", name, f.minimum, f.maximum)
		}
		wall, _ = plus(wall, f.unit, values[i]-f.value)
	}
	// If the new time occurs twice because the clocks go back, Joda keeps the UTC offset of the original time.
	if same := t.Add(wall.Sub(wallClock(t))); wallClock(same).Equal(wall) {
		return checkYear(same)
	}
	return checkYear(inZone(wall, t.Location()))
}

// A dateProperty is what dayOfMonth() and similar methods return. Projects use it to find the last day of a month.
type dateProperty struct {
	date time.Time
	name string
}

func (p dateProperty) call(name string, args []value) (value, error) {
	f, _ := fieldOf(p.date, p.name)
	switch {
	case name == "withMinimumValue" && len(args) == 0:
		return setFields(p.date, []string{p.name}, []int{f.minimum})
	case name == "withMaximumValue" && len(args) == 0:
		return setFields(p.date, []string{p.name}, []int{f.maximum})
	default:
		return nil, unsupportedMethod(name)
	}
}

// formatDate prints t by a Joda pattern.
func formatDate(t time.Time, pattern string) (value, error) {
	text, err := java.FormatJodaDate(t, pattern)
	if unknown, ok := errors.AsType[*java.PatternError](err); ok {
		return nil, &tokenError{"the date pattern has an unknown letter; put plain text in single quotes", unknown.Letters}
	}
	return checkLength(text)
}

// plus adds n units as Joda does: days and longer units keep the time of day, and shorter ones are elapsed time.
func plus(t time.Time, unit string, n int) (time.Time, bool) {
	if length, isElapsed := elapsedUnits[unit]; isElapsed {
		// The sum is in milliseconds, because a Duration overflows after 292 years.
		return time.UnixMilli(t.UnixMilli() + int64(n)*length.Milliseconds()).In(t.Location()), true
	}
	length, known := calendarUnits[unit]
	if !known || n == 0 {
		return t, known
	}
	return inZone(timetable.Month.Add(wallClock(t), n*length.months, time.UTC).AddDate(0, 0, n*length.days), t.Location()), true
}

var (
	elapsedUnits  = map[string]time.Duration{"Hours": time.Hour, "Minutes": time.Minute, "Seconds": time.Second, "Millis": time.Millisecond}
	calendarUnits = map[string]struct{ months, days int }{"Years": {months: 12}, "Months": {months: 1}, "Weeks": {days: 7}, "Days": {days: 1}}
)

func lastOfMonth(year int, month time.Month) time.Time {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC)
}

// wallClock returns what t's clock shows, as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// inZone returns the time at which the clocks in zone show wall. As in Joda, a time that occurs twice means its first
// occurrence, and a time that the clocks skip moves forward. time.Date promises neither.
func inZone(wall time.Time, zone *time.Location) time.Time {
	withOffsetOf := func(days int) time.Time {
		_, offset := wall.AddDate(0, 0, days).In(zone).Zone()
		return wall.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	before, after := withOffsetOf(-1), withOffsetOf(1)
	if !wallClock(before).Equal(wall) && wallClock(after).Equal(wall) {
		return after
	}
	return before
}
