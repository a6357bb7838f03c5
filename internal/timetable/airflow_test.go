package timetable

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readTable(t *testing.T, name string) [][]string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	var rows [][]string
	for line := range strings.Lines(string(text)) {
		rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
	}
	require.Greater(t, len(rows), 1)
	return rows[1:]
}

func TestFireTimesMatchAirflow(t *testing.T) {
	for _, row := range readTable(t, "schedules.tsv") {
		table := build(t, Spec{Crons: row[:1], Zone: row[1]})
		want := strings.Split(row[3], ",")
		var got []string
		for i, tick := range walk(table, at(row[2]), len(want)) {
			got = append(got, tick.Fire.Format(time.RFC3339))
			if i > 0 {
				back, _ := table.Next(justBefore(tick.Fire))
				assert.Equal(t, at(want[i-1]), back.IntervalStart, "%v", row[:3])
			}
		}
		assert.Equal(t, want, got, "%v", row[:3])
	}
}

func TestIntervalsMatchAirflow(t *testing.T) {
	for _, row := range readTable(t, "intervals.tsv") {
		spec := Spec{Zone: row[1], Start: at(row[2]), Catchup: CatchupLatest, LogicalDate: IntervalStart}
		if every, err := ParseDuration(row[0]); err == nil {
			spec.Every = every
		} else {
			spec.Crons = row[:1]
		}
		if row[3] != "-" {
			spec.End = at(row[3])
		}
		if row[4] == "true" {
			spec.Catchup = CatchupAll
		}
		now := at(row[5])
		due := build(t, spec).Due(Cursor{Since: now, Awake: now}, now, 100)

		var got []string
		for _, tick := range due.Ticks {
			assert.Equal(t, tick.IntervalStart, tick.Logical)
			got = append(got, tick.IntervalStart.Format(time.RFC3339)+"/"+tick.Fire.Format(time.RFC3339))
		}
		assert.Equal(t, strings.TrimPrefix(row[6], "-"), strings.Join(got, ","), "%v", row[:6])
		assert.Zero(t, due.Dropped)
	}
}
