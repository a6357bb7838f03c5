package azkabanapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func scheduleFlow(c *call) error {
	return c.schedule(func(_ *dag.Graph, request *ops.NewSchedule) error {
		first, ok := c.firstTime()
		if !ok {
			return failf("Invalid date and/or time '%s %s'", c.text("scheduleDate"), c.text("scheduleTime"))
		}
		request.At, request.Timezone = first.Format(time.RFC3339), first.Location().String()
		if c.text("is_recurring") == "on" {
			if request.Period, request.AddsUp = c.text("period"), true; request.Period == "" {
				return malformedf("Missing required parameter 'period'.")
			}
		}
		return nil
	})
}

// firstTime parses scheduleTime, as in "12,00,pm,PDT", and scheduleDate, which defaults to today.
func (c *call) firstTime() (_ time.Time, ok bool) {
	parts := strings.Split(c.text("scheduleTime"), ",")
	if len(parts) < 4 {
		return time.Time{}, false
	}
	zone := c.zone
	if parts[3] == "UTC" {
		zone = time.UTC
	}
	hour, hourErr := strconv.ParseUint(parts[0], 10, 8)
	minute, minuteErr := strconv.ParseUint(parts[1], 10, 8)
	const monthFirst = "1/2/2006"
	day, err := time.Parse(monthFirst, cmp.Or(c.text("scheduleDate"), c.Ops.Now().In(zone).Format(monthFirst)))
	ok = cmp.Or(hourErr, minuteErr, err) == nil && hour <= 24 && minute < 60
	hour %= 12
	if strings.EqualFold(parts[2], "pm") {
		hour += 12
	}
	return time.Date(day.Year(), day.Month(), day.Day(), int(hour), int(minute), 0, 0, zone), ok
}

func scheduleCronFlow(c *call) error {
	// Quartz ignores any fields after the seventh, which is the year.
	const maxFields = 7
	fields, unparsable := strings.Fields(c.text("cronExpression")), failf("This expression <%s> can not be parsed to quartz cron.", c.text("cronExpression"))
	err := c.schedule(func(graph *dag.Graph, request *ops.NewSchedule) error {
		request.Quartz, request.Timezone = strings.Join(fields[:min(len(fields), maxFields)], " "), c.zone.String()
		switch {
		case graph.Syntax == azkaban.Syntax && graph.Schedule.Fires():
			return statusf("Flow %s.%s is already associated with flow trigger, so schedule has to be defined in flow trigger config", c.project, graph.Name)
		case len(fields) == 0:
			return unparsable
		default:
			return nil
		}
	})
	if refused, ok := errors.AsType[*ops.Error](err); ok && refused.Field == "quartz" {
		return unparsable
	}
	return err
}

// schedule stores a schedule for scheduleFlow and scheduleCronFlow. setTimes fills in when it fires.
func (c *call) schedule(setTimes func(*dag.Graph, *ops.NewSchedule) error) error {
	project, flow := c.text("projectName"), c.text("flow")
	if err := c.findProject(project); err != nil {
		return replaceRefusal(err, ops.NotFound, statusf("Project %s does not exist", project))
	}
	graph, err := c.findFlow(flow, models.RoleSchedule)
	if err != nil {
		err = replaceRefusal(err, ops.Forbidden, statusf("Permission denied. Cannot execute %s", flow))
		return replaceRefusal(err, ops.NotFound, statusf("Flow %s cannot be found in project %s", flow, project))
	}
	chosen, err := c.runOptions(graph)
	request := ops.NewSchedule{Params: chosen.Params, Skip: chosen.Skip, Options: chosen.Options, Catchup: ops.CatchupNone}
	if err := cmp.Or(err, setTimes(graph, &request)); err != nil {
		return err
	}
	if c.isTrue("backExecuteOnce") {
		request.Catchup = ops.CatchupNewest
	}
	if c.has("endSchedTime") {
		end, err := strconv.ParseInt(c.text("endSchedTime"), 10, 64)
		if err != nil {
			return failf("Invalid date and time: %s", c.text("endSchedTime"))
		}
		request.End = time.UnixMilli(end).UTC().Format(time.RFC3339)
	}
	stored, err := c.Ops.Schedules.Set(c.ctx, graph.ID, request)
	if locked := c.lockedMessage(err, flow); locked != "" {
		return statusf("%s", locked)
	}
	if err == nil {
		c.reply = object{"status": "success", "scheduleId": stored.ID, "message": fmt.Sprintf("%s.%s scheduled.", project, flow)}
	}
	return err
}

