package server

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

// holder is a user with one role, on one project or on all. The zero value has none.
type holder struct {
	role    models.Role
	project models.ProjectName
}

func (h holder) name() models.UserName {
	return models.UserName(fmt.Sprintf("%s-%d", h.role, len(h.project)))
}

func holders() []holder {
	all := []holder{{}}
	for _, role := range models.Roles() {
		all = append(all, holder{role, models.AllProjects}, holder{role, "sales"}, holder{role, "hr"})
	}
	return all
}

// rule says who may use a route.
type rule func(holder) bool

func onAny(role models.Role) rule {
	return func(h holder) bool { return h.role == role || h.role == models.RoleAdmin }
}

func onSales(role models.Role) rule {
	return func(h holder) bool { return onAny(role)(h) && h.project != "hr" }
}

func onAll(role models.Role) rule {
	return func(h holder) bool { return onAny(role)(h) && h.project == models.AllProjects }
}

func anyone(holder) bool { return true }

// step is a request that succeeds on the fixture.
type step struct {
	line, body string
	may        rule
	// action is the audit log's entry, if the request changes something.
	action models.Action
	// sees says, for a list, which users find the project sales in the answer.
	sees rule
}

// refusal returns the status for someone who may not take the step.
func (s step) refusal(h holder) int {
	namesDag := strings.Contains(s.line, "sales.") || strings.Contains(s.line, "backfills/1") || strings.Contains(s.line, "schedules/1")
	// The role read is asked for before a forecast looks at its DAG.
	if strings.HasPrefix(s.line, "GET forecast") && !onAny(models.RoleRead)(h) {
		return http.StatusForbidden
	}
	if namesDag && (h.role == "" || h.project == "hr") || strings.Contains(s.line, "tokens/1") {
		return http.StatusNotFound
	}
	return http.StatusForbidden
}

const (
	salesDag  = "dags/sales.daily"
	salesRun  = salesDag + "/runs/open"
	salesTask = salesRun + "/tasks/ask"
	salesFile = `{schedule: "@daily", params: {note: confidential}, notify: {when: start, slack: "http://127.0.0.1:1/"}, tasks: {ask: {wait: {approval: Ready?}}}}`
)

