//go:build linux

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestTheForecastMatchesARealRun(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("loads", `
params: {at: now}
tasks:
  begin: {wait: {until: "{{ params.at }}"}}
  load: {depends_on: begin, for_each: [a, b, c, d], pool: warehouse, run: sleep 2}
  report: {depends_on: load, run: sleep 1}
`)
		s.start("--slots", "8")
		at := func(when time.Time) string { return "at=" + when.UTC().Format(time.RFC3339) }
		// The history has the loads side by side, so only the pool can tell the forecast that they now take turns.
		s.cli("pools", "set", "warehouse", "4")
		s.trigger("loads", "--param", at(time.Now())).ends(models.RunSuccess)
		s.cli("pools", "set", "warehouse", "1")

		begins := time.Now().Add(4 * time.Second).Truncate(time.Second)
		r := s.trigger("loads", "--param", at(begins))
		forecast := query[ops.Forecast](s, "forecast", "--hours", "1")
		require.Len(t, forecast.Runs, 1)
		expected := forecast.Runs[0]
		require.NotNil(t, expected.End, expected.Note)
		assert.False(t, expected.Guessed)
		assert.Contains(t, expected.Note, "1 slot of pool warehouse")
		assert.Equal(t, 1, forecast.Busiest[0].Running)

		// It takes 9 seconds. Without the pool it would take 3.
		ended := *r.ends(models.RunSuccess).EndedAt
		assert.GreaterOrEqual(t, expected.End.Sub(begins), 9*time.Second)
		assert.WithinDuration(t, *expected.End, ended, 4*time.Second)
		t.Logf("forecast %s, real %s", expected.End.Sub(begins), ended.Sub(begins))
	})
}
