package ops_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/ops/opstest"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

func upload(ctx context.Context, o *ops.Ops, project models.ProjectName, files ...string) (ops.Deployment, error) {
	return o.Projects.Deploy(ctx, ops.Upload{Project: project, Archive: opstest.Zip(files...)})
}

func statuses(e *env) []string {
	return each(must(e.Dags.List(e.Ctx, ops.DagQuery{}))(e).Items, func(d ops.Dag) string { return string(d.ID) + " " + string(d.Status()) })
}

// problems returns the errors of a refused upload, each as "file:line: message".
func problems(e *env, err error) []string {
	e.Helper()
	refused, _ := errors.AsType[*ops.Error](err)
	require.Equal(e, ops.Invalid, ops.RefusalOf(err), err)
	return each(refused.Problems, func(p dag.Problem) string { return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message) })
}

func places(problems []string) []string {
	return each(problems, func(problem string) string {
		place, _, _ := strings.Cut(problem, ": ")
		return place
	})
}

// syncFolder writes a file into a DAG folder, and publishes the folder as a scheduler would, which then stops.
func syncFolder(e *env, dir, name, content string) {
	file := filepath.Join(dir, name)
	require.NoError(e, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(e, os.WriteFile(file, []byte(content), 0o644))
	require.NoError(e, os.Chtimes(file, time.Unix(1, 0), time.Unix(1, 0)))
	term := storetest.Lead(e, e.Store)
	require.NoError(e, dagbag.New(dir, e.Store, zap.NewNop(), yaml.Format{}).Sync(e.Ctx, term))
	require.NoError(e, term.Resign(e.Ctx))
}

func TestRolesAndAuditOfProjects(t *testing.T) {
	checkOperations(withSales(t),
		operation{"sales", needs(models.Roles()...), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Projects.Get(ctx, "SALES"))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Projects.Versions(ctx, ops.VersionsQuery{Project: "sales"}))
		}},
		operation{"sales", needs(read), "", func(ctx context.Context, o *ops.Ops) error {
			return o.Projects.Download(ctx, ops.ArchiveRef{Project: "sales"}, io.Discard)
		}},
		operation{"sales", needs(write), "", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Forecasts.OfUpload(ctx, ops.ForecastQuery{Project: "sales"}, opstest.Zip("a.yaml", oneTask)))
		}},
		operation{"sales", needs(write), "project.deploy sales version 2", func(ctx context.Context, o *ops.Ops) error {
			return errOf(upload(ctx, o, "sales", "a.yaml", oneTask))
		}},
		operation{"sales", needs(write), "project.rollback sales version 3 to version 1", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Projects.Rollback(ctx, "sales", ops.Rollback{}))
		}},
		operation{"sales", needs(admin), "project.delete sales", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Projects.Delete(ctx, "sales"))
		}},
		operation{"new", needs(write), "project.create new", func(ctx context.Context, o *ops.Ops) error {
			return errOf(o.Projects.Create(ctx, ops.NewProject{Name: "new"}))
		}},
	)
}

func TestRefusalsOfProjects(t *testing.T) {
	e := withSales(t)
	e.Start("sales.daily", "open")
	taken := errOf(e.Projects.Create(e.Ctx, ops.NewProject{Name: "SALES"}))
	assert.ErrorIs(t, taken, ops.ErrProjectExists)
	checkRefusals(e,
		refusal{taken, ops.Conflict, "there is a project sales already"},
		refusal{errOf(upload(e.Ctx, e.Ops, "Sales", "a.yaml", oneTask)), ops.Conflict, "there is a project sales already"},
		refusal{errOf(upload(e.Ctx, e.Ops, "default", "a.yaml", oneTask)), ops.Invalid, "the top of the DAG folder"},
		refusal{errOf(upload(e.Ctx, e.Ops, ".p", "a.yaml", oneTask)), ops.Invalid, "do not begin with a dot"},
		refusal{errOf(upload(e.Ctx, e.Ops, "p", "readme.txt", "no DAG")), ops.Invalid, "holds no DAG"},
		refusal{errOf(e.Projects.Deploy(e.Ctx, ops.Upload{Project: "p", Archive: strings.NewReader("plain text")})), ops.Invalid, "zip"},
		refusal{errOf(e.Projects.Rollback(e.Ctx, "sales", ops.Rollback{})), ops.Conflict, "there is none to go back to"},
		refusal{errOf(e.Projects.Rollback(e.Ctx, "sales", ops.Rollback{Version: 9})), ops.NotFound, "has no version 9"},
		refusal{errOf(e.Projects.Rollback(e.Ctx, "p", ops.Rollback{})), ops.NotFound, "nothing has been uploaded as"},
		refusal{errOf(e.Projects.Get(e.Ctx, "p")), ops.NotFound, "there is no project"},
		refusal{errOf(e.Projects.Delete(e.Ctx, "p")), ops.NotFound, "nothing has been uploaded or created"},
		refusal{errOf(e.Projects.Delete(e.Ctx, "sales")), ops.Conflict, "has open runs"},
	)
}

