package scheduler

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// Quorums, chosen edges, fatal failures, preconditions and SLAs have no keys in DAG files, so these tests write Oozie's XML.

const (
	workflowID    models.DagID = "o.workflow"
	coordinatorID models.DagID = "o.coordinator"
)

// publishApp takes a workflow's nodes and then the name and the text of further files.
func (w *world) publishApp(nodes string, more ...string) {
	w.Helper()
	files := []dag.File{{Path: "workflow.xml", Content: fmt.Appendf(nil, `<workflow-app xmlns="uri:oozie:workflow:1.0" xmlns:sla="uri:oozie:sla:0.2" name="w">
		<global><resource-manager>r</resource-manager><name-node>file:///</name-node></global>%s</workflow-app>`, nodes)}}
	for i := 0; i < len(more); i += 2 {
		files = append(files, dag.File{Path: more[i], Content: []byte(more[i+1])})
	}
	w.publishParsed(oozie.Format{}.Read(dag.FileSet{Name: "o", Files: files}))
}

func appScenario(t *testing.T, nodes string, test func(w *world), more ...string) {
	t.Helper()
	scenario(t, "tasks: {a: {}}", func(w *world) {
		w.publishApp(nodes, more...)
		test(w)
	})
}

// shell returns an action. Its name may be followed by attributes.
func shell(name, command, ok, onError string) string {
	name, attributes, _ := strings.Cut(name, " ")
	program, argument, _ := strings.Cut(command, " ")
	return fmt.Sprintf(`<action name="%s" %s><shell xmlns="uri:oozie:shell-action:1.0"><exec>%s</exec><argument>%s</argument></shell>
		<ok to="%s"/><error to="%s"/></action>`, name, attributes, program, argument, ok, onError)
}

const (
	killAndEnd = `<kill name="kill"><message>${wf:lastErrorNode()}: ${wf:errorMessage(wf:lastErrorNode())}</message></kill><end name="end"/>`
	forkOfTwo  = `<start to="fork"/><fork name="fork"><path start="a"/><path start="b"/></fork><join name="join" to="end"/>`
)

func TestAJoinDoesNotFireWhileAPathIsOnItsWayToAKill(t *testing.T) {
	nodes := forkOfTwo + shell("a", "need mended", "join", "mail") + shell("b", "until second", "join", "mail") + shell("mail", "until sent", "kill", "kill") + killAndEnd
	appScenario(t, nodes, func(w *world) {
		run := w.start(workflowID)
		w.expect(run, "running: fork=success join=skipped a=failed b=running mail=running kill=pending end=skipped")
		w.set("sent")
		w.expect(run, "failed: fork=success join=skipped a=failed b=cancelled mail=success kill=failed end=skipped")
		assert.Equal(w, "a: exit status 1", w.run(run).Reason)

		w.set("mended")
		w.set("second")
		got(w.ops.Runs.Retry(w.ctx, run, ops.Retry{})).must(w)
		w.expect(run, "success: fork=success join=success a=success*2 b=success*2 mail=skipped kill=skipped end=success")
	})
}

func TestAnErrorThatLeadsToTheEndIsASuccess(t *testing.T) {
	nodes := strings.Replace(forkOfTwo, `to="end"`, `to="check"`, 1) + shell("a", "fail", "join", "join") + shell("b", "until second", "join", "join") +
		`<decision name="check"><switch><case to="tidy">${wf:lastErrorNode() eq 'a' and wf:transition('b') eq 'join'}</case><default to="kill"/></switch></decision>` +
		shell("tidy", "ok", "end", "kill") + killAndEnd
	appScenario(t, nodes, func(w *world) {
		run := w.start(workflowID)
		assert.Equal(w, "it waits for b", w.task(run, "join").WaitingFor)
		w.startScheduler()
		w.set("second")
		w.expect(run, "success: fork=success join=success a=failed b=success check=success tidy=success kill=skipped end=success")
	})
}

