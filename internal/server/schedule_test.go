package server

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestTheDagsPageTellsOfItsScheduleAndLock(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", salesFile)
	ann := r.user("ann", "sales", models.RoleAdmin)
	get[ops.Schedule](r, ann, "PUT "+salesDag+"/schedule", `{"cron":"5 4 * * *","timezone":"Asia/Tokyo"}`)
	assert.Regexp(r, `5 4 \* \* \*</code>.*Asia/Tokyo, set by ann`, r.page(ann, "/"+salesDag))
	assert.Contains(r, r.page(ann, "/"+salesDag), ">Trigger<")

	get[ops.Dag](r, ann, "POST "+salesDag+"/lock", `{"reason":"<b>moving</b>"}`)
	page := r.page(ann, "/"+salesDag)
	assert.Contains(r, page, "locked by ann (&lt;b&gt;moving&lt;/b&gt;)")
	assert.NotContains(r, page, ">Trigger<")
	assert.Contains(r, r.page(ann, "/?status=locked"), "sales.daily")
	r.refused(http.StatusConflict, ann, "POST "+salesDag+"/runs", "")
}

func TestAProjectWithNoUploadHasItsPages(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	ann := r.user("ann", models.AllProjects, models.RoleWrite)
	get[ops.Project](r, ann, "POST projects", `{"name":"Sales","description":"Reports"}`)
	project := get[ops.Project](r, ann, "GET projects/sALES", "")
	assert.Equal(r, ops.Project{Name: "Sales", Uploaded: true, Description: "Reports", CreatedBy: "ann", CreatedAt: &began}, project)
	assert.Contains(r, r.page(ann, "/projects"), "no upload yet")
	assert.Regexp(r, `(?s)>Delete<.*Reports.*id="upload"`, r.page(ann, "/projects/Sales"))
}
