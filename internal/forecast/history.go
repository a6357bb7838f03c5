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
	// guessedDuration is how long a task with no history is assumed to last.
	guessedDuration = time.Minute
	// sampledRuns is how many past runs of each DAG are read. It is lowered to keep the total to about sampledTasks.
	sampledRuns  = 7
	sampledTasks = 100_000
	// sampledItems is how many items of a mapped task are read from each run.
	sampledItems = 20
	// searchDepth is how many runs are listed for each run that is wanted, so that enough of them are successful.
	searchDepth = 4
)

// history holds the durations and results of tasks in recent runs. A DAG's part is read when it is first needed.
type history struct {
	// depth is how many runs of a DAG are read.
	depth int
	dags  map[models.DagID]map[models.TaskID]*taskHistory
	// unread lists the DAGs whose history is needed and has not been read yet.
	unread []models.DagID
}

type taskHistory struct {
	durations []time.Duration
	// latest is the task's instance in the newest run that has the task. For a mapped task, items holds the first items
	// of the same run, by index.
	latest *store.PastTask
	items  map[int]*store.PastTask
	// child is the sub-DAG that the task last ran.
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
	// Successful runs come first, since in a failed run some tasks never started.
	preference := map[models.RunState]int{models.RunSuccess: 1}
	slices.SortStableFunc(runs, func(a, b store.PastRun) int { return preference[b.State] - preference[a.State] })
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

// add records a past instance. Pass the newest run first, and within a run the mapped task itself before its items.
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

// of returns the history of a task, which is empty if the task has never run.
func (h *history) of(id models.DagID, task models.TaskID) *taskHistory {
	if r := h.dags[id][task]; r != nil {
		return r
	}
	return &taskHistory{}
}

// median returns the median duration, or guessedDuration and false if the task has never succeeded.
func (r *taskHistory) median() (time.Duration, bool) {
	count := len(r.durations)
	if count == 0 {
		return guessedDuration, false
	}
	// A duration is never zero. Otherwise DAGs that start each other would keep the simulated clock from advancing.
	return max((r.durations[(count-1)/2]+r.durations[count/2])/2, time.Millisecond).Truncate(time.Microsecond), true
}

// instance returns the past instance to go by for an instance with the given map index, or nil.
func (r *taskHistory) instance(index int) *store.PastTask {
	if index == models.NoIndex || r.latest == nil || r.latest.Items == 0 {
		return r.latest
	}
	return r.items[index%min(r.latest.Items, sampledItems)]
}
