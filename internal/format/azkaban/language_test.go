package azkaban

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

var created = time.Date(2026, time.March, 1, 20, 0, 0, 0, time.UTC)

func scopeOf(graph *dag.Graph, task models.TaskID, params dag.Values) *dag.Scope {
	return &dag.Scope{
		Graph: graph, TaskID: task, Try: 1, Params: params,
		Run:       &models.DagRun{Key: 7, Kind: models.ManualRun, TriggeredBy: "ann", CreatedAt: created, LogicalDate: created, StartedAt: new(created.Add(time.Hour))},
		WriteFile: func([]byte) (string, error) { return "file", nil },
		Task: func(id models.TaskID) (dag.TaskResult, bool, error) {
			return dag.TaskResult{Outputs: dag.Values{"from." + dag.SanitizeName(string(id)): "out"}}, true, nil
		},
	}
}

func firstCommand(t *testing.T, site Site, scope *dag.Scope) dag.Value {
	t.Helper()
	rendered, err := Languages(site).Command(&scope.Graph.Task(scope.TaskID).Commands[0], scope)
	require.NoError(t, err)
	return rendered.Input["commands"].([]dag.Value)[0]
}

func TestEachLayerReachesAJobInANestedFlow(t *testing.T) {
	t.Parallel()
	site := DefaultSite()
	site.Properties = map[string]string{"a": "site", "b": "site", "key_X": "hush"}
	graph := compileLast(t, site, "p.project", flow2, "f.flow", `config: {b: config, c: config}
nodes:
  - {name: before, type: noop}
  - name: sub
    type: flow
    dependsOn: [before]
    config: {d: node, e: node}
    nodes:
      - {name: first, type: noop}
      - name: job
        type: command
        dependsOn: [first]
        config:
          f: own
          g: own
          command: ${a} ${b} ${c} ${d} ${e} ${f} ${g} ${from.before} ${from.sub_first} ${azkaban.flow.nested.path} ${azkaban.job.innodes} ${key_X}`)
	scope := scopeOf(graph, "sub:job", dag.Values{
		RuntimeParameter("ROOT", "c"): "param", "d": "param", "f": "param", RuntimeParameter("sub", "e"): "runtime", RuntimeParameter("sub:job", "g"): "runtime",
	})
	want := []dag.Value{"site", "config", "param", "node", "runtime", "own", "runtime", "out", "out", "sub:job", "first", "****"}
	assert.Equal(t, want, firstCommand(t, site, scope))
	site.Eager, scope.Dir = true, t.TempDir()
	want[3], want[5], want[11] = "param", "param", "hush"
	assert.Equal(t, want, firstCommand(t, site, scope))
}

func TestOnlyARunThatWasAskedForADateGoesByIt(t *testing.T) {
	t.Parallel()
	site, err := siteOf(t, "default.timezone.id=Asia/Shanghai")
	require.NoError(t, err)
	graph := compileLast(t, site, "a.job", "type=command\ncommand=${azkaban.flow.start.timestamp} ${azkaban.flow.executionsource} ${day}\n"+
		`day=$(new("org.joda.time.DateTime").minusDays(1).toString("yyyyMMdd"))`)
	scope := scopeOf(graph, "a", nil)
	assert.Equal(t, []dag.Value{"2026-03-02T05:00:00.000+08:00", "adhoc"}, firstCommand(t, site, scope).([]dag.Value)[:2])
	scope.Run.LogicalDate = time.Date(2020, time.December, 31, 17, 0, 0, 0, time.UTC)
	assert.Equal(t, []dag.Value{"2021-01-01T01:00:00.000+08:00", "adhoc", "20201231"}, firstCommand(t, site, scope))
	scope.Run.Kind = models.ScheduledRun
	assert.Equal(t, []dag.Value{"2026-03-02T05:00:00.000+08:00", "schedule"}, firstCommand(t, site, scope).([]dag.Value)[:2])
	scope.Run.Backfill = 1
	assert.Equal(t, []dag.Value{"2021-01-01T01:00:00.000+08:00", "backfill", "20201231"}, firstCommand(t, site, scope))
}

func TestWhoAJobRunsAs(t *testing.T) {
	t.Parallel()
	graph := compileLast(t, DefaultSite(), "a.job", "type=command\ncommand=id")
	userOf := func(proxying Proxying, params dag.Values) (dag.Value, error) {
		site := DefaultSite()
		site.Proxying = proxying
		return Languages(site).Value(graph.Tasks[0].RunAs, scopeOf(graph, "a", params))
	}
	for proxying, want := range map[Proxying][2]dag.Value{ProxyNamed: {nil, "etl"}, ProxyAll: {"ann", "etl"}, ProxyNone: {nil, nil}} {
		for i, params := range []dag.Values{nil, {"user.to.proxy": "${team} ", "team": "etl"}} {
			user, err := userOf(proxying, params)
			require.NoError(t, err)
			assert.Equal(t, want[i], user)
		}
	}
	_, err := userOf(ProxyNamed, dag.Values{"user.to.proxy": "root"})
	assert.ErrorContains(t, err, "a.job:1: no job may run as root")
}
