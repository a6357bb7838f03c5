package timetable

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// at reads a time in UTC that the test spells out.
func at(text string) time.Time {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	panic("bad time in test: " + text)
}

func times(texts ...string) []time.Time {
	var list []time.Time
	for _, text := range texts {
		list = append(list, at(text))
	}
	return list
}

func tickOf(logical, start, fire string) Tick {
	return Tick{Logical: at(logical), IntervalStart: at(start), Fire: at(fire)}
}

func crons(exprs ...string) []string { return exprs }

func build(tb testing.TB, spec Spec) *Timetable {
	tb.Helper()
	table, err := New(spec)
	require.NoError(tb, err)
	return table
}

// walk follows Next for at most n ticks.
func walk(table *Timetable, after time.Time, n int) []Tick {
	var ticks []Tick
	for range n {
		tick, ok := table.Next(after)
		if !ok {
			break
		}
		ticks, after = append(ticks, tick), tick.Fire
	}
	return ticks
}

func fireTimes(ticks []Tick) []time.Time {
	var list []time.Time
	for _, tick := range ticks {
		list = append(list, tick.Fire)
	}
	return list
}

// assertFires checks the first fire times after a given time.
func assertFires(t *testing.T, spec Spec, after string, want ...string) {
	t.Helper()
	assert.Equal(t, times(want...), fireTimes(walk(build(t, spec), at(after), len(want))), "%s", spec)
}

func TestNewRefuses(t *testing.T) {
	for want, spec := range map[string]Spec{
		`cron "0 25 * * *": in the hour field, "25" is not allowed: use 0-23`: {Crons: crons("@daily", "0 25 * * *")},
		"Quartz cron":                  {Quartz: "0 0 * * *"},
		"unknown time zone":            {Zone: "Mars/Olympus"},
		"is before start_date":         {Start: at("2025-02-01"), End: at("2025-01-01")},
		"500ms is too short":           {Every: 500 * time.Millisecond},
		"-1h is too short":             {Every: -time.Hour},
		`skip date "25.12.2025"`:       {SkipDates: []string{"25.12.2025"}},
		`unknown catchup "yes"`:        {Catchup: "yes"},
		`unknown logical_date "start"`: {LogicalDate: "start"},
		"501 crons":                    {Crons: slices.Repeat(crons("@daily"), 501)},
	} {
		_, err := New(spec)
		assert.ErrorContains(t, err, want)
	}
}

func TestSpecString(t *testing.T) {
	for want, spec := range map[string]Spec{
		"":                     {Zone: "Asia/Tokyo", Start: at("2025-01-01")},
		"@daily":               {Crons: crons("@daily")},
		"0 1,2 * * *; @weekly": {Crons: crons("0 1,2 * * *", "@weekly")},
		"quartz: 0 0 2 * * ?":  {Quartz: "0 0 2 * * ?"},
		"1h30m":                {Every: 90 * time.Minute},
	} {
		assert.Equal(t, want, spec.String())
		assert.Equal(t, want != "", spec.Fires())
	}
}

func TestNoSchedule(t *testing.T) {
	now := at("2025-01-05 10:30")
	for _, logical := range []LogicalDate{FireTime, IntervalStart} {
		table := build(t, Spec{LogicalDate: logical, Catchup: CatchupLatest})
		assert.Empty(t, walk(table, now, 1))
		assert.Zero(t, table.Due(Cursor{Last: at("2024-01-01"), Since: now}, now, 10))
		assert.Equal(t, Tick{now, now, now}, table.Manual(now))
		assert.Equal(t, Tick{now, now, now}, table.At(now))
		assert.Equal(t, time.UTC, table.Zone())
	}
}

func TestListOfCronsFiresOnceWhereTheyCoincide(t *testing.T) {
	table := build(t, Spec{Crons: crons("0 */12 * * *", "0 9,12 * * *")})
	assert.Equal(t, []Tick{
		tickOf("2025-01-01 09:00", "2025-01-01 00:00", "2025-01-01 09:00"),
		tickOf("2025-01-01 12:00", "2025-01-01 09:00", "2025-01-01 12:00"),
		tickOf("2025-01-02 00:00", "2025-01-01 12:00", "2025-01-02 00:00"),
	}, walk(table, at("2025-01-01"), 3))
}

func TestStartAndEndBoundTheLogicalDate(t *testing.T) {
	spec := Spec{Crons: crons("@daily"), Start: at("2025-01-02"), End: at("2025-01-03")}
	assert.Equal(t, []Tick{
		tickOf("2025-01-02", "2025-01-01", "2025-01-02"),
		tickOf("2025-01-03", "2025-01-02", "2025-01-03"),
	}, walk(build(t, spec), time.Time{}, 9))

	spec.LogicalDate = IntervalStart
	assert.Equal(t, []Tick{
		tickOf("2025-01-02", "2025-01-02", "2025-01-03"),
		tickOf("2025-01-03", "2025-01-03", "2025-01-04"),
	}, walk(build(t, spec), time.Time{}, 9))
}