func TestADecisionSendsOneTokenEvenToANodeBehindItsChoice(t *testing.T) {
	nodes := `<start to="count"/>` + shell("count", `emit {"rows":"${rows}"}`, "size", "kill") + `<decision name="size"><switch>
		<case to="big">${wf:actionData('count').rows gt 9}</case><case to="last">${wf:actionData('count').rows gt 0}</case><default to="end"/></switch></decision>` +
		shell("big", "until split", "last", "kill") + shell("last", "ok", "end", "kill") + killAndEnd
	appScenario(t, nodes, func(w *world) {
		start := func(rows string, skip ...models.TaskID) ops.RunRef {
			return w.trigger(workflowID, ops.Trigger{Params: ops.Params{"rows": []byte(rows)}, Skip: skip})
		}
		w.expect(start("10"), "running: count=success size=success big=running last=pending kill=pending end=pending")
		w.expect(start("9"), "success: count=success size=success big=skipped last=success kill=skipped end=success")
		w.expect(start("10", "size"), "success: count=success size=skipped big=skipped last=skipped kill=skipped end=success")

		broken := start(`"many"`)
		w.expect(broken, "failed: count=success size=failed big=skipped last=skipped kill=skipped end=skipped")
		assert.Contains(w, w.run(broken).Reason, `"many" is not a whole number`)
	})
}

func TestASecondTokenIsLost(t *testing.T) {
	nodes := forkOfTwo + shell("a", "fail", "join", "tidy") + shell("b", "fail", "join", "tidy") + shell("tidy", "ok", "join", "kill") + killAndEnd
	appScenario(t, nodes, func(w *world) {
		run := w.start(workflowID)
		w.expect(run, "failed: fork=success join=skipped a=failed b=failed tidy=success kill=skipped end=skipped")
		assert.Contains(w, w.run(run).Reason, "2 paths came to task tidy")
	})
}

func TestRetriesMayComeFromARunsProperties(t *testing.T) {
	nodes := `<start to="a"/>` + shell(`a retry-max="${tries}" retry-interval="1" retry-policy="Exponential"`, "fail", "end", "kill") + killAndEnd
	appScenario(t, nodes, func(w *world) {
		run := w.trigger(workflowID, ops.Trigger{Params: ops.Params{"tries": []byte("2")}})
		w.advance(time.Minute + 119*time.Second)
		w.expect(run, "running: a=up_for_retry*2 kill=pending end=pending")
		w.advance(time.Minute)
		w.expect(run, "failed: a=failed*3 kill=failed end=skipped")
		assert.Contains(w, w.task(w.start(workflowID), "a").Reason, `it is not retried: retry-max is "${tries}"`)
	})
}

func TestSLAsAreCountedFromTheNominalTime(t *testing.T) {
	sla := func(end int) string {
		return fmt.Sprintf(`<sla:info><sla:nominal-time>2026-01-05T10:28Z</sla:nominal-time><sla:should-start>1</sla:should-start>
			<sla:should-end>${%d * MINUTES}</sla:should-end><sla:max-duration>10</sla:max-duration>
			<sla:alert-events>end_miss, duration_miss</sla:alert-events><sla:alert-contact>ops@example.com</sla:alert-contact></sla:info>`, end)
	}
	withSLA := func(action string) string { return strings.Replace(action, "</action>", sla(30)+"</action>", 1) }
	nodes := `<start to="a"/>` + shell("a", "until done", "end", "never") + withSLA(shell("never", "ok", "kill", "kill")) + killAndEnd + sla(5)
	appScenario(t, nodes, func(w *world) {
		run := w.start(workflowID)
		w.advance(2 * time.Minute)
		assert.Empty(w, w.notices(), "a late start is only recorded")
		w.advance(2 * time.Minute)
		w.startScheduler()
		w.set("done")
		w.advance(time.Hour)
		notices := w.notices()
		require.Len(w, notices, 1)
		assert.Equal(w, "the run did not end by 2026-01-05T10:33:00Z", notices[0].Cause)
		assert.Equal(w, models.RunSuccess, w.run(run).State)
	})
}

// hourly returns a coordinator that begins at 07:00. With inputs, the fake workers wait for a flag such as 07:00.
func hourly(controls string, inputs bool) string {
	events := ""
	if inputs {
		events = `<datasets><dataset name="d" frequency="60" initial-instance="2026-01-01T00:00Z" timezone="UTC"><uri-template>file:///d/${HOUR}</uri-template></dataset></datasets>
			<input-events><data-in name="in" dataset="d"><instance>${coord:current(0)}</instance></data-in></input-events>`
	}
	return fmt.Sprintf(`<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="c" frequency="60" start="2026-01-05T07:00Z" end="2026-01-05T12:00Z" timezone="UTC">
		<controls>%s</controls>%s<action><workflow><app-path>hdfs://n/apps/o</app-path><configuration>
		<property><name>hour</name><value>${coord:formatTime(coord:nominalTime(), 'H')}</value></property></configuration></workflow></action></coordinator-app>`, controls, events)
}

