package notify

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

func TestACauseKeepsItsWordsAndLosesItsData(t *testing.T) {
	for _, c := range [][2]string{
		{"task load failed: exit status 1", "task load failed: exit status 1"},
		{"the worker's PATH has no program, and the DAG's isn't used", "the worker's PATH has no program, and the DAG's isn't used"},
		{`GET http://crm/x gave 500 Internal Server Error, not 2xx: [{"name": "Ann"}] Smith`, "GET http://crm/x gave 500 Internal Server Error, not 2xx: ..."},
		{"application_1_2 ended as FAILED: bad row 1,Ann", "application_1_2 ended as FAILED: ..."},
		{
			`query line 1: null value in column "a" violates not-null constraint (SQLSTATE 23502); Failing row contains (null, Ann O'Neil...`,
			`query line 1: null value in column "..." violates not-null constraint (SQLSTATE 23502); ...`,
		},
		{`query line 2: invalid input syntax for type integer: "Ann "Red" Smith" (SQLSTATE 22P02)`, `query line 2: invalid input syntax for type integer: "..." (SQLSTATE 22P02)`},
		{"query line 3: Ann owes 40 (SQLSTATE P0001)", "query line 3: ... (SQLSTATE P0001)"},
		{"Error 1062 (23000): Duplicate entry 'O'Neil' for key 'PRIMARY'", `Error 1062 (23000): Duplicate entry "..."`},
		{"Error 1644 (45000): Ann owes 40", "Error 1644 (45000): ..."},
		{`bad value "Ann "Red" Smi...`, "bad value ..."},
		{`bad value 'Ann Smi`, "bad value ..."},
		{"tasks.a.outputs.card gives the number 4111111111111111, not a list", "tasks.a.outputs.card gives the number ..., not a list"},
	} {
		assert.Equal(t, c[1], withoutData(c[0]))
	}
}

func TestOnlyTheDagFolderIsToldOfAnotherProjectsRuns(t *testing.T) {
	hook := newEndpoint(t, nil)
	o := newOffice(t, "notify: {webhook: {url: '"+hook.URL+"', body: '{{ notification.cause }}'}}")
	for project, id := range map[models.ProjectName]models.DagID{"hr": "layoffs", "sales": "daily"} {
		compiled, err := (&dag.DAG{ID: id}).Encode()
		require.NoError(t, err)
		version := models.DagVersion{Hash: models.HashOf([]byte(compiled)), DagID: id, Format: dag.CurrentFormat, Compiled: compiled}
		upload := models.Upload{Project: project, Number: 1, CreatedAt: epoch}
		require.NoError(t, o.Store.Projects.Deploy(t.Context(), upload, []store.Publication{{Version: version, Project: project}}, nil))
	}
	const cause = "the state of run plant-7 of DAG layoffs is failed"
	for id, want := range map[models.DagID]string{"d": cause, "layoffs": cause, "daily": "the cause lies in another project"} {
		notice := o.failure(0, cause)
		notice.DagID = id
		o.post(notice)
		o.flush()
		assert.Equal(t, want, hook.next(t).body, id)
	}
}
