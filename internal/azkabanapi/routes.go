package azkabanapi

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// route is one call of the API.
type route struct {
	do func(*call) error
	// texts and numbers list the required parameters, separated by spaces.
	texts, numbers string
	// mutates is set if the call changes something, and so must not come from another site.
	mutates bool
}

// ajaxRoutes holds the calls that the parameter "ajax" selects. A key is the path and that parameter's value.
var ajaxRoutes = map[string]route{
	"/index fetchallprojects":  {do: fetchAllProjects},
	"/index fetchuserprojects": {do: fetchUserProjects},

	"/manager upload":              {do: upload, mutates: true},
	"/manager getProjectId":        {do: inProject(func(*call) error { return nil }), texts: "project"},
	"/manager fetchprojectflows":   {do: inProject(fetchProjectFlows), texts: "project"},
	"/manager fetchflowgraph":      {do: inProject(fetchFlowGraph), texts: "project flow"},
	"/manager fetchflowjobs":       {do: inProject(fetchFlowJobs), texts: "project flow"},
	"/manager fetchFlowExecutions": {do: inProject(fetchFlowExecutions), texts: "project flow", numbers: "start length"},
	"/manager setFlowLock":         {do: inProject(setFlowLock), texts: "project flowName isLocked", mutates: true},
	"/manager getPermissions":      {do: inProject(getPermissions), texts: "project"},
	"/manager getGroupPermissions": {do: inProject(getGroupPermissions), texts: "project"},
	"/manager addPermission":       {do: inProject(addPermission), texts: permissionParameters, mutates: true},
	"/manager changePermission":    {do: inProject(changePermission), texts: permissionParameters, mutates: true},

	"/executor getRunning":          {do: getRunning, texts: "project flow"},
	"/executor executeFlow":         {do: executeFlow, texts: "project flow", mutates: true},
	"/executor cancelFlow":          {do: cancelFlow, numbers: "execid", mutates: true},
	"/executor pauseFlow":           {do: pauseFlow, numbers: "execid", mutates: true},
	"/executor resumeFlow":          {do: resumeFlow, numbers: "execid", mutates: true},
	"/executor retryFailedJobs":     {do: retryFailedJobs, numbers: "execid", mutates: true},
	"/executor fetchexecflow":       {do: fetchExecFlow, numbers: "execid"},
	"/executor fetchexecflowupdate": {do: fetchExecFlowUpdate, numbers: "execid lastUpdateTime"},
	"/executor fetchExecJobLogs":    {do: fetchExecJobLogs, texts: "jobId", numbers: "execid offset length"},
	"/executor fetchExecFlowLogs":   {do: fetchExecFlowLogs, numbers: "execid offset length"},

	"/schedule scheduleFlow":     periodRoute,
	"/schedule scheduleCronFlow": cronRoute,
	"/schedule fetchSchedule":    {do: fetchSchedule, texts: "flowId", numbers: "projectId"},
	"/schedule setSla":           {do: setSLA, numbers: "scheduleId", mutates: true},
	"/schedule slaInfo":          {do: slaInfo, numbers: "scheduleId"},
}

// actionRoutes holds the calls that a POST's parameter "action" selects. A key is the path and that parameter's value.
var actionRoutes = map[string]route{
	"/manager create":            {do: createProject, texts: "name", mutates: true},
	"/manager upload":            {do: uploadFromForm, mutates: true},
	"/schedule scheduleFlow":     periodRoute,
	"/schedule scheduleCronFlow": cronRoute,
	"/schedule removeSched":      {do: removeSchedule, numbers: "scheduleId", mutates: true},
}

// loginAction is the value of the parameter "action" that logs a user in. It works on any path, and needs no session.
const loginAction = "login"

// flagRoute is a call that a GET selects by having a parameter, as in /manager?download.
type flagRoute struct {
	route
	// An empty path or value matches any.
	path, parameter, value string
}

// flagRoutes are tried in order, and the first route that matches a request handles it.
var flagRoutes = []flagRoute{
	{parameter: "logout", route: route{do: logout, mutates: true}},
	{path: "/manager", parameter: "delete", value: "true", route: route{do: deleteProject, texts: "project", mutates: true}},
	{path: "/manager", parameter: "download", route: route{do: download, texts: "project"}},
}

// Calls returns every call, sorted, as its path and the parameter that selects it. "/" stands for any path.
func Calls() []string {
	calls := []string{"/ action=" + loginAction}
	for parameter, routes := range map[string]map[string]route{"ajax": ajaxRoutes, "action": actionRoutes} {
		for key := range routes {
			calls = append(calls, strings.Replace(key, " ", " "+parameter+"=", 1))
		}
	}
	for _, flag := range flagRoutes {
		calls = append(calls, cmp.Or(flag.path, "/")+" "+strings.TrimSuffix(flag.parameter+"="+flag.value, "="))
	}
	slices.Sort(calls)
	return calls
}

var (
	periodRoute = route{do: scheduleFlow, texts: "projectName flow scheduleTime scheduleDate", mutates: true}
	cronRoute   = route{do: scheduleCronFlow, texts: "projectName flow cronExpression", mutates: true}
)

func (c *call) route() route {
	switch {
	case c.has("ajax"):
		return lookUp(ajaxRoutes, c.path, c.text("ajax"))
	case c.isPost() && c.has("action"):
		return lookUp(actionRoutes, c.path, c.text("action"))
	case c.isPost():
		// Clients send a POST without an action to test whether their session is still valid.
		return route{do: func(c *call) error { return c.sendText("") }}
	}
	for _, f := range flagRoutes {
		if (f.path == "" || f.path == c.path) && c.has(f.parameter) && (f.value == "" || strings.EqualFold(f.value, c.text(f.parameter))) {
			return f.route
		}
	}
	return route{do: showPage}
}

func lookUp(routes map[string]route, path, name string) route {
	if found, known := routes[path+" "+name]; known {
		return found
	}
	return route{do: func(*call) error { return failf("Cannot execute command %s", name) }}
}

func (r *route) check(c *call) error {
	if r.mutates && c.byCookie && c.isCrossSite() {
		return failWith(http.StatusForbidden, "The request comes from another site.")
	}
	for name := range strings.FieldsSeq(r.texts + " " + r.numbers) {
		if !c.has(name) {
			return malformedf("Missing required parameter '%s'.", name)
		}
	}
	for name := range strings.FieldsSeq(r.numbers) {
		if _, err := strconv.ParseInt(c.text(name), 10, 64); err != nil {
			return notANumber(name)
		}
	}
	return nil
}
