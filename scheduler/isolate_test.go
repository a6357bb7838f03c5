package scheduler

import (
	"database/sql"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	badDag      = "schedule: '@hourly'\ntasks: {a: {run: ok}, b: {depends_on: a, if: 1 < 2, run: ok}}\n"
	badAndOther = badDag + "---\nid: other\ntasks: {a: {run: ok}}\n---\nid: caller\ntasks: {call: {dag: d}}\n"
)

// damagedWorld is a world whose rows a test can change behind the store's back.
type damagedWorld struct {
	*world
	url string
	raw *sql.DB
}

// withDamage runs a test on both databases. The DAG d has an open run whose first task is queued, and no worker has
// taken that task yet.
func withDamage(t *testing.T, test func(w *damagedWorld, open ops.RunRef)) {
	t.Helper()
	t.Parallel()
	for driver, newURL := range map[string]func(testing.TB) string{"sqlite": sqliteURL, "pgx": testenv.Postgres} {
		t.Run(driver, func(t *testing.T) {
			url := newURL(t)
			w := &damagedWorld{world: newWorld(t, url), url: url, raw: got(sql.Open(driver, url)).must(t)}
			defer w.raw.Close()
			w.startScheduler()
			w.addWorker("w1", 4)
			w.publish(badAndOther)
			open := w.trigger("d", ops.Trigger{})
			w.pass()
			test(w, open)
		})
	}
}

// damage runs a statement, and then starts every part afresh, so that no cache hides the change.
func (w *damagedWorld) damage(statement string) {
	w.Helper()
	got(w.raw.ExecContext(w.ctx, statement)).must(w)
	w.store = storetest.Open(w, store.Options{URL: w.url, Throwaway: true, Clock: w.now})
	w.ops, w.config.Store = ops.New(ops.Config{Store: w.store, Languages: allLanguages()}), w.store
	w.startScheduler()
}

// survive makes passes as the scheduler's loop does, which recovers from the faults of single runs and DAGs.
func (w *damagedWorld) survive() {
	w.Helper()
	for range 12 {
		got(w.passes.pass(w.ctx)).must(w)
		w.workers[0].work()
	}
}

// expectOthersWork checks that another DAG runs, and that what people look at can be read and encoded.
func (w *damagedWorld) expectOthersWork(bad ops.RunRef) {
	w.Helper()
	other := w.trigger("other", ops.Trigger{})
	w.survive()
	assert.Equal(w, models.RunSuccess, w.run(other).State)
	got(json.Marshal([]any{
		got(w.ops.Dags.List(w.ctx, ops.DagQuery{})).must(w), got(w.ops.Dags.Get(w.ctx, bad.DagID)).must(w), w.runs(ops.RunQuery{}), w.run(bad),
		got(w.ops.Cluster.Attention(w.ctx, 10)).must(w), got(w.ops.Notifications.List(w.ctx, ops.NotificationQuery{})).must(w),
		got(w.ops.Workers.List(w.ctx, ops.Paging{})).must(w), got(w.ops.Backfills.List(w.ctx, ops.BackfillsQuery{})).must(w),
		w.whyOf(bad.DagID, ""), w.whyOf(bad.DagID, bad.RunID),
	})).must(w)
}

func (w *damagedWorld) whyOf(id models.DagID, run models.RunID) string {
	w.Helper()
	return got(w.ops.Explanations.Why(w.ctx, ops.WhyQuery{DagID: id, RunID: run})).must(w).Summary
}

func (w *damagedWorld) expectFailed(ref ops.RunRef, reason string) {
	w.Helper()
	run := w.run(ref)
	assert.Equal(w, models.RunFailed, run.State)
	assert.Contains(w, run.Reason, reason)
}

func TestADamagedVersionStopsOnlyItsDagUntilItIsPublishedAgain(t *testing.T) {
	withDamage(t, func(w *damagedWorld, open ops.RunRef) {
		for _, text := range []string{`{"tasks": 5`, "null"} {
			w.damage("UPDATE dag_versions SET compiled = '" + text + "' WHERE dag_id = 'd'")
			caller := w.trigger("caller", ops.Trigger{})
			w.expectOthersWork(open)
			w.expectFailed(open, "cannot be read")
			w.expectFailed(caller, "damaged")
			assert.Empty(w, got(w.store.Attempts.Open(w.ctx)).must(w))
			assert.Contains(w, w.whyOf("d", ""), "damaged")
			assert.Len(w, got(w.ops.Dags.Errors(w.ctx, ops.ProjectQuery{})).must(w).Items, 1)
			assert.Len(w, got(w.ops.Dags.Get(w.ctx, "d")).must(w).Errors, 1)
			assert.ErrorContains(w, got(w.ops.Runs.Trigger(w.ctx, "d", ops.Trigger{})).err, "damaged")
			assert.ErrorContains(w, got(w.ops.Runs.Retry(w.ctx, open, ops.Retry{})).err, "damaged")
		}
		w.publish(badAndOther)
		got(w.ops.Runs.Retry(w.ctx, open, ops.Retry{})).must(w)
		w.expect(open, "success: a=success*2 b=success")
	})
}

