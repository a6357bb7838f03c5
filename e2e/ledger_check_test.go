//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestCheckerFindsEachFaultInABadLedger(t *testing.T) {
	promised := rules{
		pools: map[string]int{"p": 1},
		dags: map[string]dagRules{
			"d": {maxRuns: 1, maxTasks: 2, tasks: map[string]taskRules{"a": {}, "b": {after: []string{"a"}, items: 3}}},
			"e": {tasks: map[string]taskRules{"x": {pool: "p"}}},
		},
	}
	const (
		a    = "start d r a 0 1; start d r a 0 2; alive d r a 0 2; done d r a 0 2; "
		b01  = "start d r b 0 1; start d r b 1 1; done d r b 0 1; done d r b 1 1; "
		b2   = "start d r b 2 1; done d r b 2 1; "
		good = a + b01 + b2
	)
	check := func(text string, state models.RunState) []string {
		lines := strings.Split(strings.TrimSuffix(text, "; "), "; ")
		return readLedger(lines).check(promised, []ops.Run{{DagID: "d", RunID: "r", State: state}})
	}
	require.Empty(t, check(good, models.RunSuccess))
	assert.Equal(t, []string{"unfinished: run r of d is running "}, check(good, models.RunRunning))

	for _, bad := range []struct{ fault, ledger string }{
		{"started twice", "start d r a 0 1; " + good},
		{"overlap", "start d r a 0 2; alive d r a 0 1; done d r a 0 2; " + b01 + b2},
		{"overlap", "overlap d r a 0 1; " + good},
		{"order", b2 + a + b01},
		{"order", a + b01 + "start d r a 0 3; done d r a 0 3; " + b2},
		{"limit: max_active_tasks", a + "start d r b 2 1; " + b01 + "done d r b 2 1"},
		{"limit: max_active_runs", a + "start d other a 0 1; " + b01 + b2},
		{"limit: pool p", good + "start e 1 x 0 1; start e 2 x 0 1; alive e 1 x 0 1"},
		{"unfinished: task b", a + b01},
		{"unfinished: task b", a + b01 + "start d r b 2 1"},
		{"unreadable", good + "start d r"},
	} {
		faults := check(bad.ledger, models.RunSuccess)
		require.NotEmpty(t, faults, bad.ledger)
		assert.Empty(t, slices.DeleteFunc(faults, func(f string) bool { return strings.HasPrefix(f, bad.fault) }), bad.ledger)
	}
}

func TestCheckerFindsMissingAndDoubledTicks(t *testing.T) {
	first := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	check := func(seconds ...int) []string {
		var runs []ops.Run
		for _, second := range seconds {
			runs = append(runs, ops.Run{LogicalDate: first.Add(time.Duration(second) * time.Second)})
		}
		return checkTicks(runs, first, first.Add(4*time.Second))
	}
	assert.Empty(t, check(0, 2, 4))
	assert.Equal(t, []string{"tick: 10:00:02 has -1 runs"}, check(0, 4))
	assert.Equal(t, []string{"tick: 10:00:04 has +1 runs"}, check(0, 2, 4, 4))
	assert.Equal(t, []string{"tick: 10:00:03 has +1 runs"}, check(0, 2, 3, 4))
}
