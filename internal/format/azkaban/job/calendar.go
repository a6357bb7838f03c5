package job

import "time"

// shift adds n units as Joda does: days and longer units keep the time of day,
// and shorter ones are elapsed time.
func shift(t time.Time, unit string, n int) (time.Time, bool) {
	elapsed := func(step time.Duration) (time.Time, bool) {
		// In milliseconds, because a Duration overflows after 292 years.
		return time.UnixMilli(t.UnixMilli() + int64(n)*step.Milliseconds()).In(t.Location()), true
	}
	wall := wallClock(t)
	switch unit {
	case "Years":
		wall = addMonths(wall, 12*n)
	case "Months":
		wall = addMonths(wall, n)
	case "Weeks":
		wall = wall.AddDate(0, 0, 7*n)
	case "Days":
		wall = wall.AddDate(0, 0, n)
	case "Hours":
		return elapsed(time.Hour)
	case "Minutes":
		return elapsed(time.Minute)
	case "Seconds":
		return elapsed(time.Second)
	case "Millis":
		return elapsed(time.Millisecond)
	default:
		return t, false
	}
	if n == 0 {
		return t, true
	}
	return inZone(wall, t.Location()), true
}

// addMonths stops at the end of a shorter month, where AddDate would run over.
func addMonths(wall time.Time, n int) time.Time {
	last := lastOfMonth(wall.Year(), wall.Month()+time.Month(n))
	return wall.AddDate(0, n, min(0, last.Day()-wall.Day()))
}

func lastOfMonth(year int, month time.Month) time.Time {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC)
}

// wallClock returns what t's clock shows, as a time in UTC.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// inZone undoes wallClock. A time that comes twice is the first, and one that is
// skipped moves forward; time.Date promises neither.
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

// dayOfWeek counts from Monday, 1, to Sunday, 7.
func dayOfWeek(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }

func millisOfSecond(t time.Time) int { return t.Nanosecond() / int(time.Millisecond) }