func TestSavingAFileUnchangedRepairsItsStoredVersion(t *testing.T) {
	w, url := newLiveWorld(t)
	raw := got(sql.Open("pgx", url)).must(t)
	defer raw.Close()
	file := filepath.Join(t.TempDir(), "saved.yaml")
	save := func() { require.NoError(t, os.WriteFile(file, []byte("tasks: {a: {end: success}}"), 0o600)) }
	intact := func() bool {
		var text models.JSON
		err := raw.QueryRowContext(w.ctx, "SELECT compiled FROM dag_versions WHERE dag_id = 'saved'").Scan(&text)
		return err == nil && dag.DecodeOrStandIn("saved", text).Unreadable == nil
	}
	save()
	startLive(t, url, "one", func(l *liveScheduler) {
		l.Folder = dagbag.New(filepath.Dir(file), l.Store, zap.NewNop(), yaml.Format{})
	})
	w.await("the DAG is published", intact)
	got(raw.ExecContext(w.ctx, "UPDATE dag_versions SET compiled = 'x' WHERE dag_id = 'saved'")).must(t)
	save()
	w.await("saving repairs it", intact)
	got(raw.ExecContext(w.ctx, "UPDATE dag_versions SET compiled = 'x' WHERE dag_id = 'saved'")).must(t)
	w.awaitSuccess(w.trigger("saved", ops.Trigger{}))
}

func TestARunOfANewerFormatWaitsAndCanBeCancelled(t *testing.T) {
	withDamage(t, func(w *damagedWorld, open ops.RunRef) {
		w.damage(`UPDATE dag_versions SET compiled = '{"format": 99}', format = 99 WHERE dag_id = 'd'`)
		w.expectOthersWork(open)
		assert.Equal(w, models.RunRunning, w.run(open).State)
		assert.Contains(w, w.whyOf("d", open.RunID), "upgrade tideway")
		got(w.ops.Runs.Cancel(w.ctx, open)).must(w)
		w.survive()
		assert.Equal(w, models.RunCancelled, w.run(open).State)
	})
}

func TestOneDamagedRowStopsNothingElse(t *testing.T) {
	t.Parallel()
	for statement, reason := range map[string]string{
		"UPDATE dag_runs SET skip = '[', options = '7', lapsed = 'x', parent = '{'": "is damaged in the database",
		"UPDATE dag_runs SET params = '{'":                                          "parameters are damaged",
		`UPDATE dag_runs SET cause = '{'; UPDATE task_instances SET cause = '{', outputs = '{', item = '{'; UPDATE dags SET locked = '{' WHERE id = 'd';
			UPDATE attempts SET cause = '{', pools = '{', outputs = '{'`: "",
	} {
		t.Run(reason, func(t *testing.T) {
			withDamage(t, func(w *damagedWorld, open ops.RunRef) {
				w.damage(statement)
				got(json.Marshal(w.run(open))).must(w)
				w.expectOthersWork(open)
				if reason != "" {
					w.expectFailed(open, reason)
				}
			})
		})
	}
}

func TestADamagedScheduleOrBackfillFailsWithItsCause(t *testing.T) {
	withDamage(t, func(w *damagedWorld, open ops.RunRef) {
		got(w.ops.Schedules.Set(w.ctx, "d", ops.NewSchedule{Cron: "0 * * * *"})).must(w)
		backfill := got(w.ops.Backfills.Create(w.ctx, "d", ops.NewBackfill{DateRange: ops.DateRange{From: "2026-01-01", To: "2026-01-02"}})).must(w)
		w.damage("UPDATE backfills SET params = '{'; UPDATE schedules SET skip = '{'")
		got(advanceBackfills(w.ctx, w.store, w.passes.term)).must(w)
		assert.Contains(w, got(w.ops.Backfills.Get(w.ctx, backfill.ID, false)).must(w).Reason, "parameters are damaged")
		w.jump(time.Hour)
		w.survive()
		assert.Contains(w, w.runs(ops.RunQuery{DagID: "d"})[0].Reason, "column skip is damaged")

		w.damage("UPDATE schedules SET skip = '[]', params = '{', zone = 'Mars/Olympus'")
		w.expectOthersWork(open)
		reasons := got(w.ops.Explanations.Why(w.ctx, ops.WhyQuery{DagID: "d"})).must(w).Reasons
		assert.Contains(w, string(got(json.Marshal(reasons)).must(w)), "Mars/Olympus")
	})
}

// refuse makes the database refuse for good the inserts into a table that meet a condition.
func (w *damagedWorld) refuse(table, condition string) {
	w.Helper()
	statement := "ALTER TABLE " + table + " ADD CHECK (NOT (" + condition + ")) NOT VALID"
	if w.store.Embedded() {
		statement = "CREATE TRIGGER refuse_" + table + " BEFORE INSERT ON " + table + " WHEN NEW." + condition + " BEGIN SELECT RAISE(ABORT, 'refused'); END"
	}
	got(w.raw.ExecContext(w.ctx, statement)).must(w)
}

