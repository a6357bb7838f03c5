package scheduler

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// why takes a DAG, and may take a run and a task.
func (w *world) why(names ...string) ops.Why {
	w.Helper()
	names = append(names, "", "")
	return got(w.ops.Explanations.Why(w.ctx, ops.WhyQuery{DagID: models.DagID(names[0]), RunID: models.RunID(names[1]), TaskID: models.TaskID(names[2])})).must(w)
}

// reasons returns the texts, each after its task if it has one.
func reasons(why ops.Why) (texts []string) {
	for _, reason := range why.Reasons {
		if reason.Task != nil {
			reason.Text = reason.Task.String() + ": " + reason.Text
		}
		texts = append(texts, reason.Text)
	}
	return texts
}

// startAs is start for DAG d, with a run id.
func (w *world) startAs(run models.RunID) ops.RunRef {
	w.Helper()
	ref := w.trigger("d", ops.Trigger{RunID: run})
	w.settle()
	return ref
}

func TestWhyADagIsNotRunning(t *testing.T) {
	const dags = `{schedule: "@hourly", tasks: {a: {produces: one}}}
---
{id: manual, tasks: {a: }}
---
{id: early, schedule: "@daily", start_date: 2026-02-01, tasks: {a: }}
---
{id: over, schedule: "@daily", end_date: 2025-02-01, tasks: {a: }}
---
{id: fed, schedule: {assets: [one, two]}, tasks: {a: }}
---
{id: off, schedule: "@daily", paused: true, tasks: {a: }}`
	scenario(t, dags, func(w *world) {
		w.start("d")
		for id, want := range map[string]string{
			"d":      "its next tick is at 2026-01-05T11:00:00Z",
			"manual": "it has no schedule, so it runs only when it is asked to",
			"early":  "its start_date is 2026-02-01T00:00:00Z, so its first tick is at 2026-02-01T00:00:00Z",
			"over":   "its schedule has no more ticks, as its end_date is 2025-02-01T23:59:59Z",
			"fed":    "it waits for these assets to be produced: two",
			"off":    "the DAG has been paused since it was first seen, as its file says paused: true",
		} {
			assert.Equal(w, "DAG "+id+" is not running: "+want+".", w.why(id).Summary)
		}

		w.live(30)
		got(w.ops.Dags.SetPaused(w.ctx, "d", true)).must(w)
		w.live(120)
		assert.Equal(w, []string{"the DAG was paused by ann at 2026-01-05T11:00:00Z"}, reasons(w.why("d")))
		got(w.ops.Dags.SetPaused(w.ctx, "d", false)).must(w)
		w.settle()
		assert.Equal(w, []string{
			"its next tick is at 2026-01-05T14:00:00Z",
			"the ticks from 2026-01-05T12:00:00Z to 2026-01-05T13:00:00Z got no run: the DAG was paused, locked or missing, or had another schedule",
		}, reasons(w.why("d")))

		require.NoError(w, w.passes.term.MarkMissing(w.ctx, []models.DagID{"manual"}))
		require.NoError(w, w.passes.term.ReplaceDagErrors(w.ctx, map[string][]models.DagError{
			"_defaults.yaml": {{Line: 2, Message: "bad default"}}, "hr/new.yaml": {{Line: 12, Message: "bad key"}},
		}))
		require.NoError(w, w.passes.term.Resign(w.ctx))
		assert.Equal(w, []string{
			"no scheduler is running", "its file d.yaml is gone, or no longer defines it", "the file _defaults.yaml has an error at line 2: bad default",
		}, reasons(w.why("manual")))
		assert.Contains(w, reasons(w.why("hr.new")), "the file hr/new.yaml has an error at line 12: bad key")
		_, err := w.ops.Explanations.Why(w.ctx, ops.WhyQuery{DagID: "hr.old"})
		assert.ErrorContains(w, err, `there is no DAG "hr.old"`)
	})
}

func TestWhyGroupsWaitsAndFollowsThemToTheirRoots(t *testing.T) {
	const dags = `max_active_runs: 1
tasks:
  each: {for_each: "{{ 1..500 }}", pool: warehouse, run: ok}
  train: {queue: gpu, run: ok}
  ask: {wait: {approval: {message: Ready?, approvers: [mia]}}}
  middle: {depends_on: train, run: ok}
  last: {depends_on: [middle, each], run: ok}
---
{id: sales, tasks: {load: {pool: warehouse, run: until go}}}`
	scenario(t, dags, func(w *world) {
		require.NoError(w, w.store.Pools.Set(w.ctx, "warehouse", 1))
		w.start("sales")
		w.advance(time.Second)
		w.startAs("first")
		w.startAs("second")
		w.startAs("third")
		const (
			gpu  = "train: no live worker serves queue gpu"
			ask  = "ask: it waits for an approval: Ready?"
			pool = "each[0]: it waits for 1 slot of pool warehouse, held by sales/load since 2026-01-05T10:30:00Z (and 499 more like it)"
		)
		why := w.why("d", "first")
		assert.Equal(w, "Run first of d is running: task "+gpu+".", why.Summary)
		require.Equal(w, []string{gpu, ask, pool}, reasons(why))
		assert.Contains(w, why.Reasons[0].Release, "`tideway worker --queues gpu`")
		assert.Contains(w, why.Reasons[1].Release, "(mia) approve it: `tideway tasks approve d first ask`")
		assert.Contains(w, why.Reasons[2].Release, "`tideway pools set warehouse SLOTS`")

		assert.Equal(w, []string{gpu, pool}, reasons(w.why("d", "first", "last")))
		assert.Equal(w, "Task train of run first is scheduled: no live worker serves queue gpu.", w.why("d", "first", "train").Summary)
		assert.Equal(w, []string{"max_active_runs is 1, and is taken up by first"}, reasons(w.why("d", "second", "last")))
		assert.Equal(w, []string{gpu, ask, pool, "max_active_runs is 1, and is taken up by first (the same in 1 more run)"}, reasons(w.why("d"))[:4])
		assert.Equal(w, []string{"load: it has been running on worker w1 since 2026-01-05T10:30:00Z"}, reasons(w.why("sales", "latest")))

		got(w.ops.Runs.Pause(w.ctx, on("d", "first"))).must(w)
		w.settle()
		assert.Equal(w, []string{"the run was paused by ann at 2026-01-05T10:30:01Z", ask}, reasons(w.why("d", "first")))
	})
}

