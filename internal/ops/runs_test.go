package ops_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestRolesAndAuditOfRuns(t *testing.T) {
	e := withSales(t)
	ref := e.Start("sales.daily", "r")
	checkOperations(e,
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Get(ctx, ref))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Pin(ctx, ref))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Progress(ctx, ref, true))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Record(ctx, ref))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Timeline(ctx, ref))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.List(ctx, ops.RunQuery{DagID: ref.DagID}))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Notifications.List(ctx, ops.NotificationQuery{DagID: ref.DagID}))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Explanations.Why(ctx, ops.WhyQuery{DagID: ref.DagID, RunID: ref.RunID}))
		}},
		operation{"sales", needs(read, execute), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Open(ctx, ref.DagID))
		}},
		operation{"sales", needs(models.Roles()...), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Locate(ctx, 1))
		}},
		operation{"sales", needs(execute), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.PreviewCancel(ctx, ref))
		}},
		operation{"sales", needs(execute), `run.trigger sales.daily new {"run_id":"new"}`, func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Trigger(ctx, ref.DagID, ops.Trigger{RunID: "new"}))
		}},
		operation{"sales", needs(execute), "run.pause sales.daily r", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Pause(ctx, ref))
		}},
		operation{"sales", needs(execute), "run.resume sales.daily r", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Resume(ctx, ref))
		}},
		operation{"sales", needs(execute), "run.cancel sales.daily r", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Cancel(ctx, ref))
		}},
	)
	e.Settle()
	checkOperations(e,
		operation{"sales", needs(execute), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Retry(ctx, ref, ops.Retry{DryRun: true}))
		}},
		operation{"sales", needs(execute), "run.retry sales.daily r", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Runs.Retry(ctx, ref, ops.Retry{}))
		}},
	)
}

func TestRefusalsOfRuns(t *testing.T) {
	e := withSales(t)
	ref := e.Start("sales.daily", "r")
	trigger := func(request ops.Trigger) error { return errOf(e.Runs.Trigger(e.Ctx, ref.DagID, request)) }
	withOptions := func(options models.RunOptions) error { return trigger(ops.Trigger{Options: options}) }
	e.Deploy("hr", "b.yaml", oneTask)
	checkRefusals(e,
		refusal{trigger(ops.Trigger{RunID: "a b"}), ops.Invalid, "cannot be a run id"},
		refusal{trigger(ops.Trigger{RunID: "latest"}), ops.Invalid, "cannot be a run id"},
		refusal{trigger(ops.Trigger{RunID: "backfill__1"}), ops.Invalid, "are the scheduler's"},
		refusal{trigger(ops.Trigger{Params: ops.Params{"other": []byte("1")}}), ops.Invalid, "other"},
		refusal{trigger(ops.Trigger{Params: ops.Params{"note": []byte("{")}}), ops.Invalid, "parameter note"},
		refusal{trigger(ops.Trigger{Date: "soon"}), ops.Invalid, "date: "},
		refusal{trigger(ops.Trigger{Skip: []models.TaskID{"nxet"}}), ops.Invalid, `has no task "nxet"`},
		refusal{trigger(ops.Trigger{Worker: "w9"}), ops.NotFound, "there is no worker"},
		refusal{withOptions(models.RunOptions{Emails: map[models.Event][]string{"never": nil}}), ops.Invalid, "there is no event"},
		refusal{withOptions(models.RunOptions{Limits: []models.TimeLimit{{}}}), ops.Invalid, "at least 1 second"},
		refusal{withOptions(models.RunOptions{Concurrency: "skip"}), ops.Conflict, "has an open run"},
		refusal{errOf(e.Runs.Trigger(as(e, "sales", admin), ref.DagID, ops.Trigger{Worker: "w1"})), ops.Forbidden, "lacks the role admin"},
		refusal{errOf(e.Runs.Trigger(as(e, "sales", admin), ref.DagID, ops.Trigger{Options: models.RunOptions{Priority: 1}})), ops.Forbidden, "lacks the role admin"},
		refusal{errOf(e.Runs.Trigger(e.Ctx, "hr.a", ops.Trigger{})), ops.Conflict, "the file of DAG hr.a is missing"},
		refusal{errOf(e.Runs.Resume(e.Ctx, ref)), ops.Conflict, "only a run that is paused"},
		refusal{errOf(e.Runs.Get(e.Ctx, ops.RunRef{DagID: "hr.b", RunID: "latest"})), ops.NotFound, "has no runs yet"},
		refusal{errOf(e.Runs.Get(e.Ctx, ops.RunRef{DagID: ref.DagID, RunID: "2020-01-01"})), ops.NotFound, `has no run "2020-01-01"`},
		refusal{errOf(e.Runs.List(e.Ctx, ops.RunQuery{Paging: ops.Paging{Cursor: "abc"}})), ops.Invalid, "the cursor is not one of this list"},
	)
}

