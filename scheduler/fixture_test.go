package scheduler

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

var writeFixtures = flag.Bool("write-fixtures", false, "dump a populated database of the current schema; needs pg_dump and sqlite3")

// dialects says how to get an empty database of each kind, load a dump into it, and make one.
var dialects = map[string]struct {
	url   func(testing.TB) string
	goose goose.Dialect
	dump  func(url string) *exec.Cmd
}{
	"sqlite": {sqliteURL, goose.DialectSQLite3, func(path string) *exec.Cmd { return exec.Command("sqlite3", path, ".dump") }},
	"postgres": {testenv.Postgres, goose.DialectPostgres, func(url string) *exec.Cmd {
		return exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", url)
	}},
}

// TestStoredDatabasesOpenAndFinish loads a dump of the current schema version, and of the version of each release.
// A dump never changes once its version is released.
func TestStoredDatabasesOpenAndFinish(t *testing.T) {
	for name, dialect := range dialects {
		t.Run(name, func(t *testing.T) {
			current := newWorld(t, dialect.url(t))
			require.FileExists(t, fixturePath(got(current.store.Schema(t.Context())).must(t).Want, name),
				"a new schema needs its dump: run go test ./scheduler -run WriteFixtures -write-fixtures")
			for _, path := range got(filepath.Glob(filepath.Join("testdata", "schema-*-"+name+".sql"))).must(t) {
				finishFixture(openDump(t, dialect.url(t), path))
			}
		})
	}
}

// openDump loads a dump into an empty database, and returns a world that has migrated it.
func openDump(t *testing.T, url, path string) *world {
	t.Helper()
	loader := storetest.Connect(t, url)
	got(loader.Exec(string(got(os.ReadFile(path)).must(t)))).must(t)
	require.NoError(t, loader.Close())
	return newWorld(t, url)
}

func fixturePath(version int64, dialect string) string {
	return filepath.Join("testdata", fmt.Sprintf("schema-%d-%s.sql", version, dialect))
}

const fixtureDags = `schedule: "@daily"
start_date: 2026-01-05
catchup: true
params: {region: eu}
tasks:
  list: {run: 'emit {"items":["a","b","c"]}', produces: listed}
  each: {depends_on: list, for_each: "{{ tasks.list.outputs.items }}", max_parallel: 2, pool: p, run: [until, "{{ item }}"]}
  flaky: {run: need go, retries: 1, retry_delay: 30s}
  sensor: {wait: {command: need go}}
  job: {external: {submit: ok, poll: need go}}
  ask: {wait: {approval: Ready?}}
  child: {dag: e}
  last: {depends_on: [each, flaky, sensor, job, ask, child], run: [emit, '{"said":"{{ params.region }} {{ vars.v }} {{ tasks.job.outputs.id }}"}']}
---
{id: e, sticky: true, tasks: {a: {wait: {command: need go}}}}
---
{id: report, schedule: {assets: [listed, other]}, tasks: {a: }}
---
{id: other, schedule: "@daily", paused: true, max_active_runs: 1, tasks: {a: {wait: {delay: 10s}, produces: other}}}`

// Each format stores its own expressions in a compiled DAG.
const fixtureFlow = `config: {who: world}
nodes:
  - {name: a, type: command, config: {command: until go}}
  - name: b
    type: flow
    dependsOn: [a]
    nodes: [{name: x, type: command, config: {command: "emit '{\"said\":\"${who}\"}'"}}]`

var fixtureWorkflow = forkOfTwo + shell("a", "until go", "join", "kill") + shell("b", "ok", "check", "kill") +
	`<decision name="check"><switch><case to="join">${wf:name() eq 'w'}</case><default to="kill"/></switch></decision>` + killAndEnd

// populate leaves a database with something of every kind under way.
func populate(w *world) {
	w.startScheduler()
	w.addWorker("w1", 4)
	require.NoError(w, w.store.Pools.Set(w.ctx, "p", 2))
	require.NoError(w, w.store.Variables.Set(w.ctx, models.Variable{Name: "v", Value: "größe"}))
	w.publish(fixtureDags)
	got(w.ops.Backfills.Create(w.ctx, "other", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-02"}})).must(w)
	w.set("a")
	w.publishFlow(fixtureFlow)
	w.publishApp(fixtureWorkflow)
	w.start(flowID)
	w.start(workflowID)

	blob := models.Blob{Hash: models.HashOf([]byte("\x00\xff")), Content: []byte("\x00\xff")}
	require.NoError(w, w.passes.term.Files.PutBlobs(w.ctx, []models.Blob{blob}))
	require.NoError(w, w.passes.term.Files.PutTrees(w.ctx, []*models.Tree{{Hash: "tree", Dir: ".", Files: []models.TreeFile{{Tree: "tree", Path: "x.sh", Mode: 0o755, Blob: blob.Hash}}}}))
	require.NoError(w, w.store.Logs.Append(w.ctx, models.LogChunk{AttemptKey: w.workers[0].processes[0].AttemptKey, Content: []byte("so far \xff\n")}))
}

func finishFixture(w *world) {
	w.jump(2 * workerLease)
	w.startScheduler()
	w.addWorker("w1", 4)
	run := on("d", "2026-01-05")
	got(w.ops.Tasks.DecideApproval(w.ctx, at(run, "ask"), true, ops.Answer{})).must(w)
	for _, flag := range []string{"b", "c", "go"} {
		w.ledger.flags[flag] = true
	}
	w.advance(15 * time.Second)

	w.expect(run, "success: list=success each[0]=success each[1]=success*2 each[2]=success*2 flaky=success*2 "+
		"sensor=success job=success ask=success child=success last=success")
	assert.JSONEq(w, `{"said":"eu größe 7"}`, string(w.task(run, "last").Outputs))
	assert.JSONEq(w, `{"said":"world"}`, string(w.task(on(flowID, "latest"), "b:x").Outputs))
	assert.Equal(w, models.RunSuccess, w.run(on(workflowID, "latest")).State)
	w.expectRuns("other", "01T00:00=success 02T00:00=success")
	w.expectRuns("report", "05T10:32=success")
	assert.Equal(w, models.BackfillDone, got(w.ops.Backfills.Get(w.ctx, 1, false)).must(w).State)
	log := got(w.ops.Logs.Read(w.ctx, ops.LogQuery{TaskRef: w.task(run, "each[1]").In(run), Try: 1})).must(w)
	assert.Equal(w, "so far \xff\n", string(log.Content))
	tree := got(w.store.Files.Tree(w.ctx, "tree")).must(w)
	assert.Equal(w, []byte("\x00\xff"), got(w.store.Files.Blob(w.ctx, tree.Files[0].Blob)).must(w))
	assert.Empty(w, got(w.store.Runs.List(w.ctx, store.RunFilter{State: models.RunRunning})).must(w))
}

func TestWriteFixtures(t *testing.T) {
	if !*writeFixtures {
		t.Skip("only with -write-fixtures")
	}
	for name, dialect := range dialects {
		url := dialect.url(t)
		w := newWorld(t, url)
		populate(w)
		var statements strings.Builder
		for line := range strings.Lines(string(got(dialect.dump(url).Output()).must(t))) {
			// Comments, and commands of psql.
			if !strings.HasPrefix(line, "--") && !strings.HasPrefix(line, `\`) && line != "\n" {
				statements.WriteString(line)
			}
		}
		require.NoError(t, os.WriteFile(fixturePath(got(w.store.Schema(w.ctx)).must(t).Want, name), []byte(statements.String()), 0o644))
	}
}
