package dag

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/timetable"
)

func TestDeadlineAfter(t *testing.T) {
	for _, c := range []struct {
		name       string
		deadline   TimeLimit
		fire, want string
	}{
		{"a duration", TimeLimit{AfterFire: timetable.CalendarDuration{Elapsed: 2 * time.Hour}}, "2026-01-05T23:00:00+01:00", "2026-01-06T00:00:00Z"},
		{"a calendar day", TimeLimit{AfterFire: timetable.CalendarDuration{Days: 1}}, "2026-03-28T06:00:00+01:00", "2026-03-29T04:00:00Z"},
		{"later that day", TimeLimit{TimeOfDay: "06:00:00"}, "2026-01-05T00:30:00+01:00", "2026-01-05T05:00:00Z"},
		{"the next day", TimeLimit{TimeOfDay: "06:00:00"}, "2026-01-31T22:00:00+01:00", "2026-02-01T05:00:00Z"},
		{"the fire time itself", TimeLimit{TimeOfDay: "06:00:00"}, "2026-01-05T06:00:00+01:00", "2026-01-06T05:00:00Z"},
		{"across a clock change", TimeLimit{TimeOfDay: "06:00:00"}, "2026-03-28T22:00:00+01:00", "2026-03-29T04:00:00Z"},
		{"a time that is left out", TimeLimit{TimeOfDay: "02:30:00"}, "2026-03-29T01:00:00+01:00", "2026-03-29T01:30:00Z"},
	} {
		fire, err := time.Parse(time.RFC3339, c.fire)
		require.NoError(t, err)
		at, has := (&DAG{TimeLimits: []TimeLimit{c.deadline}, Schedule: timetable.Spec{Zone: "Europe/Berlin"}}).DeadlineAfter(fire)
		assert.True(t, has, c.name)
		assert.Equal(t, c.want, at.Format(time.RFC3339), c.name)
	}
	_, has := (&DAG{}).DeadlineAfter(time.Unix(0, 0))
	assert.False(t, has)
}