func steps() map[string]step {
	read, write, execute, admin := onSales(models.RoleRead), onSales(models.RoleWrite), onSales(models.RoleExecute), onAll(models.RoleAdmin)
	readsAny, schedule := onAny(models.RoleRead), onSales(models.RoleSchedule)
	return map[string]step{
		"list-dags":       {line: "GET dags", may: anyone, sees: read},
		"list-dag-errors": {line: "GET dag-errors", may: anyone, sees: read},
		"get-dag":         {line: "GET " + salesDag, may: read},
		"delete-dag":      {line: "DELETE dags/sales.idle", may: onSales(models.RoleAdmin), action: "dag.delete"},
		"pause-dag":       {line: "POST " + salesDag + "/pause", may: onSales(models.RoleSchedule), action: "dag.pause"},
		"unpause-dag":     {line: "POST " + salesDag + "/unpause", may: onSales(models.RoleSchedule), action: "dag.unpause"},
		"trigger-dag":     {line: "POST " + salesDag + "/runs", body: `{"run_id":"new","date":"2026-01-01","params":{"note":"confidential"}}`, may: execute, action: "run.trigger"},
		"trigger-dag 2":   {line: "POST " + salesDag + "/runs", body: `{"options":{"priority":1,"on_failure":"cancel","max_active_tasks":1}}`, may: admin, action: "run.trigger"},
		"list-fire-times": {line: "GET cron?expression=@daily", may: anyone},
		"get-dag-schema":  {line: "GET schema", may: anyone},

		"get-schedule":       {line: "GET " + salesDag + "/schedule", may: func(h holder) bool { return read(h) || schedule(h) }},
		"get-schedule-by-id": {line: "GET schedules/1", may: func(h holder) bool { return read(h) || schedule(h) }},
		"set-schedule":       {line: "PUT " + salesDag + "/schedule", body: `{"cron":"@hourly"}`, may: schedule, action: "schedule.set"},
		"set-schedule 2":     {line: "PUT " + salesDag + "/schedule", body: `{"cron":"@hourly","options":{"priority":1}}`, may: admin, action: "schedule.set"},
		"set-time-limits":    {line: "PUT " + salesDag + "/schedule/time-limits", body: `{"time_limits":[{"seconds":60}]}`, may: schedule, action: "schedule.limits"},
		"remove-schedule":    {line: "DELETE " + salesDag + "/schedule", may: schedule, action: "schedule.remove"},
		"lock-dag":           {line: "POST " + salesDag + "/lock", body: `{"reason":"moving"}`, may: onSales(models.RoleAdmin), action: "dag.lock"},
		"unlock-dag":         {line: "POST " + salesDag + "/unlock", may: onSales(models.RoleAdmin), action: "dag.unlock"},

		"get-why":           {line: "GET " + salesDag + "/why", may: read},
		"get-why 2":         {line: "GET " + salesDag + "/why?run_id=open&task_id=ask", may: read},
		"get-cluster-why":   {line: "GET why", may: readsAny},
		"preview-unpause":   {line: "GET " + salesDag + "/unpause-preview", may: func(h holder) bool { return read(h) || onSales(models.RoleSchedule)(h) }},
		"get-forecast":      {line: "GET forecast", may: readsAny, sees: read},
		"get-forecast 2":    {line: "GET forecast?dag_id=sales.daily", may: read},
		"forecast-upload":   {line: "POST forecast?project=sales", body: zipOf("daily.yaml", salesFile), may: write, sees: read},
		"forecast-upload 2": {line: "POST forecast", body: zipOf("new.yaml", salesFile), may: onAll(models.RoleWrite), sees: read},

		"list-runs":    {line: "GET runs", may: anyone, sees: read},
		"get-run":      {line: "GET " + salesRun, may: read},
		"get-progress": {line: "GET " + salesRun + "/progress", may: read},
		"cancel-run":   {line: "POST " + salesRun + "/cancel", may: execute, action: "run.cancel"},
		"pause-run":    {line: "POST " + salesRun + "/pause", may: execute, action: "run.pause"},
		"resume-run":   {line: "POST " + salesDag + "/runs/paused/resume", may: execute, action: "run.resume"},
		"retry-run":    {line: "POST " + salesDag + "/runs/cancelled/retry", body: `{"version":"latest"}`, may: execute, action: "run.retry"},

		"get-task":     {line: "GET " + salesTask, may: read},
		"get-log":      {line: "GET " + salesTask + "/log", may: read},
		"stream-log":   {line: "GET " + salesTask + "/log.txt", may: read},
		"render-task":  {line: "GET " + salesTask + "/rendering", may: read},
		"clear-task":   {line: "POST " + salesTask + "/clear", body: `{"downstream":true}`, may: execute, action: "task.clear"},
		"clear-tasks":  {line: "POST " + salesDag + "/tasks/ask/clear", body: `{"from":"2026-01-02","to":"2026-01-02"}`, may: execute, action: "task.clear"},
		"mark-task":    {line: "POST " + salesTask + "/mark", body: `{"state":"success"}`, may: execute, action: "task.mark"},
		"approve-task": {line: "POST " + salesTask + "/approve", body: `{"note":"yes"}`, may: execute, action: "task.approve"},
		"reject-task":  {line: "POST " + salesTask + "/reject", may: execute, action: "task.reject"},

		"create-backfill": {line: "POST dags/sales.idle/backfills", body: `{"from":"2026-01-01","to":"2026-01-02","max_active_runs":1}`, may: execute, action: "backfill.create"},
		"list-backfills":  {line: "GET backfills", may: anyone, sees: read},
		"get-backfill":    {line: "GET backfills/1", may: read},
		"cancel-backfill": {line: "POST backfills/1/cancel", may: execute, action: "backfill.cancel"},

		"list-pools":         {line: "GET pools", may: readsAny},
		"set-pool":           {line: "PUT pools/p", body: `{"slots":3}`, may: admin, action: "pool.set"},
		"delete-pool":        {line: "DELETE pools/p", may: admin, action: "pool.delete"},
		"list-vars":          {line: "GET vars", may: readsAny},
		"get-var":            {line: "GET vars/v", may: readsAny},
		"set-var":            {line: "PUT vars/v", body: `{"value":"x"}`, may: onAll(models.RoleWrite), action: "var.set"},
		"delete-var":         {line: "DELETE vars/v", may: onAll(models.RoleWrite), action: "var.delete"},
		"list-workers":       {line: "GET workers", may: readsAny},
		"drain-worker":       {line: "POST workers/w/drain", may: admin, action: "worker.drain"},
		"resume-worker":      {line: "POST workers/w/resume", may: admin, action: "worker.resume"},
		"list-notifications": {line: "GET notifications", may: anyone, sees: read},
		"list-audit":         {line: "GET audit?limit=1000", may: onAny(models.RoleAdmin), sees: onSales(models.RoleAdmin)},
		"clean-db":           {line: "POST db/clean", body: `{"older_than":"90d"}`, may: admin, action: "db.clean"},
		"get-version":        {line: "GET version", may: anyone},
		"metrics":            {line: "GET /metrics", may: onAny(models.RoleMetrics), sees: onSales(models.RoleMetrics)},

		"list-projects":         {line: "GET projects", may: anyone, sees: func(h holder) bool { return h.role != "" && h.project != "hr" }},
		"create-project":        {line: "POST projects", body: `{"name":"new"}`, may: onAll(models.RoleWrite), action: "project.create"},
		"get-project":           {line: "GET projects/SALES", may: func(h holder) bool { return h.role != "" && h.project != "hr" }},
		"delete-project":        {line: "DELETE projects/hr", may: func(h holder) bool { return h.role == models.RoleAdmin && h.project != "sales" }, action: "project.delete"},
		"list-project-versions": {line: "GET projects/sales/versions", may: read},
		"deploy-project":        {line: "POST projects/sales/versions", body: zipOf("daily.yaml", salesFile), may: write, action: "project.deploy"},
		"roll-back-project":     {line: "POST projects/sales/rollback", body: `{"version":1}`, may: write, action: "project.rollback"},
		"download-project":      {line: "GET projects/sales/archive.zip", may: read},

		"list-secrets":   {line: "GET secrets", may: anyone, sees: func(h holder) bool { return read(h) || write(h) }},
		"set-secret":     {line: "PUT secrets/s?project=sales", body: `{"value":"hunter2!"}`, may: write, action: "secret.set"},
		"set-secret 2":   {line: "PUT secrets/s", body: `{"value":"hunter2!"}`, may: admin, action: "secret.set"},
		"delete-secret":  {line: "DELETE secrets/s?project=sales", may: write, action: "secret.delete"},
		"rotate-secrets": {line: "POST secrets/rotate", may: admin, action: "secret.rotate"},

		"get-me":         {line: "GET me", may: anyone},
		"list-tokens":    {line: "GET tokens", may: anyone},
		"list-tokens 2":  {line: "GET tokens?user=ann", may: admin},
		"create-token":   {line: "POST tokens", body: `{"name":"own","expires_in":"1d"}`, may: anyone, action: "token.create"},
		"create-token 2": {line: "POST tokens", body: `{"name":"hers","user":"ann"}`, may: admin, action: "token.create"},
		"revoke-token":   {line: "DELETE tokens/1", may: admin, action: "token.revoke"},

		"list-users":    {line: "GET users", may: admin},
		"create-user":   {line: "POST users", body: `{"name":"bob","email":"b@example.com","groups":["g"],"project":"hr","roles":["read"]}`, may: admin, action: "user.create"},
		"get-user":      {line: "GET users/ann", may: admin},
		"update-user":   {line: "PATCH users/ann", body: `{"disabled":true,"email":"a@example.com"}`, may: admin, action: "user.update"},
		"delete-user":   {line: "DELETE users/ann", may: admin, action: "user.delete"},
		"set-password":  {line: "PUT users/ann/password", body: `{"password":"hunter2!"}`, may: admin, action: "user.password"},
		"create-link":   {line: "POST users/ann/link", may: admin, action: "user.link"},
		"list-groups":   {line: "GET groups", may: admin},
		"add-member":    {line: "PUT groups/h/members/ann", may: admin, action: "group.add"},
		"remove-member": {line: "DELETE groups/g/members/ann", may: admin, action: "group.remove"},
		"list-roles":    {line: "GET roles", may: onAny(models.RoleAdmin), sees: onSales(models.RoleAdmin)},
		"grant-roles":   {line: "POST roles/grant", body: `{"group":"g","roles":["admin"],"project":"sales"}`, may: onSales(models.RoleAdmin), action: "role.grant"},
		"grant-roles 2": {line: "POST roles/grant", body: `{"user":"ann","roles":["read"]}`, may: admin, action: "role.grant"},
		"revoke-roles":  {line: "POST roles/revoke", body: `{"user":"ann","roles":["read"],"project":"sales"}`, may: onSales(models.RoleAdmin), action: "role.revoke"},
	}
}

