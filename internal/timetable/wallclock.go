package timetable

import "time"

// A wall time is what a clock in some zone shows, held as a time.Time in UTC. Patterns deal only in
// wall times, because robfig/cron loses and repeats runs around clock changes when it is given a zone.

// maxClockChange is more than any zone has moved its clocks at once. Samoa skipped a whole day.
const maxClockChange = 26 * time.Hour

// fixedOffset is a span of time in which a zone's clocks do not change. It excludes its end.
type fixedOffset struct {
	start, end time.Time
	offset     time.Duration
	// nextOffset applies from end.
	nextOffset time.Duration
}

func fixedOffsetFrom(start time.Time, zone *time.Location) fixedOffset {
	local := start.In(zone)
	_, end := local.ZoneBounds()
	switch {
	case end.IsZero():
		end = later(start, endOfTime).Add(2 * maxClockChange)
	case !end.After(start):
		// Where a zone follows a yearly rule, ZoneBounds ends a leap year a day early.
		end = start.Truncate(day).Add(day)
	}
	return fixedOffset{start: start.UTC(), end: end.UTC(), offset: offsetOf(local), nextOffset: offsetOf(end.In(zone))}
}

func offsetOf(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

// wallEnd is the wall time at which the next span begins. Every earlier wall time is read with p's offset. So a time
// that a clock change skips moves later by the size of the gap, and a repeated time means its second occurrence.
func (p fixedOffset) wallEnd() time.Time { return p.end.Add(p.nextOffset) }

func toWall(t time.Time, zone *time.Location) time.Time { return t.Add(offsetOf(t.In(zone))).UTC() }

// fromWall returns the one instant that a wall time stands for, by the rule of wallEnd.
func fromWall(wall time.Time, zone *time.Location) time.Time {
	p := fixedOffsetFrom(wall.Add(-maxClockChange), zone)
	for !wall.Before(p.wallEnd()) {
		p = fixedOffsetFrom(p.end, zone)
	}
	return wall.Add(-p.offset)
}

// zonedCron is the series of a pattern in a zone. A pattern that names every hour fires whenever the
// clock shows a match: never in a gap, and twice in a repeated hour. Any other fires once for each
// matching wall time.
type zonedCron struct {
	pattern *pattern
	zone    *time.Location
}

func (z zonedCron) after(t time.Time) time.Time {
	t = later(earlier(t, endOfTime), time.Time{}).UTC()
	first := endOfTime.Add(time.Second)
	// A time that was moved out of a gap fires after its span has ended. So the search begins before t, and goes on
	// until no later span can have an earlier match.
	for start := t.Add(-maxClockChange); start.Before(first); {
		p := fixedOffsetFrom(start, z.zone)
		wallEnd := p.wallEnd()
		if z.pattern.everyHour() {
			wallEnd = p.end.Add(p.offset)
		}
		wall := z.pattern.after(later(t, justBefore(p.start)).Add(p.offset))
		if wall.IsZero() && p.start.After(t) {
			break
		}
		if !wall.IsZero() && wall.Before(wallEnd) {
			first = earlier(first, wall.Add(-p.offset))
		}
		start = p.end
	}
	return unlessTooLate(first)
}
