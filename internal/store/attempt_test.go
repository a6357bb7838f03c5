package store_test

import (
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// queued returns a run of a DAG in some format, with a queued attempt of one item.
func queued(t *testing.T, s *store.Store, term *store.Term, format int) plan.RunPlan {
	t.Helper()
	publication := publicationOf(t, "d", "", "")
	publication.Version.Format = format
	require.NoError(t, term.PublishDags(t.Context(), []store.Publication{publication}, s.Now()))
	d, err := s.Dags.Get(t.Context(), "d")
	require.NoError(t, err)
	p := plan.RunPlan{Run: plan.NewRun(&d.Dag, models.ManualRun, timetable.Tick{Logical: s.Now()}, "", s.Now())}
	require.NoError(t, s.Runs.Create(t.Context(), &p.Run, d.Graph, 100))
	key := models.InstanceKey{RunKey: p.Run.Key, TaskID: "t"}
	p.Instances = []models.TaskInstance{{InstanceKey: key, State: models.TaskQueued, Tries: 1, Item: "42"}}
	p.Start = []models.Attempt{{
		AttemptKey: models.AttemptKey{InstanceKey: key, Number: 1}, State: models.AttemptQueued, Phase: models.PhaseRun,
		Version: d.Dag.Version, Queue: models.DefaultQueue,
	}}
	commit(t, term, p)
	return p
}

func commit(t *testing.T, term *store.Term, p plan.RunPlan) {
	t.Helper()
	_, err := term.Commit(t.Context(), &plan.Plan{Runs: []plan.RunPlan{p}}, &store.Changes{})
	require.NoError(t, err)
}

func register(t *testing.T, s *store.Store, name models.WorkerName, queue models.QueueName) *models.Worker {
	t.Helper()
	worker := &models.Worker{Name: name, Session: "session", Slots: 1, Queues: []models.QueueName{queue}, Lease: time.Hour}
	require.NoError(t, s.Workers.Register(t.Context(), worker, ""))
	return worker
}

func TestOfManyClaimsOneWins(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		key := queued(t, s, storetest.Lead(t, s), dag.CurrentFormat).Start[0].AttemptKey
		var claims errgroup.Group
		var wins atomic.Int32
		for i := range 8 {
			worker := register(t, s, models.WorkerName(fmt.Sprint("w", i)), models.DefaultQueue)
			claims.Go(func() error {
				claimed, err := s.Attempts.Claim(t.Context(), key, worker, models.Token(worker.Name))
				if claimed != nil {
					wins.Add(1)
					assert.EqualValues(t, "42", claimed.Item)
				}
				return err
			})
		}
		require.NoError(t, claims.Wait())
		assert.EqualValues(t, 1, wins.Load())
	})
}

func TestFailEndsAQueuedAttemptButNotAnothersClaim(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		fail := func(key models.AttemptKey, token models.Token) models.Attempt {
			require.NoError(t, s.Attempts.Fail(t.Context(), claim.Result{Attempt: key, Token: token, Cause: models.Causef("refused")}))
			attempts, err := s.Attempts.List(t.Context(), key.InstanceKey)
			require.NoError(t, err)
			return attempts[0]
		}
		unclaimed := fail(queued(t, s, term, dag.CurrentFormat).Start[0].AttemptKey, "mine")
		assert.Equal(t, models.AttemptFailed, unclaimed.State)
		assert.Equal(t, "refused", unclaimed.Cause.String())
		assert.False(t, unclaimed.Final)

		key := queued(t, s, term, dag.CurrentFormat).Start[0].AttemptKey
		_, err := s.Attempts.Claim(t.Context(), key, register(t, s, "w", models.DefaultQueue), "theirs")
		require.NoError(t, err)
		assert.Equal(t, models.AttemptRunning, fail(key, "mine").State)
		assert.Equal(t, models.AttemptFailed, fail(key, "theirs").State)
	})
}

func TestAClaimReturnsTheWholeAssignment(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		key := queued(t, s, storetest.Lead(t, s), dag.CurrentFormat).Start[0].AttemptKey
		worker := register(t, s, "w", models.DefaultQueue)
		first, err := s.Attempts.Claim(t.Context(), key, worker, "token")
		require.NoError(t, err)
		run, err := s.Runs.Get(t.Context(), key.RunKey)
		require.NoError(t, err)
		d, err := s.Dags.Get(t.Context(), "d")
		require.NoError(t, err)
		assert.Equal(t, run, first.Run)
		assert.Same(t, d.Graph, first.Graph)
		assert.Equal(t, d.Dag.Project, first.Project)

		again, err := s.Attempts.Claim(t.Context(), key, worker, "token")
		require.NoError(t, err)
		assert.Same(t, first.Run, again.Run, "a run that has not changed is not read again")
	})
}