// populate makes the fixture, and returns a token for each holder.
func (r *rig) populate() map[holder]caller {
	r.user("ann", "sales", models.RoleRead)
	must(r.ops.Groups.AddMember(r.ctx, ops.Member{Group: "g", User: "ann"}))(r)
	r.deploy("sales", "daily.yaml", salesFile, "idle.yaml", salesFile)
	r.deploy("hr", "a.yaml", "tasks: {a: }")
	for _, id := range []models.RunID{"open", "paused", "cancelled"} {
		must(r.ops.Runs.Trigger(r.ctx, "sales.daily", ops.Trigger{RunID: id, Date: "2026-01-02"}))(r)
	}
	must(r.ops.Runs.Cancel(r.ctx, ops.RunRef{DagID: "sales.daily", RunID: "cancelled"}))(r)
	r.pass()
	must(r.ops.Runs.Pause(r.ctx, ops.RunRef{DagID: "sales.daily", RunID: "paused"}))(r)
	must(r.ops.Backfills.Create(r.ctx, "sales.daily", ops.NewBackfill{DateRange: ops.DateRange{From: "2025-01-01", To: "2025-01-01"}}))(r)
	must(r.ops.Schedules.Set(r.ctx, "sales.daily", ops.NewSchedule{Cron: "@daily", Params: ops.Params{"note": []byte(`"confidential"`)}}))(r)
	must(r.ops.Pools.Set(r.ctx, "p", ops.PoolSize{Slots: 1}))(r)
	must(r.ops.Variables.Set(r.ctx, "v", ops.VariableValue{Value: "x"}))(r)
	must(r.ops.Secrets.Set(r.ctx, ops.SecretRef{Name: "s", Project: "sales"}, ops.SecretValue{Value: "hunter2!"}))(r)
	require.NoError(r, r.store.Workers.Register(r.ctx, &models.Worker{Name: "w", Session: "s", Slots: 1, Lease: time.Hour, Queues: []models.QueueName{"q"}}, ""))
	require.NoError(r, storetest.Lead(r, r.store).ReplaceDagErrors(r.ctx, map[string][]models.DagError{"sales/bad.yaml": {{Message: "broken"}}}))
	callers := map[holder]caller{{}: r.user(holder{}.name(), "")}
	for _, h := range holders()[1:] {
		callers[h] = r.user(h.name(), h.project, h.role)
	}
	return callers
}

