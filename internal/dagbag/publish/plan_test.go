package publish

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestPoolsFollowTheirFile(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := start(t, s, files{"a.yaml": simple, "_pools.yaml": "a: 1\nb: 2\n"})
		a, b, manual := models.Pool{Name: "a", Slots: 1, FromFile: true}, models.Pool{Name: "b", Slots: 2, FromFile: true}, models.Pool{Name: "c", Slots: 3}
		require.NoError(t, r.term.PublishPools(t.Context(), []models.Pool{{Name: "a", Slots: 9}, manual}, nil))
		r.after(time.Second)
		assert.Equal(t, []models.Pool{a, b, manual}, r.pools())

		r.edit(files{"_pools.yaml": "a: 1\nb: many\n"})
		assert.Equal(t, []models.Pool{a, b, manual}, r.pools())
		assert.Contains(t, r.onlyError(), "_pools.yaml:2: ")

		r.edit(files{"_pools.yaml": "a: 1\n"})
		assert.Equal(t, []models.Pool{a, manual}, r.pools())

		r.remove("_pools.yaml")
		r.settle()
		assert.Equal(t, []models.Pool{a, manual}, r.pools())
		r.after(absenceTime)
		assert.Equal(t, []models.Pool{manual}, r.pools())
	})
}

func TestUnknownPoolIsRecordedUntilItAppears(t *testing.T) {
	r := startWith(t, files{"a.yaml": simple + "    pool: {db: 4}\n"})
	assert.Equal(t, ids{"a"}, r.scheduled())
	assert.Equal(t, `a.yaml:4: there is no pool "db": add it to _pools.yaml, as in "db: 4"`, r.onlyError())

	require.NoError(t, r.term.PublishPools(t.Context(), []models.Pool{{Name: "db", Slots: 2}}, nil))
	r.after(time.Second)
	assert.Contains(t, r.onlyError(), `a.yaml:4: the task needs 4 slots of the pool "db", which has 2`)

	r.edit(files{"_pools.yaml": "db: 4\n"})
	assert.Empty(t, r.errors())
}

func TestReferencesAreRecordedUntilMended(t *testing.T) {
	r := startWith(t, files{"a.yaml": "schedule: {assets: [orders]}\ntasks:\n  w:\n    wait: {dag: b, task: a}\n"})
	assert.Equal(t, ids{"a"}, r.scheduled())
	assert.Len(t, r.errors(), 2)

	r.edit(files{"b.yaml": simple + "    produces: orders\n"})
	assert.Empty(t, r.errors())

	r.edit(files{"b.yaml": "tasks: ["})
	r.restart()
	assert.Contains(t, r.onlyError(), "b.yaml:", "the last good version still counts")

	r.edit(files{"b.yaml": "id: renamed\n" + simple})
	assert.Len(t, r.errors(), 2)
}

func TestAnErrorRecordsWhichDagItsAdviceTellsOf(t *testing.T) {
	t.Parallel()
	r := startWith(t, files{"hr/pay.yaml": simple, "sales/a.yaml": "tasks: {call: {dag: hr.pya}}"})
	stored, err := r.store.Dags.Errors(t.Context())
	require.NoError(t, err)
	require.Len(t, stored, 1)
	assert.Equal(t, `there is no DAG "hr.pya"`, stored[0].Brief)
	assert.EqualValues(t, "hr.pay", stored[0].About)
}

func TestWaitBecomesAnErrorWhenItsTargetEnds(t *testing.T) {
	r := startWith(t, files{
		"a.yaml": "schedule: '@daily'\ntasks:\n  w:\n    wait: {dag: b}\n", "b.yaml": "schedule: '@daily'\nend_date: 2026-01-07\n" + simple,
	})
	assert.Empty(t, r.errors())
	r.after(72 * time.Hour)
	assert.Contains(t, r.onlyError(), `a.yaml:4: the schedule of the DAG "b" has ended`)
}

func TestDagWaitsForThePoolAndSubDagThatArriveWithIt(t *testing.T) {
	r := startWith(t, nil)
	r.write(files{"pooled.yaml": simple + "    pool: db\n", "parent.yaml": "tasks:\n  a:\n    dag: {id: child}\n", "plain.yaml": simple})
	r.after(0)
	r.write(files{"_pools.yaml": "db: 1\n", "child.yaml": simple})
	r.after(500 * time.Millisecond)
	r.after(500 * time.Millisecond)
	assert.Equal(t, ids{"plain"}, r.scheduled())
	assert.Empty(t, r.errors())
	r.after(500 * time.Millisecond)
	assert.Equal(t, ids{"child", "parent", "plain", "pooled"}, r.scheduled())
}
