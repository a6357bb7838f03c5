package azkabanapi_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

// statuses returns the status of execution 1, followed by the statuses of its jobs that are not READY.
func (r *rig) statuses() string {
	type node struct {
		NestedID, Status string
		Nodes            []node
	}
	var root node
	require.NoError(r, json.Unmarshal([]byte(r.admin.executor("fetchexecflow").body), &root))
	list := []string{root.Status}
	var walk func([]node)
	walk = func(nodes []node) {
		for _, n := range nodes {
			if n.Status != "READY" {
				list = append(list, n.NestedID+"="+n.Status)
			}
			walk(n.Nodes)
		}
	}
	walk(root.Nodes)
	return strings.Join(list, " ")
}

func TestAnExecutionIsFollowedFromItsStartToItsEnd(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		ann := r.user("ann", "sales", models.RoleRead, models.RoleExecute)
		ann.executor("getRunning").is(`{}`)
		ann.executor("executeFlow", `disabled=["side"]`).
			is(`{"project": "sales", "flow": "daily", "execid": 1, "message": "Execution queued successfully with exec id 1"}`)
		ann.executor("getRunning").is(`{"execIds": [1]}`)
		assert.Equal(r, "PREPARING side=DISABLED", r.statuses())

		r.wait(time.Second)
		r.pass()
		assert.Equal(r, "RUNNING extract=QUEUED side=DISABLED", r.statuses())
		attempt := r.begin("extract")
		assert.Equal(r, "RUNNING extract=RUNNING side=DISABLED", r.statuses())
		r.end(attempt, models.AttemptFailed)
		past := fmt.Sprintf(`"pastAttempts": [{"attempt": 0, "status": "FAILED", "startTime": %s, "endTime": %s}]`, at(1), at(2))
		ann.executor("fetchexecflow").at("nodes", "extract").is(`{"id": "extract", "nestedId": "extract", "type": "command", "status": "QUEUED",
			"attempt": 1, "startTime": -1, "endTime": -1, "updateTime": %s, %s}`, at(2), past)

		r.wait(time.Minute)
		r.succeed("extract", "load:check", "load:write")
		ann.executor("getRunning").is(`{}`)
		times := func(start, end int) string {
			return fmt.Sprintf(`"startTime": %s, "endTime": %s, "updateTime": %[2]s`, at(start), at(end))
		}
		const done = `"status": "SUCCEEDED", "attempt": 0`
		run := ann.executor("fetchexecflow")
		run.at("nodes", "extract").is(`{"id": "extract", "nestedId": "extract", "type": "command", "status": "SUCCEEDED", "attempt": 1, %s, %s}`, times(62, 63), past)
		run.at("nodes", "side").is(`{"id": "side", "nestedId": "side", "type": "command", "in": ["extract"], "status": "SKIPPED", "attempt": 0, %s}`, times(63, 63))
		run.at("nodes", "load").is(`{"id": "load", "nestedId": "load", "type": "flow", "in": ["extract"], "flow": "write", "flowId": "write", %s, %s, "nodes": [
			{"id": "check", "nestedId": "load:check", "type": "command", %[1]s, %[3]s},
			{"id": "write", "nestedId": "load:write", "type": "command", "in": ["check"], %[1]s, %[4]s}]}`, done, times(63, 65), times(63, 64), times(64, 65))
		run.is(`{"execid": 1, "project": "sales", "projectId": %s, "submitUser": "ann", "submitTime": %s, "id": "daily", "nestedId": "daily",
			"flow": "daily", "flowId": "daily", "type": null, %s, %s, "nodes": %s}`, salesID, at(0), done, times(1, 65), run.at("nodes").body)

		ann.executor("fetchexecflowupdate", "lastUpdateTime="+at(65)).is(`{"status": "SUCCEEDED", %s}`, times(1, 65))
		ann.executor("fetchexecflowupdate", "lastUpdateTime="+at(64)).is(`{"id": "daily", "flow": "daily", %s, %s, "nodes": [
			{"id": "load", "flow": "write", %[1]s, %[3]s, "nodes": [{"id": "write", %[1]s, %[4]s}]},
			{"id": "daily", %[1]s, %[5]s}]}`, done, times(1, 65), times(63, 65), times(64, 65), times(65, 65))
		assert.Equal(r, "1", ann.executor("fetchexecflowupdate", "lastUpdateTime=-1").text("nodes", "extract", "attempt"))
		assert.Equal(r, []string{"ann run.trigger sales.daily"}, r.audited())
	})
}

