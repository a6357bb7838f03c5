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

// UTCCron is the cron of an Oozie coordinator: five fields in Quartz's dialect, where 1 is Sunday, that are matched in
// UTC from From on. A match that comes a day or more after the previous match is moved by the change in the zone's
// daylight saving since From. So a daily or rarer schedule keeps its local time, and a denser one stays on UTC.
type UTCCron struct {
	Expr string    `json:"expr"`
	From time.Time `json:"from"`
}

func splitUTCCron(words []string) (fields, error) {
	if len(words) != 5 {
		return fields{}, fmt.Errorf(fiveFields, len(words))
	}
	hashed := func(item string) bool { return strings.HasPrefix(item, "H") }
	if slices.ContainsFunc(strings.Split(strings.Join(words, ","), ","), hashed) {
		return fields{}, errors.New("this dialect has no H: write a number")
	}
	return quartzFields(slices.Concat([]string{"0"}, words)), nil
}

// utcCronSeries is the series of a UTCCron in a zone.
type utcCronSeries struct {
	pattern *pattern
	from    time.Time
	zone    *time.Location
}

func newUTCCronSeries(c UTCCron, zone *time.Location) (utcCronSeries, error) {
	p, err := parse("cron", c.Expr, "", splitUTCCron)
	return utcCronSeries{pattern: p, from: c.From.UTC(), zone: zone}, err
}

func (s utcCronSeries) matchAfter(t time.Time) time.Time {
	return s.pattern.after(later(t, justBefore(s.from)).UTC())
}

// fire returns the time at which a match fires, which a change in daylight saving may have moved.
func (s utcCronSeries) fire(match time.Time) time.Time {
	then, now, dayBefore := s.from.In(s.zone), match.In(s.zone), match.Add(-day)
	// Oozie counts the minute before from as a match.
	if then.IsDST() == now.IsDST() || dayBefore.Before(s.from.Add(-time.Minute)) || s.matchAfter(dayBefore).Before(match) {
		return match
	}
	return match.Add(max(-maxSaving, min(offsetOf(then)-offsetOf(now), maxSaving)))
}

func (s utcCronSeries) after(t time.Time) time.Time {
	t = earlier(t, endOfTime)
	// Daylight saving moves only matches that are at least a day apart. So three candidates suffice: an earlier match
	// that may have been moved past t, and the next two matches after t.
	next, first := s.matchAfter(t), endOfTime.Add(time.Second)
	for _, match := range []time.Time{s.matchAfter(t.Add(-maxSaving)), next, s.matchAfter(next)} {
		if fire := s.fire(match); fire.After(t) {
			first = earlier(first, fire)
		}
	}
	return unlessTooLate(first)
}

// count returns how many matches fire no later than t.
func (s utcCronSeries) count(t time.Time) int {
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
