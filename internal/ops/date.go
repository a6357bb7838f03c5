package ops

import (
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// parseSpan parses the date in the request's field called name. A date without a time spans the whole day in the zone.
func parseSpan(name, text, zoneName string) (first, last time.Time, err error) {
	zone, err := timetable.LoadZone(zoneName)
	if err != nil {
		return first, last, err
	}
	first, hasTime, err := timetable.ParseDate(text, zone)
	if err != nil {
		return first, last, invalidf(name, "%s: %w", name, err)
	}
	if hasTime {
		return first, first, nil
	}
	// Compute the next date from noon, and let ParseDate find its start, since daylight saving can skip midnight.
	year, month, day := first.In(zone).Date()
	next, _, err := timetable.ParseDate(time.Date(year, month, day+1, 12, 0, 0, 0, time.UTC).Format(time.DateOnly), zone)
	if err != nil {
		return first, last, invalidf(name, "%s: %q is too far off: use an earlier date", name, text)
	}
	return first, next.Add(-time.Microsecond), nil
}

// endOfSecond extends a whole second to its last microsecond. A manual run's logical date has a fraction of a second,
// which lists do not print, and a time that was copied from a list must still match the run.
func endOfSecond(t time.Time) time.Time {
	if t.Nanosecond() != 0 {
		return t
	}
	return t.Add(time.Second - time.Microsecond)
}

// DateRange is a range of logical dates in the DAG's zone. Both ends are included.
type DateRange struct {
	From string `json:"from" doc:"An ISO date, with or without a time"`
	To   string `json:"to" doc:"Without a time it includes that whole day"`
}

func (r DateRange) parse(graph *dag.Graph) (first, last time.Time, err error) {
	if first, _, err = parseSpan("from", r.From, graph.Schedule.Zone); err != nil {
		return first, last, err
	}
	if _, last, err = parseSpan("to", r.To, graph.Schedule.Zone); err == nil && last.Before(first) {
		err = invalidf("to", "the range ends (%s) before it begins (%s): swap them", r.To, r.From)
	}
	return first.UTC(), last.UTC(), err
}