func TestExecutionsAreListedNewestFirst(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		for range 3 {
			r.admin.executor("executeFlow", "concurrentOption=ignore")
			r.wait(time.Second)
		}
		r.admin.executor("getRunning").is(`{"execIds": [1, 2, 3]}`)
		r.admin.manager("fetchFlowExecutions", "flow=daily", "start=1", "length=1").is(`{"project": "sales", "projectId": %s, "flow": "daily",
			"total": 3, "from": 1, "length": 1, "executions": [{"execId": 2, "flowId": "daily", "projectId": %[1]s, "status": "PREPARING",
			"submitUser": "boss", "submitTime": %s, "startTime": -1, "endTime": -1}]}`, salesID, at(1))
		assert.Regexp(r, `(?s)"execId" : 3.*"execId" : 2.*"execId" : 1`, r.admin.manager("fetchFlowExecutions", "flow=daily", "start=-1", "length=99999999999").body)
		r.admin.manager("fetchFlowExecutions", "flow=daily", "start=3", "length=9").at("executions").is(`[]`)
		r.admin.manager("fetchFlowExecutions", "flow=daily", "start=0", "length=0").at("executions").is(`[]`)
	})
}

func TestAFailureEndsAFlowAsItsActionSays(t *testing.T) {
	t.Parallel()
	const start = " extract=SUCCEEDED load=FAILED load:check=FAILED load:write=CANCELLED side="
	for action, c := range map[string]struct {
		side         models.AttemptState
		during, last string
	}{
		"finishCurrent":     {models.AttemptSuccess, "FAILED_FINISHING", "FAILED" + start + "SUCCEEDED daily=CANCELLED"},
		"cancelImmediately": {models.AttemptCancelled, "KILLING", "KILLED" + start + "KILLED daily=CANCELLED"},
	} {
		t.Run(action, func(t *testing.T) {
			r := newRig(t)
			r.admin.executor("executeFlow", "failureAction="+action)
			r.succeed("extract")
			side := r.begin("side")
			r.end(r.begin("load:check"), models.AttemptFailed)
			assert.Equal(t, c.during, r.admin.executor("fetchexecflow").text("status"))
			assert.Contains(t, r.admin.manager("fetchFlowExecutions", "flow=daily", "start=0", "length=1").body, c.during)
			r.end(side, c.side)
			assert.ElementsMatch(t, strings.Fields(c.last), strings.Fields(r.statuses()))
		})
	}
}

func TestAForgivenFailureLetsTheFlowGoOn(t *testing.T) {
	r := newRig(t)
	r.deployFlow("p", "nodes:\n- {name: a, type: command, config: {command: x, job.succeed.on.failure: true}}\n- {name: b, type: command, dependsOn: [a], config: {command: x}}")
	r.admin.executor("executeFlow", "project=p", "flow=f")
	r.end(r.begin("a"), models.AttemptFailed)
	assert.Equal(t, "RUNNING a=FAILED_SUCCEEDED b=QUEUED", r.statuses())
}

func TestAJobThatItsSLAStopsIsKilled(t *testing.T) {
	r := newRig(t)
	r.deployFlow("p", "nodes: [{name: a, type: command, config: {command: x}}]")
	r.admin.executor("executeFlow", "project=p", "flow=f", "slaSettings[0]=a,FINISH,0:01,false,true")
	a := r.begin("a")
	r.wait(time.Minute)
	r.pass()
	r.end(a, models.AttemptCancelled)
	assert.Equal(t, "KILLED a=KILLED", r.statuses())
}

