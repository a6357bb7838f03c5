package timetable

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACalendarDurationKeepsDaysApartFromElapsedTime(t *testing.T) {
	for _, test := range []struct {
		text, written string
		want          CalendarDuration
	}{
		{"1d", "1d", CalendarDuration{Days: 1}},
		{"24h", "24h", CalendarDuration{Elapsed: day}},
		{"2 weeks", "14d", CalendarDuration{Days: 14}},
		{"1.5d", "1d12h", CalendarDuration{Days: 1, Elapsed: 12 * time.Hour}},
		{"-1d36h", "-1d36h", CalendarDuration{Days: -1, Elapsed: -36 * time.Hour}},
		{"0", "0s", CalendarDuration{}},
	} {
		got, err := ParseCalendarDuration(test.text)
		require.NoError(t, err)
		assert.Equal(t, test.want, got, test.text)
		assert.Equal(t, test.written, got.String())
	}
}

func TestACalendarDurationStepsCalendarDaysAcrossClockChanges(t *testing.T) {
	zone, err := LoadZone("Europe/Berlin")
	require.NoError(t, err)
	for _, test := range []struct{ from, span, want string }{
		{"2026-03-30T00:30:00+02:00", "-1d", "2026-03-29T00:30:00+01:00"},
		{"2026-03-30T00:30:00+02:00", "-24h", "2026-03-28T23:30:00+01:00"},
		{"2026-10-20T06:00:00+02:00", "1w2h", "2026-10-27T08:00:00+01:00"},
		{"2026-03-28T02:30:00+01:00", "1d", "2026-03-29T03:30:00+02:00"},
		{"2026-10-24T02:30:00+02:00", "1d", "2026-10-25T02:30:00+01:00"},
		{"2026-10-25T02:30:00+02:00", "0d", "2026-10-25T02:30:00+02:00"},
	} {
		from, err := time.Parse(time.RFC3339, test.from)
		require.NoError(t, err)
		d, err := ParseCalendarDuration(test.span)
		require.NoError(t, err)
		assert.Equal(t, test.want, d.AddTo(from.UTC(), zone).Format(time.RFC3339), test)
	}
}
