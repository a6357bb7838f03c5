package ops_test

import (
	"context"
	"encoding/json"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestRolesAndAuditOfTasks(t *testing.T) {
	e := withSales(t)
	ask, other := taskOf(e.Start("sales.daily", "r"), "ask"), taskOf(e.Start("sales.daily", "other"), "ask")
	next, skip := taskOf(ask.RunRef, "next"), ops.Mark{State: models.TaskSkipped}
	checkOperations(e,
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.Get(ctx, ask))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.GetStored(ctx, ask))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.Render(ctx, ask))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.Actions(ctx, ask))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.Items(ctx, ask, "", ops.Paging{}))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Logs.Read(ctx, ops.LogQuery{TaskRef: ask}))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return o.Logs.Stream(ctx, ops.LogStream{LogQuery: ops.LogQuery{TaskRef: ask}}, io.Discard)
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Explanations.Why(ctx, ops.WhyQuery{DagID: ask.DagID, RunID: ask.RunID, TaskID: "next"}))
		}},
		operation{"sales", needs(execute), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.PreviewMark(ctx, next, skip))
		}},
		operation{"sales", needs(execute), "task.approve sales.daily r ask fine", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.DecideApproval(ctx, ask, true, ops.Answer{Note: "fine"}))
		}},
		operation{"sales", needs(execute), "task.reject sales.daily other ask", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.DecideApproval(ctx, other, false, ops.Answer{}))
		}},
		operation{"sales", needs(execute), "task.mark sales.daily r next skipped", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.Mark(ctx, next, skip))
		}},
		operation{"sales", needs(execute), `task.clear sales.daily r next {"downstream":true}`, func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Tasks.Clear(ctx, next, ops.Clear{Downstream: true}))
		}},
	)
}

func TestRefusalsOfTasks(t *testing.T) {
	e := withSales(t)
	e.AddWorker(4)
	e.Deploy("p", "d.yaml", `tasks: {each: {for_each: [a, b], run: x}, old: {run: "echo {{ vars.absent }}"}, later: {depends_on: each, for_each: [a], run: x}}`)
	run := e.Start("p.d", "r")
	fail(e, "each")
	e.Deploy("p", "d.yaml", "tasks: {each: }")
	checkRefusals(e,
		refusal{errOf(e.Tasks.Get(e.Ctx, taskOf(run, "eacj"))), ops.NotFound, `did you mean "each"`},
		refusal{errOf(e.Tasks.Get(e.Ctx, itemOf(run, "each", 2))), ops.NotFound, "give an index from 0 to 1"},
		refusal{errOf(e.Tasks.Get(e.Ctx, itemOf(run, "later", 0))), ops.NotFound, "has no items: its state is pending"},
		refusal{errOf(e.Tasks.Get(e.Ctx, itemOf(run, "old", 0))), ops.Invalid, "has no for_each"},
		refusal{errOf(e.Logs.Read(e.Ctx, ops.LogQuery{TaskRef: taskOf(run, "each")})), ops.Invalid, "such as that of a failed one: 0"},
		refusal{errOf(e.Logs.Read(e.Ctx, ops.LogQuery{TaskRef: itemOf(run, "each", 0), Try: 5})), ops.NotFound, "has no try 5"},
		refusal{errOf(e.Tasks.Render(e.Ctx, taskOf(run, "old"))), ops.Conflict, "cannot be rendered"},
		refusal{errOf(e.Tasks.Clear(e.Ctx, taskOf(run, "old"), ops.Clear{})), ops.Conflict, "use the original version"},
		refusal{errOf(e.Tasks.Clear(e.Ctx, itemOf(run, "each", 0), ops.Clear{})), ops.Invalid, "has no for_each"},
		refusal{errOf(e.Tasks.ClearRange(e.Ctx, "p.d", "each", ops.ClearRange{DateRange: newYear})), ops.NotFound, "has no run from 2026-01-01"},
		refusal{errOf(e.Tasks.PreviewMark(e.Ctx, taskOf(run, "old"), ops.Mark{State: models.TaskRunning})), ops.Invalid, "success, failed or skipped"},
		refusal{e.Tasks.Callback(e.Context(), "unknown"), ops.NotFound, "no task waits for this callback"},
		refusal{errOf(e.Explanations.Why(e.Ctx, ops.WhyQuery{DagID: "p.d", TaskID: "old"})), ops.Invalid, "a task belongs to a run"},
		refusal{errOf(e.Explanations.Why(e.Ctx, ops.WhyQuery{DagID: "p.d", Index: itemOf(run, "each", 0).Index})), ops.Invalid, "an index belongs to a task"},
	)
}

func TestTheTextOfAnIndex(t *testing.T) {
	for text, valid := range map[string]bool{"0": true, "12": true, "": false, "-1": false, "x": false, "2147483648": false} {
		var index ops.Index
		assert.Equal(t, valid, index.UnmarshalText([]byte(text)) == nil, text)
		if assert.Equal(t, valid, index.Given(), text); valid {
			assert.Equal(t, text, string(must(index.MarshalText())(t)))
		}
	}
}

