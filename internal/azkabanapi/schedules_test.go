package azkabanapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

func (c client) cron(expression string, parameters ...string) answer {
	return c.post("/schedule", append([]string{"ajax=scheduleCronFlow", "projectName=sales", "flow=daily", "cronExpression=" + expression}, parameters...)...)
}

func (c client) periodic(date, clock string, parameters ...string) answer {
	return c.post("/schedule", append([]string{
		"action=scheduleFlow", "projectName=sales", "projectId=" + salesID, "flow=daily", "scheduleDate=" + date, "scheduleTime=" + clock,
	}, parameters...)...)
}

// schedule calls /schedule. Unless the parameters say otherwise, the call is about schedule 1 or the flow daily.
func (c client) schedule(call string, parameters ...string) answer {
	return c.get("/schedule", append([]string{"ajax=" + call, "scheduleId=1", "projectId=" + salesID, "flowId=daily"}, parameters...)...)
}

func (c client) unschedule() answer { return c.post("/schedule", "action=removeSched", "scheduleId=1") }

const scheduled = `{"status": "success", "scheduleId": 1, "message": "sales.daily scheduled."}`

func TestAScheduleKeepsItsOptionsAndRulesOverAnUploadAndFires(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		ann := r.user("ann", "sales", models.RoleRead, models.RoleSchedule)
		ann.schedule("fetchSchedule").is(`{}`)
		ann.cron("0 30 18 * * ?", "timezone=UTC", "runtimeProperty[ROOT][dt]=x", "runtimeProperty[load:check][k]=v", "runtimeProperty[ROOT][flowPriority]=9",
			`disabled=["side", {"id": "load", "children": ["write"]}]`, "failureAction=cancelImmediately", "concurrentOption=pipeline", "pipelineLevel=2",
			"failureEmailsOverride=true", "failureEmails=a@example.com", "notifyFailureFirst=false", "backExecuteOnce=true").is(scheduled)
		const jobs = `"allJobNames": ["daily", "extract", "load", "load:check", "load:write", "side"]`
		ann.schedule("slaInfo").is(`{%s, "slaEmails": []}`, jobs)
		ann.schedule("setSla", "slaEmails=", "settings[0]=side,SUCCESS,9:00,true,false").is(`{}`)
		ann.schedule("setSla", "slaEmails=b@example.com;a@example.com", "settings[0]=,SUCCESS,1:30,true,true", "settings[1]=load:check,FINISH,0:05,false,true").is(`{}`)

		assert.Equal(r, "2", r.admin.upload("sales", salesFiles...).text("version"))
		const settings = `[{"id": "", "rule": "SUCCEED", "duration": "90m", "actions": ["EMAIL", "KILL"]},
			{"id": "load:check", "rule": "FINISH", "duration": "5m", "actions": ["KILL"]}]`
		ann.schedule("slaInfo").is(`{%s, "slaEmails": ["b@example.com", "a@example.com"], "settings": %s}`, jobs, settings)
		ann.schedule("fetchSchedule").is(`{"schedule": {"scheduleId": "1", "submitUser": "ann", "firstSchedTime": "2026-01-05 18:00:00",
			"nextExecTime": "2026-01-05 18:30:00", "period": "null", "cronExpression": "0 30 18 * * ?", "backExecuteOnce": true, "executionOptions": {
			"flowParameters": {"dt": "x"}, "runtimeProperties": {"load:check": {"k": "v"}}, "failureAction": "CANCEL_ALL", "failureActionOverridden": false,
			"concurrentOption": "pipeline", "pipelineLevel": 2, "pipelineExecutionId": null, "queueLevel": 0,
			"disabledJobs": ["side", {"id": "load", "children": ["write"]}], "successEmails": [], "successEmailsOverridden": false,
			"failureEmails": ["a@example.com"], "failureEmailsOverridden": true, "notifyOnFirstFailure": false, "notifyOnLastFailure": false,
			"mailCreator": "default", "memoryCheck": true, "slaOptions": %s}}}`, settings)

		r.wait(30 * time.Minute)
		attempt := r.begin("extract")
		assert.Equal(r, "ann", ann.executor("fetchexecflow").text("submitUser"))
		assert.Equal(r, "RUNNING extract=RUNNING side=DISABLED load:write=DISABLED", r.statuses())
		r.wait(90 * time.Minute)
		r.pass()
		r.end(attempt, models.AttemptCancelled)
		assert.Equal(r, "KILLED", ann.executor("fetchexecflow").text("status"))

		ann.cron("0 0 3 * * ? * and more").is(scheduled)
		ann.schedule("slaInfo").is(`{%s, "slaEmails": []}`, jobs)
		replaced := ann.schedule("fetchSchedule").at("schedule")
		assert.Equal(r, "skip false", replaced.text("executionOptions", "concurrentOption")+" "+replaced.text("backExecuteOnce"))
		ann.unschedule().is(`{"status": "success", "message": "flow daily removed from Schedules."}`)
		ann.schedule("fetchSchedule").is(`{}`)
		assert.Equal(r, []string{
			"ann schedule.set sales.daily", "ann schedule.limits sales.daily", "ann schedule.limits sales.daily", "boss project.deploy sales version 2",
			"ann schedule.set sales.daily", "ann schedule.remove sales.daily",
		}, r.audited())
	})
}

