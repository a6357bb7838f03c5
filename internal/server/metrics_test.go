package server

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

func TestACountThatIsZeroHasASeries(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", salesFile)
	text := r.call(r.user("prometheus", "", models.RoleMetrics), "GET /metrics", "").body
	for _, line := range []string{
		`tideway_dags{project="sales",state="active"} 1`,
		`tideway_dags{project="sales",state="missing"} 0`,
		`tideway_dag_errors{project="sales"} 0`,
		`tideway_open_runs{project="sales",state="queued"} 0`,
		`tideway_open_tasks{state="scheduled"} 0`,
		`tideway_workers{state="active"} 0`,
		`tideway_notifications{state="failed"} 0`,
	} {
		assert.Contains(t, strings.Split(text, "\n"), line)
	}
	assert.NotContains(t, text, `state="success"`, "only states that are open")
}

func TestALockedDagIsCountedAsListsShowIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("sales", "daily.yaml", salesFile)
	admin := r.user("root", "", models.RoleAdmin)
	for _, step := range []struct{ action, body, state string }{{"lock", "{}", "locked"}, {"unlock", "", "active"}} {
		r.call(admin, "POST /api/v1/dags/sales.daily/"+step.action, step.body)
		assert.Contains(t, r.call(admin, "GET /metrics", "").body, `tideway_dags{project="sales",state="`+step.state+`"} 1`)
	}
}