// fixture makes a populated SQLite database, and returns a function that serves a copy of it.
func fixture(t *testing.T) (callers map[holder]caller, fresh func(*testing.T) *rig) {
	t.Helper()
	path := sqliteURL(t)
	// The subtest's end closes the database, which leaves it in one file.
	require.True(t, t.Run("fixture", func(t *testing.T) { callers = newRig(t, path, nil).populate() }))
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return callers, func(t *testing.T) *rig {
		t.Helper()
		path := sqliteURL(t)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		return newRig(t, path, nil)
	}
}

func TestEveryRouteAsEveryRole(t *testing.T) {
	t.Parallel()
	callers, fresh := fixture(t)
	for id, s := range steps() {
		t.Run(id, func(t *testing.T) {
			r := fresh(t)
			before := r.audit()
			r.refused(http.StatusUnauthorized, nil, s.line, s.body)
			r.refused(http.StatusUnauthorized, bearer("tw_unknown"), s.line, s.body)
			for h, who := range callers {
				if !s.may(h) {
					r.refused(s.refusal(h), who, s.line, s.body)
				}
			}
			require.Equal(t, before, r.audit(), "a refusal changes nothing")
			for h, who := range callers {
				if s.may(h) && s.action != "" {
					fresh(t).checkStep(s, h, who)
				} else if s.may(h) {
					r.checkStep(s, h, who)
				}
			}
			assert.Equal(t, before, r.audit(), "a reading changes nothing")
		})
	}
}

func (r *rig) checkStep(s step, h holder, who caller) {
	got := r.call(who, s.line, s.body)
	require.Equal(r, http.StatusOK, got.status, "%v: %s", h, got.body)
	assert.NotContains(r, got.body, "hunter2")
	if s.sees != nil {
		assert.Equal(r, s.sees(h), strings.Contains(got.body, "sales"), "%v: %s", h, got.body)
	}
	if !onSales(models.RoleRead)(h) {
		assert.NotContains(r, got.body, "confidential", h)
	}
	if s.action != "" {
		entry := r.audit()[0]
		assert.Equal(r, []any{h.name(), s.action, began, "127.0.0.1"}, []any{entry.Actor, entry.Action, entry.At, entry.Address})
		assert.NotContains(r, entry.Detail, "hunter2")
	}
}

func TestEveryRouteIsWalked(t *testing.T) {
	t.Parallel()
	type operation struct {
		ID       string `json:"operationId"`
		Security []any
	}
	r := newRig(t, sqliteURL(t), nil)
	var open []string
	for _, methods := range get[struct {
		Paths map[string]map[string]operation
	}](r, nil, "GET openapi.json", "").Paths {
		for _, op := range methods {
			if op.Security == nil {
				open = append(open, op.ID)
			} else {
				assert.Contains(t, steps(), op.ID)
			}
		}
	}
	assert.ElementsMatch(t, []string{"sign-in", "sign-out", "call-back", "call-back-by-get"}, open)
}
