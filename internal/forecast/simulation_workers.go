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

// assumedSlots is a worker's default number of slots.
const assumedSlots = 16

// workerSet holds the simulated workers and the open attempts.
type workerSet struct {
	// assumed is set if no real worker is live, so that one had to be made up.
	assumed bool
	// slots is the total of the workers that are not draining, and busy is the number of slots in use.
	slots, busy int
	byName      map[models.WorkerName]*worker
	byQueue     map[models.QueueName][]*worker

	attempts map[models.InstanceKey]*attempt
	// queued is in the order in which the planner queued the attempts. queued and ends may hold outdated entries, which
	// isCurrent tells apart.
	queued []*attempt
	ends   endHeap
}

type worker struct {
	name models.WorkerName
	free int
}

// attempt is a snapshot of an open attempt. Each change of state creates a new value, which outdates the old one.
type attempt struct {
	models.Attempt
	// worker is set while the attempt holds a slot, and since is when it took the slot.
	worker     *worker
	since, end time.Time
	timesOut   bool
}

// newWorkerSet takes the live workers from facts, and assumes that any overload is over. If no worker is live, it puts
// one into facts that serves every queue.
func newWorkerSet(facts *plan.Facts) workerSet {
	ws := workerSet{byName: map[models.WorkerName]*worker{}, byQueue: map[models.QueueName][]*worker{}, attempts: map[models.InstanceKey]*attempt{}}
	if ws.assumed = !slices.ContainsFunc(facts.Workers, func(w models.Worker) bool { return w.State.Live() }); ws.assumed {
		assumeWorker(facts)
	}
	for i := range facts.Workers {
		row := &facts.Workers[i]
		if !row.State.Live() {
			continue
		}
		w := &worker{name: row.Name, free: row.Slots}
		ws.byName[w.name], ws.byQueue[w.name.Queue()] = w, []*worker{w}
		if row.Drained || row.State == models.WorkerDraining {
			row.State = models.WorkerDraining
			continue
		}
		row.State, ws.slots = models.WorkerActive, ws.slots+row.Slots
		for _, queue := range row.Queues {
			ws.byQueue[queue] = append(ws.byQueue[queue], w)
		}
	}
	return ws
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
func (ws *workerSet) freest(queue models.QueueName) (best *worker) {
	for _, w := range ws.byQueue[queue] {
		if w.free > 0 && (best == nil || w.free > best.free) {
			best = w
		}
	}
	return best
}

func (ws *workerSet) isCurrent(a *attempt) bool { return ws.attempts[a.InstanceKey] == a }

func (ws *workerSet) nextEnd() (time.Time, bool) {
	for len(ws.ends) > 0 && !ws.isCurrent(ws.ends[0]) {
		heap.Pop(&ws.ends)
	}
	if len(ws.ends) == 0 {
		return time.Time{}, false
	}
	return ws.ends[0].end, true
}

// endHeap is a heap of attempts, with the one that ends first on top.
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