func TestVersionsOfAProject(t *testing.T) {
	opstest.Each(t, func(e *env) {
		first := []string{"a.yaml", oneTask, "b.yaml", oneTask, "a.sh", "echo 1"}
		tree := func() models.Hash { return must(e.Store.Dags.Get(e.Ctx, "p.a"))(e).Dag.Tree }
		assert.Equal(e, 1, must(e.Projects.Deploy(e.Ctx, ops.Upload{Project: "p", DryRun: true, Archive: opstest.Zip(first...)}))(e).Version)
		assert.Empty(e, statuses(e))
		assert.Equal(e, []models.DagID{"p.a", "p.b"}, must(upload(e.Ctx, e.Ops, "p", first...))(e).DagIDs)
		must(e.Dags.SetPaused(e.Ctx, "p.a", true))(e)
		original := tree()

		second := must(upload(e.Ctx, e.Ops, "p", "p/a.yaml", oneTask, "p/a.sh", "echo 2"))(e)
		assert.Equal(e, []any{2, []models.DagID{"p.b"}}, []any{second.Version, second.Removed})
		assert.Equal(e, []string{"p.a paused", "p.b missing"}, statuses(e))
		assert.NotEqual(e, original, tree())

		e.Advance(time.Hour)
		must(e.Cluster.Clean(e.Ctx, ops.Clean{OlderThan: "0"}, nil))(e)
		var zipped bytes.Buffer
		require.NoError(e, e.Projects.Download(e.Ctx, ops.ArchiveRef{Project: "p", Version: 1}, &zipped))
		assert.Equal(e, opstest.Zip(first...).Bytes(), zipped.Bytes())
		assert.Equal(e, 1, must(e.Projects.Rollback(e.Ctx, "p", ops.Rollback{}))(e).Restores)
		assert.Equal(e, []string{"p.a paused", "p.b active"}, statuses(e))
		assert.Equal(e, original, must(e.Store.Files.Tree(e.Ctx, tree()))(e).Hash)
		checkRefusals(e, refusal{errOf(e.Projects.Rollback(e.Ctx, "p", ops.Rollback{})), ops.Conflict, "the files of its first version"})
		assert.Equal(e, []int{3, 2, 1}, each(must(e.Projects.Versions(e.Ctx, ops.VersionsQuery{Project: "p"}))(e).Items, func(v ops.ProjectVersion) int { return v.Version }))

		must(e.Secrets.Set(e.Ctx, ops.SecretRef{Name: "s", Project: "p"}, ops.SecretValue{Value: "hunter2"}))(e)
		must(e.Projects.Delete(e.Ctx, "p"))(e)
		assert.Equal(e, []string{"p.a missing", "p.b missing"}, statuses(e))
		assert.Empty(e, must(e.Secrets.List(e.Ctx, ops.ProjectQuery{}))(e).Items)
	})
}

func TestWhoeverCreatesAProjectIsItsAdminUnlessTheNameWasInUse(t *testing.T) {
	opstest.Each(t, func(e *env) {
		ann := addUser(e, "ann", all, write)
		must(e.Grants.Add(e.Ctx, ops.RoleChange{Group: "g", Project: "granted", Roles: needs(read)}))(e)
		must(e.Secrets.Set(e.Ctx, ops.SecretRef{Name: "s", Project: "secret"}, ops.SecretValue{Value: "hunter2"}))(e)
		for _, name := range []models.ProjectName{"created", "granted", "secret"} {
			must(e.Projects.Create(ann, ops.NewProject{Name: name}))(e)
		}
		must(e.Projects.Create(e.Ctx, ops.NewProject{Name: "empty"}))(e)
		for _, name := range []models.ProjectName{"uploaded", "empty", "deleted"} {
			must(upload(ann, e.Ops, name, "a.yaml", oneTask))(e)
		}
		// The history of a deleted project stays.
		must(e.Projects.Delete(e.Ctx, "deleted"))(e)
		must(upload(ann, e.Ops, "deleted", "a.yaml", oneTask))(e)

		assert.Equal(e, []ops.Grant{{User: "ann", Role: write}, {User: "ann", Role: admin, Project: "created"}, {User: "ann", Role: admin, Project: "uploaded"}},
			must(e.Users.Me(ann))(e).Grants)
		assert.Equal(e, []models.ProjectName{"empty"}, each(must(e.Projects.List(as(e, "empty", execute), ops.Paging{}))(e).Items, func(p ops.Project) models.ProjectName { return p.Name }))
	})
}

