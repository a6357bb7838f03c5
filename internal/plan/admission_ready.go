package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// readyQueue holds the ready task instances of one share that are under the same limits. If its first instance cannot be
// admitted, none can, so a pass skips any number of blocked instances by looking at one.
type readyQueue struct {
	key         readyKey
	instances   indexedHeap[*instance, byPriority]
	inContender heapIndex
}

type readyKey struct {
	share *share
	queue models.QueueName
	pools string
	// format is the compiled DAG's format number. During an upgrade, older workers cannot take newer formats.
	format int
	// run and task are set only if the run or the task has a limit of its own, or the run is sticky.
	run  models.RunKey
	task dagTask
	// holdsSlots is set for the polls of external jobs, which hold their pool slots already and need only a worker.
	holdsSlots bool
	// isRecheck is set for every check of a sensor but the first.
	isRecheck bool
}

// byPriority orders a ready queue by priority. Repeated sensor checks are ordered by due time instead, because sensors
// of low priority would otherwise starve.
type byPriority struct{}

func (byPriority) before(a, b *instance) bool {
	if a.dueAt != b.dueAt {
		return a.dueAt < b.dueAt
	}
	return outranks(a, b)
}

func (byPriority) index(ti *instance) *heapIndex { return &ti.inReadyQueue }

// outranks orders the instances of one share: by run priority, then by task weight, and then the oldest first.
func outranks(a, b *instance) bool {
	if a.run == b.run {
		return cmp.Or(cmp.Compare(b.task.weight, a.task.weight), cmp.Compare(a.row.MapIndex, b.row.MapIndex), cmp.Compare(a.task.index, b.task.index)) < 0
	}
	x, y := &a.run.row, &b.run.row
	return cmp.Or(
		cmp.Compare(y.Options.Priority, x.Options.Priority), cmp.Compare(b.task.weight, a.task.weight),
		x.LogicalDate.Compare(y.LogicalDate), cmp.Compare(x.Key, y.Key),
	) < 0
}

// byFirstInstance orders the ready queues of a contender. The polls of external jobs come first, since they are short
// and may free pool slots.
type byFirstInstance struct{}

func (byFirstInstance) before(a, b *readyQueue) bool {
	if a.key.holdsSlots != b.key.holdsSlots {
		return a.key.holdsSlots
	}
	return outranks(a.instances.peek(), b.instances.peek())
}

func (byFirstInstance) index(queue *readyQueue) *heapIndex { return &queue.inContender }

func (ti *instance) holdsSlots() bool { return ti.attempt != nil && ti.attempt.Phase.FollowsJob() }

// schedule makes a task instance ready, so that admission can queue it for a worker.
func (s *State) schedule(ti *instance) error {
	if err := s.checkPools(ti); err != nil {
		return err
	}
	s.setState(ti, models.TaskScheduled)
	s.addToReadyQueue(ti)
	return nil
}

// checkPools returns an error if a task instance could never get its pool slots. A pool with zero slots is no error: it
// pauses its tasks.
func (s *State) checkPools(ti *instance) error {
	for _, claim := range ti.task.Pools {
		switch pool, known := s.pools[claim.Pool]; {
		case !known:
			return fmt.Errorf("there is no pool %q: add it to _pools.yaml, or run `tideway pools set %s SLOTS`", claim.Pool, claim.Pool)
		case pool.Slots != 0 && !pool.Holds(claim.Slots):
			return fmt.Errorf("the task needs %d slots of pool %s, which has %d: ask for fewer, or enlarge the pool", claim.Slots, pool.Name, pool.Slots)
		}
	}
	return nil
}

func (s *State) addToReadyQueue(ti *instance) {
	key := readyKey{share: ti.run.share, queue: ti.queue(), format: ti.run.graph.Format, holdsSlots: ti.holdsSlots(), isRecheck: ti.isRecheck()}
	if ti.dueAt = 0; key.isRecheck {
		ti.dueAt = ti.attempt.WakeAt.UnixMicro()
	}
	if ti.run.graph.Sticky || ti.run.graph.MaxActiveTasksOf(&ti.run.row) > 0 && !key.holdsSlots {
		key.run = ti.run.row.Key
	}
	if ti.task.MaxActive > 0 && !key.holdsSlots {
		key.task = ti.dagTask()
	}
	if len(ti.task.Pools) > 0 && !key.holdsSlots {
		if err := s.checkPools(ti); err != nil {
			s.endAttempt(ti, attemptResult{state: models.AttemptFailed, cause: models.CauseOf(err), final: true})
			return
		}
		key.pools = fmt.Sprint(ti.task.Pools)
	}
	s.markShareForReview(key.share)
	if ti.readyQueue = s.readyQueues[key]; ti.readyQueue == nil {
		ti.readyQueue = &readyQueue{key: key}
		s.readyQueues[key] = ti.readyQueue
		if key.share.ready == nil {
			key.share.ready = map[*readyQueue]bool{}
		}
		key.share.ready[ti.readyQueue] = true
	}
	ti.readyQueue.instances.add(ti)
}

func (s *State) removeFromReadyQueue(ti *instance) {
	if queue := ti.readyQueue; queue != nil {
		s.markShareForReview(queue.key.share)
		ti.readyQueue = nil
		if queue.instances.remove(ti); queue.instances.empty() {
			delete(s.readyQueues, queue.key)
			delete(queue.key.share.ready, queue)
		}
	}
}

func (queue *readyQueue) markAllForReview(s *State) {
	for _, ti := range slices.Clone(queue.instances.elements) {
		ti.markForReview(s)
	}
}

func (s *State) applyPools(pools []models.Pool) {
	s.pools = make(map[models.PoolName]models.Pool, len(pools))
	for _, pool := range pools {
		s.pools[pool.Name] = pool
	}
	for key, queue := range s.readyQueues {
		if key.pools != "" && s.checkPools(queue.instances.peek()) != nil {
			queue.markAllForReview(s)
		}
	}
}
