package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// absenceLimit is how long a sticky run waits for its worker to return. It is also how long a stopped attempt waits for
// any worker that could cancel its external job.
const absenceLimit = 10 * time.Minute

// workerSet holds the workers as they were last read.
type workerSet struct {
	list    []models.Worker
	byName  map[models.WorkerName]*models.Worker
	byQueue map[models.QueueName][]*models.Worker
	// unchecked is true until lostAttempts has looked at this list of workers.
	unchecked bool
}

func (f *workerSet) live(name models.WorkerName) bool {
	w := f.byName[name]
	return w != nil && w.State.Live()
}

// serving returns the workers that take tasks from a queue. A draining worker serves only its own queue.
func (f *workerSet) serving(queue models.QueueName) []*models.Worker { return f.byQueue[queue] }

// readableBy is false for a worker of an earlier release that does not know the format of the run's DAG.
func (r *run) readableBy(w *models.Worker) bool { return w.Reads(r.graph.Format) }

// mayServe reports whether a live worker is set up for a queue, even if it is drained or overloaded now.
func (f *workerSet) mayServe(queue models.QueueName) bool {
	return slices.ContainsFunc(f.list, func(w models.Worker) bool {
		return w.State.Live() && (w.Name.Queue() == queue || slices.Contains(w.Queues, queue))
	})
}

func (s *State) applyWorkers(workers []models.Worker) {
	same := slices.EqualFunc(s.workers.list, workers, func(a, b models.Worker) bool {
		return a.Name == b.Name && a.Session == b.Session && a.State == b.State
	})
	f := workerSet{list: workers, byName: map[models.WorkerName]*models.Worker{}, byQueue: map[models.QueueName][]*models.Worker{}, unchecked: true}
	for i := range workers {
		w := &workers[i]
		if f.byName[w.Name] = w; w.State == models.WorkerActive || w.State == models.WorkerDraining {
			f.byQueue[w.Name.Queue()] = []*models.Worker{w}
		}
		if w.State == models.WorkerActive {
			for _, queue := range w.Queues {
				f.byQueue[queue] = append(f.byQueue[queue], w)
			}
		}
	}
	if s.workers = f; !same {
		maps.DeleteFunc(s.offers.unresponsive, func(name models.WorkerName, _ missedOffer) bool { return !f.live(name) })
		clear(s.checkRates)
		s.recheckQueuedTasks()
	}
}

// recheckQueuedTasks marks queued tasks, sticky runs and due polls for review after the set of workers changed, since
// the last worker that could take them may be gone.
func (s *State) recheckQueuedTasks() {
	for _, instances := range s.usage.queued {
		for ti := range instances {
			ti.markForReview(s)
		}
	}
	for _, runs := range s.usage.sticky {
		for r := range runs {
			r.markForReview(s)
		}
	}
	for key, queue := range s.readyQueues {
		if key.holdsSlots {
			queue.markAllForReview(s)
		}
	}
}

// lostAttempts returns the attempts whose worker's lease has run out. After the scheduler has started or stalled, each
// worker first gets one whole lease to report, since it may have been cut off from the database too.
func (s *State) lostAttempts() []models.AttemptKey {
	if !s.workers.unchecked {
		return nil
	}
	s.workers.unchecked = false
	var lost []models.AttemptKey
	for name, instances := range s.usage.running {
		if w := s.workers.byName[name]; s.workers.live(name) || w != nil && s.now.Before(s.steadySince.Add(w.Lease)) {
			continue
		}
		for ti := range instances {
			lost = append(lost, ti.attempt.AttemptKey)
		}
	}
	slices.SortFunc(lost, compareAttempts)
	return lost
}

func compareAttempts(a, b models.AttemptKey) int {
	return cmp.Or(cmp.Compare(a.RunKey, b.RunKey), cmp.Compare(a.TaskID, b.TaskID), cmp.Compare(a.MapIndex, b.MapIndex))
}

// freeSlots counts the unused slots of the workers that serve a queue.
func (s *State) freeSlots(queue models.QueueName) int {
	free := 0
	for _, w := range s.workers.serving(queue) {
		free += max(0, w.Slots-len(s.usage.running[w.Name]))
	}
	return free
}

// queueCapacity returns how many more attempts may be put on a queue. It allows the workers' free slots plus half of
// all their slots, so that a worker need not wait for a pass between two tasks.
func (s *State) queueCapacity(queue models.QueueName) int {
	room := s.freeSlots(queue) - len(s.usage.queued[queue])
	for _, w := range s.workers.serving(queue) {
		room += w.Slots / 2
		if own := w.Name.Queue(); own != queue {
			room -= min(w.Slots, len(s.usage.queued[own]))
		}
	}
	return room
}
