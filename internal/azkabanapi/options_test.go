package azkabanapi_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

// submit returns the run that a call of executeFlow makes, and cancels it to leave room for the next.
func (c client) submit(parameters ...string) *models.DagRun {
	r := c.rig
	r.Helper()
	r.wait(time.Second)
	id := c.post("/executor", append([]string{"ajax=executeFlow", "project=sales", "flow=daily"}, parameters...)...).text("execid")
	c.executor("cancelFlow", "execid="+id).is(`{}`)
	return must(r.store.Runs.Get(r.ctx, models.RunKey(must(strconv.Atoi(id))(r))))(r)
}

func TestRunOptionsBecomeThoseOfTheRun(t *testing.T) {
	r := newRig(t)
	const skip = models.SkipIfOpen
	to := []string{"a@example.com", "b@example.com", "c@example.com"}
	for _, c := range []struct {
		parameters []string
		want       models.RunOptions
	}{
		{[]string{"unknown=1", "successEmails=a@example.com", "notifyFailureLast=true"}, models.RunOptions{Concurrency: skip}},
		{[]string{"concurrentOption=ignore", "failureAction=finishPossible"}, models.RunOptions{OnFailure: "finish_possible"}},
		{[]string{"concurrentOption=pipeline", "pipelineLevel=1"}, models.RunOptions{Concurrency: models.BehindTask}},
		{[]string{"concurrentOption=pipeline", "pipelineLevel=2"}, models.RunOptions{Concurrency: models.BehindChildren}},
		{[]string{"concurrentOption=pipeline", "pipelineLevel=3"}, models.RunOptions{Concurrency: models.BehindRun}},
		{[]string{"flowOverride[flow.num.job.threads]=2"}, models.RunOptions{Concurrency: skip, MaxActiveTasks: 2}},
		{
			[]string{"failureEmailsOverride=true", "failureEmails=a@example.com; b@example.com,c@example.com"},
			models.RunOptions{Concurrency: skip, Emails: map[models.Event][]string{"failure": to, "cancel": to, "first_failure": to}},
		},
		{
			[]string{"successEmailsOverride=true", "successEmails=a@example.com", "notifyFailureFirst=false"},
			models.RunOptions{Concurrency: skip, Emails: map[models.Event][]string{"success": to[:1], "first_failure": {}}},
		},
		{
			[]string{"slaEmails=a@example.com", "slaSettings[10]=load:check,FINISH,0:05,false,true", "slaSettings[2]=,SUCCESS,1:30,true,false"},
			models.RunOptions{Concurrency: skip, Limits: []models.TimeLimit{{Seconds: 5400, Succeed: true, Emails: to[:1]}, {Task: "load:check", Seconds: 300, Stop: true}}},
		},
	} {
		assert.Equal(t, c.want, r.admin.submit(c.parameters...).Options, c.parameters)
	}
	assert.Equal(t, []models.TaskID{"load:check", "side"}, r.admin.submit(`disabled=["side", "nope", {"id": "load", "children": ["check", "side"]}]`).Skip)
	assert.Equal(t, []models.TaskID{"load"}, r.admin.submit(`disabled=["load"]`).Skip)

	r.admin.executor("executeFlow", "concurrentOption=pipeline").isMalformed("pipelineLevel")
	r.admin.executor("executeFlow", "disabled=[side]").isMalformed("disabled")
	r.admin.executor("executeFlow", "flowOverride[a]=1", "runtimeProperty[ROOT][b]=2").isMalformed("together")
}

func TestAFlowsOwnFailureActionStandsUnlessItIsOverridden(t *testing.T) {
	r := newRig(t)
	r.deployFlow("p", "config: {failure.action: cancel_all}\nnodes: [{name: a, type: noop}]")
	assert.Empty(t, r.admin.submit("project=p", "flow=f", "failureAction=finishCurrent").Options.OnFailure)
	assert.EqualValues(t, "finish_running", r.admin.submit("project=p", "flow=f", "failureAction=finishCurrent", "failureActionOverride=true").Options.OnFailure)
}

func TestOnlyAnAdminsParametersAreAllKept(t *testing.T) {
	r := newRig(t)
	owner := r.user("ann", "sales", models.RoleAdmin)
	parameters := []string{"flowOverride[dt]=1", "flowOverride[useExecutor]=w1", "flowOverride[flowPriority]=7", "flowOverride[azkaban.flow.x]=y"}
	run := owner.submit(parameters...)
	assert.JSONEq(t, `{"dt": "1"}`, string(run.Params))
	assert.Empty(t, run.PinnedTo)

	run = r.admin.submit(parameters...)
	assert.JSONEq(t, `{"dt": "1", "useExecutor": "w1", "flowPriority": "7", "azkaban.flow.x": "y"}`, string(run.Params))
	assert.EqualValues(t, "w1", run.PinnedTo)
	assert.Equal(t, 2, run.Options.Priority)

	run = owner.submit("runtimeProperty[ROOT][dt]=1", "runtimeProperty[load:check][k]=v", "runtimeProperty[side][azkaban.job.id]=x")
	assert.JSONEq(t, `{"dt": "1", "runtimeProperty[load:check][k]": "v"}`, string(run.Params))
}
