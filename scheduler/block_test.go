package scheduler

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// Blocks, handled failures and cancelled conditions have no keys in DAG files, so these tests write Azkaban flows.

const flowID models.DagID = "p.f"

func allLanguages() dag.Languages {
	languages := azkaban.Languages(azkaban.DefaultSite())
	maps.Copy(languages, template.Languages())
	maps.Copy(languages, oozie.Languages(oozie.Site{}))
	return languages
}

// publishFlow takes the text of a .flow file.
func (w *world) publishFlow(text string) {
	w.Helper()
	w.publishParsed(azkaban.Format{Site: azkaban.DefaultSite()}.Read(dag.FileSet{Name: "p", Files: []dag.File{
		{Path: "p.project", Content: []byte("azkaban-flow-version: 2.0")}, {Path: "f.flow", Content: []byte(text)},
	}}))
}

func flowScenario(t *testing.T, flow string, test func(w *world)) {
	t.Helper()
	scenario(t, "tasks: {a: {}}", func(w *world) {
		w.publishFlow(flow)
		test(w)
	})
}

const nestedFlow = `nodes:
  - {name: a, type: command, config: {command: until first}}
  - name: b
    type: flow
    dependsOn: [a]
    nodes:
      - {name: x, type: command, config: {command: "emit '{\"k\":\"x\",\"lost\":1}'"}}
      - name: y
        type: flow
        dependsOn: [x]
        nodes: [{name: z, type: command, config: {command: need mended}}]
      - {name: w, type: command, dependsOn: [y], config: {command: "emit '{\"k\":\"w\"}'"}}
  - {name: c, type: command, dependsOn: [b], condition: '${b:k} == "w"', config: {command: until last}}`

func TestABlockRunsItsMembersAndIsRetriedWhereItFailed(t *testing.T) {
	flowScenario(t, nestedFlow, func(w *world) {
		run := w.start(flowID)
		w.expect(run, "running: a=running b=pending b:x=pending b:y=pending b:y:z=pending b:w=pending c=pending")
		assert.Equal(w, "it waits for b", w.task(run, "b:x").WaitingFor)
		assert.Contains(w, reasons(w.why("p.f", "latest", "b:y:z"))[0], "running on worker w1")

		w.set("first")
		w.expect(run, "failed: a=success b=failed b:x=success b:y=failed b:y:z=failed b:w=upstream_failed c=cancelled")
		assert.Equal(w, "task b:y:z failed: exit status 1", w.run(run).Reason)
		assert.Contains(w, reasons(w.why("p.f", "latest", "c"))[0], "exit status 1")

		w.set("mended")
		w.startScheduler()
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		w.expect(run, "running: a=success b=success b:x=success b:y=success b:y:z=success*2 b:w=success c=running")
		assert.JSONEq(w, `{"k":"w"}`, string(w.task(run, "b").Outputs))
	})
}

func TestOperatingABlockOrItsMember(t *testing.T) {
	flowScenario(t, nestedFlow, func(w *world) {
		w.set("first")
		w.set("last")
		run := w.start(flowID)
		got(w.ops.Tasks.Mark(w.ctx, at(run, "b:y:z"), ops.Mark{State: models.TaskSuccess})).must(w)
		w.expect(run, "success: a=success b=success b:x=success b:y=success b:y:z=success b:w=success c=success")

		got(w.ops.Tasks.Clear(w.ctx, at(run, "b:w"), ops.Clear{Downstream: true})).must(w)
		w.expect(run, "success: a=success b=success b:x=success b:y=success b:y:z=success b:w=success*2 c=success*2")

		got(w.ops.Tasks.Clear(w.ctx, at(run, "b:y"), ops.Clear{})).must(w)
		w.expect(run, "failed: a=success b=failed b:x=success b:y=failed b:y:z=failed*2 b:w=success*2 c=success*2")

		got(w.ops.Tasks.Mark(w.ctx, at(run, "b"), ops.Mark{State: models.TaskSuccess})).must(w)
		w.expect(run, "success: a=success b=success b:x=success b:y=success b:y:z=success*2 b:w=success*2 c=success*2")
	})
}