func TestAWorkerClaimsOnlyWhatItMay(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		key := queued(t, s, storetest.Lead(t, s), dag.CurrentFormat).Start[0].AttemptKey
		stopped, replaced := register(t, s, "stopped", models.DefaultQueue), register(t, s, "replaced", models.DefaultQueue)
		require.NoError(t, s.Workers.Stop(t.Context(), stopped))
		successor := *replaced
		successor.Session = "next"
		require.ErrorIs(t, s.Workers.Register(t.Context(), &successor, "guess"), claim.ErrNameTaken)
		require.NoError(t, s.Workers.Register(t.Context(), &successor, replaced.Session))
		_, renewal := s.Workers.Heartbeat(t.Context(), replaced)
		require.ErrorIs(t, renewal, claim.ErrReplaced)

		for _, worker := range []*models.Worker{stopped, replaced, register(t, s, "elsewhere", "gpu")} {
			claimed, err := s.Attempts.Claim(t.Context(), key, worker, "token")
			require.NoError(t, err)
			assert.Nil(t, claimed, worker.Name)
		}
		claimed, err := s.Attempts.Claim(t.Context(), key, &successor, "token")
		require.NoError(t, err)
		assert.NotNil(t, claimed)
	})
}

func TestAWorkerLeavesADagOfANewerFormat(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		key := queued(t, s, storetest.Lead(t, s), dag.CurrentFormat+1).Start[0].AttemptKey
		claimed, err := s.Attempts.Claim(t.Context(), key, register(t, s, "w", models.DefaultQueue), "token")
		require.NoError(t, err)
		assert.Nil(t, claimed)
	})
}

func TestAClaimDoesNotTakeARunForAnEarlierOneWithItsKey(t *testing.T) {
	for _, url := range []string{filepath.Join(t.TempDir(), "tideway.db"), testenv.Postgres(t)} {
		s := storetest.Open(t, store.Options{URL: url})
		key, worker := queued(t, s, storetest.Lead(t, s), dag.CurrentFormat).Start[0].AttemptKey, register(t, s, "w", models.DefaultQueue)
		claimRun := func() *models.DagRun {
			claimed, err := s.Attempts.Claim(t.Context(), key, worker, "token")
			require.NoError(t, err)
			return claimed.Run
		}
		first := claimRun()
		assert.Same(t, first, claimRun(), "the run is cached")
		assert.False(t, first.UntimedJobKeys)

		_, err := storetest.Connect(t, url).Exec("UPDATE dag_runs SET run_id = 'other', created_at = '2020-01-01 00:00:00+00:00'")
		require.NoError(t, err)
		assert.EqualValues(t, "other", claimRun().RunID)
	}
}

func TestAnAttemptOfACorruptDagIsClaimedWithTheError(t *testing.T) {
	options := store.Options{URL: filepath.Join(t.TempDir(), "tideway.db"), Throwaway: true}
	s := storetest.Open(t, options)
	key := queued(t, s, storetest.Lead(t, s), dag.CurrentFormat).Start[0].AttemptKey
	_, err := storetest.Connect(t, options.URL).Exec("UPDATE dag_versions SET compiled = '{'")
	require.NoError(t, err)

	// The first store has the DAG in its cache.
	s = storetest.Open(t, options)
	claimed, err := s.Attempts.Claim(t.Context(), key, register(t, s, "w", models.DefaultQueue), "token")
	require.NoError(t, err, "a worker would repeat the claim for ever")
	assert.ErrorContains(t, claimed.GraphError, "stored version is damaged")
}

func TestSuccessesAreListedByTheEndOfTheirPresentAttempt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		p := queued(t, s, term, dag.CurrentFormat)
		key, endedAt := p.Start[0].AttemptKey, s.Now()
		_, err := s.Attempts.Claim(t.Context(), key, register(t, s, "w", models.DefaultQueue), "token")
		require.NoError(t, err)
		_, err = s.Attempts.Finish(t.Context(), claim.Result{Attempt: key, Token: "token", State: models.AttemptSuccess, EndedAt: endedAt})
		require.NoError(t, err)
		list := func(state models.TaskState, cause *models.Cause, after time.Duration) claim.Successes {
			p.Start, p.Instances[0].State, p.Instances[0].Cause = nil, state, cause
			commit(t, term, p)
			found, err := s.Attempts.Successes(t.Context(), key.RunKey, endedAt.Add(after))
			require.NoError(t, err)
			return found
		}
		assert.Empty(t, list(models.TaskSuccess, nil, -time.Second).Earlier)
		assert.Equal(t, []models.TaskID{"t"}, list(models.TaskRunning, nil, time.Second).Earlier)
		assert.Empty(t, list(models.TaskSuccess, nil, time.Second).Marked)
		assert.Equal(t, []models.TaskID{"t"}, list(models.TaskSuccess, models.Causef("marked"), time.Second).Marked)
		assert.Empty(t, list(models.TaskPending, nil, time.Second).Earlier, "it was cleared")
	})
}

