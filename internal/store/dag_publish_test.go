package store_test

import (
	"fmt"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

func publicationOf(t *testing.T, id models.DagID, description string, schedule models.Hash) store.Publication {
	t.Helper()
	compiled, err := (&dag.DAG{Format: dag.CurrentFormat, ID: id, Description: description}).Encode()
	require.NoError(t, err)
	return store.Publication{
		Version: models.DagVersion{Hash: models.HashOf([]byte(compiled)), DagID: id, Format: dag.CurrentFormat, Compiled: compiled},
		Project: models.DefaultProject, File: string(id) + ".yaml", ScheduleHash: schedule,
	}
}

// hearPublished returns what the scheduler is told of, and writes a plan in answer.
func hearPublished(t *testing.T, s *store.Store, term *store.Term, answer *plan.Plan) plan.Facts {
	t.Helper()
	news, err := s.Planner.Changes(t.Context())
	require.NoError(t, err)
	_, err = term.Commit(t.Context(), answer, news)
	require.NoError(t, err)
	return news.Facts
}

func TestPublishDagsKeepsTheStateOfTheSchedule(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		hour := func(n int) time.Time { return time.Date(2026, 1, 5, n, 0, 0, 0, time.UTC) }
		heard := func() models.Dag {
			facts := hearPublished(t, s, term, &plan.Plan{})
			require.Len(t, facts.Dags, 1)
			return facts.Dags[0].Dag
		}
		publish := func(p store.Publication, at int) models.Dag {
			require.NoError(t, term.PublishDags(t.Context(), []store.Publication{p}, hour(at)))
			return heard()
		}

		first := publicationOf(t, "a", "one", "daily")
		first.Paused = true
		row := publish(first, 1)
		assert.Equal(t, []any{true, int64(1), hour(1)}, []any{row.Paused, row.Revision, row.ScheduledSince.UTC()})
		row.LastTick = new(hour(0))
		hearPublished(t, s, term, &plan.Plan{Dags: []plan.DagPlan{{Dag: row}}})

		edited := publicationOf(t, "a", "two", "daily")
		row = publish(edited, 2)
		assert.Equal(t, []any{true, int64(2), hour(1), edited.Version.Hash}, []any{row.Paused, row.Revision, row.ScheduledSince.UTC(), row.Version})

		hourly := publicationOf(t, "a", "two", "hourly")
		assert.Equal(t, hour(3), publish(hourly, 3).ScheduledSince.UTC())

		require.NoError(t, term.MarkMissing(t.Context(), []models.DagID{"a", "unknown"}))
		require.NoError(t, term.MarkMissing(t.Context(), []models.DagID{"a"}))
		row = heard()
		assert.Equal(t, []any{true, int64(4)}, []any{row.Missing, row.Revision})

		row = publish(hourly, 5)
		assert.Equal(t, []any{false, hour(5), hour(0), hour(1)}, []any{row.Missing, row.ScheduledSince.UTC(), row.LastTick.UTC(), row.CreatedAt.UTC()})
	})
}

func TestPublishMoreDagsThanABatch(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		var publications []store.Publication
		for i := range 501 {
			publications = append(publications, publicationOf(t, models.DagID(fmt.Sprint("d", i)), "", ""))
		}
		require.NoError(t, term.PublishDags(t.Context(), publications, time.Now()))
		count, err := s.Dags.PublishedCount(t.Context())
		require.NoError(t, err)
		assert.Equal(t, 501, count)
		assert.Len(t, hearPublished(t, s, term, &plan.Plan{}).Dags, 501)
	})
}

func TestPutBlobsAndTreesTwice(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		rows := []models.TreeFile{{Tree: "t", Path: "a", Mode: 0o755, Blob: "binary"}, {Tree: "t", Path: "b", Mode: fs.ModeDir | 0o755}}
		for range 2 {
			require.NoError(t, term.Files.PutBlobs(t.Context(), []models.Blob{{Hash: "empty"}, {Hash: "binary", Content: []byte{0, 0xff}}}))
			require.NoError(t, term.Files.PutTrees(t.Context(), []*models.Tree{{Hash: "t", Dir: "b", Files: rows}}))
		}
		absent, err := term.Files.AbsentBlobs(t.Context(), []models.Hash{"new", "empty", "new", "binary"})
		require.NoError(t, err)
		assert.Equal(t, []models.Hash{"new"}, absent)
		tree, err := s.Files.Tree(t.Context(), "t")
		require.NoError(t, err)
		assert.Equal(t, []any{"b", rows}, []any{tree.Dir, tree.Files})
		content, err := s.Files.Blob(t.Context(), "binary")
		require.NoError(t, err)
		assert.Equal(t, []byte{0, 0xff}, content)
	})
}

func TestPublishPoolsRemovesOnlyThoseOfTheFile(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		manual := models.Pool{Name: "manual", Slots: 1}
		require.NoError(t, term.PublishPools(t.Context(), []models.Pool{manual, {Name: "old", FromFile: true}, {Name: "taken", Slots: 5}}, nil))
		taken := models.Pool{Name: "taken", Slots: 0, FromFile: true}
		require.NoError(t, term.PublishPools(t.Context(), []models.Pool{taken}, []models.PoolName{"manual", "old"}))
		assert.Equal(t, []models.Pool{manual, taken}, hearPublished(t, s, term, &plan.Plan{}).Pools)
	})
}

func TestReplaceDagErrors(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		require.NoError(t, term.ReplaceDagErrors(t.Context(), map[string][]models.DagError{
			"a": {{Line: 1, Message: "old"}}, "b": {{Line: 2, Message: "mended"}}, "c\xff": {{Line: 3, Column: 4, Message: "x\x00"}},
		}))
		require.NoError(t, term.ReplaceDagErrors(t.Context(), map[string][]models.DagError{"a": {{Line: 5, Message: "new"}}, "b": nil}))
		_, faults, err := s.Dags.Published(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []models.DagError{{File: "a", Line: 5, Message: "new"}, {File: "c\uFFFD", Line: 3, Column: 4, Message: "x\uFFFD"}}, faults)
	})
}

func TestAnUploadThatCompilesAsBeforeIsOutdatedOnlyOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term, publication := storetest.Lead(t, s), publicationOf(t, "p.a", "", "")
		publication.Project, publication.Version.CompilerFormat = "p", dag.CurrentFormat-1
		upload := models.Upload{Project: "p", Number: 1, CreatedAt: s.Now()}
		require.NoError(t, s.Projects.Deploy(t.Context(), upload, []store.Publication{publication}, nil))
		outdated, err := s.Projects.OutdatedUploads(t.Context(), dag.CurrentFormat)
		require.NoError(t, err)
		require.Len(t, outdated, 1)

		publication.Version.CompilerFormat = 0
		require.NoError(t, term.Republish(t.Context(), upload, []store.Publication{publication}, s.Now()))
		outdated, err = s.Projects.OutdatedUploads(t.Context(), dag.CurrentFormat)
		require.NoError(t, err)
		assert.Empty(t, outdated)
	})
}
