package scheduler

import (
	"io/fs"
	"os"
	"testing"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/migrations"
	"github.com/tideway-scheduler/tideway/models"
)

func TestWorkerOfEarlierReleaseGetsOnlyWhatItCanRead(t *testing.T) {
	scenario(t, `
tasks: {a: {for_each: [1, 2, 3, 4, 5, 6, 7], run: ok}}
---
id: kept
sticky: true
tasks: {a: {run: ok}}
`, func(w *world) {
		w.workers[0].row.Format = dag.CurrentFormat - 1
		w.workers[0].restart()
		earlier := yaml.Parse("earlier.yaml", []byte("tasks: {a: {run: ok}}"), nil)
		earlier.Definitions[0].DAG.Format = dag.CurrentFormat - 1
		w.publishParsed(earlier)

		many, sticky := w.start("d"), w.start("kept")
		w.expect(sticky, "running: a=scheduled")
		assert.Contains(w, w.task(sticky, "a").WaitingFor, "earlier release")
		w.expect(w.start("earlier"), "success: a=success")

		// No time passes, so a message that the first worker dropped would not be sent again.
		w.addWorker("w2", 1)
		w.expect(sticky, "success: a=success")
		assert.EqualValues(w, "success", w.run(many).State)
	})
}

// releasedDatabase returns the URL of a database that has the schema of the first release, and the rows of a file.
func releasedDatabase(t *testing.T, dialect, rows string) string {
	t.Helper()
	url := dialects[dialect].url(t)
	db := storetest.Connect(t, url)
	files := got(fs.Sub(migrations.Files, dialect)).must(t)
	provider := got(goose.NewProvider(dialects[dialect].goose, db, files, goose.WithTableName("schema_versions"))).must(t)
	got(provider.UpTo(t.Context(), 1)).must(t)
	got(db.Exec(string(got(os.ReadFile(rows)).must(t)))).must(t)
	return url
}

// The id of each DAG in causes-1.sql begins with its project.
//
//	sales.calls   has failed because its sub-DAG hr.layoffs did
//	sales.typo    has failed because it names the sub-DAG hr.layofs, which is also an error of its file
//	sales.serves  is being stopped, since its parent hr.boss was cancelled
//	sales.picks   is open, and its switch pick, which reads the variable side, has chosen task a over task b
func TestSentencesOfTheFirstReleaseBecomeCauses(t *testing.T) {
	const hidden = "the cause lies in another project"
	for name := range dialects {
		t.Run(name, func(t *testing.T) {
			url := releasedDatabase(t, name, "testdata/causes-1.sql")
			w, db := newWorld(t, url), storetest.Connect(t, url)
			sales := ops.WithActor(w.ctx, auth.Actor{Name: "sam", Grants: []models.Grant{{Project: "sales", Role: models.RoleRead}}})
			for id, want := range map[models.DagID][2]string{
				"sales.calls":  {"task call failed: run sub__1:call:1 of DAG hr.layoffs did not succeed: task plan failed: exit status 1", hidden},
				"sales.typo":   {`task call failed: dag: there is no DAG "hr.layofs": did you mean "hr.layoffs"?`, `task call failed: dag: there is no DAG "hr.layofs"`},
				"sales.serves": {"task call of DAG hr.boss was stopped: cancelled by ann", hidden},
			} {
				assert.Equal(t, want[0], w.run(on(id, "latest")).Reason)
				assert.Equal(t, want[1], got(w.ops.Runs.Get(sales, on(id, "latest"))).must(t).Reason)
			}
			why := got(w.ops.Explanations.Why(sales, ops.WhyQuery{DagID: "sales.calls", RunID: "latest"})).must(t)
			require.Len(t, why.Reasons, 1, "the run's cause only repeats the task's")
			assert.Contains(t, why.Reasons[0].Text, hidden)
			assert.Contains(t, got(w.ops.Dags.Errors(w.ctx, ops.ProjectQuery{})).must(t).Items[0].Message, `did you mean "hr.layoffs"?`)
			assert.Equal(t, `there is no DAG "hr.layofs"`, got(w.ops.Dags.Errors(sales, ops.ProjectQuery{})).must(t).Items[0].Message)
			notification := got(w.store.Notifications.Get(w.ctx, 1)).must(t)
			assert.Equal(t, notification.Cause, notification.FullCause.String())

			// A worker of the release confirms the stop, with a reason that repeats the name of the parent.
			got(db.Exec("UPDATE attempts SET state = 'cancelled', reason = stop_reason || '; its job may still be running' WHERE task_id = 'work'")).must(t)
			work := at(on("sales.serves", "latest"), "work")
			assert.Equal(t, "task call of DAG hr.boss was stopped: cancelled by ann; its job may still be running",
				got(w.ops.Tasks.Get(w.ctx, work)).must(t).Attempts[0].Reason)
			assert.Equal(t, hidden, got(w.ops.Tasks.Get(sales, work)).must(t).Attempts[0].Reason)

			picks := on("sales.picks", "latest")
			why = got(w.ops.Explanations.Why(w.ctx, ops.WhyQuery{DagID: picks.DagID, RunID: "latest", TaskID: "b"})).must(t)
			assert.Contains(t, why.Summary, "switch pick chose another branch")
			assert.Contains(t, why.Reasons[0].Release, " pick --downstream`")
			w.jump(2 * workerLease)
			w.startScheduler()
			w.addWorker("w2", 4)
			require.NoError(t, w.store.Variables.Set(w.ctx, models.Variable{Name: "side", Value: "b"}))
			got(w.ops.Tasks.Clear(w.ctx, at(picks, "pick"), ops.Clear{Downstream: true})).must(t)
			w.set("go")
			w.expect(picks, "failed: pick=success a=skipped b=success broken=failed sensor=success")
			assert.Len(t, got(w.ops.Explanations.Why(w.ctx, ops.WhyQuery{DagID: picks.DagID, RunID: "latest"})).must(t).Reasons, 1)
		})
	}
}
