package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

var errParentStopped = &models.Cause{Kind: models.CauseParentStopped, Dag: "boss", Task: models.InstanceKey{TaskID: "call", MapIndex: models.NoIndex}}

// causesOf returns the run, the item and the attempt that queued has made. It checks that each sentence is its cause's.
func causesOf(t *testing.T, s *store.Store, key models.AttemptKey) (run, task, attempt, stop *models.Cause) {
	t.Helper()
	row, err := s.Runs.Get(t.Context(), key.RunKey)
	require.NoError(t, err)
	instance, err := s.Tasks.Get(t.Context(), key.InstanceKey)
	require.NoError(t, err)
	attempts, err := s.Attempts.List(t.Context(), key.InstanceKey)
	require.NoError(t, err)
	a := attempts[0]
	assert.Equal(t, []string{row.Cause.String(), instance.Cause.String(), a.Cause.String(), a.StopCause.String()},
		[]string{row.Reason, instance.Reason, a.Reason, a.StopReason})
	return row.Cause, instance.Cause, a.Cause, a.StopCause
}

func TestTheStoredSentenceIsAlwaysThatOfTheCause(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		p := queued(t, s, term, dag.CurrentFormat)
		key := p.Start[0].AttemptKey
		p.Run.Cause, p.Run.Reason = errParentStopped, "something else"
		p.Instances[0].Cause, p.Instances[0].Reason = errParentStopped, "something else"
		commit(t, term, plan.RunPlan{Run: p.Run, RunChanged: true, Instances: p.Instances, Stops: []plan.Stop{{Attempt: key, Cause: errParentStopped}}})
		run, task, attempt, stop := causesOf(t, s, key)
		assert.Equal(t, []*models.Cause{errParentStopped, errParentStopped, errParentStopped, errParentStopped}, []*models.Cause{run, task, attempt, stop})
	})
}

func TestANewRunGetsTheSentenceOfItsCause(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		run := queued(t, s, storetest.Lead(t, s), dag.CurrentFormat).Run
		run.Key, run.RunID, run.Cause = 0, "other", errParentStopped
		require.NoError(t, s.Runs.Create(t.Context(), &run, dag.NewGraph(&dag.DAG{}), 100))
		row, err := s.Runs.Get(t.Context(), run.Key)
		require.NoError(t, err)
		assert.Equal(t, "task call of DAG boss was stopped", row.Reason)
	})
}

func TestAResultFromTheFirstReleasesJournalGetsACause(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		p := queued(t, s, term, dag.CurrentFormat)
		key := p.Start[0].AttemptKey
		_, err := s.Attempts.Claim(t.Context(), key, register(t, s, "w", models.DefaultQueue), "mine")
		require.NoError(t, err)
		commit(t, term, plan.RunPlan{Run: p.Run, Stops: []plan.Stop{{Attempt: key, Cause: errParentStopped}}})
		_, err = s.Attempts.Finish(t.Context(), claim.Result{Attempt: key, Token: "mine", State: models.AttemptCancelled, Reason: errParentStopped.String(), EndedAt: s.Now()})
		require.NoError(t, err)
		_, _, attempt, _ := causesOf(t, s, key)
		assert.Equal(t, errParentStopped.String(), attempt.String())
		assert.Equal(t, []models.DagID{"boss"}, attempt.Mentions)
	})
}

// Only Postgres can have processes of two releases at once.
func TestASentenceThatTheFirstReleaseWritesReplacesTheCause(t *testing.T) {
	url := testenv.Postgres(t)
	s := storetest.Open(t, store.Options{URL: url, Throwaway: true})
	key := queued(t, s, storetest.Lead(t, s), dag.CurrentFormat).Start[0].AttemptKey
	db := storetest.Connect(t, url)
	execute := func(statement string, args ...any) {
		_, err := db.ExecContext(t.Context(), statement, args...)
		require.NoError(t, err)
	}
	for _, c := range []struct{ sentence, shown string }{
		{"run r of DAG hr did not succeed", "the cause lies in another project"},
		{"GET gave 500: Ann owes 40", "GET gave 500: ..."},
		{"", ""},
	} {
		for _, table := range []string{"dag_runs", "task_instances", "attempts"} {
			execute("UPDATE "+table+" SET reason = $1", c.sentence)
		}
		run, task, attempt, _ := causesOf(t, s, key)
		for _, cause := range []*models.Cause{run, task, attempt} {
			assert.Equal(t, c.sentence, cause.String())
			assert.Equal(t, c.shown, cause.ShownTo(func(models.DagID) bool { return false }).Redacted())
		}
	}
	execute("UPDATE attempts SET stop_reason = 'cleared by ann'")
	_, _, _, stop := causesOf(t, s, key)
	assert.Equal(t, "cleared by ann", stop.String())

	storetest.CopyRows(t, db, "attempts", "TRUE", 1, map[string]string{"number": "2", "state": "'failed'", "reason": "'if: bad'", "cause": "NULL"})
	attempts, err := s.Attempts.List(t.Context(), key.InstanceKey)
	require.NoError(t, err)
	assert.Equal(t, "if: bad", attempts[1].Cause.String())
}
