package timetable

import (
	"fmt"
	"math/bits"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCronForms(t *testing.T) {
	for expr, want := range map[string][]string{
		"30 2 * * * 15,45":   {"2025-01-01 02:30:15", "2025-01-01 02:30:45", "2025-01-02 02:30:15"},
		" 0\t0  * * mon\r\n": {"2025-01-06"},
		"@Annually":          {"2026-01-01"},
		"0 22-3/2 * * *":     {"2025-01-01 02:00", "2025-01-01 22:00", "2025-01-02 00:00"},
		"*/60 */24 * * *":    {"2025-01-02", "2025-01-03"},
		"0 0 * * 7-1":        {"2025-01-05", "2025-01-06", "2025-01-12"},
		"0 0 * * 0-7":        {"2025-01-02", "2025-01-03", "2025-01-04", "2025-01-05"},
		"0 0 * * 7#1":        {"2025-01-05", "2025-02-02"},
		"0 0 * * FRIL":       {"2025-01-31", "2025-02-28"},
		"0 0 15W * *":        {"2025-01-15", "2025-02-14", "2025-03-14", "2025-04-15", "2025-05-15", "2025-06-16"},
		"0 0 1W * *":         {"2025-02-03", "2025-03-03", "2025-04-01"},
		"0 0 31W * *":        {"2025-01-31", "2025-03-31", "2025-05-30", "2025-07-31", "2025-08-29"},
		"0 0 L * MON#1":      {"2025-01-06", "2025-01-31", "2025-02-03"},
		"0 0 30 2 MON":       {"2025-02-03"},
		"0 0 * 2 1#5":        {"2044-02-29", "2072-02-29", "2112-02-29"},
	} {
		assertFires(t, Spec{Crons: crons(expr)}, "2025-01-01", want...)
	}
}

func TestQuartzForms(t *testing.T) {
	for expr, want := range map[string][]string{
		"15 30 2 * * ?":           {"2025-01-01 02:30:15", "2025-01-02 02:30:15"},
		"0 /20 * ? * *":           {"2025-01-01 00:20", "2025-01-01 00:40"},
		"0 0 0 ? * 1":             {"2025-01-05", "2025-01-12"},
		"0 0 0 ? * 7-2":           {"2025-01-04", "2025-01-05", "2025-01-06", "2025-01-11"},
		"0 0 0 ? * 2/2":           {"2025-01-03", "2025-01-06", "2025-01-08"},
		"0 0 0 ? * fri-mon *":     {"2025-01-03", "2025-01-04", "2025-01-05", "2025-01-06", "2025-01-10"},
		"0 0 0 ? * L":             {"2025-01-04", "2025-01-11"},
		"0 0 0 ? * 6L":            {"2025-01-31", "2025-02-28", "2025-03-28"},
		"0 0 0 ? * 6#3":           {"2025-01-17", "2025-02-21"},
		"0 0 0 L-3 * ?":           {"2025-01-28", "2025-02-25"},
		"0 0 0 LW 5,8 ?":          {"2025-05-30", "2025-08-29"},
		"0 0 0 1 1 ? 2040,2030/7": {"2030-01-01", "2037-01-01", "2040-01-01"},
	} {
		assertFires(t, Spec{Quartz: expr}, "2025-01-01", want...)
	}
}

func TestQuartzYearsHaveAFirstAndALastTick(t *testing.T) {
	spec := Spec{Quartz: "0 0 0 1 1 ? 2030-2031"}
	assert.Equal(t, []Tick{
		tickOf("2030-01-01", "2030-01-01", "2030-01-01"),
		tickOf("2031-01-01", "2030-01-01", "2031-01-01"),
	}, walk(build(t, spec), time.Time{}, 9))

	// Two ticks may not share a logical date.
	spec.LogicalDate = IntervalStart
	table := build(t, spec)
	assert.Equal(t, []Tick{tickOf("2030-01-01", "2030-01-01", "2031-01-01")}, walk(table, time.Time{}, 9))
	assert.Equal(t, tickOf("2040-01-01", "2030-01-01", "2031-01-01"), table.At(at("2040-01-01")))
	assert.Equal(t, tickOf("2020-01-01", "2020-01-01", "2020-01-01"), table.At(at("2020-01-01")))
}

func TestCronErrors(t *testing.T) {
	for expr, want := range map[string]string{
		"":                         "expected 5 fields and found 0",
		"0 0 * *":                  "expected 5 fields and found 4",
		"0 0 0 * * ? 2030":         "{quartz: ...}",
		"0 0 12 * * ?":             "{quartz: ...}",
		"0 30 2 * * *":             "seconds are the last of six fields",
		"60 * * * *":               `minute field, "60" is not allowed: use 0-59`,
		"0 0 0 * *":                `day of month field, "0" is not allowed: use 1-31`,
		"0 0 * JANUARY *":          "use 1-12 or JAN-DEC",
		"0 0 * * 8":                "use 0-7 or SUN-SAT",
		"0, 0 * * *":               "a value is missing",
		"*/0 * * * *":              `"0" is not a step`,
		"*/90 * * * *":             "a duration such as 90m",
		"0 0 * * MON#6":            "put 1-5 after #",
		"0 0 * * L":                "needs a day",
		"0 0 W * *":                "15W",
		"0 0 L-31 * *":             "L-3",
		"H(5) * * * *":             "H(from-to)",
		"0 0 H(20-31) * *":         "use 1-28",
		"0 0 30 2 *":               "never fires",
		"0 0 31 4,6 *":             "never fires",
		"0 0 L-29 2 *":             "never fires",
		"TZ=UTC":                   "move it to timezone",
		"CRON_TZ=UTC 0 0 * * *":    "move it to timezone",
		"@once":                    "remove the schedule and start the run with `tideway dags trigger`",
		"@continuous":              "with max_active_runs: 1",
		"@every 5m":                "write the duration alone",
		"@dialy":                   "use @hourly, @daily",
		"@daily 02:00":             "nothing may follow a preset",
		strings.Repeat("1,", 5000): "too long",
	} {
		assert.ErrorContains(t, CheckCron(expr), want)
	}
	for expr, want := range map[string]string{
		"0 2 * * *":             "expected 6 or 7 fields and found 5",
		"0 0 2 * * *":           "exactly one of",
		"0 0 2 ? * ?":           "exactly one of",
		"0 0 2 ? * 0":           "use 1-7 or SUN-SAT",
		"0 0 2 * * ? 1969":      "year field",
		"0 0 2 * * ? 2031-2030": "write 2030-2031",
		"0 0 2 29 2 ? 2025":     "never fires",
	} {
		assert.ErrorContains(t, CheckQuartz(expr), want)
	}
}

func TestEveryCalendarIsComplete(t *testing.T) {
	kinds := map[[2]int]bool{}
	for _, year := range everyCalendar {
		last := time.Date(year, time.December, 31, 0, 0, 0, 0, time.UTC)
		kinds[[2]int{last.YearDay(), int(last.Weekday())}] = true
	}
	assert.Len(t, kinds, 14)
}

// A change to these values would move the schedules of DAGs in use.
func TestHashedValuesNeverChange(t *testing.T) {
	for hashed, plain := range map[string]string{
		"H H H H * H":         "41 20 1 8 * 12",
		"0 0 * * H":           "0 0 * * 3",
		"H/15 H(2-5) * * *":   "11/15 2 * * *",
		"H(10-39)/10 * * * *": "11-39/10 * * * *",
	} {
		got, err := parseCron(hashed, "daily_sales")
		require.NoError(t, err)
		want, err := parseCron(plain, "")
		require.NoError(t, err)
		assert.Equal(t, want.clock, got.clock, hashed)
		assert.Equal(t, want.after(at("2025-01-01")), got.after(at("2025-01-01")), hashed)
	}
}

func TestHashedValuesSpreadWithinTheirRange(t *testing.T) {
	var minutesSeen, hoursSeen, daysSeen uint64
	for i := range 1000 {
		p, err := parseCron("H H(22-1) H * *", fmt.Sprint("dag", i))
		require.NoError(t, err)
		minutesSeen |= p.clock.Minute
		hoursSeen |= p.clock.Hour
		daysSeen |= 1 << p.after(at("2024-12-31 23:59")).Day()
	}
	assert.Equal(t, 60, bits.OnesCount64(minutesSeen))
	assert.Equal(t, bitSet([]int{22, 23, 0, 1}), hoursSeen)
	assert.Equal(t, uint64(1<<29-2), daysSeen)
}

func FuzzCron(f *testing.F) {
	for _, expr := range crons("30 2 * * *", "@daily", "H/7 22-2 L-3,15W JAN-jun/2 5#2,L1 H(1-9)", "0 0 0 ? * 6L 2030/2", "TZ=UTC", "0 0 30 2 *") {
		f.Add(expr)
	}
	f.Fuzz(func(t *testing.T, expr string) {
		for _, spec := range []Spec{{Crons: crons(expr)}, {Quartz: expr}} {
			table, err := New(spec)
			if err != nil || !spec.Fires() {
				continue
			}
			ticks := walk(table, at("1969-01-01"), 2)
			require.NotEmpty(t, ticks, "an accepted expression fires")
			if len(ticks) == 2 {
				require.True(t, ticks[1].Fire.After(ticks[0].Fire))
				require.Equal(t, ticks[0].Fire, ticks[1].IntervalStart)
			}
		}
	})
}
