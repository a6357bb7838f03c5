package timetable

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func minuteOf(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("2006-01-02T15:04", text)
	require.NoError(t, err)
	return parsed
}

func TestUnitsAddAsJavaDoes(t *testing.T) {
	for _, c := range []struct {
		zone, from string
		n          int
		unit       Unit
		want       string
	}{
		// Days and months take different sides of a gap and of a repeated hour.
		{"America/Los_Angeles", "2009-02-08T10:30", 28, Day, "2009-03-08T09:30"},
		{"America/Los_Angeles", "2009-02-08T10:30", 1, Month, "2009-03-08T10:30"},
		{"America/Los_Angeles", "2009-10-01T08:30", 31, Day, "2009-11-01T08:30"},
		{"America/Los_Angeles", "2009-10-01T08:30", 1, Month, "2009-11-01T09:30"},
		{"America/Los_Angeles", "2009-01-04T09:30", 43, Week, "2009-11-01T09:30"},
		// A missing midnight stays on its date.
		{"America/Sao_Paulo", "2017-10-14T03:00", 1, Day, "2017-10-15T03:00"},
		{"GMT+08:00", "2020-03-30T16:00", -1, Month, "2020-02-28T16:00"},
		{"UTC", "2020-01-01T00:00", 365243 * 1440, Minute, "3020-01-02T00:00"},
	} {
		zone, err := LoadZone(c.zone)
		require.NoError(t, err)
		assert.Equal(t, minuteOf(t, c.want), c.unit.Add(minuteOf(t, c.from), c.n, zone), c)
	}
}

func TestStridesAndUTCCronsFarFromTheirBeginning(t *testing.T) {
	from, far := minuteOf(t, "2020-01-31T12:00"), minuteOf(t, "2999-07-01T00:00")
	for _, c := range []struct {
		spec       Spec
		text, next string
		ordinal    int
	}{
		{Spec{Stride: Stride{from, 1, Month}}, "every month from 2020-01-31 13:00:00", "2999-07-31T11:00", 11755},
		{Spec{Stride: Stride{from, 2, Day}}, "every 2 days from 2020-01-31 13:00:00", "2999-07-01T11:00", 178863},
		{Spec{Stride: Stride{from, 720, Minute}}, "every 12h from 2020-01-31 13:00:00", "2999-07-01T12:00", 715449},
		{Spec{UTCCron: UTCCron{"0 0,12 * * *", from}}, "quartz in UTC: 0 0,12 * * *", "2999-07-01T12:00", 715449},
		{Spec{UTCCron: UTCCron{"0 12 L * ?", from}}, "quartz in UTC: 0 12 L * ?", "2999-07-31T11:00", 11755},
	} {
		c.spec.Zone = "Europe/Berlin"
		table, err := New(c.spec)
		require.NoError(t, err)
		assert.True(t, c.spec.Fires())
		assert.Equal(t, c.text, c.spec.String())
		first, _ := table.Next(time.Time{})
		assert.Equal(t, from, first.Fire, c.text)
		tick, _ := table.Next(far)
		assert.Equal(t, minuteOf(t, c.next), tick.Fire, c.text)
		assert.Equal(t, c.ordinal, c.spec.Ordinal(tick.Fire), c.text)
		assert.Zero(t, c.spec.Ordinal(justBefore(from)))
		_, goesOn := table.Next(endOfTime)
		assert.False(t, goesOn)
	}
}

// A match that is moved may pass those that follow it, or land on one.
func TestMovedMatchesComeInOrder(t *testing.T) {
	for _, start := range []string{"2020-01-01T00:00", "2020-07-01T00:00"} {
		for _, expr := range []string{"0,20 0,1 * * 2", "30 23 * * *", "*/20 3 1 * *"} {
			from := minuteOf(t, start)
			zone, err := LoadZone("Europe/Berlin")
			require.NoError(t, err)
			s, err := newUTCCronSeries(UTCCron{expr, from}, zone)
			require.NoError(t, err)
			var want []time.Time
			for match := s.matchAfter(time.Time{}); match.Year() < 2022; match = s.matchAfter(match) {
				want = append(want, s.fire(match))
			}
			slices.SortFunc(want, time.Time.Compare)
			var previous time.Time
			for _, fire := range slices.Compact(want) {
				require.Equal(t, fire, s.after(previous), expr)
				require.Equal(t, fire, s.after(justBefore(fire)), expr)
				previous = fire
			}
		}
	}
}

func TestBadStridesAndUTCCrons(t *testing.T) {
	for want, spec := range map[string]Spec{
		"cannot step by -1":  {Stride: Stride{Count: -1, Unit: Day}},
		`of "fortnight"`:     {Stride: Stride{Count: 1, Unit: "fortnight"}},
		"expected 5 fields":  {UTCCron: UTCCron{Expr: "0 0 0 * * ?"}},
		"has no H":           {UTCCron: UTCCron{Expr: "1,H * * * THU"}},
		"never fires":        {UTCCron: UTCCron{Expr: "0 0 30 2 *"}},
		`zone "GMT+24:00": `: {Zone: "GMT+24:00"},
	} {
		_, err := New(spec)
		assert.ErrorContains(t, err, want)
	}
}