func TestOnlyApproversPassAnApproval(t *testing.T) {
	e := withSales(t)
	e.Deploy("sales", "daily.yaml", "tasks: {ask: {wait: {approval: {message: Ready?, approvers: [managers]}}}, next: {depends_on: ask}}")
	run, operator := e.Start("sales.daily", "r"), as(e, "sales", execute, read)
	ask, next := taskOf(run, "ask"), taskOf(run, "next")
	manager := ops.WithActor(e.Context(), auth.Actor{Name: "mia", Groups: []models.GroupName{"managers"}, Grants: []models.Grant{{Role: read}}})
	checkRefusals(e,
		refusal{errOf(e.Tasks.DecideApproval(operator, ask, true, ops.Answer{})), ops.Forbidden, "not among the approvers"},
		refusal{errOf(e.Tasks.PreviewDecision(operator, ask)), ops.Forbidden, "not among the approvers"},
		refusal{errOf(e.Tasks.Mark(operator, ask, ops.Mark{State: models.TaskSuccess})), ops.Forbidden, "not among the approvers"},
		refusal{errOf(e.Tasks.Mark(operator, ask, ops.Mark{State: models.TaskFailed})), ops.Forbidden, "not among the approvers"},
		refusal{errOf(e.Tasks.Mark(operator, next, ops.Mark{State: models.TaskSuccess})), ops.Forbidden, "not among the approvers"},
		refusal{errOf(e.Runs.Trigger(operator, run.DagID, ops.Trigger{Skip: []models.TaskID{"next"}})), ops.Forbidden, "not among the approvers"},
		refusal{errOf(e.Schedules.Set(as(e, "sales", schedule), run.DagID, ops.NewSchedule{Cron: "@daily", Skip: []models.TaskID{"ask"}})), ops.Forbidden, "not among the approvers"},
	)
	assert.Equal(t, ops.Offers{Clear: true}, must(e.Tasks.Actions(operator, ask))(e))
	assert.Equal(t, ops.Offers{Decide: true}, must(e.Tasks.Actions(manager, ask))(e))
	assert.Equal(t, ops.Offers{Clear: true, Mark: true, Decide: true}, must(e.Tasks.Actions(as(e, "sales", admin), ask))(e))
	assert.Equal(t, []string{"next waits behind it"}, describe(must(e.Tasks.PreviewDecision(manager, ask))(e)))

	must(e.Tasks.DecideApproval(manager, ask, true, ops.Answer{}))(e)
	e.Settle()
	assert.JSONEq(t, `{"by":"mia","note":""}`, string(must(e.Tasks.Get(manager, ask))(e).Outputs))
	must(e.Tasks.Mark(operator, next, ops.Mark{State: models.TaskFailed}))(e)
}

func TestMarkingAndClearing(t *testing.T) {
	e := withSales(t)
	e.AddWorker(4)
	e.Deploy("p", "d.yaml", "tasks: {load: {run: x}, each: {depends_on: load, for_each: [a, b], run: x}}")
	run := e.Start("p.d", "r")
	fail(e, "load")
	load, success := taskOf(run, "load"), ops.Mark{State: models.TaskSuccess}
	assert.Equal(t, []string{"load becomes success", "each is cleared"}, describe(must(e.Tasks.PreviewMark(e.Ctx, load, success))(e)))
	assert.Equal(t, "failed: load=failed each=upstream_failed", states(e, run))

	must(e.Tasks.Mark(e.Ctx, load, success))(e)
	e.Settle()
	fail(e, "each")
	e.End(e.Claim("each"))
	assert.Equal(t, "failed: load=success each[0]=failed each[1]=success", states(e, run))
	items := func(state models.TaskState) []string {
		return each(must(e.Tasks.Items(e.Ctx, taskOf(run, "each"), state, ops.Paging{}))(e).Items, func(item ops.Item) string { return string(item.Item) })
	}
	assert.Equal(t, [][]string{{`"a"`, `"b"`}, {`"a"`}}, [][]string{items(""), items(models.TaskFailed)})

	today := ops.ClearRange{Clear: ops.Clear{Downstream: true}, DateRange: ops.DateRange{From: "2026-01-05", To: "2026-01-05"}}
	reruns := must(e.Tasks.ClearRange(e.Ctx, "p.d", "load", today))(e)
	require.Len(t, reruns, 1)
	assert.Equal(t, []string{"load", "each"}, each(reruns[0].Cleared, ops.TaskName.String), "a whole mapped task stands for its items")
	assert.Equal(t, "p.d load", auditLog(e)[0].Target)
}

func TestRenderingRunsNothingAndShowsNoSecret(t *testing.T) {
	e := withSales(t)
	must(e.Secrets.Set(e.Ctx, ops.SecretRef{Name: "pw"}, ops.SecretValue{Value: "hunter2!"}))(e)
	e.Deploy("p", "q.sql", "SELECT {{ ds }}", "d.yaml", `tasks:
  script: {run: "load {{ ds }} {{ secrets.pw }}"}
  query: {sql: {url: "postgres://ann:hunter2!@db/x", file: q.sql}}
  job: {external: {submit: start, poll: check, cancel: stop}}
  nap: {wait: {delay: 5m}}`)
	run := e.Start("p.d", "r")
	for task, want := range map[models.TaskID][]string{
		"script": {`"readable":"load 2026-01-05 ***"`},
		"query":  {`SELECT '2026-01-05'`, "ann:***@db"},
		"job":    {`"role":"submit"`, `"role":"poll"`, `"role":"cancel"`},
		"nap":    {`"delay":"5m"`},
	} {
		text := string(must(json.Marshal(must(e.Tasks.Render(e.Ctx, taskOf(run, task)))(e)))(e))
		for _, part := range want {
			assert.Contains(t, text, part)
		}
		assert.NotContains(t, text, "hunter2")
	}
}
