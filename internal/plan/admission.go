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
	// workerLimit means that no worker could take the instance, and slotLimit that the workers have no room for it.
	workerLimit
	slotLimit
	checkRateLimit
	poolLimit
)

// admission decides, once in each pass, which ready task instances are queued for the workers.
type admission struct {
	*State
	contenders indexedHeap[*contender, byStanding]
	slots      map[models.QueueName]*queueSlots
	// reserved holds the pools whose free slots are kept for a task that goes first and needs several. Smaller tasks
	// would otherwise take each slot as it came free, and starve that task.
	reserved map[models.PoolName]bool
}

// queueSlots describes the workers of a queue during one admission.
type queueSlots struct {
	total, free int
	// room is how many more attempts may be put on the queue.
	room int
	// overtaken is set once this pass has looked for queued attempts to overtake, which it does only once for a queue.
	overtaken bool
	// bestCheck is the best rank among the repeated checks that are due, or nil.
	bestCheck *rank
}

func (s *State) newAdmission() *admission {
	return &admission{State: s, slots: map[models.QueueName]*queueSlots{}, reserved: map[models.PoolName]bool{}}
}

// admit queues ready instances in the order of their standing, as far as their limits allow.
func (s *State) admit() {
	if len(s.readyQueues) == 0 {
		return
	}
	round := s.newAdmission()
	round.findContenders()
	for !round.contenders.empty() {
		c := round.contenders.pop()
		if round.isClosed(c) {
			c.queues.clear()
			continue
		}
		// The standing may be out of date, because other contenders have been given slots since it was computed.
		if round.standingOf(c.first()) == c.standing {
			round.serve(c)
		}
		if c.backlog != nil && !round.reserved[c.backlog.key.pool] {
			round.takeFirst(c.backlog)
		}
		if c.backlog = nil; !c.queues.empty() {
			c.standing = round.standingOf(c.first())
			round.contenders.add(c)
		}
	}
}

// isClosed reports whether a contender's queue takes no more attempts in this pass.
func (a *admission) isClosed(c *contender) bool {
	slots := a.slotsOf(c.queue)
	return slots.room <= 0 && slots.overtaken && !c.sticky
}

// findContenders ranks the shares that are in no backlog, and the first share of each backlog.
func (a *admission) findContenders() {
	a.dropStaleBacklogs()
	var found []*contender
	for sh := range a.sharesToReview {
		if len(sh.ready) == 0 {
			delete(a.sharesToReview, sh)
		}
		found = append(found, a.contendersOf(sh)...)
	}
	// The standings are computed afterwards, since they depend on the best check of all shares.
	for _, c := range found {
		if c.standing = a.standingOf(c.first()); !a.addToBacklog(c) {
			a.contenders.add(c)
		}
	}
	for _, b := range a.backlogs {
		a.takeFirst(b)
	}
}

// contendersOf groups the ready queues of a share that may get a slot or overtake. It does not check the pools, because
// the order of the contenders decides which task may reserve a pool.
func (a *admission) contendersOf(sh *share) (found []*contender) {
	for queue := range sh.ready {
		ti := queue.instances.peek()
		if limit := a.limitBeforePools(ti); limit != noLimit && limit != slotLimit {
			continue
		}
		if queue.key.isRecheck {
			a.noteCheck(ti)
		}
		// The ready queue's own key may be from before its sticky run was placed on a worker.
		key := contenderKey{share: sh, queue: ti.queue(), sticky: ti.run.graph.Sticky}
		at := slices.IndexFunc(found, func(c *contender) bool { return c.contenderKey == key })
		if at < 0 {
			at, found = len(found), append(found, &contender{contenderKey: key})
		}
		found[at].queues.add(queue)
	}
	return found
}

// serve queues the first instance of a contender. If a limit is in the way, it drops the ready queues that are under
// that limit from the contender.
func (a *admission) serve(c *contender) {
	ti := c.first()
	if limit := a.limitBeforePools(ti); limit == noLimit || limit == slotLimit {
		a.overtake(c)
	}
	queue, limit := c.queues.pop(), a.limitOn(ti)
	switch {
	case limit == noLimit && a.mustStayParked(ti):
		// The instance is next, so nothing else may be queued either, or the queue would never become empty.
		a.slotsOf(ti.queue()).room = 0
	case limit == noLimit:
		a.enqueue(ti)
		if !queue.instances.empty() {
			c.queues.add(queue)
		}
	case limit == poolLimit:
		a.reserve(ti)
	case limit == slotLimit && !c.sticky:
		c.queues.clear()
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
	case ti.needsPlacement() && a.bestWorker(ti.run) == nil, !ti.needsPlacement() && !a.hasWorker(ti):
		return workerLimit
	case ti.isRecheck() && a.overCheckRate(ti.queue()):
		// This comes before slotLimit, or the check would overtake attempts and then not take their place.
		return checkRateLimit
	case !ti.needsPlacement() && a.slotsOf(ti.queue()).room <= 0:
		return slotLimit
	default:
		return noLimit
	}
}

func (a *admission) slotsOf(queue models.QueueName) *queueSlots {
	slots := a.slots[queue]
	if slots == nil {
		slots = &queueSlots{free: a.freeSlots(queue), room: a.queueCapacity(queue)}
		for _, w := range a.workers.serving(queue) {
			slots.total += w.Slots
		}
		a.slots[queue] = slots
	}
	return slots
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

// reserve keeps the tasks that go later out of the pools that ti is waiting for. If any of these pools has a size of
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
	defer Subject{Run: ti.row.RunKey}.nameInPanic()
	a.removeFromReadyQueue(ti)
	if ti.needsPlacement() {
		a.placeRun(ti.run, a.bestWorker(ti.run).Name)
	}
	queue := ti.queue()
	a.slotsOf(queue).room--
	a.takeTurn(ti)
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
