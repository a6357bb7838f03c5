package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

const oneTask = "tasks: {a: {run: ./a.sh}}"

func (r *rig) statuses() map[models.DagID]ops.DagStatus {
	statuses := map[models.DagID]ops.DagStatus{}
	for _, d := range must(r.ops.Dags.List(r.ctx, ops.DagQuery{}))(r).Items {
		statuses[d.ID] = d.Status()
	}
	return statuses
}

func places(problem api.Problem) (list []string) {
	for _, fault := range problem.Errors {
		list = append(list, fmt.Sprintf("%s:%d", fault.File, fault.Line))
	}
	return list
}

func TestVersionsOfAProject(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		ann, first := r.user("ann", "", models.RoleWrite), zipOf("a.yaml", oneTask, "b.yaml", oneTask, "a.sh", "echo 1")
		assert.Equal(r, 1, get[ops.Deployment](r, ann, "POST projects/p/versions?dry_run=true", first).Version)
		assert.Empty(r, r.statuses())
		assert.Equal(r, []models.DagID{"p.a", "p.b"}, get[ops.Deployment](r, ann, "POST projects/p/versions", first).DagIDs)
		assert.Contains(r, get[ops.User](r, ann, "GET me", "").Grants, ops.Grant{User: "ann", Role: models.RoleAdmin, Project: "p"})
		must(r.ops.Dags.SetPaused(r.ctx, "p.a", true))(r)
		original := must(r.store.Dags.Get(r.ctx, "p.a"))(r).Dag

		second := get[ops.Deployment](r, ann, "POST projects/p/versions", zipOf("p/a.yaml", oneTask, "p/a.sh", "echo 2"))
		assert.Equal(r, []any{2, []models.DagID{"p.b"}}, []any{second.Version, second.Removed})
		assert.Equal(r, map[models.DagID]ops.DagStatus{"p.a": ops.DagPaused, "p.b": ops.DagMissing}, r.statuses())
		assert.NotEqual(r, original.Tree, must(r.store.Dags.Get(r.ctx, "p.a"))(r).Dag.Tree)

		r.wait(time.Hour)
		must(r.store.Retention.Clean(r.ctx, r.store.Now(), nil))(r)
		assert.Equal(r, first, r.call(ann, "GET projects/p/archive.zip?version=1", "").body)
		assert.Equal(r, 1, get[ops.Deployment](r, ann, "POST projects/p/rollback", "").Restores)
		assert.Equal(r, map[models.DagID]ops.DagStatus{"p.a": ops.DagPaused, "p.b": ops.DagActive}, r.statuses())
		assert.Equal(r, original.Tree, must(r.store.Files.Tree(r.ctx, must(r.store.Dags.Get(r.ctx, "p.a"))(r).Dag.Tree))(r).Hash)
		r.refused(http.StatusConflict, ann, "POST projects/p/rollback", "")
		r.refused(http.StatusNotFound, ann, "POST projects/p/rollback", `{"version":9}`)
		assert.Len(r, get[ops.Page[ops.ProjectVersion]](r, ann, "GET projects/p/versions", "").Items, 3)

		must(r.ops.Secrets.Set(r.ctx, ops.SecretRef{Name: "s", Project: "p"}, ops.SecretValue{Value: "hunter2"}))(r)
		open := must(r.ops.Runs.Trigger(r.ctx, "p.a", ops.Trigger{}))(r)
		r.refused(http.StatusConflict, ann, "DELETE projects/p", "")
		must(r.ops.Runs.Cancel(r.ctx, open.Ref()))(r)
		get[ops.Project](r, ann, "DELETE projects/p", "")
		assert.Equal(r, map[models.DagID]ops.DagStatus{"p.a": ops.DagMissing, "p.b": ops.DagMissing}, r.statuses())
		assert.Empty(r, must(r.store.Secrets.List(r.ctx))(r))
		get[ops.Deployment](r, ann, "POST projects/p/versions", first)
		r.refused(http.StatusForbidden, ann, "GET dags/p.a", "")
	})
}

func TestABadUploadChangesNothingAndListsAllItsErrors(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		r.deploy("other", "x.yaml", oneTask)
		r.deploy("p", "a.yaml", oneTask)
		ann, before, entries := r.user("ann", "p", models.RoleWrite), r.statuses(), len(r.audit())
		problem := r.refused(http.StatusUnprocessableEntity, ann, "POST projects/p/versions", zipOf(
			"good.yaml", "tasks: {a: {wait: {dag: other.x, match: latest}}}",
			"key.yaml", "tasks:\n  a:\n    rnu: x",
			"pool.yaml", "tasks:\n  a: {run: x, pool: none}",
			"sub/steals.yaml", "\n\n\nid: other.x\n"+oneTask,
			"sub/runs.yaml", "tasks: {a: {dag: other.x}}",
		))
		assert.Equal(r, []string{"p/key.yaml:3", "p/pool.yaml:2", "p/sub/runs.yaml:1", "p/sub/steals.yaml:4"}, places(problem))
		assert.Equal(r, []string{"../x:0"}, places(r.refused(http.StatusUnprocessableEntity, ann, "POST projects/p/versions", zipOf("a.yaml", oneTask, "../x", ""))))
		r.refused(http.StatusUnprocessableEntity, ann, "POST projects/p/versions", zipOf("readme.txt", "no DAG"))
		r.refused(http.StatusUnprocessableEntity, ann, "POST projects/p/versions", "not a zip file")
		assert.Equal(r, before, r.statuses())
		assert.Len(r, r.audit(), entries)
		assert.Len(r, must(r.store.Projects.Uploads(r.ctx, "p"))(r), 1)
	})
}