// scheduledFlow is findFlow for the roles that may see a schedule: read or schedule.
func (c *call) scheduledFlow(name string) (*dag.Graph, error) {
	graph, err := c.findFlow(name, models.RoleRead)
	if ops.RefusalOf(err) == ops.Forbidden {
		return c.findFlow(name, models.RoleSchedule)
	}
	return graph, err
}

func fetchSchedule(c *call) error {
	projects, err := c.allProjects()
	at := slices.IndexFunc(projects, func(p ops.Project) bool { return azkaban.ProjectID(p.Name) == c.number("projectId") })
	if err != nil || at < 0 {
		return err
	}
	c.project = projects[at].Name
	graph, err := c.scheduledFlow(c.text("flowId"))
	var stored ops.Schedule
	if err == nil {
		stored, err = c.Ops.Schedules.Get(c.ctx, graph.ID)
	}
	// Azkaban deletes a schedule that will not fire again, so report such a schedule as absent.
	if err != nil || stored.NextRun == nil {
		return replaceRefusal(deniedOnProject(err, models.RoleRead), ops.NotFound, nil)
	}
	chosen := ops.Trigger{Skip: stored.Skip, Options: stored.Options}
	if err := json.Unmarshal([]byte(cmp.Or(stored.Params, "{}")), &chosen.Params); err != nil {
		return err
	}
	described := object{
		"scheduleId": fmt.Sprint(stored.ID), "submitUser": stored.SetBy, "period": describePeriod(stored.Period), "cronExpression": nil,
		"firstSchedTime": cmp.Or(stored.At, &stored.SetAt).In(c.zone).Format(time.DateTime), "nextExecTime": stored.NextRun.In(c.zone).Format(time.DateTime),
		"backExecuteOnce": stored.Catchup == ops.CatchupNewest, "executionOptions": executionOptions(graph, chosen),
	}
	if expression := cmp.Or(stored.Quartz, stored.Cron); expression != "" {
		described["cronExpression"] = expression
	}
	c.reply["schedule"] = described
	return nil
}

var periodUnits = map[byte]string{'y': "year", 'M': "month", 'w': "week", 'd': "day", 'h': "hour", 'm': "minute", 's': "second"}

func describePeriod(period string) string {
	if period == "" {
		return "null"
	}
	return fmt.Sprintf("%s %s(s)", period[:len(period)-1], periodUnits[period[len(period)-1]])
}

func (c *call) findSchedule() (ops.Schedule, error) {
	stored, err := c.Ops.Schedules.ByID(c.ctx, models.ScheduleID(c.number("scheduleId")))
	c.project = stored.Project
	return stored, err
}

func removeSchedule(c *call) error {
	stored, err := c.findSchedule()
	if err == nil {
		_, err = c.Ops.Schedules.Remove(c.ctx, stored.DagID)
	}
	if id := c.number("scheduleId"); err != nil {
		err = replaceRefusal(err, ops.Forbidden, statusf("Permission denied. Cannot remove schedule with id %d", id))
		return replaceRefusal(err, ops.NotFound, statusf("Schedule with ID %d does not exist", id))
	}
	var name string
	// The schedule is already removed, so do not fail here: without the DAG's name, flowName derives one from its id.
	if graph, err := c.Ops.Dags.DefinitionIn(c.ctx, c.project, stored.DagID, models.RoleSchedule); err == nil {
		name = graph.Name
	}
	c.reply = object{"status": "success", "message": fmt.Sprintf("flow %s removed from Schedules.", flowName(c.project, stored.DagID, name))}
	return nil
}
