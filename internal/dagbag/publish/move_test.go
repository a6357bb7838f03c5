package publish

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

const catchingUp = "schedule: '@daily'\nstart_date: 2026-01-01\ncatchup: true\n" + simple

func (r *rig) move(from, to string) {
	r.t.Helper()
	require.NoError(r.t, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, to)), 0o755))
	require.NoError(r.t, os.Rename(filepath.Join(r.dir, from), filepath.Join(r.dir, to)))
}

// runTicks records that a DAG has had all its ticks so far.
func (r *rig) runTicks(id models.DagID) {
	r.t.Helper()
	row := r.rows()[id]
	row.LastTick = new(r.now.Truncate(24 * time.Hour))
	_, err := r.term.Commit(r.t.Context(), &plan.Plan{Dags: []plan.DagPlan{{Dag: row}}}, &store.Changes{})
	require.NoError(r.t, err)
}

// dueTicks counts the ticks that a DAG would run if it were not paused or locked.
func (r *rig) dueTicks(id models.DagID) int {
	r.t.Helper()
	d, err := r.store.Dags.Get(r.t.Context(), id)
	require.NoError(r.t, err)
	d.Dag.Paused, d.Dag.Lock = false, nil
	return len(plan.DueTicks(d, r.now, 100))
}

func TestMovedFileWithoutAnIDGoesOnWhereItStood(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := start(t, s, files{"a.yaml": catchingUp})
		require.Equal(t, 5, r.dueTicks("a"))
		r.runTicks("a")
		require.NoError(t, s.Schedules.Set(t.Context(), &models.Schedule{DagID: "a", Cron: "0 0 * * *", Zone: "UTC", SetAt: r.now}))
		require.NoError(t, s.Dags.SetPaused(t.Context(), "a", true))
		require.NoError(t, s.Dags.Lock(t.Context(), "a", models.Lock{By: "ana"}))
		before := r.rows()["a"]

		for _, step := range []struct {
			id  models.DagID
			act func()
		}{
			{"b", func() { r.move("a.yaml", "b.yaml"); r.settle() }},
			{"p.b", func() { r.move("b.yaml", "p/b.yaml"); r.now = r.now.Add(time.Minute); r.restart() }},
			{"q.b", func() { r.move("p", "q"); r.edit(files{"q/b.yaml": catchingUp + "    retries: 1\n"}) }},
			{"q.c", func() {
				r.remove("q/b.yaml")
				r.edit(files{"q/c.yaml": "# Renamed.\n" + catchingUp + "    retries: 1\n"})
			}},
			{"a", func() { r.move("q/c.yaml", "a.yaml"); r.settle() }},
		} {
			step.act()
			require.Equal(t, ids{step.id}, r.scheduled())
			d, err := s.Dags.Get(t.Context(), step.id)
			require.NoError(t, err)
			assert.Equal(t, []any{true, before.Lock, before.LastTick, before.ScheduledSince},
				[]any{d.Dag.Paused, d.Dag.Lock, d.Dag.LastTick, d.Dag.ScheduledSince}, step.id)
			assert.NotNil(t, d.Schedule, step.id)
		}
	})
}

func TestMovedFoldersOfLikeFilesKeepTheirOwnState(t *testing.T) {
	r := startWith(t, files{"eu/a.yaml": catchingUp, "us/a.yaml": catchingUp, "old.yaml": catchingUp + "    retries: 1\n"})
	require.NoError(t, r.store.Dags.SetPaused(t.Context(), "us.a", true))
	require.NoError(t, r.store.Dags.SetPaused(t.Context(), "old", true))
	r.move("eu", "sales/eu")
	r.move("us", "sales/us")
	r.remove("old.yaml")
	r.edit(files{"unrelated.yaml": catchingUp + "    retries: 2\n"})
	rows := r.rows()
	assert.Equal(t, ids{"sales.eu.a", "sales.us.a", "unrelated"}, r.scheduled(), "a file that may have been renamed is not scheduled twice")
	assert.Equal(t, []bool{false, true, false}, []bool{rows["sales.eu.a"].Paused, rows["sales.us.a"].Paused, rows["unrelated"].Paused})
}

func TestFileThatComesBackLateUnderAnotherNameRunsNoPastTick(t *testing.T) {
	r := startWith(t, files{"a.yaml": catchingUp, "a.sh": ""})
	r.runTicks("a")
	r.remove("a.yaml")
	r.settle()
	r.after(absenceTime)
	r.edit(files{"b.yaml": catchingUp})
	assert.Equal(t, ids{"b"}, r.scheduled())
	assert.Zero(t, r.dueTicks("b"))
}

func TestNewDagWithOtherFilesTakesNothingFromOneThatLeftLongAgo(t *testing.T) {
	r := startWith(t, files{"acme/load.yaml": catchingUp, "acme/customer.txt": "acme", "other.yaml": simple})
	r.runTicks("acme.load")
	require.NoError(t, r.store.Dags.SetPaused(t.Context(), "acme.load", true))
	r.remove("acme/load.yaml")
	r.settle()
	r.after(absenceTime)
	r.edit(files{"zenith/load.yaml": catchingUp, "zenith/customer.txt": "zenith"})
	assert.False(t, r.rows()["zenith.load"].Paused)
	assert.Equal(t, 5, r.dueTicks("zenith.load"))
}

func TestCopyThatReplacesItsOriginalIsAMove(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := start(t, s, files{"a.yaml": catchingUp})
		r.runTicks("a")
		require.NoError(t, s.Dags.SetPaused(t.Context(), "a", true))

		r.edit(files{"b.yaml": catchingUp})
		assert.Equal(t, ids{"a"}, r.scheduled(), "the copy waits for the deletion")
		r.remove("a.yaml")
		r.settle()
		assert.Equal(t, ids{"b"}, r.scheduled())

		r.edit(files{"c.yaml": catchingUp})
		r.after(scan.MaxSettleWait)
		assert.Equal(t, ids{"b", "c"}, r.scheduled())
		assert.True(t, r.rows()["c"].Paused)
		assert.Zero(t, r.dueTicks("c"))
		r.now = r.now.Add(24 * time.Hour)
		r.runTicks("b")
		r.remove("b.yaml")
		r.settle()
		assert.Equal(t, ids{"c"}, r.scheduled())
		assert.Zero(t, r.dueTicks("c"))
	})
}

func TestCopyThatDoesOtherWorkCatchesUp(t *testing.T) {
	r := startWith(t, files{"eu/a.yaml": catchingUp, "eu/a.sh": "eu"})
	r.runTicks("eu.a")
	r.edit(files{"us/a.yaml": catchingUp, "us/a.sh": "us", "eu/b.yaml": catchingUp})
	assert.Equal(t, 5, r.dueTicks("us.a"))
	r.after(scan.MaxSettleWait)
	assert.Zero(t, r.dueTicks("eu.b"))
	r.edit(files{"eu/b.yaml": catchingUp + "    env: {TABLE: other}\n"})
	assert.Equal(t, 5, r.dueTicks("eu.b"))
}

func TestMovedDagKeepsTheTimesOfH(t *testing.T) {
	r := startWith(t, files{"a.yaml": "schedule: H H * * *\nstart_date: 2026-01-01\ncatchup: true\n" + simple})
	ticks := func(id models.DagID) any {
		d, err := r.store.Dags.Get(t.Context(), id)
		require.NoError(t, err)
		return plan.DueTicks(d, r.now, 3)
	}
	before := ticks("a")
	r.move("a.yaml", "b.yaml")
	r.settle()
	assert.Equal(t, before, ticks("b"))
}
