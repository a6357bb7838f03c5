package azkabanapi_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/models"
)

func (c client) create(name, description string) answer {
	return c.post("/manager", "action=create", "name="+name, "description="+description)
}

func TestAProjectIsCreatedUploadedDownloadedAndDeleted(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		ann, id := r.user("ann", models.AllProjects, models.RoleWrite), azkaban.ProjectID("Etl-1")
		ann.create("Etl-1", "Loads").is(`{"status": "success", "action": "redirect", "path": "manager?project=Etl-1"}`)
		ann.manager("fetchprojectflows", "project=Etl-1").at("flows").is(`[]`)
		ann.upload("Etl-1", salesFiles...).is(`{"projectId": "%d", "version": "1"}`, id)
		second := ann.byCookie().upload("etl-1", "a.job", "type=unheard-of")
		assert.Equal(r, "2", second.text("version"))
		assert.Contains(r, second.text("warn"), "unheard-of")

		latest := ann.get("/manager", "project=Etl-1", "download=true")
		assert.Equal(r, zipOf("a.job", "type=unheard-of"), latest.body)
		assert.Equal(r, "application/zip", latest.header.Get("Content-Type"))
		assert.Equal(r, zipOf(salesFiles...), ann.get("/manager", "project=Etl-1", "download=true", "version=1").body)
		ann.get("/manager", "project=Etl-1", "download=true", "version=9").redirectsWith("failure", "no version 9")
		ann.get("/manager", "project=sales", "download=true").redirectsWith("failure", "No permission to download project sales.")

		ann.get("/manager", "project=sales", "delete=true").redirectsWith("failure", "Cannot delete. User 'ann' is not an ADMIN.")
		ann.get("/manager", "project=Etl-1", "delete=false")
		const gone = "Project 'Etl-1' was successfully deleted and associated schedules are removed."
		deleted := ann.get("/manager", "project=Etl-1", "delete=true")
		deleted.redirectsWith("success", gone)
		page := ann.with("Cookie", `azkaban.success.message="`+gone+`"`).get(deleted.header.Get("Location"))
		assert.Contains(r, page.body, gone)
		assert.Contains(r, page.header.Get("Content-Type"), "text/plain")
		assert.Negative(r, page.cookie("azkaban.success.message").MaxAge)
		ann.get("/manager", "project=Etl-1", "delete=true").redirectsWith("failure", "Project Etl-1 doesn't exist.")
		assert.Equal(r, []string{
			"ann project.create Etl-1", "ann project.deploy Etl-1 version 1", "ann project.deploy Etl-1 version 2", "ann project.delete Etl-1",
		}, r.audited())
	})
}

func TestCreateSaysWhyItRefuses(t *testing.T) {
	r := newRig(t)
	r.admin.create("SALES", "again").failsByStatus("Project already exists.")
	r.admin.create("p", " ").failsByStatus("Description cannot be empty.")
	r.admin.create("", "d").failsByStatus("Project name cannot be empty.")
	for _, name := range []string{"1p", "a.b", "a|b"} {
		assert.Contains(t, r.admin.create(name, "d").text("message"), "must start with a letter")
	}
	assert.Equal(t, "error", r.admin.create("default", "d").text("status"))
	r.stranger.create("p", "d").failsByStatus("User eve doesn't have permission to create projects.")
	r.admin.get("/manager", "action=create", "name=p", "description=d")
	assert.Empty(t, r.audited())
}

