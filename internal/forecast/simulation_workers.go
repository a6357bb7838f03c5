package forecast

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

const assumedWorker models.WorkerName = "assumed"

// assumedSlots is what a worker has by default.
const assumedSlots = 16

// workerSet is the workers of a world, and the attempts that are open.
type workerSet struct {
	// assumed is set if no worker is live.
	assumed bool
	// slots counts those of the workers that take any task, and busy the tasks that are on workers.
	slots, busy int
	byName      map[models.WorkerName]*worker
	byQueue     map[models.QueueName][]*worker

	attempts map[models.InstanceKey]*attempt
	// queued is in the order of the offers. It and ends may hold attempts that have since been replaced.
	queued []*attempt
	ends   endHeap
}

type worker struct {
	name models.WorkerName
	free int
}

// attempt is one state of an open attempt. Each change makes a new one.
type attempt struct {
	models.Attempt
	// worker is set while it holds a slot, which it has since since.
	worker     *worker
	since, end time.Time
	// timesOut is set if it ends by its timeout.
	timesOut bool
}

// newWorkerSet takes an overload to pass, and with no live worker puts into facts one that serves every queue.
func newWorkerSet(facts *plan.Facts) workerSet {
	c := workerSet{byName: map[models.WorkerName]*worker{}, byQueue: map[models.QueueName][]*worker{}, attempts: map[models.InstanceKey]*attempt{}}
	if c.assumed = !slices.ContainsFunc(facts.Workers, func(w models.Worker) bool { return w.State.Live() }); c.assumed {
		assumeWorker(facts)
	}
	for i := range facts.Workers {
		row := &facts.Workers[i]
		if !row.State.Live() {
			continue
		}
		w := &worker{name: row.Name, free: row.Slots}
		c.byName[w.name], c.byQueue[w.name.Queue()] = w, []*worker{w}
		if row.Drained || row.State == models.WorkerDraining {
			row.State = models.WorkerDraining
			continue
		}
		row.State, c.slots = models.WorkerActive, c.slots+row.Slots
		for _, queue := range row.Queues {
			c.byQueue[queue] = append(c.byQueue[queue], w)
		}
	}
	return c
}

func assumeWorker(facts *plan.Facts) {
	queues := map[models.QueueName]bool{}
	serve := func(graph *dag.Graph) {
		for i := range graph.Tasks {
			queues[cmp.Or(graph.Tasks[i].Queue, models.DefaultQueue)] = true
		}
	}
	for i := range facts.Dags {
		serve(facts.Dags[i].Graph)
	}
	for i := range facts.Runs {
		serve(facts.Runs[i].Graph)
		for _, placed := range []*models.WorkerName{&facts.Runs[i].Run.Worker, &facts.Runs[i].Run.PinnedTo} {
			if *placed != "" {
				*placed = assumedWorker
			}
		}
	}
	facts.Workers = []models.Worker{{Name: assumedWorker, State: models.WorkerActive, Slots: assumedSlots, Queues: slices.Sorted(maps.Keys(queues))}}
}

// freest returns the worker of a queue with the most free slots, or nil if none has any.
func (c *workerSet) freest(queue models.QueueName) (best *worker) {
	for _, w := range c.byQueue[queue] {
		if w.free > 0 && (best == nil || w.free > best.free) {
			best = w
		}
	}
	return best
}

func (c *workerSet) isCurrent(a *attempt) bool { return c.attempts[a.InstanceKey] == a }

func (c *workerSet) nextEnd() (time.Time, bool) {
	for len(c.ends) > 0 && !c.isCurrent(c.ends[0]) {
		heap.Pop(&c.ends)
	}
	if len(c.ends) == 0 {
		return time.Time{}, false
	}
	return c.ends[0].end, true
}

// endHeap is a heap.
type endHeap []*attempt

func (h endHeap) Len() int           { return len(h) }
func (h endHeap) Less(i, j int) bool { return h[i].end.Before(h[j].end) }
func (h endHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *endHeap) Push(a any)        { *h = append(*h, a.(*attempt)) }

func (h *endHeap) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return a
}
