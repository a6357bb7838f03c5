package plan

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// limit names what keeps a ready task instance from being queued.
type limit int

const (
	noLimit limit = iota
	runLimit
	taskLimit
	workerLimit
	checkRateLimit
	poolLimit
)

// admission decides, once in each pass, which ready task instances are queued for the workers.
type admission struct {
	*State
	capacities map[models.QueueName]int
	// reserved holds the pools whose free slots are kept for a task of higher priority that needs several. Smaller
	// tasks would otherwise take each slot as it came free, and starve that task.
	reserved map[models.PoolName]bool
}

func (s *State) newAdmission() *admission {
	return &admission{State: s, capacities: map[models.QueueName]int{}, reserved: map[models.PoolName]bool{}}
}

// admit queues ready instances in order of priority, as far as their limits allow.
func (s *State) admit() {
	if len(s.readyQueues) == 0 {
		return
	}
	round := s.newAdmission()
	var queues indexedHeap[*readyQueue, byFirstInstance]
	for _, queue := range s.readyQueues {
		// Pools are checked below, in order of priority, because that order decides which task may reserve a pool.
		if round.limitBeforePools(queue.instances.peek()) == noLimit {
			queues.add(queue)
		}
	}
	for !queues.empty() {
		queue := queues.pop()
		switch ti := queue.instances.peek(); round.limitOn(ti) {
		case noLimit:
			round.enqueue(ti)
			if !queue.instances.empty() {
				queues.add(queue)
			}
		case poolLimit:
			round.reserve(ti)
		default:
		}
	}
}

func (a *admission) limitOn(ti *instance) limit {
	if limit := a.limitBeforePools(ti); limit != noLimit {
		return limit
	}
	if len(a.shortPools(ti)) > 0 {
		return poolLimit
	}
	return noLimit
}

func (a *admission) limitBeforePools(ti *instance) limit {
	perRun, perTask := ti.run.graph.MaxActiveTasksOf(&ti.run.row), ti.task.MaxActive
	switch {
	case !ti.holdsSlots() && perRun > 0 && ti.run.active >= perRun:
		return runLimit
	case !ti.holdsSlots() && perTask > 0 && a.usage.active[ti.dagTask()] >= perTask:
		return taskLimit
	case ti.needsPlacement() && a.bestWorker(ti.run) == nil, !ti.needsPlacement() && (a.capacityOf(ti.queue()) <= 0 || !a.hasWorker(ti)):
		return workerLimit
	case ti.isRecheck() && a.overCheckRate(ti.queue()):
		return checkRateLimit
	default:
		return noLimit
	}
}

func (a *admission) capacityOf(queue models.QueueName) int {
	if _, known := a.capacities[queue]; !known {
		a.capacities[queue] = a.queueCapacity(queue)
	}
	return a.capacities[queue]
}

// shortPools returns the pool claims of a task instance for which there are not enough free slots.
func (a *admission) shortPools(ti *instance) []models.PoolClaim {
	if ti.holdsSlots() {
		return nil
	}
	var short []models.PoolClaim
	for _, claim := range ti.task.Pools {
		if a.reserved[claim.Pool] || !a.pools[claim.Pool].Holds(a.usage.poolSlots[claim.Pool]+claim.Slots) {
			short = append(short, claim)
		}
	}
	return short
}

// reserve keeps tasks of lower priority out of the pools that ti is waiting for. If any of these pools has a size of
// zero, nothing is reserved, since ti could then block the other pools forever.
func (a *admission) reserve(ti *instance) {
	short := a.shortPools(ti)
	for _, claim := range short {
		if a.pools[claim.Pool].Slots == 0 {
			return
		}
	}
	for _, claim := range short {
		a.reserved[claim.Pool] = true
	}
}

func (a *admission) enqueue(ti *instance) {
	a.removeFromReadyQueue(ti)
	if ti.needsPlacement() {
		a.placeRun(ti.run, a.bestWorker(ti.run).Name)
	}
	queue := ti.queue()
	a.capacities[queue] = a.capacityOf(queue) - 1
	a.countForCheckRate(ti, queue)

	if ti.attempt == nil {
		a.beginAttempt(ti, models.Attempt{State: models.AttemptQueued, Phase: firstPhase(ti.task.Kind()), Queue: queue, Pools: ti.task.Pools})
	} else {
		a.editAttempt(ti, func(attempt *models.Attempt) {
			attempt.State, attempt.Queue = models.AttemptQueued, queue
			if !attempt.Phase.FollowsJob() {
				attempt.Pools = ti.task.Pools
			}
		})
	}
	if ti.ownsAttempt() {
		a.copyAttemptState(ti)
	}
}

func firstPhase(kind dag.Kind) models.Phase {
	switch kind {
	case dag.SensorTask:
		return models.PhaseCheck
	case dag.ExternalTask:
		return models.PhaseSubmit
	default:
		return models.PhaseRun
	}
}

// needsPlacement reports whether the instance's run must be given a worker before the instance can be queued.
func (ti *instance) needsPlacement() bool {
	return ti.run.graph.Sticky && ti.run.row.Worker == "" && ti.task.index != removedTask && len(ti.task.Commands) > 0
}

func (ti *instance) queue() models.QueueName {
	switch {
	case ti.run.onlyWorker() != "":
		return ti.run.onlyWorker().Queue()
	case len(ti.task.Commands) == 0 && ti.attempt != nil:
		// The run's new version lacks the task or gives it no commands, so the open attempt stays on its queue.
		return ti.attempt.Queue
	default:
		return ti.task.queue()
	}
}

// hasWorker reports whether any worker could take the instance, whether or not it has a free slot now.
func (s *State) hasWorker(ti *instance) bool {
	if ti.needsPlacement() {
		return len(s.candidates(ti.run)) > 0
	}
	return slices.ContainsFunc(s.workers.serving(ti.queue()), ti.run.readableBy)
}