func TestARefusedPlanStopsOnlyItsRunOrDag(t *testing.T) {
	withDamage(t, func(w *damagedWorld, open ops.RunRef) {
		w.refuse("task_instances", "task_id = 'b'")
		w.expectOthersWork(open)
		w.expectFailed(open, "the database refuses")

		w.jump(time.Hour)
		require.NoError(w, w.passes.term.Renew(w.ctx))
		w.expectOthersWork(open)
		assert.Contains(w, w.whyOf("d", ""), "locked by the scheduler (the database refuses")
	})
}

func TestNoRunIsBlamedForAFailedReadAfterItsPlanWasWritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Postgres(t))
	w.startScheduler()
	w.addWorker("w1", 4)
	w.publish("tasks: {a: {run: ok}}")
	for range 2 {
		run := w.trigger("d", ops.Trigger{})
		d := got(w.passes.decide(w.ctx)).must(w)
		// Postgres refuses text that holds a NUL.
		d.plan.Questions = []plan.Question{{Dag: "\x00"}}
		err := w.passes.commit(w.ctx, d)
		require.True(w, store.Permanent(err), err)
		require.ErrorIs(w, w.passes.recoverFrom(w.ctx, err), store.ErrPlanWritten)
		w.startScheduler()
		w.expect(run, "success: a=success")
	}
}

func TestNoRunIsBlamedForAMissingPrivilegeOrTable(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	w := &damagedWorld{world: newWorld(t, url), raw: got(sql.Open("pgx", url)).must(t)}
	defer w.raw.Close()
	w.startScheduler()
	w.addWorker("w1", 4)
	w.publish("tasks: {a: {run: ok}}")
	run := w.trigger("d", ops.Trigger{})
	// The tests sign in as a superuser, who lacks no privilege.
	got(w.raw.ExecContext(w.ctx, `CREATE FUNCTION deny() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE insufficient_privilege; END $$;
		CREATE TRIGGER deny BEFORE INSERT ON attempts EXECUTE FUNCTION deny()`)).must(w)
	require.ErrorContains(w, got(w.passes.pass(w.ctx)).err, "42501")

	got(w.raw.ExecContext(w.ctx, "CREATE OR REPLACE FUNCTION deny() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE undefined_table; END $$")).must(w)
	w.startScheduler()
	require.ErrorContains(w, got(w.passes.pass(w.ctx)).err, "42P01")

	got(w.raw.ExecContext(w.ctx, "DROP TRIGGER deny ON attempts")).must(w)
	w.startScheduler()
	w.expect(run, "success: a=success")
}

func TestAPanicOfThePlannerFailsOnlyTheRunThatRepeatsIt(t *testing.T) {
	withDamage(t, func(w *damagedWorld, open ops.RunRef) {
		panics := 1
		hookEvaluators(w.config.Languages, func() {
			if panics--; panics >= 0 {
				panic("a bug")
			}
		})
		w.survive()
		assert.Equal(w, models.RunSuccess, w.run(open).State)

		panics = 1000
		doomed := w.trigger("d", ops.Trigger{})
		w.expectOthersWork(doomed)
		w.expectFailed(doomed, "a bug in Tideway")
	})
}

func TestWhatTheSchedulerStopsSendsItsFailureAlert(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		strike func(w *damagedWorld)
		cause  string
	}{
		"damaged parameters": {func(w *damagedWorld) { w.damage("UPDATE dag_runs SET params = '{'") }, "parameters are damaged"},
		"damaged old version": {func(w *damagedWorld) {
			w.damage("UPDATE dag_versions SET compiled = 'x' WHERE hash NOT IN (SELECT version FROM dags)")
		}, "cannot be read"},
		"refused run": {func(w *damagedWorld) { w.refuse("task_instances", "task_id = 'b'") }, "the database refuses"},
		"refused DAG": {func(w *damagedWorld) {
			w.settle()
			w.refuse("dag_runs", "dag_id = 'd'")
			w.jump(time.Hour)
			require.NoError(w, w.passes.term.Renew(w.ctx))
		}, "has locked the DAG"},
	} {
		t.Run(name, func(t *testing.T) {
			withDamage(t, func(w *damagedWorld, open ops.RunRef) {
				bodies := make(chan []byte, 100)
				server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { bodies <- got(io.ReadAll(r.Body)).value }))
				defer server.Close()
				got(w.ops.Runs.Cancel(w.ctx, open)).must(w)
				w.survive()
				withAlert := "notify: {webhook: " + server.URL + "}\n" + badDag
				w.publish(withAlert)
				w.trigger("d", ops.Trigger{})
				w.publish("owner: me\n" + withAlert)
				test.strike(w)
				w.survive()
				w.deliver(nil)
				require.Len(w, bodies, 1)
				assert.Contains(w, string(<-bodies), test.cause)
			})
		})
	}
}