func TestABadUploadChangesNothingAndListsAllItsErrors(t *testing.T) {
	opstest.Each(t, func(e *env) {
		const producer = "tasks: {load: {run: x, produces: orders}}"
		e.Deploy("other", "x.yaml", producer)
		e.Deploy("p", "a.yaml", "schedule: {assets: [orders]}\n"+oneTask)
		before, entries := statuses(e), auditLog(e)
		refused := func(files ...string) []string { return problems(e, errOf(upload(e.Ctx, e.Ops, "p", files...))) }
		assert.Equal(e, []string{"p/key.yaml:3", "p/pool.yaml:2", "p/sub/runs.yaml:1", "p/sub/steals.yaml:4"}, places(refused(
			"good.yaml", "tasks: {a: {wait: {dag: other.x, match: latest}}}",
			"key.yaml", "tasks:\n  a:\n    rnu: x",
			"pool.yaml", "tasks:\n  a: {run: x, pool: none}",
			"sub/steals.yaml", "\n\n\nid: other.x\n"+oneTask,
			"sub/runs.yaml", "tasks: {a: {dag: other.x}}",
		)))
		assert.Equal(e, []string{"../x:0"}, places(refused("a.yaml", oneTask, "../x", "")))
		assert.Contains(e, refused("a.yaml", producer)[0], `task load produces the asset "orders", which belongs to another project`)
		assert.Equal(e, before, statuses(e))
		assert.Equal(e, entries, auditLog(e))
		assert.Len(e, must(e.Store.Projects.Uploads(e.Ctx, "p"))(e), 1)
		e.Deploy("other", "x.yaml", producer, "y.yaml", producer)
	})
}

func TestAnUploadCannotRunAnotherProjectsDagByATemplate(t *testing.T) {
	e := withSales(t)
	e.Deploy("p", "a.yaml", `{params: {id: hr.a}, tasks: {a: {dag: "{{ params.id }}"}}}`)
	assert.Contains(t, must(e.Runs.Get(e.Ctx, e.Start("p.a", "r")))(e).Reason, "an upload may run only its own DAGs")
}

func TestUploadsAndTheFolderLeaveEachOtherAlone(t *testing.T) {
	opstest.Each(t, func(e *env) {
		dir := e.TempDir()
		errorsAfter := func(name, content string) string {
			syncFolder(e, dir, name, content)
			return fmt.Sprint(must(e.Dags.Errors(e.Ctx, ops.ProjectQuery{}))(e).Items)
		}
		e.Deploy("p", "a.yaml", "tasks: {a: {produces: made}}")
		assert.Equal(e, "[]", errorsAfter("f/a.yaml", "{schedule: {assets: [made]}, tasks: {a: }}"), "the folder may refer to an upload")
		assert.Empty(e, must(dagbag.New(dir, e.Store, zap.NewNop(), yaml.Format{}).Compare(e.Ctx))(e))
		checkRefusals(e,
			refusal{errOf(upload(e.Ctx, e.Ops, "f", "b.yaml", oneTask)), ops.Conflict, "project f is in the DAG folder"},
			refusal{errOf(e.Forecasts.OfUpload(e.Ctx, ops.ForecastQuery{Project: "f"}, opstest.Zip("b.yaml", oneTask))), ops.Conflict, "project f is in the DAG folder"},
		)

		assert.Contains(e, errorsAfter("p/a.yaml", oneTask), "there is an uploaded project p too")
		assert.True(e, must(e.Dags.Get(e.Ctx, "p.a"))(e).Uploaded)

		must(e.Projects.Delete(e.Ctx, "p"))(e)
		assert.Equal(e, "[]", errorsAfter("p/a.yaml", "tasks: {a: {produces: made}}"))
		moved := must(e.Dags.Get(e.Ctx, "p.a"))(e)
		assert.False(e, moved.Uploaded || moved.Missing)

		e.Deploy("q", "a.yaml", "id: f.b\n"+oneTask)
		e.Deploy("q", "a.yaml", oneTask)
		assert.Contains(e, errorsAfter("f/b.yaml", oneTask), "belongs to a DAG of the uploaded project q", "its runs would get the secrets of f")
	})
}

func TestOfSimultaneousDeploysEachIsWholeOrRefused(t *testing.T) {
	opstest.Each(t, func(e *env) {
		var deployed atomic.Int64
		var deploys sync.WaitGroup
		for i := range 4 {
			deploys.Go(func() {
				if _, err := upload(e.Ctx, e.Ops, "p", fmt.Sprintf("a%d.yaml", i), oneTask, fmt.Sprintf("b%d.yaml", i), oneTask); err == nil {
					deployed.Add(1)
				} else {
					assert.Equal(e, ops.Conflict, ops.RefusalOf(err), err)
				}
			})
		}
		deploys.Wait()
		assert.Len(e, must(e.Store.Projects.Uploads(e.Ctx, "p"))(e), int(deployed.Load()))
		active := must(e.Dags.List(e.Ctx, ops.DagQuery{Status: ops.DagActive}))(e).Items
		require.Len(e, active, 2)
		assert.Equal(e, active[0].ID[len("p.a"):], active[1].ID[len("p.b"):])
	})
}