func TestAPeriodCountsFromATimeInTheServersZoneOrInUTC(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct{ date, clock, recurring, period, want string }{
		{"01/06/2026", "12,00,pm,PDT", "on", "5w", "2026-01-06 12:00:00, 2026-01-06 12:00:00, 5 week(s)"},
		{"1/6/2026", "12,5,AM,UTC", "off", "5w", "2026-01-06 08:05:00, 2026-01-06 08:05:00, null"},
		{"12/01/2025", "9,21,am,", "on", "2M", "2025-12-01 09:21:00, 2026-02-01 09:21:00, 2 month(s)"},
		{"", "7,00,PM,CST", "on", "2m", "2026-01-05 19:00:00, 2026-01-05 19:00:00, 2 minute(s)"},
	} {
		r.admin.periodic(c.date, c.clock, "is_recurring="+c.recurring, "period="+c.period).is(scheduled)
		got := r.admin.schedule("fetchSchedule").at("schedule")
		assert.Equal(t, c.want, got.text("firstSchedTime")+", "+got.text("nextExecTime")+", "+got.text("period"))
		got.at("cronExpression").is("null")
	}

	r.admin.cron("0 0 * * * ?", "endSchedTime="+at(3600)).is(scheduled)
	assert.Equal(t, "2026-01-05 19:00:00", r.admin.schedule("fetchSchedule").text("schedule", "nextExecTime"))
	r.wait(61 * time.Minute)
	r.admin.schedule("fetchSchedule").is(`{}`)
}

func TestSchedulingSaysWhyItRefuses(t *testing.T) {
	r := newRig(t)
	const daily = "0 0 3 * * ?"
	r.admin.cron(daily, "projectName=p").failsByStatus("Project p does not exist")
	r.admin.periodic("", "7,00,pm,UTC", "flow=f").failsByStatus("Flow f cannot be found in project sales")
	r.allBut(models.RoleSchedule).cron(daily).failsByStatus("Permission denied. Cannot execute daily")
	for _, expression := range []string{"x", "", "0 3 * * *", "0 0 3 * * *", "0 0 3 * * ? 2020"} {
		got := r.admin.cron(expression)
		assert.Equal(t, "{\n  \"error\" : \"This expression <"+expression+"> can not be parsed to quartz cron.\"\n}", got.body)
	}
	for _, when := range [][2]string{{"2026-01-06", "7,00,pm,UTC"}, {"02/30/2026", "7,00,pm,UTC"}, {"", "7:00"}, {"", "7,60,pm,UTC"}} {
		assert.Contains(t, r.admin.periodic(when[0], when[1]).text("error"), "Invalid date and/or time")
	}
	assert.Contains(t, r.admin.periodic("", "7,00,pm,UTC", "is_recurring=on", "period=5x").text("error"), "not a period")
	r.admin.periodic("", "7,00,pm,UTC", "is_recurring=on").isMalformed("period")
	assert.Contains(t, r.admin.periodic("01/01/2026", "7,00,pm,UTC").text("error"), "no tick in the future")
	r.admin.cron(daily, "endSchedTime=soon").fails("Invalid date and time: soon")

	r.deployFlow("p", "trigger: {schedule: {type: cron, value: '0 0 1 * * ?'}}\nnodes: [{name: a, type: noop}]")
	assert.Contains(t, r.admin.cron(daily, "projectName=p", "flow=f").text("message"), "already associated with flow trigger")
	assert.Empty(t, r.audited())
}

func TestCallsOnAScheduleNeedItAndARole(t *testing.T) {
	r := newRig(t)
	const rule, unknown = "settings[0]=,FINISH,1:00,false,true", "Error loading schedule. Schedule 1 doesn't exist"
	r.admin.unschedule().failsByStatus("Schedule with ID 1 does not exist")
	r.admin.schedule("setSla", rule).fails(unknown)
	r.admin.schedule("slaInfo").fails(unknown)

	planner := r.user("ann", "sales", models.RoleSchedule)
	planner.cron("0 0 3 * * ?").is(scheduled)
	assert.Equal(t, "1", planner.schedule("fetchSchedule").text("schedule", "scheduleId"))
	planner.schedule("fetchSchedule", "flowId=nope").is(`{}`)
	assert.Contains(t, planner.schedule("setSla").text("error"), "No correct SLA settings")
	for bad, text := range map[string]string{
		",FINISH,1:00,true": "job,rule,H:MM,email,kill", ",FINISH,90,true,true": "duration", ",FINISH,1:00,false,false": "no action",
		",FINISH,0:00,true,true": "at least 1 second", "nope,FINISH,1:00,true,true": `no task "nope"`,
	} {
		assert.Contains(t, planner.schedule("setSla", "settings[0]="+bad).text("error"), text)
	}

	lacking := r.allBut(models.RoleSchedule)
	lacking.schedule("setSla", rule).fails("Permission denied. Need SCHEDULE access.")
	lacking.unschedule().failsByStatus("Permission denied. Cannot remove schedule with id 1")
	r.stranger.schedule("slaInfo").fails("Error loading schedule. Schedule 1 doesn't exist")
	r.stranger.schedule("fetchSchedule").is(`{}`)
	r.admin.get("/schedule", "action=removeSched", "scheduleId=1")
	assert.Equal(t, []string{"ann schedule.set sales.daily"}, r.audited())
}
