package why_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/internal/why"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

type env = opstest.Env

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		require.NoError(tb, err)
		return value
	}
}

// explainer returns one for a reader of the given projects, or of all if none is given.
func explainer(e *env, projects ...models.ProjectName) why.Explainer {
	visible := func(project models.ProjectName) bool { return len(projects) == 0 || slices.Contains(projects, project) }
	showsDag := func(id models.DagID) bool {
		project, _, _ := strings.Cut(string(id), ".")
		return visible(models.ProjectName(project))
	}
	return why.Explainer{Planners: why.NewPlannerCache(), Store: e.Store, Languages: template.Languages(), Visible: visible, ShowsDag: showsDag}
}

// ask takes the id of a DAG, which may be followed by a run and a task, as in "p.d first load".
func ask(e *env, question string, projects ...models.ProjectName) why.Answer {
	e.Helper()
	words, x := strings.Fields(question), explainer(e, projects...)
	d := must(e.Store.Dags.Get(e.Ctx, models.DagID(words[0])))(e)
	if len(words) == 1 {
		return must(x.Dag(e.Ctx, d, nil))(e)
	}
	run := must(e.Store.Runs.Newest(e.Ctx, store.RunFilter{Dag: d.Dag.ID, RunID: models.RunID(words[1])}))(e)
	if len(words) == 2 {
		return must(x.Run(e.Ctx, run))(e)
	}
	row := must(e.Store.Tasks.Get(e.Ctx, models.InstanceKey{RunKey: run.Key, TaskID: models.TaskID(words[2]), MapIndex: models.NoIndex}))(e)
	return must(x.Task(e.Ctx, run, row))(e)
}

// texts returns the text of each reason, after its task if it has one.
func texts(answer why.Answer) (lines []string) {
	for _, reason := range answer.Reasons {
		if reason.Task != nil {
			reason.Text = reason.Task.Name() + ": " + reason.Text
		}
		lines = append(lines, reason.Text)
	}
	return lines
}

// fail has the worker run a queued task, which prints a log and fails.
func fail(e *env, task models.TaskID, log string) {
	result := e.Claim(task)
	result.State, result.Reason = models.AttemptFailed, "exit status 1"
	e.End(result, models.LogChunk{AttemptKey: result.Attempt, Content: []byte(log)})
}

func TestAnAnswerNamesNothingOfAnotherProject(t *testing.T) {
	t.Parallel()
	e := opstest.New(t)
	must(e.Pools.Set(e.Ctx, "p", ops.PoolSize{Slots: 1}))(e)
	e.AddWorker(4)
	e.Deploy("hr", "layoffs.yaml", "tasks: {layoffs: {pool: p, run: x}, gpu: {queue: gpu, run: x}}", "layoffs2.yaml", "tasks: {a: {end: failed}}")
	e.Deploy("sales", "daily.yaml", `tasks:
  load: {pool: p, run: x}
  slow: {wait: {dag: hr.layoffs}}
  fast: {wait: {dag: hr.layoffs2, fail_fast: true}}`)
	for _, id := range []models.DagID{"hr.layoffs", "hr.layoffs2", "sales.daily"} {
		e.Start(id, "r")
	}
	for _, question := range []string{"sales.daily", "sales.daily r", "sales.daily r load", "sales.daily r slow", "sales.daily r fast"} {
		assert.Contains(t, fmt.Sprint(ask(e, question)), "layoffs", question)
		assert.NotContains(t, fmt.Sprint(ask(e, question, "sales")), "layoffs", question)
		assert.Contains(t, fmt.Sprint(ask(e, question, "sales")), "another project", question)
	}

	load := models.InstanceKey{RunKey: 3, TaskID: "load", MapIndex: models.NoIndex}
	waits := must(explainer(e, "sales").Waits(e.Ctx, load.RunKey, []models.InstanceKey{load}))(e)
	assert.Regexp(t, "^it waits for 1 slot of pool p, .*another project", waits.Tasks[0])
	assert.Len(t, must(explainer(e, "hr").Stranded(e.Ctx))(e), 1)
	assert.Empty(t, must(explainer(e, "sales").Stranded(e.Ctx))(e))
}

func TestALongAnswerIsCutShort(t *testing.T) {
	t.Parallel()
	e, file := opstest.New(t), "tasks:"
	for i := range 25 {
		file += fmt.Sprintf("\n  t%d: {wait: {approval: Step %[1]d?}}", i)
	}
	e.Deploy("p", "d.yaml", file)
	e.Start("p.d", "r")
	answer := ask(e, "p.d r")
	assert.Equal(t, "Run r of p.d is running: task t0: it waits for an approval: Step 0?", answer.Summary)
	assert.Equal(t, []string{"there are 5 more reasons"}, texts(answer)[20:])
}

func TestThePlannerIsReleasedAfterAFailedRead(t *testing.T) {
	t.Parallel()
	unmigrated := must(store.Open(t.Context(), store.Options{URL: filepath.Join(t.TempDir(), "tideway.db")}))(t)
	defer unmigrated.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	x := why.Explainer{Planners: why.NewPlannerCache(), Store: unmigrated}
	for range 2 {
		_, err := x.Stranded(ctx)
		require.ErrorContains(t, err, "no such table")
	}
}
