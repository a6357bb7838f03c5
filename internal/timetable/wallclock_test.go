package timetable

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNewYorkClockChanges(t *testing.T) {
	in := func(expr string) Spec { return Spec{Crons: crons(expr), Zone: "America/New_York"} }

	assertFires(t, in("30 2 * * *"), "2025-03-08", "2025-03-08 07:30", "2025-03-09 07:30", "2025-03-10 06:30")
	assertFires(t, in("30 1 * * *"), "2025-03-08", "2025-03-08 06:30", "2025-03-09 06:30", "2025-03-10 05:30")
	assertFires(t, in("0 * * * *"), "2025-03-09 05:00", "2025-03-09 06:00", "2025-03-09 07:00", "2025-03-09 08:00")

	assertFires(t, in("30 2 * * *"), "2025-11-01", "2025-11-01 06:30", "2025-11-02 07:30", "2025-11-03 07:30")
	assertFires(t, in("30 1 * * *"), "2025-11-01", "2025-11-01 05:30", "2025-11-02 06:30", "2025-11-03 06:30")
	assertFires(t, in("0 * * * *"), "2025-11-02 04:00", "2025-11-02 05:00", "2025-11-02 06:00", "2025-11-02 07:00")

	// A search that begins after the gap still finds the time that was moved out of it.
	assertFires(t, in("30 2 * * *"), "2025-03-09 07:10", "2025-03-09 07:30")
	// Monday begins at midnight after a weekend with a change.
	assertFires(t, in("0 * * * MON-FRI"), "2025-03-08 12:00", "2025-03-10 04:00")
	assertFires(t, in("0 12 * * *"), "2040-12-30", "2040-12-30 17:00", "2040-12-31 17:00", "2041-01-01 17:00")
}

// scan finds a pattern's fire times without periods, by reading the clock every quarter of an hour.
func scan(p *pattern, zone *time.Location, from, to time.Time) []time.Time {
	const step = 15 * time.Minute
	matches := func(wall time.Time) bool { return p.after(justBefore(wall)).Equal(wall) }
	var fires []time.Time
	byWall := map[time.Time]time.Time{}
	for t := from; t.Before(to); t = t.Add(step) {
		offset := offsetOf(t.In(zone))
		if p.everyHour() {
			if matches(t.Add(offset)) {
				fires = append(fires, t)
			}
			continue
		}
		// Supposing that the clock runs on unchanged places the missing times; real readings overwrite the rest.
		for ahead := t; ahead.Before(t.Add(25 * time.Hour)); ahead = ahead.Add(step) {
			byWall[ahead.Add(offset)] = ahead
		}
	}
	for wall, t := range byWall {
		if t.Before(to) && matches(wall) {
			fires = append(fires, t)
		}
	}
	slices.SortFunc(fires, time.Time.Compare)
	return slices.Compact(fires)
}

func TestUnusualClockChangesAgreeWithAScan(t *testing.T) {
	for zone, dates := range map[string][]string{
		"America/New_York":    {"2025-03-09", "2025-11-02"},
		"Australia/Lord_Howe": {"2025-04-05", "2025-10-04"}, // half an hour
		"Antarctica/Troll":    {"2025-03-30", "2025-10-26"}, // two hours
		"America/Havana":      {"2025-03-09", "2025-11-02"}, // at midnight
		"America/Nuuk":        {"2025-03-30", "2025-10-26"}, // just before midnight
		"Pacific/Apia":        {"2011-12-30"},               // a whole day
	} {
		for _, date := range dates {
			for _, expr := range crons("0 * * * *", "15,30 * * * SAT", "0 0 * * *", "30 23 * * *", "15,30 0-3 * * *", "0 12 30 * *") {
				table := build(t, Spec{Crons: crons(expr), Zone: zone})
				p, err := parseCron(expr, "")
				require.NoError(t, err)
				from, to := at(date).Add(-2*day), at(date).Add(2*day)
				got := fireTimes(table.ticks(justBefore(from), justBefore(to), 1000))
				assert.Equal(t, scan(p, table.Zone(), from, to), got, "%s in %s around %s", expr, zone, date)
			}
		}
	}
}

func TestLoadZone(t *testing.T) {
	for _, name := range []string{"UTC", "Etc/GMT+5", "US/Pacific", "America/Argentina/Buenos_Aires"} {
		zone, err := LoadZone(name)
		require.NoError(t, err)
		assert.Equal(t, name, zone.String())
	}
	for name, want := range map[string]string{
		"Local":            "differs from machine to machine",
		"localtime":        "differs from machine to machine",
		"utc":              `did you mean "UTC"?`,
		"PST":              `did you mean "America/Los_Angeles"?`,
		"europe/oslo":      `did you mean "Europe/Oslo"?`,
		"Lisbon":           `did you mean "Europe/Lisbon"?`,
		"America/New York": `did you mean "America/New_York"?`,
		"Europe/Berln":     `did you mean "Europe/Berlin"?`,
		"+02:00":           "use an IANA name",
		"Europe":           "use an IANA name",
		"posixrules":       "use an IANA name",
		"Europe//Berlin":   `did you mean "Europe/Berlin"?`,
		" ":                "use an IANA name",
		"東京":               "use an IANA name",
	} {
		_, err := LoadZone(name)
		assert.ErrorContains(t, err, want, name)
	}
}
