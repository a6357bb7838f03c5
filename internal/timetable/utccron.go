package timetable

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"
)

// maxSaving is the most by which daylight saving moves a clock.
const maxSaving = 2 * time.Hour

// UTCCron is five fields in Quartz's dialect, where 1 is Sunday, that are matched in UTC from From on. A match that
// follows a day or more without one is moved by the change in the zone's daylight saving since From. So a daily or
// rarer schedule keeps its local time, and a denser one stays on UTC.
type UTCCron struct {
	Expr string    `json:"expr"`
	From time.Time `json:"from"`
}

func splitUTCCron(words []string) (fields, error) {
	if len(words) != 5 {
		return fields{}, fmt.Errorf("expected 5 fields and found %d: write minute, hour, day of month, month "+
			`and day of week, as in "30 2 * * *"`, len(words))
	}
	hashed := func(item string) bool { return strings.HasPrefix(item, "H") }
	if slices.ContainsFunc(strings.Split(strings.Join(words, ","), ","), hashed) {
		return fields{}, errors.New("this dialect has no H: write a number")
	}
	f := fields{
		minute: words[0], hour: words[1], monthDay: words[2], month: words[3], weekday: words[4],
		second: "0", year: "*", weekdays: quartzWeekdays,
	}
	if f.weekday == "L" {
		f.weekday = "SAT"
	}
	return f, nil
}

// shifting is the series of a UTCCron in a zone.
type shifting struct {
	pattern *pattern
	from    time.Time
	zone    *time.Location
}

func newShifting(c UTCCron, zone *time.Location) (shifting, error) {
	p, err := parse("cron", c.Expr, "", splitUTCCron)
	return shifting{pattern: p, from: c.From.UTC(), zone: zone}, err
}

func (s shifting) matchAfter(t time.Time) time.Time {
	return s.pattern.after(later(t, justBefore(s.from)).UTC())
}

// fire returns the time for which a match stands.
func (s shifting) fire(match time.Time) time.Time {
	then, now, dayBefore := s.from.In(s.zone), match.In(s.zone), match.Add(-day)
	// The minute before from counts as a match.
	if then.IsDST() == now.IsDST() || dayBefore.Before(s.from.Add(-time.Minute)) || s.matchAfter(dayBefore).Before(match) {
		return match
	}
	return match.Add(max(-maxSaving, min(offsetOf(then)-offsetOf(now), maxSaving)))
}

func (s shifting) after(t time.Time) time.Time {
	t = earlier(t, endOfTime)
	// Matches that move are a day apart. One may have moved past t, or else the next may have moved, either way.
	next, first := s.matchAfter(t), endOfTime.Add(time.Second)
	for _, match := range []time.Time{s.matchAfter(t.Add(-maxSaving)), next, s.matchAfter(next)} {
		if fire := s.fire(match); fire.After(t) {
			first = earlier(first, fire)
		}
	}
	if first.After(endOfTime) {
		return time.Time{}
	}
	return first
}

// count returns how many matches fire no later than t.
func (s shifting) count(t time.Time) int {
	t = earlier(t, endOfTime)
	perDay := bits.OnesCount64(s.pattern.clock.Minute) * bits.OnesCount64(s.pattern.clock.Hour)
	count := 0
	for match := s.matchAfter(time.Time{}); !match.After(t.Add(maxSaving)); match = s.matchAfter(match) {
		date := match.Truncate(day)
		if end := date.Add(day); !date.Before(s.from) && end.Before(t.Add(-maxSaving)) {
			count, match = count+perDay, justBefore(end)
		} else if !s.fire(match).After(t) {
			count++
		}
	}
	return count
}