func TestATriggerWithARunIDIsSafeToRepeat(t *testing.T) {
	opstest.Each(t, func(e *env) {
		e.Deploy("sales", "daily.yaml", dailyFile)
		trigger := func(note, date string) (ops.Triggered, error) {
			return e.Runs.Trigger(e.Ctx, "sales.daily", ops.Trigger{RunID: "once", Date: date, Params: ops.Params{"note": []byte(note)}})
		}
		var created atomic.Int64
		var callers sync.WaitGroup
		for range 6 {
			callers.Go(func() {
				if run, err := trigger(`"a"`, ""); assert.NoError(e, err) && run.Created {
					created.Add(1)
				}
			})
		}
		callers.Wait()
		assert.EqualValues(e, 1, created.Load())

		e.Advance(time.Hour)
		e.Deploy("sales", "daily.yaml", "{params: {note: b, more: 1}, tasks: {a: }}")
		assert.False(e, must(trigger(`"a"`, ""))(e).Created, "neither time nor a new version makes it another request")
		checkRefusals(e,
			refusal{errOf(trigger(`"b"`, "")), ops.Conflict, "with other parameters"},
			refusal{errOf(trigger(`"a"`, "2020-01-01")), ops.Conflict, "with other parameters"},
		)
		assert.Len(e, must(e.Runs.List(e.Ctx, ops.RunQuery{}))(e).Items, 1)
		assert.Len(e, must(e.Audit.List(e.Ctx, ops.AuditQuery{Action: "run.trigger"}))(e).Items, 1)
	})
}

// queueRuns triggers the runs r0, r1 and so on.
func queueRuns(e *env, id models.DagID, count int) {
	for i := range count {
		must(e.Runs.Trigger(e.Ctx, id, ops.Trigger{RunID: models.RunID(fmt.Sprint("r", i))}))(e)
	}
}

func TestTriggersPastTheLimitAreRefused(t *testing.T) {
	opstest.Each(t, func(e *env) {
		e.Deploy("sales", "daily.yaml", dailyFile, "other.yaml", dailyFile)
		queueRuns(e, "sales.daily", opstest.MaxQueuedRuns)
		checkRefusals(e, refusal{errOf(e.Runs.Trigger(e.Ctx, "sales.daily", ops.Trigger{})), ops.TooMany, "queued runs, which is the limit"})
		queueRuns(e, "sales.daily", 1)
		e.Start("sales.other", "r")
		must(e.Runs.Trigger(e.Ctx, "sales.daily", ops.Trigger{}))(e)
	})
}

