// Package azkabanapi offers the operations of package ops as Azkaban's ajax API, down to the texts that its clients
// match. It has no rules of its own.
package azkabanapi

import (
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/internal/api"
)

type service struct {
	*api.API
	// zone is the one that Azkaban's server would have.
	zone    *time.Location
	origins *http.CrossOriginProtection
	// strangers bounds the files that are kept for senders who have yet to say who they are.
	strangers *semaphore.Weighted
}

// New returns the handler of all paths. It signs people in itself: a request's context gives only their address.
func New(a *api.API, zone *time.Location) http.Handler {
	const strangersAtOnce = 4
	return &service{API: a, zone: zone, origins: http.NewCrossOriginProtection(), strangers: semaphore.NewWeighted(strangersAtOnce)}
}

// route is one thing that can be asked for.
type route struct {
	do func(*call) error
	// texts and numbers name the parameters that it cannot do without.
	texts, numbers string
	changes        bool
}

// ajaxRoutes are found by the path and the parameter ajax.
var ajaxRoutes = map[string]route{
	"/index fetchallprojects":  {do: fetchAllProjects},
	"/index fetchuserprojects": {do: fetchUserProjects},

	"/manager upload":              {do: upload, changes: true},
	"/manager getProjectId":        {do: inProject(func(*call) error { return nil }), texts: "project"},
	"/manager fetchprojectflows":   {do: inProject(fetchProjectFlows), texts: "project"},
	"/manager fetchflowgraph":      {do: inProject(fetchFlowGraph), texts: "project flow"},
	"/manager fetchflowjobs":       {do: inProject(fetchFlowJobs), texts: "project flow"},
	"/manager fetchFlowExecutions": {do: inProject(fetchFlowExecutions), texts: "project flow", numbers: "start length"},
	"/manager setFlowLock":         {do: inProject(setFlowLock), texts: "project flowName isLocked", changes: true},
	"/manager getPermissions":      {do: inProject(getPermissions), texts: "project"},
	"/manager getGroupPermissions": {do: inProject(getGroupPermissions), texts: "project"},
	"/manager addPermission":       {do: inProject(addPermission), texts: permissionParameters, changes: true},
	"/manager changePermission":    {do: inProject(changePermission), texts: permissionParameters, changes: true},

	"/executor getRunning":          {do: getRunning, texts: "project flow"},
	"/executor executeFlow":         {do: executeFlow, texts: "project flow", changes: true},
	"/executor cancelFlow":          {do: cancelFlow, numbers: "execid", changes: true},
	"/executor pauseFlow":           {do: pauseFlow, numbers: "execid", changes: true},
	"/executor resumeFlow":          {do: resumeFlow, numbers: "execid", changes: true},
	"/executor retryFailedJobs":     {do: retryFailedJobs, numbers: "execid", changes: true},
	"/executor fetchexecflow":       {do: fetchExecFlow, numbers: "execid"},
	"/executor fetchexecflowupdate": {do: fetchExecFlowUpdate, numbers: "execid lastUpdateTime"},
	"/executor fetchExecJobLogs":    {do: fetchExecJobLogs, texts: "jobId", numbers: "execid offset length"},
	"/executor fetchExecFlowLogs":   {do: fetchExecFlowLogs, numbers: "execid offset length"},

	"/schedule scheduleFlow":     periodRoute,
	"/schedule scheduleCronFlow": cronRoute,
	"/schedule fetchSchedule":    {do: fetchSchedule, texts: "flowId", numbers: "projectId"},
	"/schedule setSla":           {do: setSLA, numbers: "scheduleId", changes: true},
	"/schedule slaInfo":          {do: slaInfo, numbers: "scheduleId"},
}

// actionRoutes are found by the path and the parameter action of a POST.
var actionRoutes = map[string]route{
	"/manager create":            {do: createProject, texts: "name", changes: true},
	"/manager upload":            {do: uploadFromForm, changes: true},
	"/schedule scheduleFlow":     periodRoute,
	"/schedule scheduleCronFlow": cronRoute,
	"/schedule removeSched":      {do: removeSchedule, numbers: "scheduleId", changes: true},
}

var (
	periodRoute = route{do: scheduleFlow, texts: "projectName flow scheduleTime scheduleDate", changes: true}
	cronRoute   = route{do: scheduleCronFlow, texts: "projectName flow cronExpression", changes: true}
)

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodPost {
		w.Header().Set("Allow", "GET, POST")
		http.Error(w, "The ajax API takes only GET and POST.", http.StatusMethodNotAllowed)
		return
	}
	// Scripts join a base that ends in a slash to a path that begins with one.
	c := &call{service: s, ctx: r.Context(), w: w, r: r, path: path.Clean(r.URL.Path), status: http.StatusOK, reply: object{}}
	if c.path == "/" {
		c.path = "/index"
	}
	defer c.release()
	err := c.readParameters()
	if err == nil {
		err = c.serve()
	}
	c.finish(err)
}

func (c *call) serve() error {
	switch target := c.linkTarget(); {
	case c.isPost() && hasPasswordInAddress(c.r):
		return c.sendText("Login error. Must pass username and password in request body")
	case c.isPost() && c.text("action") == "login":
		return login(c)
	case target != "":
		return c.redirect(target)
	}
	if admitted, err := c.admit(); !admitted {
		return err
	}
	chosen := c.route()
	if err := chosen.check(c); err != nil {
		return err
	}
	return chosen.do(c)
}

func (c *call) route() route {
	switch {
	case c.has("ajax"):
		return lookUp(ajaxRoutes, c.path, c.text("ajax"))
	case c.isPost() && c.has("action"):
		return lookUp(actionRoutes, c.path, c.text("action"))
	case c.isPost():
		// This is how clients ask whether their session still holds.
		return route{do: func(c *call) error { return c.sendText("") }}
	case c.has("logout"):
		return route{do: logout, changes: true}
	case c.path == "/manager" && c.isTrue("delete"):
		return route{do: deleteProject, texts: "project", changes: true}
	case c.path == "/manager" && c.has("download"):
		return route{do: download, texts: "project"}
	default:
		return route{do: showPage}
	}
}

func lookUp(routes map[string]route, path, name string) route {
	if found, known := routes[path+" "+name]; known {
		return found
	}
	return route{do: func(*call) error { return failf("Cannot execute command %s", name) }}
}

func (r *route) check(c *call) error {
	if r.changes && c.byCookie && c.isCrossSite() {
		c.status = http.StatusForbidden
		return failf("The request comes from another site.")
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
