package timetable

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDue(t *testing.T) {
	// today reads a time of day; "" is the zero time.
	today := func(clock string) time.Time {
		if clock == "" {
			return time.Time{}
		}
		return at("2025-01-05 " + clock)
	}
	for name, c := range map[string]struct {
		catchup                 Catchup
		start, end              string
		last, since, awake, now string
		limit                   int
		run                     []string
		dropped                 [2]string
	}{
		"a new DAG starts nothing from the past":  {start: "01:00", since: "10:30", awake: "00:00", now: "10:59", limit: 9},
		"none drops all that an outage missed":    {catchup: CatchupNone, last: "07:00", since: "01:00", awake: "10:02", now: "10:02", limit: 9, dropped: [2]string{"08:00", "10:00"}},
		"none runs a tick that is a minute late":  {catchup: CatchupNone, last: "07:00", since: "01:00", awake: "10:01", now: "10:01", limit: 9, run: []string{"10:00"}, dropped: [2]string{"08:00", "09:00"}},
		"a tick is due at its very time":          {since: "10:30", now: "11:00", limit: 9, run: []string{"11:00"}},
		"a tick that has run is not due again":    {last: "11:00", since: "10:30", now: "11:00", limit: 9},
		"a clock that went back starts nothing":   {last: "11:00", since: "10:30", now: "09:00", limit: 9},
		"live ticks all run, up to the limit":     {last: "07:00", since: "01:00", now: "10:30", limit: 2, run: []string{"08:00", "09:00"}},
		"unpausing after a slot starts nothing":   {last: "08:00", since: "10:30", now: "10:30", limit: 9, dropped: [2]string{"09:00", "10:00"}},
		"downtime runs the newest missed tick":    {last: "06:00", since: "01:00", awake: "10:30", now: "10:30", limit: 9, run: []string{"10:00"}, dropped: [2]string{"07:00", "09:00"}},
		"a missed tick runs before the live ones": {last: "08:00", since: "01:00", awake: "10:30", now: "11:00", limit: 9, run: []string{"10:00", "11:00"}, dropped: [2]string{"09:00", "09:00"}},
		"downtime before the first run":           {since: "07:30", awake: "10:30", now: "10:30", limit: 9, run: []string{"10:00"}, dropped: [2]string{"08:00", "09:00"}},
		"no room keeps the newest missed tick":    {last: "06:00", since: "01:00", awake: "10:30", now: "10:30", dropped: [2]string{"07:00", "09:00"}},
		"an ended schedule catches nothing up":    {end: "08:00", last: "06:00", since: "01:00", awake: "10:30", now: "10:30", limit: 9, dropped: [2]string{"07:00", "08:00"}},
		"latest runs a tick missed while paused":  {catchup: CatchupLatest, last: "08:00", since: "10:30", now: "10:30", limit: 9, run: []string{"10:00"}, dropped: [2]string{"09:00", "09:00"}},
		"latest drops nothing of a new DAG":       {catchup: CatchupLatest, start: "01:00", since: "10:30", now: "10:30", limit: 9, run: []string{"10:00"}},
		"all runs the oldest since the start":     {catchup: CatchupAll, start: "01:00", since: "10:30", now: "10:30", limit: 2, run: []string{"01:00", "02:00"}},
		"all goes on from the last":               {catchup: CatchupAll, start: "01:00", last: "09:00", since: "10:30", now: "10:30", limit: 9, run: []string{"10:00"}},
		"all without a start begins when seen":    {catchup: CatchupAll, since: "08:30", awake: "10:30", now: "10:30", limit: 9, run: []string{"09:00", "10:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			table := build(t, Spec{Crons: crons("@hourly"), Catchup: c.catchup, Start: today(c.start), End: today(c.end)})
			due := table.Due(Cursor{Last: today(c.last), Since: today(c.since), Awake: today(c.awake)}, today(c.now), c.limit)
			var want []time.Time
			for _, clock := range c.run {
				want = append(want, today(clock))
			}
			assert.Equal(t, want, fireTimes(due.Ticks))
			assert.Equal(t, Span{today(c.dropped[0]), today(c.dropped[1])}, due.Dropped)
		})
	}
}

func TestDailyEditedToHourlyFirstFiresAtTheNextHour(t *testing.T) {
	hourly := build(t, Spec{Crons: crons("@hourly")})
	cursor := Cursor{Last: at("2025-01-05"), Since: at("2025-01-05 10:30"), Awake: at("2025-01-01")}
	assert.Empty(t, hourly.Due(cursor, at("2025-01-05 10:59:59"), 99).Ticks)
	assert.Equal(t, times("2025-01-05 11:00"), fireTimes(hourly.Due(cursor, at("2025-01-05 11:00"), 99).Ticks))
}

// counting counts the searches made in a series.
type counting struct {
	series
	calls int
}

func (c *counting) after(t time.Time) time.Time {
	c.calls++
	return c.series.after(t)
}

func TestDueDoesNotWalkTheBacklog(t *testing.T) {
	table := build(t, Spec{Crons: crons("* * * 1 * *"), Zone: "Europe/Berlin"})
	fires := &counting{series: table.fires}
	table.fires = fires

	now := at("2025-07-01")
	due := table.Due(Cursor{Last: at("2005-01-10"), Since: at("2005-01-01"), Awake: now}, now, 10)
	assert.Equal(t, times("2025-01-31 22:59:59"), fireTimes(due.Ticks))
	assert.Equal(t, Span{at("2005-01-10 00:00:01"), at("2025-01-31 22:59:58")}, due.Dropped)
	assert.Less(t, fires.calls, 200)
}

func BenchmarkDueAfterYearsOfDowntime(b *testing.B) {
	table, now := build(b, Spec{Crons: crons("* * * * * *"), Zone: "Europe/Berlin"}), at("2025-07-01")
	cursor := Cursor{Last: at("2015-01-10"), Since: at("2015-01-01"), Awake: now}
	for b.Loop() {
		table.Due(cursor, now, 16)
	}
}