func TestAnUploadCannotRunAnotherProjectsDagByATemplate(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("other", "x.yaml", oneTask)
	r.deploy("p", "a.yaml", `{params: {id: other.x}, tasks: {a: {dag: "{{ params.id }}"}}}`)
	run := must(r.ops.Runs.Trigger(r.ctx, "p.a", ops.Trigger{}))(r)
	r.pass()
	assert.Contains(t, must(r.ops.Runs.Get(r.ctx, run.Ref()))(r).Reason, "an upload may run only its own DAGs")
}

func TestAnUploadCannotProduceAnotherProjectsAsset(t *testing.T) {
	t.Parallel()
	const producer = "tasks: {load: {run: x, produces: orders}}"
	r := newRig(t, sqliteURL(t), nil)
	r.deploy("other", "x.yaml", producer)
	problem := r.refused(http.StatusUnprocessableEntity, r.user("ann", "p", models.RoleWrite), "POST projects/p/versions", zipOf("a.yaml", producer))
	require.Len(t, problem.Errors, 1)
	assert.Contains(t, problem.Errors[0].Message, `task load produces the asset "orders", which belongs to another project`)

	r.deploy("p", "a.yaml", "schedule: {assets: [orders]}\n"+oneTask)
	r.deploy("other", "x.yaml", producer, "y.yaml", producer)
}

func TestUploadsAndTheFolderLeaveEachOtherAlone(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		dir := r.TempDir()
		bag, term := dagbag.New(dir, r.store, zap.NewNop()), storetest.Lead(r, r.store)
		publish := func(name, content string) {
			file := filepath.Join(dir, name)
			require.NoError(r, os.MkdirAll(filepath.Dir(file), 0o755))
			require.NoError(r, os.WriteFile(file, []byte(content), 0o644))
			require.NoError(r, os.Chtimes(file, time.Unix(1, 0), time.Unix(1, 0)))
			require.NoError(r, bag.Sync(r.ctx, term))
		}
		r.deploy("p", "a.yaml", "tasks: {a: {produces: made}}")
		publish("f/a.yaml", "{schedule: {assets: [made]}, tasks: {a: }}")
		assert.Empty(r, must(r.store.Dags.Errors(r.ctx))(r), "the folder may refer to an upload")
		assert.Empty(r, must(bag.Compare(r.ctx))(r))
		admin := r.user("boss", "", models.RoleAdmin)
		r.refused(http.StatusConflict, admin, "POST projects/f/versions", zipOf("b.yaml", oneTask))
		r.refused(http.StatusUnprocessableEntity, admin, "POST projects/default/versions", zipOf("b.yaml", oneTask))

		publish("p/a.yaml", oneTask)
		assert.Contains(r, must(r.store.Dags.Errors(r.ctx))(r)[0].Message, "there is an uploaded project p too")
		assert.True(r, must(r.store.Dags.Get(r.ctx, "p.a"))(r).Dag.Uploaded)

		must(r.ops.Projects.Delete(r.ctx, "p"))(r)
		publish("p/a.yaml", "tasks: {a: {produces: made}}")
		moved := must(r.store.Dags.Get(r.ctx, "p.a"))(r).Dag
		assert.False(r, moved.Uploaded || moved.Missing)
		assert.Empty(r, must(r.store.Dags.Errors(r.ctx))(r))

		r.deploy("q", "a.yaml", "id: f.b\n"+oneTask)
		r.deploy("q", "a.yaml", oneTask)
		publish("f/b.yaml", oneTask)
		assert.Contains(r, must(r.store.Dags.Errors(r.ctx))(r)[0].Message, "belongs to a DAG of the uploaded project q", "its runs would get the secrets of f")
	})
}

func TestOfSimultaneousDeploysEachIsWholeOrRefused(t *testing.T) {
	onBothDatabases(t, func(r *rig) {
		ann := r.user("ann", "p", models.RoleWrite)
		var deployed atomic.Int64
		var deploys sync.WaitGroup
		for i := range 4 {
			deploys.Go(func() {
				got := r.call(ann, "POST projects/p/versions", zipOf(fmt.Sprintf("a%d.yaml", i), oneTask, fmt.Sprintf("b%d.yaml", i), oneTask))
				if assert.Contains(r, []int{http.StatusOK, http.StatusConflict}, got.status, got.body); got.status == http.StatusOK {
					deployed.Add(1)
				}
			})
		}
		deploys.Wait()
		assert.Len(r, must(r.store.Projects.Uploads(r.ctx, "p"))(r), int(deployed.Load()))
		active := must(r.ops.Dags.List(r.ctx, ops.DagQuery{Status: ops.DagActive}))(r).Items
		require.Len(r, active, 2)
		assert.Equal(r, active[0].ID[len("p.a"):], active[1].ID[len("p.b"):])
	})
}
