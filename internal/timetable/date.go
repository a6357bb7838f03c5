package timetable

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// ParseDate reads an ISO date, with or without a time, and returns it in zone. Text that has no Z
// or offset is read in zone; around a clock change it means the instant at which a daily cron for
// that time fires. Without a time it means the start of the day.
func ParseDate(text string, zone *time.Location) (t time.Time, hasTime bool, err error) {
	date, clock := strings.ToUpper(strings.TrimSpace(text)), ""
	if i := strings.IndexAny(date, "T "); i >= 0 {
		date, clock, hasTime = date[:i], strings.TrimSpace(date[i+1:]), true
	}
	t, err = parseAny(date, "2006-1-2", "20060102")
	if err != nil {
		return time.Time{}, false, dateError(text, err)
	}
	if !hasTime {
		t = fromWall(t, zone)
	} else if t, err = withClock(t, clock, zone); err != nil {
		return time.Time{}, false, dateError(text, err)
	}
	// The zero time stands for no date at all.
	if !t.After(time.Time{}) || t.Truncate(time.Second).After(endOfTime) {
		return time.Time{}, false, fmt.Errorf("%.40q is too far off: use a date after 0001-01-01 and before the year 10000 in UTC", text)
	}
	return t.In(zone), hasTime, nil
}

// ParseTimeOfDay reads 06:30 or 06:30:15, and returns it in the layout time.TimeOnly.
func ParseTimeOfDay(text string) (string, bool) {
	clock, err := parseAny(text, "15:04", time.TimeOnly)
	return clock.Format(time.TimeOnly), err == nil
}

// withClock returns the instant at a time of day, perhaps with an offset, on date.
func withClock(date time.Time, text string, zone *time.Location) (time.Time, error) {
	clockText, offsetText := text, ""
	if i := strings.IndexAny(text, "ZU+-"); i >= 0 {
		clockText, offsetText = strings.TrimSpace(text[:i]), text[i:]
	}
	clock, err := parseAny(clockText, "15:04:05", "15:04", "15", "150405", "1504")
	if err != nil {
		return time.Time{}, err
	}
	wall := date.Add(clock.Sub(clock.Truncate(day)))
	if offsetText == "" {
		return fromWall(wall, zone), nil
	}
	offset, err := parseAny(offsetText, "Z07:00", "Z0700", "Z07", "UTC")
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