func TestSkipDates(t *testing.T) {
	t.Run("the next interval reaches back over them", func(t *testing.T) {
		table := build(t, Spec{Crons: crons("@daily"), SkipDates: []string{"2025-12-26", "2025-12-25"}})
		assert.Equal(t, []Tick{tickOf("2025-12-27", "2025-12-24", "2025-12-27")}, walk(table, at("2025-12-24"), 1))
	})
	t.Run("they are days in the zone, however long", func(t *testing.T) {
		spec := Spec{Crons: crons("* * * * * *"), Zone: "America/New_York", SkipDates: []string{"2025-03-09", "2025-11-02"}}
		assertFires(t, spec, "2025-03-09 04:59:58", "2025-03-09 04:59:59", "2025-03-10 04:00")
		assertFires(t, spec, "2025-11-02 03:59:58", "2025-11-02 03:59:59", "2025-11-03 05:00")
	})
	t.Run("a skipped start date keeps its data", func(t *testing.T) {
		table := build(t, Spec{
			Crons: crons("@daily"), Start: at("2025-01-01"), SkipDates: []string{"2025-01-01"}, LogicalDate: IntervalStart,
		})
		assert.Equal(t, []Tick{tickOf("2025-01-01", "2025-01-01", "2025-01-02")}, walk(table, time.Time{}, 1))
	})
}

func TestDurationsAreAnchored(t *testing.T) {
	spec := Spec{Every: 6 * time.Hour}
	assertFires(t, spec, "2025-01-01 01:00", "2025-01-01 06:00", "2025-01-01 12:00")
	assertFires(t, spec, "1969-12-31 13:00", "1969-12-31 18:00", "1970-01-01 00:00")

	spec.Start = at("2025-01-01 01:15")
	assertFires(t, spec, "2020-01-01", "2025-01-01 01:15", "2025-01-01 07:15", "2025-01-01 13:15")
	assertFires(t, spec, "2525-01-01", "2525-01-01 01:15")

	spec.LogicalDate = IntervalStart
	assertFires(t, spec, "2020-01-01", "2025-01-01 07:15", "2025-01-01 12:00", "2025-01-01 18:00")
}

func TestFireTimesSurviveADatabase(t *testing.T) {
	start := at("2025-01-01")
	table := build(t, Spec{Every: 1500*time.Millisecond + 7, Start: start.Add(123)})
	assert.Equal(t, []time.Time{start, start.Add(1500 * time.Millisecond)}, fireTimes(walk(table, time.Time{}, 2)))
}

func TestManualAndAt(t *testing.T) {
	spec := Spec{Crons: crons("@daily"), Start: at("2030-01-01")}
	table := build(t, spec)
	assert.Equal(t, tickOf("2025-01-05 10:30", "2025-01-04", "2025-01-05"), table.Manual(at("2025-01-05 10:30")))
	assert.Equal(t, tickOf("2025-01-05", "2025-01-04", "2025-01-05"), table.At(at("2025-01-05")))
	assert.Equal(t, tickOf("2025-01-05 10:30", "2025-01-04", "2025-01-05"), table.At(at("2025-01-05 10:30")))

	spec.LogicalDate = IntervalStart
	table = build(t, spec)
	assert.Equal(t, tickOf("2025-01-05 10:30", "2025-01-04", "2025-01-05"), table.Manual(at("2025-01-05 10:30")))
	assert.Equal(t, tickOf("2025-01-05", "2025-01-05", "2025-01-06"), table.At(at("2025-01-05")))
	assert.Equal(t, tickOf("2025-01-05 10:30", "2025-01-05", "2025-01-06"), table.At(at("2025-01-05 10:30")))
}

func TestTheEndsOfTime(t *testing.T) {
	for _, spec := range []Spec{
		{Crons: crons("0 0 29 2 *"), Zone: "America/New_York"},
		{Crons: crons("* * * * * *"), Zone: "Asia/Tokyo"},
		{Every: 100_000 * day},
	} {
		table := build(t, spec)
		assert.Len(t, walk(table, time.Time{}, 2), 2)
		assert.Empty(t, walk(table, endOfTime, 1))
		last := table.Manual(endOfTime.AddDate(5, 0, 0))
		assert.Equal(t, []time.Time{last.Fire}, fireTimes(walk(table, last.IntervalStart, 2)))
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		build(b, Spec{Crons: crons("30 2 * * MON-FRI"), Zone: "Europe/Berlin"})
	}
}

func BenchmarkNext(b *testing.B) {
	table, now := build(b, Spec{Crons: crons("30 2 * * MON-FRI"), Zone: "Europe/Berlin"}), at("2025-06-04 10:30")
	for b.Loop() {
		table.Next(now)
	}
}