var untilHourDone = `<start to="a"/>` + shell("a", "until done-${hour}", "end", "kill") + killAndEnd

func TestRunsWaitAtTheirGatesWithoutTakingAPlace(t *testing.T) {
	appScenario(t, untilHourDone, func(w *world) {
		w.expectRuns(coordinatorID, "05T07:00=queued 05T08:00=queued 05T09:00=queued")
		w.set("08:00")
		w.set("09:00")
		w.advance(5 * time.Second)
		w.expectRuns(coordinatorID, "05T07:00=queued 05T08:00=running 05T09:00=queued 05T10:00=queued")
		assert.Contains(w, reasons(w.why("o.coordinator", "2026-01-05T07:00:00Z"))[0], "inputs: its check has not passed")
		assert.Contains(w, reasons(w.why("o.coordinator", "2026-01-05T09:00:00Z"))[0], "max_active_runs is 1")

		w.startScheduler()
		w.set("done-8")
		w.advance(3 * time.Minute)
		w.expectRuns(coordinatorID, "05T07:00=failed 05T08:00=success 05T09:00=running 05T10:00=failed")

		late := w.runs(ops.RunQuery{DagID: coordinatorID})[3].Ref()
		w.set("07:00")
		got(w.ops.Runs.Retry(w.ctx, late, ops.Retry{})).must(w)
		w.expect(late, "queued: inputs=success*2 workflow=pending")
		w.set("done-9")
		w.expect(late, "running: inputs=success*2 workflow=waiting")
	}, "coordinator.xml", hourly("<timeout>2</timeout><throttle>3</throttle>", true))
}

func TestTheOrdersOfExecution(t *testing.T) {
	for execution, want := range map[string][2]string{
		"FIFO":      {"05T07:00=running", "05T07:00=running"},
		"LIFO":      {"05T07:00=queued 05T08:00=queued 05T09:00=queued 05T10:00=running", "05T07:00=queued 05T08:00=queued 05T09:00=queued 05T10:00=running 05T11:00=queued"},
		"LAST_ONLY": {"05T10:00=running", "05T10:00=running 05T11:00=queued"},
		"NONE":      {"", "05T11:00=running"},
	} {
		t.Run(execution, func(t *testing.T) {
			appScenario(t, untilHourDone, func(w *world) {
				w.expectRuns(coordinatorID, want[0])
				w.advance(35 * time.Minute)
				w.expectRuns(coordinatorID, want[1])
			}, "coordinator.xml", hourly("<execution>"+execution+"</execution>", false))
		})
	}
}

func TestLateRunsAreTakenFromTheirGates(t *testing.T) {
	for execution, want := range map[string]string{"LAST_ONLY": "05T10:00=cancelled 05T11:00=queued", "NONE": "05T11:00=cancelled"} {
		t.Run(execution, func(t *testing.T) {
			appScenario(t, untilHourDone, func(w *world) {
				w.advance(33 * time.Minute)
				w.expectRuns(coordinatorID, want)
			}, "coordinator.xml", hourly("<execution>"+execution+"</execution>", true))
		})
	}
}

// randomApp returns the nodes of a workflow, and a coordinator with a tick each minute until lastTick.
func (d dice) randomApp() (nodes, coordinator string) {
	onError := func() string { return pick(d, "kill", "join", "mail") }
	nodes = strings.Replace(forkOfTwo, `to="end"`, `to="check"`, 1) +
		shell(`a retry-max="1" retry-interval="0"`, "ok", "join", onError()) + shell("b", "ok", "join", onError()) + shell("mail", "ok", pick(d, "kill", "join"), "kill") +
		fmt.Sprintf(`<decision name="check"><switch><case to="end">%s</case><default to="kill"/></switch></decision>`, pick(d, "${empty wf:lastErrorNode()}", "true", "${nope}")) + killAndEnd
	controls := fmt.Sprintf("<timeout>1</timeout><concurrency>%d</concurrency><execution>%s</execution><throttle>%d</throttle>",
		1+d.IntN(2), pick(d, "FIFO", "LIFO", "LAST_ONLY", "NONE"), 1+d.IntN(2))
	return nodes, strings.NewReplacer(`name="c" frequency="60"`, `name="c" frequency="* * * * *"`, "T07:00Z", "T10:29Z", "T12:00Z", "T10:32Z").Replace(hourly(controls, !d.oneIn(4)))
}
