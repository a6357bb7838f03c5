package timetable

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// dateAndClock splits text into a date of eight digits or three fields, and a time of day.
var dateAndClock = lazy.Regexp(`^(\d{8}|(?:[A-Z]{3}, )?(?:\d+|[A-Z]+)[-/., ]+(?:\d+|[A-Z]+)[-/., ]+\d+)(?:(T|,? )(.*))?$`)

// ParseDate reads a date that has one meaning, such as 2026-01-05, 2026/01/05 or 5 Jan 2026, with or without a time,
// and returns it in zone. Text that has no Z or offset is read in zone; around a clock change it means the instant at
// which a daily cron for that time fires. Without a time it means the start of the day.
func ParseDate(text string, zone *time.Location) (t time.Time, hasTime bool, err error) {
	parts := dateAndClock().FindStringSubmatch(strings.ToUpper(strings.TrimSpace(text)))
	if parts == nil {
		return time.Time{}, false, dateError(text, errDateForm)
	}
	clock, hasTime := strings.TrimSpace(parts[3]), parts[2] != ""
	if t, err = parseDay(parts[1]); err != nil {
		return time.Time{}, false, dateError(text, err)
	}
	if !hasTime {
		t = fromWall(t, zone)
	} else if t, err = withClock(t, clock, zone); err != nil {
		return time.Time{}, false, dateError(text, err)
	}
	// The zero time is refused, since callers use it to mean that no date is set.
	if !t.After(time.Time{}) || t.Truncate(time.Second).After(endOfTime) {
		return time.Time{}, false, fmt.Errorf("%.40q is too far off: use a date after 0001-01-01 and before the year 10000 in UTC", text)
	}
	return t.In(zone), hasTime, nil
}

// parseDay reads a date without a time. It refuses an ambiguous date such as 01/02/2026, but accepts 13/02/2026.
func parseDay(text string) (time.Time, error) {
	fields := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("-/., ", r) })
	text = strings.Join(fields, " ")
	if len(fields) != 3 || len(fields[0]) > 2 || len(fields[1]) > 2 {
		return parseAny(text, "2006 1 2", "20060102", "2006 Jan 2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "Mon 2 Jan 2006")
	}
	if len(fields[2]) != 4 {
		return time.Time{}, fmt.Errorf("its year needs four digits; %w", errDateForm)
	}
	dayFirst, dayErr := parseAny(text, "2 1 2006")
	monthFirst, monthErr := parseAny(text, "1 2 2006")
	switch mayBeDayFirst, mayBeMonthFirst := dayErr == nil, monthErr == nil; {
	case !mayBeDayFirst && !mayBeMonthFirst:
		return time.Time{}, fmt.Errorf("no month has such a day; %w", errDateForm)
	case !mayBeDayFirst:
		return monthFirst, nil
	case !mayBeMonthFirst || dayFirst.Equal(monthFirst):
		return dayFirst, nil
	default:
		return time.Time{}, fmt.Errorf("it is ambiguous, since the day or the month may come first: write %s for %s, or %s for %s",
			dayFirst.Format(time.DateOnly), dayFirst.Format("2 January"), monthFirst.Format(time.DateOnly), monthFirst.Format("2 January"))
	}
}

// ParseTimeOfDay reads 06:30 or 06:30:15, and returns it in the layout time.TimeOnly.
func ParseTimeOfDay(text string) (string, bool) {
	clock, err := parseAny(text, "15:04", time.TimeOnly)
	return clock.Format(time.TimeOnly), err == nil
}

// withClock returns the instant at a time of day, perhaps with an offset, on date.
func withClock(date time.Time, text string, zone *time.Location) (time.Time, error) {
	clockText, offsetText := text, ""
	if i := strings.IndexAny(text, "ZUG+-"); i >= 0 {
		clockText, offsetText = strings.TrimSpace(text[:i]), text[i:]
	}
	clock, err := parseAny(clockText, "15:04:05", "15:04", "15", "150405", "1504", "3:04:05 PM", "3:04 PM", "3:04PM")
	if err != nil {
		return time.Time{}, err
	}
	wall := date.Add(clock.Sub(clock.Truncate(day)))
	if offsetText == "" {
		return fromWall(wall, zone), nil
	}
	offset, err := parseAny(offsetText, "Z07:00", "Z0700", "Z07", "UTC", "GMT")
	return wall.Add(-offsetOf(offset)), err
}

var errDateForm = errors.New("write year-month-day, such as 2026-01-31, 2026-01-31 14:30 or 2026-01-31T14:30:00Z")

// parseAny reads text by the first layout that fits it.
func parseAny(text string, layouts ...string) (time.Time, error) {
	cause := errDateForm
	for _, layout := range layouts {
		t, err := time.ParseInLocation(layout, text, time.UTC)
		if err == nil {
			return t, nil
		}
		if parseErr, ok := errors.AsType[*time.ParseError](err); ok && strings.HasSuffix(parseErr.Message, "out of range") {
			cause = fmt.Errorf("%s; %w", strings.TrimPrefix(parseErr.Message, ": "), errDateForm)
		}
	}
	return time.Time{}, cause
}

func dateError(text string, cause error) error {
	return fmt.Errorf("%.40q is not a date: %w", text, cause)
}
