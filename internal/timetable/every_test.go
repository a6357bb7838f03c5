package timetable

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inBerlin(t *testing.T, every, start string) *Timetable {
	t.Helper()
	d, err := ParseCalendarDuration(every)
	require.NoError(t, err)
	spec := Spec{Zone: "Europe/Berlin", Start: at(start)}
	spec.SetEvery(d)
	return build(t, spec)
}

func TestAScheduleInDaysKeepsItsTimeOfDay(t *testing.T) {
	for every, want := range map[string][]string{
		"1d":  {"28 02:30", "29 03:30", "30 02:30"},
		"24h": {"28 02:30", "29 03:30", "30 03:30"},
		"1w":  {"28 02:30", "04 02:30", "11 02:30"},
	} {
		table := inBerlin(t, every, "2026-03-28T02:30:00+01:00")
		var got []string
		for _, tick := range walk(table, time.Time{}, len(want)) {
			got = append(got, tick.Fire.In(table.Zone()).Format("02 15:04"))
		}
		assert.Equal(t, want, got, every)
	}
}

func TestNoTickIsRepeatedOrLostWhenHoursBecomeDays(t *testing.T) {
	for _, test := range []struct{ start, last, now, fire string }{
		{"2025-07-01T00:00:00+02:00", "2026-01-04T23:00:00+01:00", "2026-01-06T00:00:00+01:00", "2026-01-06T00:00:00+01:00"},
		{"2026-01-01T00:00:00+01:00", "2026-07-04T01:00:00+02:00", "2026-07-05T00:30:00+02:00", "2026-07-05T00:00:00+02:00"},
	} {
		last := at(test.last)
		due := inBerlin(t, "1d", test.start).Due(Cursor{Last: last, Since: at(test.start), Awake: last}, at(test.now), 10)
		assert.Equal(t, Due{Ticks: []Tick{{Logical: at(test.fire), IntervalStart: last, Fire: at(test.fire)}}}, due)
	}
}

func TestAnOffsetFindsItsTickAcrossAClockChange(t *testing.T) {
	for _, test := range []struct{ schedule, from, offset, want string }{
		{"30 2 * * *", "2026-03-29T03:30:00+02:00", "-1d", "2026-03-28T02:30:00+01:00"},
		{"30 2 * * *", "2026-03-30T02:30:00+02:00", "-1d", "2026-03-29T03:30:00+02:00"},
		{"30 2 * * *", "2026-03-29T06:00:00+02:00", "-3h30m", "2026-03-29T03:30:00+02:00"},
		{"0 1 * * *", "2026-10-25T06:00:00+01:00", "-5h", "2026-10-25T01:00:00+02:00"},
		{"0 * * * *", "2026-10-25T06:00:00+01:00", "-5h", "2026-10-25T02:00:00+02:00"},
		{"0 0 * * 1", "2026-03-30T00:00:00+02:00", "-1w", "2026-03-23T00:00:00+01:00"},
		{"0 1 * * *", "2026-01-05T06:00:00+01:00", "-4h", "2026-01-05T02:00:00+01:00"},
	} {
		table := build(t, Spec{Crons: []string{test.schedule}, Zone: "Europe/Berlin"})
		offset, err := ParseCalendarDuration(test.offset)
		require.NoError(t, err)
		assert.Equal(t, at(test.want), table.Offset(at(test.from), offset, table.Zone()), test)
	}
}

func TestACalendarDurationIsReadFromItsStoredForm(t *testing.T) {
	var got CalendarDuration
	require.NoError(t, json.Unmarshal([]byte(`{"days": -1, "elapsed": 5}`), &got))
	assert.Equal(t, CalendarDuration{Days: -1, Elapsed: 5}, got)
}
