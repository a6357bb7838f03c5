package scheduler

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// everything is a rule for all events, as the anchor *all.
const everything = "x-all: &all {when: [start, success, failure, retry, approval, deadline], email: ops@example.com}\n"

// notices returns the outbox, oldest first.
func (w *world) notices() []models.Notification {
	w.Helper()
	w.settle()
	rows := got(w.store.Notifications.List(w.ctx, store.NotificationFilter{})).must(w)
	slices.Reverse(rows)
	return rows
}

// expectNotices checks the outbox against text such as "start a:retry b[1]:approval failure".
func (w *world) expectNotices(want string) []models.Notification {
	w.Helper()
	rows := w.notices()
	words := make([]string, len(rows))
	for i, n := range rows {
		words[i] = strings.TrimPrefix(models.InstanceKey{TaskID: n.TaskID, MapIndex: n.MapIndex}.Name()+":"+string(n.Event), ":")
	}
	require.Equal(w, want, strings.Join(words, " "))
	return rows
}

func TestADagTellsOfItsRunsAndOfRetriesAndApprovals(t *testing.T) {
	const dag = everything + `notify: *all
tasks:
  ask: {wait: {approval: "Load {{ ds }}?"}}
  load: {depends_on: ask, run: need go, retries: 1, retry_delay: 0s}`
	scenario(t, dag, func(w *world) {
		run := w.start("d")
		got(w.ops.Tasks.DecideApproval(w.ctx, at(run, "ask"), true, ops.Answer{})).must(w)
		rows := w.expectNotices("start ask:approval load:retry failure")
		assert.Equal(w, "Load 2026-01-05?", rows[1].Cause)
		assert.Equal(w, "task load failed: exit status 1", rows[3].Cause)
		assert.Equal(w, []int{1, 2}, []int{rows[2].Attempt.Number, rows[3].Attempt.Number})

		w.startScheduler()
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		w.expectNotices("start ask:approval load:retry failure start load:retry failure")
		got(w.ops.Tasks.Mark(w.ctx, at(run, "load"), ops.Mark{State: models.TaskSuccess})).must(w)
		w.expectNotices("start ask:approval load:retry failure start load:retry failure success")
	})
}

func TestATaskTellsOfItself(t *testing.T) {
	const dag = everything + `defaults: {notify: *all}
tasks:
  sensor: {wait: {command: need go}, every: 1s}
  flaky: {depends_on: sensor, run: fail, retries: 1, retry_delay: 0s, allow_failure: true}
  marked: {depends_on: flaky, run: until never}
  behind: {depends_on: marked, run: ok}`
	scenario(t, dag, func(w *world) {
		run := w.start("d")
		w.advance(3 * time.Second)
		w.startScheduler()
		w.set("go")
		w.advance(time.Second)
		got(w.ops.Tasks.Mark(w.ctx, at(run, "marked"), ops.Mark{State: models.TaskFailed})).must(w)
		w.expect(run, "failed: sensor=success flaky=failed*2 marked=failed behind=upstream_failed")
		w.expectNotices("sensor:start sensor:success flaky:start flaky:retry flaky:failure marked:start")
	})
}

func TestAMappedTaskDoesNotFlood(t *testing.T) {
	const dag = everything + `defaults: {notify: *all}
tasks:
  ask: {for_each: [1, 2, 3], wait: {approval: Ready?}}
  each: {depends_on: ask, for_each: [ok, fail, fail, fail], run: ["{{ item }}"], retries: 2, retry_delay: 2s, max_parallel: 1}`
	scenario(t, dag, func(w *world) {
		run := w.start("d")
		for _, name := range []string{"ask[0]", "ask[1]", "ask[2]"} {
			got(w.ops.Tasks.DecideApproval(w.ctx, w.task(run, name).In(run), true, ops.Answer{})).must(w)
		}
		// A new planner must know from the rows which retries have been told of.
		for range 60 {
			w.startScheduler()
			w.pass()
			w.passes.offer(w.ctx)
			w.workers[0].work()
			w.jump(time.Second)
		}
		rows := w.expectNotices("ask:start ask[0]:approval ask:success each:start each[1]:retry each[1]:retry each:failure")
		assert.Equal(w, "3 of its 4 items failed; task each[1] failed: exit status 1", rows[6].Cause)
		assert.Equal(w, 1, rows[6].Attempt.MapIndex)
	})
}

