package template

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// assertRenders evaluates each expression as text. What is wanted is part of an error if it begins with "error: ".
func assertRenders(t *testing.T, scope *dag.Scope, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		compiled, faults := CompileText("{{ "+source+" }}", testNames())
		if !assert.Empty(t, faults, source) {
			continue
		}
		text, err := Languages().Text(compiled, scope)
		if message, fails := strings.CutPrefix(want, "error: "); fails {
			assert.ErrorContains(t, err, message, source)
		} else if assert.NoError(t, err, source) {
			assert.Equal(t, want, text, source)
		}
	}
}

func scopeAt(t *testing.T, zoneName, date string) *dag.Scope {
	t.Helper()
	zone, err := timetable.LoadZone(zoneName)
	require.NoError(t, err)
	scope := testScope()
	scope.LogicalDate, _, err = timetable.ParseDate(date, zone)
	require.NoError(t, err)
	return scope
}

func TestAddDateStopsAtTheEndOfAMonth(t *testing.T) {
	assertRenders(t, scopeAt(t, "Europe/Berlin", "2026-03-31 02:30"), map[string]string{
		"logical_date.AddDate(0, -1, 0)":                    "2026-02-28T02:30:00+01:00",
		"logical_date.AddDate(0, 1, 0)":                     "2026-04-30T02:30:00+02:00",
		"logical_date.AddDate(-2, -1, 0)":                   "2024-02-29T02:30:00+01:00",
		"logical_date.AddDate(0, -1, -7)":                   "2026-02-21T02:30:00+01:00",
		"logical_date.AddDate(0, 0, -2)":                    "2026-03-29T03:30:00+02:00",
		"date('2028-02-29').AddDate(1, 0, 0)":               "2029-02-28T00:00:00+01:00",
		"map([logical_date], #.AddDate(0, -1, 0).Day())":    "[28]",
		"1 + (params.none[0]?.AddDate(0, 1, 0).Day() ?? 1)": "2",
		"logical_date.AddDate(0, 0, params.n * 1000000)":    "error: at most 1000000",
		"vars.bucket.AddDate(0, 1, 0)":                      "error: convert text with date()",
	})
}

func TestAddDateFindsADayOfAnotherMonth(t *testing.T) {
	assertRenders(t, scopeAt(t, "UTC", "2026-03-31"), map[string]string{
		"logical_date.AddDate(0, -1, 1 - logical_date.Day())":                                       "2026-02-01T00:00:00+00:00",
		"logical_date.AddDate(0, 1, -logical_date.Day())":                                           "2026-03-31T00:00:00+00:00",
		"let d = logical_date.Day(); logical_date.AddDate(0, -1, 15 - d)":                           "2026-02-15T00:00:00+00:00",
		"let t = logical_date; t.AddDate(0, -1, min(0, t.AddDate(0, 0, -t.Day()).Day() - t.Day()))": "2026-02-28T00:00:00+00:00",
	})
}

func TestDaysAreCalendarDaysAndHoursAreElapsed(t *testing.T) {
	const dayBefore = "2026-03-29T00:30:00+01:00"
	assertRenders(t, scopeAt(t, "Europe/Berlin", "2026-03-30 00:30"), map[string]string{
		"logical_date - duration('1d')":                                                                dayBefore,
		"logical_date + duration('-1d')":                                                               dayBefore,
		"-duration('1d') + logical_date":                                                               dayBefore,
		"logical_date.Add(-duration('1d'))":                                                            dayBefore,
		"let d = duration('1d'); logical_date - d":                                                     dayBefore,
		"logical_date - [duration('-1d').Abs()][0]":                                                    dayBefore,
		"logical_date - duration(string(duration('1d')))":                                              dayBefore,
		"logical_date - params.n * duration('1d')":                                                     "2026-03-27T00:30:00+01:00",
		"logical_date - duration('1d') * 1.5":                                                          "2026-03-28T12:30:00+01:00",
		"logical_date - (duration('1w') - duration('1h'))":                                             "2026-03-23T01:30:00+01:00",
		"logical_date - (duration('1d') + duration('30m'))":                                            "2026-03-29T00:00:00+01:00",
		"logical_date - duration('24h')":                                                               "2026-03-28T23:30:00+01:00",
		"logical_date - 24 * duration('1h')":                                                           "2026-03-28T23:30:00+01:00",
		"logical_date.UTC() - duration('1d')":                                                          "2026-03-28T22:30:00+00:00",
		"ds_add(logical_date, -1)":                                                                     "2026-03-29",
		"[duration('1w'), duration('24h'), duration('1d').Hours(), duration('1d') == duration('24h')]": `["7d","24h0m0s",24,true]`,
		"duration('1w') * 100000":                                                                      "error: at most 292 years",
	})
}