func TestARefusedUploadHasAStatusAndChangesNothing(t *testing.T) {
	r := newRig(t)
	good, parameters := zipOf(salesFiles...), []string{"ajax=upload", "project=sales"}
	for _, c := range []struct {
		got    answer
		status int
		text   string
	}{
		{r.admin.upload("p", salesFiles...), http.StatusGone, `^Installation Failed\. Project 'p doesn't exist\.$`},
		{r.admin.upload("", salesFiles...), http.StatusBadRequest, "No project name"},
		{r.allBut(models.RoleWrite).upload("sales", salesFiles...), http.StatusBadRequest, "User 'no-write' does not have write access"},
		{r.stranger.upload("sales", salesFiles...), http.StatusBadRequest, "User 'eve' does not have write access"},
		{r.admin.sendFile("p.tar", "application/zip", good, parameters...), http.StatusBadRequest, "unrecognized"},
		{r.admin.sendFile("p.zip", "text/plain", good, parameters...), http.StatusBadRequest, "File type text/plain unrecognized"},
		{r.admin.post("/manager", parameters...), http.StatusBadRequest, "No file"},
		{r.admin.sendFile("p.zip", "application/octet-stream", "no zip", parameters...), http.StatusInternalServerError, "^Installation Failed"},
		{r.admin.upload("sales", "a.job", "x=1", "b.job", "type=noop\ndependencies=c"), http.StatusInternalServerError, `a.job:1: job "a" has no type.*<br>sales/b.job:2: `},
	} {
		assert.Equal(t, c.status, c.got.status, c.text)
		assert.Regexp(t, c.text, c.got.text("error"))
	}
	r.admin.sendFile("p.zip", "application/zip", zipOf("数;\".job", "x=1"), "action=upload", "project=sales").redirectsWith("failure", "Installation Failed.")
	assert.Empty(t, r.audited())
	r.admin.sendFile("p.zip", "application/x-zip-compressed", good, "action=upload", "project=sales").redirectsWith("success", "version 2")
}

func TestProjectsAreListedAsFarAsTheyMayBeSeen(t *testing.T) {
	r := newRig(t)
	r.admin.create("own", "d")
	r.admin.permit("addPermission", "eve", "read")
	r.admin.permit("addPermission", "@ops", "write")
	project := func(name models.ProjectName, by, users, groups string) string {
		return fmt.Sprintf(`{"projectId": %d, "projectName": %q, "createdBy": %q, "createdTime": %s, "userPermissions": [%s], "groupPermissions": [%s]}`,
			azkaban.ProjectID(name), name, by, at(0), users, groups)
	}
	const eve, ops = `{"first": "eve", "second": {"types": ["READ"]}}`, `{"first": "ops", "second": {"types": ["WRITE"]}}`
	own, sales := project("own", "boss", `{"first": "boss", "second": {"types": ["ADMIN"]}}`, ""), project("sales", "root", eve, ops)
	r.admin.get("/index", "ajax=fetchallprojects").is(`{"projects": [%s, %s]}`, own, sales)
	r.admin.get("/", "ajax=fetchuserprojects").is(`{"projects": [%s]}`, own)
	r.admin.get("/index", "ajax=fetchuserprojects", "user=eve").is(`{"projects": [%s]}`, sales)
	r.stranger.get("/index", "ajax=fetchallprojects").is(`{"projects": [%s]}`, project("sales", "root", eve, ""))
	r.stranger.manager("fetchprojectflows", "project=own").fails("Permission denied. Need READ access.")
}

func TestALockedFlowIsNeitherRunNorScheduled(t *testing.T) {
	r := newRig(t)
	lock := []string{"flowName=daily", "isLocked=true", "flowLockErrorMessage=Moving."}
	r.user("ann", "sales", models.RoleWrite, models.RoleSchedule).manager("setFlowLock", lock...).fails("Permission denied. Need ADMIN access.")
	r.admin.manager("setFlowLock", lock...).is(`{"project": "sales", "projectId": %s, "flowId": "daily", "isLocked": true, "flowLockErrorMessage": "Moving."}`, salesID)
	r.admin.upload("sales", salesFiles...)
	assert.Equal(t, "true", r.admin.manager("fetchflowjobs", "flow=daily").text("isLocked"))
	const locked = "Flow daily for project sales is locked. Moving."
	r.admin.executor("executeFlow").is(`{"project": "sales", "flow": "daily", "execid": -1, "message": %q}`, locked)
	r.admin.cron("0 0 3 * * ?").failsByStatus(locked)

	assert.Equal(t, "false", r.admin.manager("setFlowLock", "flowName=daily", "isLocked=false").text("isLocked"))
	assert.Equal(t, "1", r.admin.executor("executeFlow").text("execid"))
	assert.Equal(t, []string{"boss dag.lock sales.daily", "boss project.deploy sales version 2", "boss dag.unlock sales.daily", "boss run.trigger sales.daily"}, r.audited())
}
