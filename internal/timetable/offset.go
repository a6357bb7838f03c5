package timetable

import "time"

// Offset returns the logical date that lies d after from, in a zone. An offset that leads from one schedule's ticks to
// another's can miss by an hour when the clocks change in between. It then returns the tick that was meant.
func (t *Timetable) Offset(from time.Time, d CalendarDuration, zone *time.Location) time.Time {
	onClock := func(wall time.Time) time.Time { return fromWall(wall.Add(d.Length()), zone) }
	readings := []time.Time{d.AddTo(from, zone), onClock(toWall(from, zone)), from.Add(d.Length())}
	// A tick for 02:30 fires at 03:30 where the clocks skip that hour, and still stands for 02:30.
	if unmoved := from.Add(offsetOf(from.Add(-day).In(zone))).UTC(); fromWall(unmoved, zone).Equal(from) {
		readings = append(readings, onClock(unmoved))
	}
	for _, date := range readings {
		if d != (CalendarDuration{}) && t.Has(date) {
			return date.UTC()
		}
	}
	return readings[0].UTC()
}