func TestABlockSharesItsRunsLimitPauseAndCancel(t *testing.T) {
	const flow = `nodes: [{name: b, type: flow, nodes: [
  {name: x, type: command, config: {command: until one}}, {name: y, type: command, config: {command: until two}}]}]`
	flowScenario(t, flow, func(w *world) {
		run := w.trigger(flowID, ops.Trigger{Params: ops.Params{"flow.num.job.threads": []byte(`"1"`)}})
		w.expect(run, "running: b=running b:x=running b:y=scheduled")
		assert.Equal(w, "it waits for b:x, b:y", w.task(run, "b").WaitingFor)
		got(w.ops.Runs.Pause(w.ctx, run)).must(w)
		w.set("one")
		w.expect(run, "paused: b=running b:x=success b:y=scheduled")
		got(w.ops.Runs.Resume(w.ctx, run)).must(w)
		w.expect(run, "running: b=running b:x=success b:y=running")
		got(w.ops.Runs.Cancel(w.ctx, run)).must(w)
		w.expect(run, "cancelled: b=cancelled b:x=success b:y=cancelled")
	})
}

func TestASkippedTaskThatAwaitsAllPassesWhateverCameBefore(t *testing.T) {
	const flow = `config: {failure.action: finish_all_possible}
nodes:
  - {name: a, type: command, config: {command: fail}}
  - {name: b, type: flow, dependsOn: [a], nodes: [{name: x, type: command, config: {command: fail}}]}
  - {name: c, type: command, dependsOn: [b], config: {command: ok}}`
	flowScenario(t, flow, func(w *world) {
		w.expect(w.start(flowID), "failed: a=failed b=upstream_failed b:x=upstream_failed c=upstream_failed")
		run := w.trigger(flowID, ops.Trigger{Skip: []models.TaskID{"b"}})
		w.expect(run, "failed: a=failed b=skipped b:x=skipped c=success")
		assert.True(w, w.task(run, "b:x").Excused)
	})
}

func TestMacrosWaitForAllParentsAndHandleAFailure(t *testing.T) {
	const flow = `nodes:
  - {name: a, type: command, config: {command: fail}}
  - {name: b, type: command, config: {command: until go}}
  - {name: c, type: noop, dependsOn: [a, b], condition: one_failed}
  - {name: d, type: noop, dependsOn: [a, b], condition: all_failed}
  - {name: e, type: noop, dependsOn: [d]}
  - {name: f, type: command, dependsOn: [c, e], condition: one_success, config: {command: ok}}
  - {name: g, type: command, dependsOn: [f], config: {command: need mended}}`
	flowScenario(t, flow, func(w *world) {
		run := w.start(flowID)
		w.expect(run, "running: a=failed b=running c=pending d=pending e=pending f=pending g=pending")
		w.set("go")
		w.expect(run, "failed: a=failed b=success c=success d=cancelled e=cancelled f=success g=failed")
		assert.Equal(w, "task g failed: exit status 1", w.run(run).Reason)

		w.set("mended")
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		w.expect(run, "success: a=failed b=success c=success d=cancelled e=cancelled f=success g=success*2")
	})
}

func TestAFalseConditionAtTheEndCancelsTheRun(t *testing.T) {
	const flow = `config: {failure.emails: Ops@example.com}
nodes:
  - {name: a, type: command, config: {command: "emit '{\"n\":\"9\"}'"}}
  - {name: b, type: flow, dependsOn: [a], condition: "${a:n} >= 10", nodes: [{name: x, type: noop}]}
  - {name: c, type: noop, dependsOn: [b]}`
	flowScenario(t, flow, func(w *world) {
		run := w.start(flowID)
		w.expect(run, "cancelled: a=success b=cancelled b:x=cancelled c=cancelled")
		assert.Equal(w, "its condition is false: ${a:n} >= 10", w.task(run, "b").Reason)
		assert.Equal(w, "task c was cancelled: task b was cancelled", w.run(run).Reason)
		assert.Contains(w, reasons(w.why("p.f", "latest", "c"))[0], "its condition is false")
		require.Contains(w, string(w.expectNotices("cancel")[0].Rule), "ops@example.com")
	})
}
