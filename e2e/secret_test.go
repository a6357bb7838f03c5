//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// Only extract reads the secret. Every other task is given a value that holds it.
const (
	carryingDag = `
defaults: {every: 1s}
tasks:
  extract:
    env: {AREA: "{{ secrets.area }}"}
    run: printf 'table=%s_2026\n%s_rows=7\n' "$AREA" "$AREA" > "$TIDEWAY_OUTPUT"
  hold: {depends_on: extract, run: started; barrier rotated}
  load:
    depends_on: hold
    if: len(tasks.extract.outputs.table) == 10
    run: note load {{ tasks.extract.outputs.table }} {{ tasks.extract.outputs["sal" + "es_rows"] }}; echo {{ tasks.extract.outputs.table }}
  each:
    depends_on: hold
    for_each: "{{ split(tasks.extract.outputs.table, '_') }}"
    run: note item {{ item }}; echo {{ item }}
  child: {depends_on: hold, dag: {id: child, params: {table: "{{ tasks.extract.outputs.table }}"}}}
  job:
    depends_on: child
    external:
      submit: echo id={{ tasks.child.outputs.copy }} > "$TIDEWAY_OUTPUT"
      poll: note poll {{ outputs.id }}; echo {{ outputs.id }}; echo success
  wrong: {depends_on: hold, if: int(tasks.extract.outputs.table) > 0, allow_failure: true}
  done: {depends_on: [load, each, job, wrong], end: success, message: "loaded {{ tasks.extract.outputs.table }}"}
`
	childDag = `
params: {table: {type: string, pattern: "^s.*6$"}}
tasks:
  copy: {run: 'echo copy={{ params.table }}_copy | tee "$TIDEWAY_OUTPUT"'}
`
)

func TestAValueThatHoldsASecretArrivesWholeAndIsShownMasked(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		old, fresh := s.cli("secrets", "keygen"), s.cli("secrets", "keygen")
		s.write("secret.key", old)
		s.env = append(s.env, "TIDEWAY_SECRET_KEY_FILE="+s.path("secret.key"))
		s.writeDag("carry", carryingDag)
		s.writeDag("child", childDag)
		s.start()
		s.feed("sales\n", "secrets", "set", "area")
		r := s.trigger("carry")
		s.awaitEvents("hold#1")

		s.write("secret.key", fresh+","+old)
		s.cli("secrets", "rotate")
		s.write("secret.key", fresh)
		assert.Len(t, query[[]ops.Secret](s, "secrets", "list"), 1)
		s.openBarrier("rotated")

		detail := r.ends(models.RunSuccess)
		assert.ElementsMatch(t, []string{"hold#1", "load sales_2026 7", "item sales", "item 2026", "poll sales_2026_copy"}, s.events())
		assert.Equal(t, "loaded ***_2026", detail.Reason)
		assert.JSONEq(t, `{"table":"***_2026","***_rows":"7"}`, string(r.task("extract").Outputs))
		assert.Equal(t, "***_2026\n", r.log("load"))
		child := run{site: s, dag: "child", id: "latest"}
		for _, shown := range []string{
			s.cli("runs", "show", r.dag, r.id, "--json"), s.cli("runs", "show", "child", "latest"), r.task("wrong").Reason,
			s.cli("tasks", "show", r.dag, r.id, "each", "--index", "0"), s.cli("tasks", "render", r.dag, r.id, "job"),
			r.log("each", "--index", "0"), r.log("job"), child.log("copy"),
		} {
			assert.Contains(t, shown, "***")
			assert.NotRegexp(t, "sales|sealed", shown)
		}
		assert.NotContains(t, s.storedValues(), "sales")
	})
}

// storedValues returns at least all outputs, items, parameters and reasons, as the database holds them.
func (s *site) storedValues() (stored string) {
	s.t.Helper()
	if s.isCluster() {
		require.NoError(s.t, s.connect().QueryRow(s.t.Context(), `SELECT
			(SELECT json_agg(t) FROM attempts t)::text || (SELECT json_agg(t) FROM task_instances t)::text || (SELECT json_agg(t) FROM dag_runs t)::text`,
		).Scan(&stored))
		return stored
	}
	for _, name := range []string{"tideway.db", "tideway.db-wal"} {
		content, err := os.ReadFile(s.path("home", name))
		require.NoError(s.t, err)
		stored += string(content)
	}
	return stored
}

func TestASchedulerWithoutTheKeyFailsTheTaskThatNeedsIt(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	s.writeDag("keyless", `
tasks:
  extract: {run: 'echo table={{ secrets.area }}_2026 > "$TIDEWAY_OUTPUT"'}
  load: {depends_on: extract, run: "note {{ tasks.extract.outputs.table }}"}
  decide: {depends_on: extract, if: tasks.extract.outputs.table != "", run: started}
`)
	s.startScheduler(activeLine)
	s.env = append(s.env, "TIDEWAY_SECRET_KEY="+strings.TrimSpace(s.cli("secrets", "keygen")))
	s.startWorker("first")
	s.feed("sales\n", "secrets", "set", "area")
	r := s.trigger("keyless")
	r.ends(models.RunFailed)
	assert.Equal(t, []string{"sales_2026"}, s.events())
	assert.Contains(t, r.task("decide").Reason, "which this process lacks: add it to --secret-key")
}