func TestTheReplyToAWriteBuildsNoPlanner(t *testing.T) {
	e := withSales(t)
	queueRuns(e, "hr.a", opstest.MaxQueuedRuns)
	full, bare := e.Start("sales.daily", "full"), e.Start("sales.daily", "bare")
	type request func(context.Context, ops.RunRef) (ops.RunDetail, error)
	count := func(do request, ref ops.RunRef, roles ...models.Role) (ops.RunDetail, int64) {
		before := e.Statements.Load()
		run := must(do(as(e, all, roles...), ref))(t)
		return run, e.Statements.Load() - before
	}
	run, _ := count(e.Runs.Get, full, read)
	require.Equal(t, "it waits for ask", run.Tasks[1].WaitingFor)

	for i, do := range []request{
		func(ctx context.Context, ref ops.RunRef) (ops.RunDetail, error) {
			again, err := e.Runs.Trigger(ctx, ref.DagID, ops.Trigger{RunID: ref.RunID})
			return again.RunDetail, err
		},
		e.Runs.Pause,
		e.Runs.Resume,
		func(ctx context.Context, ref ops.RunRef) (ops.RunDetail, error) {
			return e.Tasks.DecideApproval(ctx, taskOf(ref, "ask"), true, ops.Answer{})
		},
		func(ctx context.Context, ref ops.RunRef) (ops.RunDetail, error) {
			return e.Tasks.Mark(ctx, taskOf(ref, "next"), ops.Mark{State: models.TaskSkipped})
		},
		e.Runs.Cancel,
	} {
		// Without the role read the reply has nothing to describe, so this counts the write alone.
		_, writing := count(do, bare, execute)
		run, answering := count(do, full, execute, read)
		assert.LessOrEqual(t, answering, writing+2, "write %d may read only its tasks and the scheduler's lease", i)
		require.Len(t, run.Tasks, 2)
		assert.Empty(t, run.WaitingFor+run.Tasks[0].WaitingFor+run.Tasks[1].WaitingFor)
	}
}

func TestAWriteSaysThatNoSchedulerIsRunning(t *testing.T) {
	e := withSales(t)
	for range 2 {
		assert.Equal(t, "no scheduler is running", must(e.Runs.Trigger(e.Ctx, "sales.daily", ops.Trigger{RunID: "r"}))(e).WaitingFor)
	}
}

func TestActingOnARunRevealsNothingWithoutTheRoleRead(t *testing.T) {
	e := withSales(t)
	ctx, ref := as(e, "sales", execute), ops.RunRef{DagID: "sales.daily", RunID: "r"}
	for _, reply := range []any{
		must(e.Runs.Trigger(ctx, ref.DagID, ops.Trigger{RunID: "r"}))(e),
		must(e.Runs.Trigger(ctx, ref.DagID, ops.Trigger{RunID: "r"}))(e),
		must(e.Runs.Cancel(ctx, ref))(e),
		must(e.Runs.Retry(ctx, ref, ops.Retry{}))(e).Run,
	} {
		assert.NotRegexp(t, `confidential|"ask"|cancelled by`, string(must(json.Marshal(reply))(e)))
	}
	assert.Contains(t, string(must(e.Runs.Get(e.Ctx, ref))(e).Params), "confidential")
}

func TestRunsAreFoundByDateAndListedInPages(t *testing.T) {
	opstest.Each(t, func(e *env) {
		e.Deploy("p", "a.yaml", `{schedule: "0 6 * * *", timezone: Asia/Tokyo, tasks: {a: }}`)
		e.Deploy("q", "a.yaml", oneTask)
		for day := 1; day <= 5; day++ {
			must(e.Runs.Trigger(e.Ctx, "p.a", ops.Trigger{RunID: models.RunID(fmt.Sprint("r", day)), Date: fmt.Sprint("2026-01-0", day)}))(e)
		}
		for name, want := range map[models.RunID]models.RunID{"latest": "r5", "r2": "r2", "2026-01-03": "r3", "2026-01-03T21:00:00Z": "r4"} {
			assert.Equal(e, want, must(e.Runs.Pin(e.Ctx, ops.RunRef{DagID: "p.a", RunID: name}))(e).RunID, name)
		}

		// Each page is followed by a new run, which must not shift the next page.
		list := func(ctx context.Context, query ops.RunQuery) []string {
			return walk(e, func(run ops.Run) models.RunID { return run.RunID }, func(paging ops.Paging) (ops.Page[ops.Run], error) {
				defer func() { must(e.Runs.Trigger(e.Ctx, "q.a", ops.Trigger{}))(e) }()
				e.Advance(time.Second)
				query.Paging = paging
				return e.Runs.List(ctx, query)
			})
		}
		assert.Equal(e, []string{"r5", "r4", "r3", "r2", "r1"}, list(e.Ctx, ops.RunQuery{State: models.RunQueued}))
		assert.Equal(e, []string{"r4", "r3", "r2"}, list(e.Ctx, ops.RunQuery{DagID: "p.a", Kind: models.ManualRun, From: "2026-01-02", To: "2026-01-04"}))
		assert.Len(e, list(as(e, "p", read), ops.RunQuery{}), 5)

		recent := must(e.Runs.Recent(as(e, "p", read), must(e.Dags.List(e.Ctx, ops.DagQuery{}))(e).Items, 2))(e)
		assert.Len(e, recent, 1)
		assert.Equal(e, []models.RunID{"r4", "r5"}, each(recent["p.a"], func(run ops.Run) models.RunID { return run.RunID }))
	})
}