func TestWhyShowsTheFirstFailureWithItsLog(t *testing.T) {
	const dags = `tasks:
  child: {dag: e}
  after: {depends_on: child}
  last: {depends_on: after}
  never: {if: "false"}
  behind: {depends_on: never}
---
{id: e, tasks: {sense: {wait: {command: need go}}, load: {depends_on: sense, run: fail, retries: 1, retry_delay: 10s}}}`
	scenario(t, dags, func(w *world) {
		run := w.startAs("r")
		const inChild = "child: in run sub__1:child:1 of DAG e, "
		assert.Equal(w, []string{inChild + "task sense: its check has not passed; the next check is at 2026-01-05T10:31:00Z"}, reasons(w.why("d", "r", "last")))

		w.set("go")
		w.advance(time.Minute)
		assert.Equal(w, []string{inChild + "task load: try 1 failed (exit status 1), and it is tried again at 2026-01-05T10:31:10Z"}, reasons(w.why("d", "r")))

		w.advance(10 * time.Second)
		w.expect(run, "failed: child=failed after=upstream_failed last=upstream_failed never=skipped behind=skipped")
		attempt := models.AttemptKey{InstanceKey: models.InstanceKey{RunKey: 2, TaskID: "load", MapIndex: models.NoIndex}, Number: 2}
		require.NoError(w, w.store.Logs.Append(w.ctx, models.LogChunk{AttemptKey: attempt, Content: []byte(strings.Repeat("fine\n", 50) + "\x1b[31mdisk full\x1b[0m\n")}))
		for _, why := range []ops.Why{w.why("d"), w.why("d", "r"), w.why("d", "r", "last")} {
			assert.Equal(w, inChild+"task load: it failed on try 2 at 2026-01-05T10:31:10Z: exit status 1", reasons(why)[0])
			assert.Equal(w, strings.Repeat("fine,", 9)+"disk full", strings.Join(why.Reasons[0].Log, ","))
			assert.Contains(w, why.Reasons[0].Release, "`tideway runs retry d r`")
		}
		assert.Equal(w, []string{"never: it was skipped at 2026-01-05T10:30:00Z: its condition is false: false"}, reasons(w.why("d", "r", "behind")))

		w.ledger.flags["go"] = false
		got(w.ops.Runs.Cancel(w.ctx, w.startAs("stopped"))).must(w)
		w.settle()
		assert.Equal(w, "Run stopped of d was cancelled: cancelled by ann.", w.why("d", "stopped").Summary)
	})
}

func TestUnpausingStartsWhatItsPreviewSays(t *testing.T) {
	const dags = `{schedule: "@hourly", paused: true, tasks: {a: }}
---
{id: latest, schedule: "@hourly", catchup: latest, paused: true, tasks: {a: }}
---
{id: all, schedule: "@hourly", catchup: true, start_date: 2026-01-05T09:00, max_active_runs: 2, paused: true, tasks: {a: }}
---
{id: held, schedule: "0 11 * * *", tasks: {a: {run: until go}, b: {depends_on: a}}}`
	scenario(t, dags, func(w *world) {
		w.advance(2 * time.Hour)
		got(w.ops.Dags.SetPaused(w.ctx, "held", true)).must(w)
		w.set("go")
		for id, want := range map[models.DagID][2]string{
			"d":      {"starts nothing: its next tick is at 2026-01-05T13:00:00Z", ""},
			"latest": {"starts 1 run, for the missed tick at 2026-01-05T12:00:00Z", "05T12:00=success"},
			"all": {
				"starts 4 runs, for the ticks from 2026-01-05T09:00:00Z to 2026-01-05T12:00:00Z, 2 at a time",
				"05T09:00=success 05T10:00=success 05T11:00=success 05T12:00=success",
			},
			"held": {"lets 1 held run go on", "05T11:00=success"},
		} {
			assert.Equal(w, "Unpausing now "+want[0]+".", got(w.ops.Explanations.UnpausePreview(w.ctx, id)).must(w))
			got(w.ops.Dags.SetPaused(w.ctx, id, false)).must(w)
			w.expectRuns(id, want[1])
		}
	})
}
