package ops_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

type env = opstest.Env

const (
	read, write, execute = models.RoleRead, models.RoleWrite, models.RoleExecute
	schedule, admin      = models.RoleSchedule, models.RoleAdmin
	all                  = models.AllProjects

	// dailyFile is the DAG sales.daily. Its runs stay open until someone answers the approval.
	dailyFile = `{schedule: "@daily", params: {note: confidential}, tasks: {ask: {wait: {approval: Ready?}}, next: {depends_on: ask}}}`
	oneTask   = "tasks: {a: {run: ./a.sh}}"
)

// withSales returns an Env with the projects sales and hr.
func withSales(t *testing.T) *env {
	t.Helper()
	t.Parallel()
	e := opstest.New(t)
	e.Deploy("sales", "daily.yaml", dailyFile)
	e.Deploy("hr", "a.yaml", oneTask)
	return e
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		require.NoError(tb, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func each[Item, Field any](items []Item, field func(Item) Field) (fields []Field) {
	for _, item := range items {
		fields = append(fields, field(item))
	}
	return fields
}

// as returns the context of ann, who has only the given roles.
func as(e *env, project models.ProjectName, roles ...models.Role) context.Context {
	grants := each(roles, func(role models.Role) models.Grant {
		return models.Grant{UserName: "ann", Role: role, Project: project}
	})
	return ops.WithActor(e.Context(), auth.Actor{Name: "ann", Grants: grants})
}

// addUser creates a user, and returns the context of a token of theirs.
func addUser(e *env, name models.UserName, project models.ProjectName, roles ...models.Role) context.Context {
	must(e.Users.Create(e.Ctx, ops.NewUser{Name: name, Project: project, Roles: roles}))(e)
	return with(e, must(e.Tokens.Create(e.Ctx, ops.NewToken{Name: "test", User: name}))(e).Token)
}

// with returns the context of a token or a session, with the roles that its user has at this moment.
func with(e *env, token models.Token) context.Context {
	return must(e.Sessions.Authenticate(e.Context(), token, ""))(e)
}

func taskOf(run ops.RunRef, id models.TaskID) ops.TaskRef {
	return ops.TaskRef{RunRef: run, TaskID: id}
}

func itemOf(run ops.RunRef, id models.TaskID, index int) ops.TaskRef {
	return ops.TaskName{TaskID: id, MapIndex: &index}.In(run)
}

// states returns text such as "failed: a=success b=failed".
func states(e *env, ref ops.RunRef) string {
	run := must(e.Runs.Get(e.Ctx, ref))(e)
	return string(run.State) + ": " + strings.Join(each(run.Tasks, func(t ops.Task) string { return t.String() + "=" + string(t.State) }), " ")
}

// fail has the worker run a queued task, which fails.
func fail(e *env, task models.TaskID) {
	result := e.Claim(task)
	result.State, result.Reason = models.AttemptFailed, "exit status 1"
	e.End(result)
}

func auditLog(e *env) []ops.AuditEntry {
	return must(e.Audit.List(e.Ctx, ops.AuditQuery{Paging: ops.Paging{Limit: ops.MaxPageSize}}))(e).Items
}

// refusal is the error of a request, with the kind and the text that it must have.
type refusal struct {
	err  error
	kind ops.Refusal
	text string
}

func checkRefusals(e *env, refusals ...refusal) {
	e.Helper()
	for _, r := range refusals {
		assert.ErrorContains(e, r.err, r.text)
		assert.Equal(e, r.kind, ops.RefusalOf(r.err), r.text)
	}
}

// operation is a request that succeeds for an actor with one of roles on project, or for an admin of it.
type operation struct {
	project models.ProjectName
	roles   []models.Role
	// audit is the action, target and detail of the entry that the request must leave, or "" if it only reads.
	audit string
	do    func(ctx context.Context, o *ops.Ops) error
}

func needs(roles ...models.Role) []models.Role { return roles }

// checkOperations tries each operation with every role that must not do, and then carries it out. To an admin of
// the project hr it must answer exactly as it does in an installation that has no project sales.
func checkOperations(e *env, operations ...operation) {
	e.Helper()
	without := opstest.New(e.T)
	without.Deploy("hr", "a.yaml", oneTask)
	for i, op := range operations {
		name, before := fmt.Sprintf("operation %d %s", i, op.audit), auditLog(e)
		assert.Equal(e, ops.Unauthenticated, ops.RefusalOf(op.do(e.Context(), e.Ops)), name)
		for _, role := range models.Roles() {
			if role != admin && !slices.Contains(op.roles, role) {
				assert.Equal(e, ops.Forbidden, ops.RefusalOf(op.do(as(e, op.project, role), e.Ops)), "%s with %s", name, role)
			}
		}
		stranger := op.do(as(e, "hr", admin), e.Ops)
		assert.Contains(e, []ops.Refusal{ops.NotFound, ops.Forbidden}, ops.RefusalOf(stranger), name)
		assert.Equal(e, op.do(as(e, "hr", admin), without.Ops), stranger, name)
		require.Equal(e, before, auditLog(e), "%s: a refusal changes nothing", name)

		for _, role := range op.roles {
			require.NoError(e, op.do(as(e, op.project, role), e.Ops), name)
		}
		if after := auditLog(e); op.audit == "" {
			assert.Equal(e, before, after, name)
		} else if assert.Len(e, after, len(before)+1, name) {
			entry := after[0]
			assert.Equal(e, op.audit, strings.TrimSpace(fmt.Sprintf("%s %s %s", entry.Action, entry.Target, entry.Detail)))
			assert.Equal(e, []any{models.UserName("ann"), op.project, e.Now()}, []any{entry.Actor, entry.Project, entry.At.UTC()}, name)
		}
	}
}