func TestAnExecutionIsPausedResumedRetriedAndCancelled(t *testing.T) {
	r := newRig(t)
	ann := r.user("ann", "sales", models.RoleExecute)
	ann.executor("executeFlow")
	r.succeed("extract")
	side := r.begin("side")
	for _, step := range [][2]string{{"pauseFlow", "PAUSED"}, {"pauseFlow", "PAUSED"}, {"resumeFlow", "RUNNING"}, {"resumeFlow", "RUNNING"}, {"retryFailedJobs", "RUNNING"}} {
		ann.executor(step[0]).is(`{}`)
		assert.Equal(t, step[1], r.admin.executor("fetchexecflow").text("status"))
	}

	r.end(r.begin("load:check"), models.AttemptFailed)
	ann.executor("retryFailedJobs").is(`{}`)
	r.succeed("load:check")
	assert.Equal(t, "1", r.admin.executor("fetchexecflow").text("nodes", "load", "nodes", "check", "attempt"))

	ann.executor("cancelFlow").is(`{}`)
	assert.Equal(t, "KILLING", r.admin.executor("fetchexecflow").text("nodes", "side", "status"))
	r.end(side, models.AttemptCancelled)
	const ended = "Execution 1 of flow daily isn't running."
	ann.executor("cancelFlow").is(`{"error": %q}`, ended)
	ann.executor("pauseFlow").is(`{"error": %q}`, ended)
	ann.executor("resumeFlow").is(`{"resume": %q}`, ended)
	ann.executor("retryFailedJobs").fails("Flow has already finished. Please re-execute.")
	assert.ElementsMatch(t, strings.Fields("KILLED extract=SUCCEEDED load=KILLED load:check=SUCCEEDED load:write=CANCELLED side=KILLED daily=CANCELLED"), strings.Fields(r.statuses()))
	assert.Equal(t, []string{
		"ann run.trigger sales.daily", "ann run.pause sales.daily", "ann run.resume sales.daily", "ann run.retry sales.daily", "ann run.cancel sales.daily",
	}, r.audited())

	ann.executor("executeFlow")
	ann.executor("cancelFlow", "execid=2").is(`{}`)
	assert.Equal(t, "FAILED", r.admin.executor("fetchexecflow", "execid=2").text("status"), "it was still queued")
}

func TestCallsOnAnExecutionNeedItAndARole(t *testing.T) {
	r := newRig(t)
	r.admin.executor("executeFlow")
	parameters := []string{"jobId=side", "offset=0", "length=1", "lastUpdateTime=-1"}
	for role, calls := range map[models.Role]string{
		models.RoleRead:    "fetchexecflow fetchexecflowupdate fetchExecJobLogs fetchExecFlowLogs",
		models.RoleExecute: "cancelFlow pauseFlow resumeFlow retryFailedJobs getRunning",
	} {
		lacking := r.allBut(role)
		for call := range strings.FieldsSeq(calls) {
			lacking.executor(call, parameters...).is(`{"error": "User 'no-%s' doesn't have %s permissions on sales"}`, role, strings.ToUpper(string(role)))
			if call != "getRunning" {
				r.admin.executor(call, append(parameters, "execid=5")...).is(`{"error": "Cannot find execution '5'"}`)
			}
		}
	}
	r.admin.executor("getRunning", "project=p").fails("Project 'p' not found.")
	r.admin.executor("getRunning", "flow=nope").is(`{}`)
	assert.Equal(t, []string{"boss run.trigger sales.daily"}, r.audited())
}

func TestExecuteFlowSaysWhyItStartsNothing(t *testing.T) {
	r := newRig(t)
	r.admin.executor("executeFlow", "project=p").is(`{"project": "p", "error": "Project 'p' doesn't exist."}`)
	r.allBut(models.RoleExecute).executor("executeFlow").is(`{"project": "sales", "error": "Project 'sales' doesn't exist."}`)
	r.admin.executor("executeFlow", "flow=nope").fails("Flow 'nope' cannot be found in project sales")
	assert.Regexp(t, `^Error submitting flow daily\. .*flowPriority`, r.admin.executor("executeFlow", "flowOverride[flowPriority]=high").text("error"))

	r.admin.executor("executeFlow")
	r.admin.executor("executeFlow").is(`{"project": "sales", "flow": "daily", "execid": -1,
		"error": "Error submitting flow daily. Flow daily is already running. Skipping execution."}`)
	for range maxQueued - 1 {
		r.wait(time.Second)
		r.admin.executor("executeFlow", "concurrentOption=queue")
	}
	full := r.admin.executor("executeFlow", "concurrentOption=concurrent")
	full.is(`{"project": "sales", "flow": "daily", "execid": -1, "message": %q}`, full.text("message"))
	assert.Contains(t, full.text("message"), "3 queued runs")
}