func TestARetryTakesTheLatestVersionUnlessToldOtherwise(t *testing.T) {
	e := withSales(t)
	e.AddWorker(1)
	e.Deploy("p", "d.yaml", "tasks: {fine: , load: {run: x}, after: {depends_on: load}}")
	ref := e.Start("p.d", "r")
	fail(e, "load")
	e.Deploy("p", "d.yaml", "tasks: {fine: , load: , after: {depends_on: load}}")

	for version, changes := range map[ops.VersionChoice]bool{"": true, ops.OriginalVersion: false} {
		rerun := must(e.Runs.Retry(e.Ctx, ref, ops.Retry{Version: version, DryRun: true}))(e)
		assert.Equal(t, []ops.TaskName{{TaskID: "load"}, {TaskID: "after"}}, rerun.Cleared)
		assert.Equal(t, []any{changes, models.RunFailed}, []any{rerun.VersionChanged, rerun.State})
	}
	must(e.Runs.Retry(e.Ctx, ref, ops.Retry{}))(e)
	e.Settle()
	assert.Equal(t, "success: fine=success load=success after=success", states(e, ref))
}

func TestViewsOfARunThatIsUnderWay(t *testing.T) {
	e := withSales(t)
	e.AddWorker(4)
	e.Deploy("p", "d.yaml", `tasks:
  load: {run: x, retries: 1, retry_delay: 1m}
  each: {for_each: [a, b], run: x}
  after: {depends_on: load}
  tidy: {depends_on: after, teardown: true, run: x}`)
	ref := e.Start("p.d", "r")
	fail(e, "load")
	e.End(e.Claim("each"))
	e.Advance(time.Minute)
	e.Settle()
	e.Claim("load")

	progress := must(e.Runs.Progress(e.Ctx, ref, false))(e)
	assert.Equal(t, 2, progress.Counts[models.TaskPending])
	assert.Contains(t, each(progress.Active, ops.Task.String), "load")

	timeline := must(e.Runs.Timeline(e.Ctx, ref))(e)
	assert.Equal(t, []string{"10:30 failed=true open=false", "10:31 failed=false open=true"}, each(timeline.Tasks[0].Spans, func(s ops.Span) string {
		return fmt.Sprintf("%s failed=%t open=%t", s.Start.UTC().Format("15:04"), s.Failed, s.End == nil)
	}))
	assert.Equal(t, map[models.TaskState]int{models.TaskSuccess: 1, models.TaskQueued: 1}, timeline.Tasks[1].Items)

	records, total, err := e.Runs.RecordsAt(e.Ctx, "p.d", 0, 10)
	require.NoError(t, err)
	assert.EqualValues(t, 1, total)
	assert.Len(t, records[0].Tasks[0].Attempts, 2)

	assert.Subset(t, describe(must(e.Runs.PreviewCancel(e.Ctx, ref))(e)), []string{"load is stopped", "after is cancelled", "tidy is a teardown, and is not cancelled"})
}

func describe(effects []ops.Effect) []string {
	return each(effects, func(effect ops.Effect) string { return effect.String() + " " + effect.Result })
}
