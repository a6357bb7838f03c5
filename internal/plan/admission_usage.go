package plan

import (
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// usage says which slots, workers and queues are in use. It is counted from the open attempts and runs and never
// stored, so it cannot drift from them.
type usage struct {
	poolSlots map[models.PoolName]int
	active    map[dagTask]int
	running   map[models.WorkerName]map[*instance]bool
	queued    map[models.QueueName]map[*instance]bool
	sticky    map[models.WorkerName]map[*run]bool
	holders   map[models.PoolName]map[*instance]bool
	// holdersText caches the description of a pool's holders, because thousands of tasks may be waiting for one pool.
	holdersText map[models.PoolName]string
	// polls counts the worker slots that the polls of external jobs hold.
	polls map[models.QueueName]int
	// totals adds up the shares of all DAGs, and lastTurn is the latest turn of any share.
	totals   [workKinds]share
	lastTurn time.Time
}

// dagTask names a task across the runs of its DAG.
type dagTask struct {
	dag  models.DagID
	task models.TaskID
}

func (ti *instance) dagTask() dagTask { return dagTask{ti.run.row.DagID, ti.task.ID} }

func newUsage() usage {
	return usage{
		poolSlots:   map[models.PoolName]int{},
		active:      map[dagTask]int{},
		running:     map[models.WorkerName]map[*instance]bool{},
		queued:      map[models.QueueName]map[*instance]bool{},
		sticky:      map[models.WorkerName]map[*run]bool{},
		holders:     map[models.PoolName]map[*instance]bool{},
		holdersText: map[models.PoolName]string{},
		polls:       map[models.QueueName]int{},
	}
}

// Active reports whether an attempt holds its pool slots, and counts towards the limits on active tasks.
func Active(a *models.Attempt) bool {
	return a.State == models.AttemptQueued || a.State == models.AttemptRunning || a.State == models.AttemptWaiting && a.Phase.FollowsJob()
}

// setAttempt replaces the attempt of an instance. It is the only place that may do so, since it keeps usage in step.
func (s *State) setAttempt(ti *instance, attempt *models.Attempt) {
	s.countAttempt(ti, -1)
	ti.attempt = attempt
	s.countAttempt(ti, +1)
}

func (s *State) countAttempt(ti *instance, sign int) {
	a, u := ti.attempt, &s.usage
	if a == nil || !a.State.Open() {
		return
	}
	s.markShareForReview(ti.run.share)
	ti.run.open += sign
	if Active(a) {
		ti.run.active += sign
		addTo(u.active, ti.dagTask(), sign)
		for _, claim := range a.Pools {
			addTo(u.poolSlots, claim.Pool, sign*claim.Slots)
			u.hold(ti.run, resource{pool: claim.Pool}, sign*claim.Slots)
			include(u.holders, claim.Pool, ti, sign)
			delete(u.holdersText, claim.Pool)
		}
	}
	if a.State != models.AttemptWaiting {
		u.hold(ti.run, ti.workerSlots(), sign)
		if a.Phase.FollowsJob() {
			addTo(u.polls, ti.task.queue(), sign)
		}
	}
	switch a.State {
	case models.AttemptRunning:
		include(u.running, a.Worker, ti, sign)
	case models.AttemptQueued:
		include(u.queued, a.Queue, ti, sign)
		s.offers.count(a, sign)
	default:
	}
}

func (u *usage) countSticky(r *run, sign int) {
	if name := r.onlyWorker(); name != "" {
		include(u.sticky, name, r, sign)
	}
}

func addTo[K comparable](counts map[K]int, key K, amount int) {
	if counts[key] += amount; counts[key] == 0 {
		delete(counts, key)
	}
}

// include puts member in the set under key, or with sign -1 takes it out. It leaves no empty set.
func include[K, M comparable](sets map[K]map[M]bool, key K, member M, sign int) {
	if sign < 0 {
		if delete(sets[key], member); len(sets[key]) == 0 {
			delete(sets, key)
		}
		return
	}
	if sets[key] == nil {
		sets[key] = map[M]bool{}
	}
	sets[key][member] = true
}
