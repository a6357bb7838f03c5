package notify

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

func TestTheDataInACauseGoesOutOnlyWithTheLog(t *testing.T) {
	hook := newEndpoint(t, nil)
	webhook := "webhook: {url: '" + hook.URL + "', body: '{{ notification.cause }}'}"
	f := newFixture(t, "notify: [{"+webhook+"}, {log_lines: 5, "+webhook+"}]")
	for rule, want := range []string{"task load failed: GET gave 500: ...", "task load failed: GET gave 500: Ann owes 40"} {
		notice := f.failure(rule, "")
		notice.FullCause = models.Causef("task load failed").Because(models.Quotef("GET gave 500: %s", models.Data("Ann owes 40")))
		f.post(notice)
		assert.Equal(t, "task load failed: GET gave 500: Ann owes 40", f.flush().Cause)
		assert.Equal(t, want, hook.next(t).body)
	}
}

func TestOnlyTheDagFolderIsToldOfAnotherProjectsRuns(t *testing.T) {
	hook := newEndpoint(t, nil)
	f := newFixture(t, "notify: {webhook: {url: '"+hook.URL+"', body: '{{ notification.cause }}'}}")
	for project, id := range map[models.ProjectName]models.DagID{"hr": "layoffs", "sales": "daily"} {
		compiled, err := (&dag.DAG{ID: id}).Encode()
		require.NoError(t, err)
		version := models.DagVersion{Hash: models.HashOf([]byte(compiled)), DagID: id, Format: dag.CurrentFormat, Compiled: compiled}
		upload := models.Upload{Project: project, Number: 1, CreatedAt: epoch}
		require.NoError(t, f.Store.Projects.Deploy(t.Context(), upload, []store.Publication{{Version: version, Project: project}}, nil))
	}
	const cause = "the state of run plant-7 of DAG layoffs is failed"
	for id, want := range map[models.DagID]string{"d": cause, "layoffs": cause, "daily": "the cause lies in another project"} {
		notice := f.failure(0, "")
		notice.DagID, notice.FullCause = id, &models.Cause{Kind: models.CauseRunState, Dag: "layoffs", Run: "plant-7", Text: "failed"}
		// A run that is cancelled has no attempt to point to.
		notice.Attempt = nil
		f.post(notice)
		f.flush()
		assert.Equal(t, want, hook.next(t).body, id)
	}
}
