package store_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

func deployDags(t *testing.T, s *store.Store, number int, ids ...models.DagID) {
	t.Helper()
	var publications []store.Publication
	for _, id := range ids {
		p := publicationOf(t, id, "", "")
		p.Project = "p"
		publications = append(publications, p)
	}
	require.NoError(t, s.Projects.Deploy(t.Context(), models.Upload{Project: "p", Number: number, CreatedAt: s.Now()}, publications, nil))
}

func TestTheSchedulerHearsOfSchedulesAndLocks(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, term := t.Context(), storetest.Lead(t, s)
		deployDags(t, s, 1, "a")
		last := hearPublished(t, s, term, &plan.Plan{}).Dags[0]
		after := func(err error) plan.DagFacts {
			require.NoError(t, err)
			heard := hearPublished(t, s, term, &plan.Plan{}).Dags
			require.Len(t, heard, 1)
			require.Greater(t, heard[0].Dag.Revision, last.Dag.Revision)
			last = heard[0]
			return last
		}

		schedule := &models.Schedule{DagID: "a", Period: "1M", FirstAt: new(s.Now()), Skip: []models.TaskID{"x"}, SetBy: "ann", SetAt: s.Now()}
		assert.Equal(t, schedule, after(s.Schedules.Set(ctx, schedule)).Schedule)
		limits := []models.TimeLimit{{Seconds: 5}}
		d := after(s.Schedules.SetTimeLimits(ctx, schedule, limits))
		assert.Equal(t, []any{limits, "1M", schedule.SetAt}, []any{d.Schedule.Options.Limits, d.Schedule.Period, d.Dag.ScheduledSince})

		other := &models.Schedule{DagID: "a", Cron: "@daily", SetAt: s.Now()}
		assert.Equal(t, other, after(s.Schedules.Set(ctx, other)).Schedule)
		assert.Equal(t, schedule.ID, other.ID)

		lock := models.Lock{By: "ann", At: s.Now(), Reason: "why"}
		assert.Equal(t, &lock, after(s.Dags.Lock(ctx, "a", lock)).Dag.Lock)
		assert.ErrorIs(t, s.Schedules.Set(ctx, schedule), plan.LockedError{Dag: "a", Lock: lock})
		assert.Nil(t, after(s.Dags.Unlock(ctx, "a")).Dag.Lock)

		assert.Nil(t, after(s.Schedules.Remove(ctx, other)).Schedule)
		after(s.Schedules.Set(ctx, schedule))
		assert.ErrorIs(t, s.Schedules.Remove(ctx, other), store.ErrNotFound, "that one is gone, and its successor stays")
		assert.ErrorIs(t, s.Schedules.SetTimeLimits(ctx, other, nil), store.ErrNotFound)
		assert.ErrorIs(t, s.Dags.Lock(ctx, "unknown", lock), store.ErrNotFound)
	})
}

func TestAScheduleGoesWithItsDag(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx, term, ids := t.Context(), storetest.Lead(t, s), []models.DagID{"kept", "dropped", "deleted", "file"}
		deployDags(t, s, 1, ids[:3]...)
		require.NoError(t, term.PublishDags(ctx, []store.Publication{publicationOf(t, "file", "", "")}, s.Now()))
		for _, id := range ids {
			require.NoError(t, s.Schedules.Set(ctx, &models.Schedule{DagID: id, Cron: "@daily", SetAt: s.Now()}))
		}
		scheduled := func() []models.DagID {
			schedules, err := s.Schedules.Of(ctx, ids)
			require.NoError(t, err)
			return slices.Sorted(maps.Keys(schedules))
		}

		require.NoError(t, s.Dags.Delete(ctx, "deleted"))
		require.NoError(t, term.MarkMissing(ctx, []models.DagID{"file"}))
		deployDags(t, s, 2, "kept", "deleted")
		assert.Equal(t, []models.DagID{"file", "kept"}, scheduled())
		assert.ErrorIs(t, s.Schedules.Set(ctx, &models.Schedule{DagID: "dropped"}), store.ErrMissing)
		require.NoError(t, s.Projects.Delete(ctx, "p"))
		assert.Equal(t, []models.DagID{"file"}, scheduled())
	})
}

func TestAProjectHoldsItsNameInEveryCase(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		require.NoError(t, s.Projects.Create(ctx, models.Project{Name: "Äpfel", CreatedAt: s.Now()}, nil))
		require.ErrorIs(t, s.Projects.Create(ctx, models.Project{Name: "äPFEL"}, nil), store.ErrExists)
		require.ErrorIs(t, s.Projects.Deploy(ctx, models.Upload{Project: "äpfel", Number: 1}, nil, nil), store.ErrExists)
		deployDags(t, s, 1, "a")
		deployDags(t, s, 2, "a")

		uploads, err := s.Projects.CurrentUploads(ctx)
		require.NoError(t, err)
		require.Len(t, uploads, 2)
		assert.Equal(t, 2, uploads[0].Number)
		assert.Equal(t, models.Upload{Project: "Äpfel"}, uploads[1])
	})
}
