package azkabanapi_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/azkabanapi"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestNoCallNamesWhatBelongsToAnotherProject(t *testing.T) {
	r := newRig(t)
	r.admin.executor("executeFlow")
	must(r.ops.Schedules.Set(r.ctx, "sales.daily", ops.NewSchedule{Cron: "@daily"}))(r)
	stranger := r.user("hugo", "hr", models.RoleAdmin)

	for _, call := range azkabanapi.Calls() {
		path, selector, _ := strings.Cut(call, " ")
		if path == "/" {
			continue
		}
		// ask names a project in the wrong case, and an execution and a schedule by one number.
		ask := func(project, number string) string {
			parameters := []string{
				selector, "project=" + project, "projectName=" + project, "projectId=" + salesID, "execid=" + number, "scheduleId=" + number,
				"flow=f", "flowId=f", "flowName=f", "jobId=j", "offset=0", "length=1", "start=0", "lastUpdateTime=0", "isLocked=true",
				"cronExpression=0 0 1 ? * *", "scheduleTime=1,00,am,UTC", "scheduleDate=", "name=n", "description=d", "group=false",
				"permissions[admin]=true", "permissions[read]=", "permissions[write]=", "permissions[execute]=", "permissions[schedule]=",
			}
			send := stranger.get
			if strings.HasPrefix(selector, "action=") {
				send = stranger.post
			}
			got := send(path, parameters...)
			return got.body + got.header.Get("Set-Cookie")
		}
		got := ask("SALES", "1")
		assert.NotRegexp(t, "sales|daily", got, call)
		if path != "/manager" {
			assert.Equal(t, strings.NewReplacer("NOSUCH", "SALES", "9", "1").Replace(ask("NOSUCH", "9")), got, call)
		}
	}
}
