package timetable

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPeriodAddsToTheTickBefore(t *testing.T) {
	for name, c := range map[string]struct {
		period string
		// fires are in Berlin, and begin with the first.
		fires []string
	}{
		"once":                     {"", []string{"2026-01-31 06:00 CET"}},
		"a short month sticks":     {"1M", []string{"2025-12-31 06:00 CET", "2026-01-31 06:00 CET", "2026-02-28 06:00 CET", "2026-03-28 06:00 CET"}},
		"only months it lands on":  {"2M", []string{"2026-05-31 06:00 CEST", "2026-07-31 06:00 CEST", "2026-09-30 06:00 CEST", "2026-11-30 06:00 CET", "2027-01-30 06:00 CET"}},
		"leap days":                {"4y", []string{"2092-02-29 00:00 CET", "2096-02-29 00:00 CET", "2100-02-28 00:00 CET", "2104-02-28 00:00 CET"}},
		"weeks keep the time":      {"1w", []string{"2026-10-20 06:00 CEST", "2026-10-27 06:00 CET"}},
		"a gap moves one day only": {"1d", []string{"2026-03-28 02:30 CET", "2026-03-29 03:30 CEST", "2026-03-30 02:30 CEST"}},
		"hours are elapsed":        {"24h", []string{"2026-03-28 06:00 CET", "2026-03-29 07:00 CEST"}},
	} {
		t.Run(name, func(t *testing.T) {
			const layout = "2006-01-02 15:04 MST"
			zone, err := LoadZone("Europe/Berlin")
			require.NoError(t, err)
			first, err := time.ParseInLocation(layout, c.fires[0], zone)
			require.NoError(t, err)
			table, err := New(Spec{First: first, Period: c.period, Zone: zone.String()})
			require.NoError(t, err)

			previous := first
			for i, want := range c.fires {
				after := previous
				if i == 0 {
					after = time.Time{}
				}
				tick, ok := table.Next(after)
				require.True(t, ok)
				assert.Equal(t, want, tick.Fire.In(zone).Format(layout))
				assert.Equal(t, previous.UTC(), tick.IntervalStart)
				previous = tick.Fire
			}
			_, more := table.Next(previous)
			assert.Equal(t, c.period != "", more)
		})
	}
}

func TestAPeriodEndsWithTime(t *testing.T) {
	for _, unit := range "yMwdhms" {
		for _, count := range []string{"1", "1000000"} {
			table, err := New(Spec{First: at("2026-01-31 06:00"), Period: count + string(unit)})
			require.NoError(t, err)
			_, more := table.Next(endOfTime)
			assert.False(t, more, "%s%c", count, unit)
			assert.False(t, table.Manual(endOfTime).Fire.Before(at("2026-01-31 06:00")))
		}
	}
}

func TestWhatIsNoPeriod(t *testing.T) {
	for _, text := range []string{"d", "5", "0d", "-1d", "1.5d", "1h30m", "1D", "1000001s", "1µ"} {
		_, err := New(Spec{First: at("2026-01-31 06:00"), Period: text})
		assert.ErrorContains(t, err, "is not a period", text)
	}
}