func TestDifferencesOfTimesCountCalendarDays(t *testing.T) {
	const d = "(logical_date - date('2026-03-29'))"
	assertRenders(t, scopeAt(t, "Europe/Berlin", "2026-03-30"), map[string]string{
		d:                               "23h0m0s",
		d + ".Hours()":                  "23",
		d + " / duration('1h')":         "23",
		d + " / duration('1d')":         "1",
		"int(" + d + ".Hours() / 24)":   "1",
		d + " >= duration('1d')":        "true",
		d + " == duration('1d')":        "true",
		d + " >= duration('24h')":       "false",
		d + ".Truncate(duration('1d'))": "1d",
		"date('2026-03-29') + " + d:     "2026-03-30T00:00:00+02:00",
		"date('2026-03-29') - " + d:     "2026-03-28T00:00:00+01:00",
		"logical_date.Sub(date('2026-01-01')).Hours() / 24": "88",
		"logical_date - date('1600-01-01')":                 "error: at most 292 years",
	})
}

func TestTimesAreRoundedInTheirZone(t *testing.T) {
	assertRenders(t, scopeAt(t, "Asia/Kolkata", "2026-05-17 03:40"), map[string]string{
		"logical_date.Truncate(duration('1h'))":       "2026-05-17T03:00:00+05:30",
		"logical_date.Round(duration('1h'))":          "2026-05-17T04:00:00+05:30",
		"logical_date.Truncate(duration('24h'))":      "2026-05-17T00:00:00+05:30",
		"logical_date.Truncate(duration('1w'))":       "2026-05-11T00:00:00+05:30",
		"logical_date.UTC().Truncate(duration('1d'))": "2026-05-16T00:00:00+00:00",
		"start_of(logical_date, 'hour')":              "2026-05-17T03:00:00+05:30",
		"start_of(logical_date.UTC(), 'day')":         "2026-05-17T00:00:00+05:30",
		"start_of(ds, 'week')":                        "2026-05-11T00:00:00+05:30",
		"start_of(ts, 'month').AddDate(0, -1, 0)":     "2026-04-01T00:00:00+05:30",
		"start_of(ds, 'quarter')":                     "2026-04-01T00:00:00+05:30",
		"start_of(ds, 'year')":                        "2026-01-01T00:00:00+05:30",
		"start_of(ds, params.region)":                 `error: "eu" is not a unit`,
	})
}

func TestSkippedAndRepeatedHours(t *testing.T) {
	assertRenders(t, scopeAt(t, "Europe/Berlin", "2026-10-25T02:30+02:00"), map[string]string{
		"logical_date.AddDate(0, 0, 0)":                            "2026-10-25T02:30:00+02:00",
		"start_of(logical_date, 'hour')":                           "2026-10-25T02:00:00+02:00",
		"start_of(logical_date + duration('1h'), 'hour')":          "2026-10-25T02:00:00+01:00",
		"logical_date.Round(duration('1h'))":                       "2026-10-25T02:00:00+01:00",
		"(logical_date + duration('9h')).Truncate(duration('1d'))": "2026-10-25T00:00:00+02:00",
	})
	// In Havana the clocks change at midnight.
	assertRenders(t, scopeAt(t, "America/Havana", "2026-03-09"), map[string]string{
		"logical_date.AddDate(0, 0, -1)":      "2026-03-08T01:00:00-04:00",
		"date('08.03.2026', '02.01.2006')":    "2026-03-08T01:00:00-04:00",
		"start_of('2026-03-08 12:00', 'day')": "2026-03-08T01:00:00-04:00",
		"start_of('2026-11-01 12:00', 'day')": "2026-11-01T00:00:00-04:00",
	})
}

func TestTypedFormatsAreCheckedWhenCompiled(t *testing.T) {
	for source, want := range map[string]string{
		"strftime(ds, 'YYYY-MM-DD')":        `has no directive, so it gives the same text for every time: write "%Y-%m-%d`,
		"strftime(ds, '2006-01-02')":        "has no directive",
		"ds | strftime('100%%')":            "has no directive",
		"strftime(ds, '%Y-%i')":             `unknown directive "%i"`,
		"strftime(ds, '%Y%')":               `unknown directive "%"`,
		"strftime(ds, '%Y-MM-DD')":          "would keep MM-DD as letters",
		"strftime(ds, '%Y-%M-%d')":          "mixes up",
		"strftime('%Y', ds)":                `"%Y" is not a date`,
		"logical_date.Format('%Y-%m-%d')":   "has directives of strftime",
		"logical_date.Format('YYYY-MM-DD')": "would be kept as letters",
		"logical_date.Format('yyyy-MM-01')": "would be kept as letters",
		"logical_date.Format('2026-01-02')": "does not stand for the year",
		"date(ds, '%Y-%m-%d')":              "has directives of strftime",
		"date('01/02/2026')":                "ambiguous",
		"duration('1 month')":               "vary in length",
		"start_of(ds, 'months')":            "not a unit",
		"timezone('Europe/Berlni')":         "did you mean",
	} {
		_, faults := CompileText("{{ "+source+" }}", testNames())
		require.Len(t, faults, 1, source)
		assert.Contains(t, faults[0].Message, want, source)
	}
	assertRenders(t, testScope(), map[string]string{
		"strftime(ts, 'yyyymm=%Y%m/dd=%-d %:z 5%%')":   "yyyymm=202603/dd=29 +01:00 5%",
		"logical_date.Format('20060102T150405Z07:00')": "20260329T003000+01:00",
		"strftime(ds, params.region)":                  "error: has no directive",
		"logical_date.Format(params.region)":           "error: would be kept as letters",
	})
}