func TestOnlyTheClaimantReportsAndAnyTextIsStored(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		key := queued(t, s, storetest.Lead(t, s), dag.CurrentFormat).Start[0].AttemptKey
		_, err := s.Attempts.Claim(t.Context(), key, register(t, s, "w", models.DefaultQueue), "mine")
		require.NoError(t, err)
		for _, token := range []models.Token{"theirs", "mine"} {
			result := claim.Result{Attempt: key, Token: token, State: models.AttemptFailed, Cause: models.Quote("a\x00b\xff"), EndedAt: s.Now()}
			stands, err := s.Attempts.Finish(t.Context(), result, models.LogChunk{AttemptKey: key, Content: []byte("\x00\xff")})
			require.NoError(t, err)
			assert.Equal(t, token == "mine", stands)
		}
		attempts, err := s.Attempts.List(t.Context(), key.InstanceKey)
		require.NoError(t, err)
		assert.Equal(t, "a\uFFFDb\uFFFD", attempts[0].Reason)
		log, err := s.Logs.Read(t.Context(), key, 0, 10)
		require.NoError(t, err)
		assert.Equal(t, []models.LogChunk{{AttemptKey: key, Content: []byte("\x00\xff")}}, log)
	})
}

func TestATaskCannotHaveTwoOpenAttempts(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		term := storetest.Lead(t, s)
		p := queued(t, s, term, dag.CurrentFormat)
		p.Start[0].Number++
		_, err := term.Commit(t.Context(), &plan.Plan{Runs: []plan.RunPlan{p}}, &store.Changes{})
		assert.ErrorIs(t, err, store.ErrExists)
	})
}

func TestCleanDeletesLogsInBatchesAndThenUnusedFiles(t *testing.T) {
	eachURL(t, func(t *testing.T, _, url string) {
		var skew atomic.Int64
		s := storetest.Open(t, store.Options{URL: url, Throwaway: true, Clock: func() time.Time { return time.Now().Add(time.Duration(skew.Load())) }})
		term := storetest.Lead(t, s)
		blob := models.Blob{Hash: "blob", Content: []byte("x")}
		require.NoError(t, term.Files.PutBlobs(t.Context(), []models.Blob{blob}))
		require.NoError(t, term.Files.PutTrees(t.Context(), []*models.Tree{{Hash: "tree", Files: []models.TreeFile{{Tree: "tree", Path: "x", Blob: blob.Hash}}}}))
		old, newest := queued(t, s, term, dag.CurrentFormat), queued(t, s, term, dag.CurrentFormat)
		chunks := make([]models.LogChunk, 520)
		for i := range chunks {
			chunks[i] = models.LogChunk{AttemptKey: old.Start[0].AttemptKey, Position: int64(i), Content: []byte("x")}
		}
		require.NoError(t, s.Logs.Append(t.Context(), chunks...))
		for _, p := range []plan.RunPlan{old, newest} {
			p.Run.State, p.Run.EndedAt, p.Run.Tree = models.RunCancelled, new(s.Now()), map[bool]models.Hash{true: "tree"}[p.Run.Key == old.Run.Key]
			commit(t, term, plan.RunPlan{Run: p.Run, RunChanged: true, Stops: []plan.Stop{{Attempt: p.Start[0].AttemptKey}}})
		}
		skew.Store(int64(time.Hour))

		cleaned, err := s.Retention.Clean(t.Context(), time.Time{}, nil)
		require.NoError(t, err)
		assert.Zero(t, cleaned, "a run names the tree")
		cleaned, err = s.Retention.Clean(t.Context(), s.Now(), nil)
		require.NoError(t, err)
		assert.Equal(t, store.Cleaned{Runs: 1, Files: 1}, cleaned)
		end, err := s.Logs.End(t.Context(), old.Start[0].AttemptKey)
		require.NoError(t, err)
		assert.Zero(t, end)
		_, err = s.Runs.Get(t.Context(), newest.Run.Key)
		assert.NoError(t, err)
	})
}
