package forecast

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// guessedDuration is how long a task with no history is taken to last.
	guessedDuration = time.Minute
	// sampledRuns of each DAG are read, or fewer if that would be more than about sampledTasks for all DAGs.
	sampledRuns  = 7
	sampledTasks = 100_000
	// sampledItems of a mapped task are read in each run.
	sampledItems = 20
	// Successful runs are looked for among searchDepth times as many as are wanted.
	searchDepth = 4
)

// history is how tasks went lately. It reads that of a DAG when the DAG first has a run.
type history struct {
	// depth is how many runs of a DAG are read.
	depth int
	dags  map[models.DagID]map[models.TaskID]*taskHistory
	// unread lists the DAGs that are wanted.
	unread []models.DagID
}

// taskHistory is the history of one task.
type taskHistory struct {
	durations []time.Duration
	// latest is its instance with no index in the newest run that has it, and items is that run's first items by index.
	latest *store.PastTask
	items  map[int]*store.PastTask
	// child is the DAG that it last ran.
	child models.DagID
}

func newHistory(dags []plan.DagFacts) history {
	tasks := 1
	for i := range dags {
		tasks += len(dags[i].Graph.Tasks)
	}
	return history{depth: min(max(sampledTasks/tasks, 1), sampledRuns), dags: map[models.DagID]map[models.TaskID]*taskHistory{}}
}

func (h *history) want(id models.DagID) {
	if h.dags[id] == nil {
		h.dags[id], h.unread = map[models.TaskID]*taskHistory{}, append(h.unread, id)
	}
}

func (h *history) read(ctx context.Context, s *store.Store) error {
	if len(h.unread) == 0 {
		return nil
	}
	runs, err := s.Runs.Past(ctx, h.unread, searchDepth*h.depth)
	if h.unread = nil; err != nil {
		return err
	}
	// Runs that failed only make up the number: some of their tasks did not get their turn.
	var succeeded, others []store.PastRun
	for _, run := range runs {
		if run.State == models.RunSuccess {
			succeeded = append(succeeded, run)
		} else {
			others = append(others, run)
		}
	}
	runs = slices.Concat(succeeded, others)
	var keys []models.RunKey
	taken, rank := map[models.DagID]int{}, map[models.RunKey]int{}
	for i, run := range runs {
		if taken[run.DagID]++; taken[run.DagID] <= h.depth {
			keys, rank[run.RunKey] = append(keys, run.RunKey), i
		}
	}
	tasks, err := s.Tasks.Past(ctx, keys, sampledItems)
	slices.SortFunc(tasks, func(a, b store.PastTask) int {
		return cmp.Or(cmp.Compare(rank[a.RunKey], rank[b.RunKey]), cmp.Compare(a.MapIndex, b.MapIndex))
	})
	for i := range tasks {
		records := h.dags[runs[rank[tasks[i].RunKey]].DagID]
		if records[tasks[i].TaskID] == nil {
			records[tasks[i].TaskID] = &taskHistory{}
		}
		records[tasks[i].TaskID].add(&tasks[i])
	}
	return err
}

// add takes the newest run first, and in each the instance with no index first.
func (r *taskHistory) add(past *store.PastTask) {
	switch {
	case past.MapIndex == models.NoIndex && r.latest == nil:
		r.latest = past
	case r.latest != nil && r.latest.RunKey == past.RunKey:
		if r.items == nil {
			r.items = map[int]*store.PastTask{}
		}
		r.items[past.MapIndex] = past
	}
	r.child = cmp.Or(r.child, past.Child)
	if past.State == models.TaskSuccess && past.StartedAt != nil && past.EndedAt != nil {
		took := past.EndedAt.Sub(*past.StartedAt)
		at, _ := slices.BinarySearch(r.durations, took)
		r.durations = slices.Insert(r.durations, at, took)
	}
}

// of returns an empty record for a task with no history.
func (h *history) of(id models.DagID, task models.TaskID) *taskHistory {
	if r := h.dags[id][task]; r != nil {
		return r
	}
	return &taskHistory{}
}

// median returns the median duration, or the guess and false.
func (r *taskHistory) median() (time.Duration, bool) {
	count := len(r.durations)
	if count == 0 {
		return guessedDuration, false
	}
	// Time must pass, or DAGs that start each other would never let it.
	return max((r.durations[(count-1)/2]+r.durations[count/2])/2, time.Millisecond).Truncate(time.Microsecond), true
}

// instance returns the latest instance that stands for one with this index, or nil.
func (r *taskHistory) instance(index int) *store.PastTask {
	if index == models.NoIndex || r.latest == nil || r.latest.Items == 0 {
		return r.latest
	}
	return r.items[index%min(r.latest.Items, sampledItems)]
}
