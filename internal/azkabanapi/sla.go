package azkabanapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// slaRules parses the SLA rules in the request parameters name[0], name[1] and so on into time limits.
func (c *call) slaRules(name string) (limits []models.TimeLimit, _ error) {
	rules := c.indexed(name)
	byNumber := func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }
	for _, index := range slices.SortedFunc(maps.Keys(rules), byNumber) {
		limit, err := parseRule(rules[index], c.addresses("slaEmails"))
		if err != nil {
			return nil, err
		}
		limits = append(limits, limit)
	}
	return limits, nil
}

func parseRule(rule string, emails []string) (limit models.TimeLimit, _ error) {
	parts := strings.Split(rule, ",")
	if len(parts) != 5 {
		return limit, failf("Error parsing SLA setting '%s'. Write it as job,rule,H:MM,email,kill.", rule)
	}
	hoursText, minutesText, _ := strings.Cut(parts[2], ":")
	hours, hoursErr := strconv.ParseUint(hoursText, 10, 16)
	minutes, err := strconv.ParseUint(minutesText, 10, 16)
	if cmp.Or(hoursErr, err) != nil {
		return limit, failf("Unable to parse duration for a SLA that needs to take actions: '%s'", parts[2])
	}
	limit = models.TimeLimit{Task: azkaban.TaskID(parts[0]), Seconds: int(hours*60+minutes) * 60, Succeed: parts[1] == "SUCCESS", Stop: parts[4] == "true"}
	switch {
	case parts[3] == "true":
		limit.Emails = emails
	case !limit.Stop:
		return limit, failf("Unable to create SLA as there is no action set")
	}
	return limit, nil
}

// slaSettings describes time limits as Azkaban's SLA settings, for a reply.
func slaSettings(graph *dag.Graph, limits []models.TimeLimit) []object {
	settings := []object{}
	for _, limit := range limits {
		job, rule, actions := string(limit.Task), "FINISH", []string{}
		if task := graph.Task(limit.Task); task != nil {
			job = azkaban.NestedID(graph, task)
		}
		if limit.Succeed {
			rule = "SUCCEED"
		}
		if len(limit.Emails) > 0 || !limit.Stop {
			actions = append(actions, "EMAIL")
		}
		if limit.Stop {
			actions = append(actions, "KILL")
		}
		settings = append(settings, object{"id": job, "rule": rule, "duration": fmt.Sprintf("%dm", (limit.Seconds+59)/60), "actions": actions})
	}
	return settings
}

// slaError replaces a Forbidden or NotFound refusal with the message that Azkaban's SLA calls give.
func (c *call) slaError(err error, role models.Role) error {
	return replaceRefusal(deniedOnProject(err, role), ops.NotFound, failf("Error loading schedule. Schedule %d doesn't exist", c.number("scheduleId")))
}

func setSLA(c *call) error {
	stored, err := c.findSchedule()
	if err != nil {
		return c.slaError(err, models.RoleSchedule)
	}
	limits, err := c.slaRules("settings")
	switch {
	case err != nil:
		return err
	case len(limits) == 0:
		return failf("No correct SLA settings found for schedule %d", stored.ID)
	}
	_, err = c.Ops.Schedules.SetTimeLimits(c.ctx, stored.DagID, ops.TimeLimits{Limits: limits})
	return c.slaError(err, models.RoleSchedule)
}

func slaInfo(c *call) error {
	stored, err := c.findSchedule()
	if err != nil {
		return c.slaError(err, models.RoleRead)
	}
	graph, err := c.scheduledFlow(flowName(c.project, stored.DagID, ""))
	if err != nil {
		return err
	}
	jobs, emails := []string{}, []string{}
	for i := range graph.Tasks {
		jobs = append(jobs, azkaban.NestedID(graph, &graph.Tasks[i]))
	}
	slices.Sort(jobs)
	for _, limit := range stored.Options.Limits {
		for _, address := range limit.Emails {
			if !slices.Contains(emails, address) {
				emails = append(emails, address)
			}
		}
	}
	c.reply["allJobNames"], c.reply["slaEmails"] = jobs, emails
	if len(stored.Options.Limits) > 0 {
		c.reply["settings"] = slaSettings(graph, stored.Options.Limits)
	}
	return nil
}