func TestACancelledRunIsNoFailure(t *testing.T) {
	scenario(t, everything+"notify: *all\ntasks: {a: {run: until never}}", func(w *world) {
		run := w.start("d")
		got(w.ops.Runs.Cancel(w.ctx, run)).must(w)
		w.expect(run, "cancelled: a=cancelled")
		w.expectNotices("start")
	})
}

func TestARunThatFailsWithoutStartingIsAFailure(t *testing.T) {
	scenario(t, everything+"notify: *all\ntasks: {a: }", func(w *world) {
		// This is how a run is created whose parameters do not fit.
		doomed := func() ops.RunRef {
			d := got(w.store.Dags.Get(w.ctx, "d")).must(w)
			w.jump(time.Second)
			run := plan.NewRun(&d.Dag, models.AssetRun, timetable.Tick{Logical: epoch, IntervalStart: epoch, Fire: epoch}, "", w.now())
			run.RunID, run.Ending, run.Cause = models.RunID(w.now().Format("150405")), models.RunFailed, models.Quote("p has no value")
			require.NoError(w, w.store.Runs.Create(w.ctx, &run, d.Graph, 100))
			return on("d", string(run.RunID))
		}
		w.expect(doomed(), "failed: a=cancelled")
		assert.Equal(w, "p has no value", w.expectNotices("failure")[0].Cause)

		// An operator who cancels it before the planner has settled it does not hide that.
		got(w.ops.Runs.Cancel(w.ctx, doomed())).must(w)
		w.expectNotices("failure failure")
	})
}

func TestAVoidPlanTellsNothing(t *testing.T) {
	scenario(t, "notify: {when: [success, failure], email: a@b.c}\ntasks: {a: {run: until go}}", func(w *world) {
		run := w.start("d")
		worker := w.workers[0]
		worker.end(worker.processes[0], claim.Result{State: models.AttemptFailed, Phase: models.PhaseRun})
		worker.report(worker.processes[0])
		stale := got(w.passes.decide(w.ctx)).must(w)
		require.True(w, stale.plan.Notifies())

		got(w.ops.Tasks.Mark(w.ctx, at(run, "a"), ops.Mark{State: models.TaskSuccess})).must(w)
		require.NoError(w, w.passes.commit(w.ctx, stale))
		w.expectNotices("success")
	})
}

func TestOnlyFinishedNotificationsAreCleaned(t *testing.T) {
	scenario(t, everything+"notify: *all\ndeadline: 1s\ntasks: {a: {wait: {delay: 2s}}}", func(w *world) {
		w.start("d")
		w.advance(2 * time.Second)
		rows := w.expectNotices("start deadline success")
		rows[0].State, rows[0].Tries, rows[0].NextTryAt = models.NotificationSent, 1, nil
		require.NoError(w, w.store.Notifications.RecordTry(w.ctx, &rows[0]))
		assert.Equal(w, map[models.NotificationState]int{"pending": 2, "sent": 1, "failed": 0}, got(w.store.Notifications.Count(w.ctx)).must(w))
		for want, filter := range map[int]store.NotificationFilter{
			0: {Window: store.Window{Projects: []models.ProjectName{}}},
			1: {State: models.NotificationPending, Window: store.Window{Before: int64(rows[2].ID)}},
			2: {Dag: "d", Window: store.Window{Limit: 2}},
			3: {Window: store.Window{Projects: []models.ProjectName{models.DefaultProject}}},
		} {
			assert.Len(w, got(w.store.Notifications.List(w.ctx, filter)).must(w), want)
		}

		got(w.store.Retention.Clean(w.ctx, w.now().Add(time.Second), nil)).must(w)
		w.expectNotices("deadline success")
		w.expectMisses("")
		require.NoError(w, w.store.Dags.Delete(w.ctx, "d"))
		w.expectNotices("")
	})
}
