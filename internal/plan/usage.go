package plan

import (
	"github.com/tideway-scheduler/tideway/models"
)

// usage is counted from the open attempts and runs. None of it is ever stored.
type usage struct {
	poolSlots map[models.PoolName]int
	active    map[dagTask]int
	running   map[models.WorkerName]map[*node]bool
	queued    map[models.QueueName]map[*node]bool
	sticky    map[models.WorkerName]map[*run]bool
	holders   map[models.PoolName]map[*node]bool
	// holdersText keeps the words for a pool's holders until they change, as any number of tasks may wait for them.
	holdersText map[models.PoolName]string
}

// dagTask names a task across the runs of its DAG.
type dagTask struct {
	dag  models.DagID
	task models.TaskID
}

func (n *node) dagTask() dagTask { return dagTask{n.run.row.DagID, n.task.ID} }

func newUsage() usage {
	return usage{
		poolSlots:   map[models.PoolName]int{},
		active:      map[dagTask]int{},
		running:     map[models.WorkerName]map[*node]bool{},
		queued:      map[models.QueueName]map[*node]bool{},
		sticky:      map[models.WorkerName]map[*run]bool{},
		holders:     map[models.PoolName]map[*node]bool{},
		holdersText: map[models.PoolName]string{},
	}
}

// Active reports whether an attempt holds its pool slots, and counts towards the limits on active tasks.
func Active(a *models.Attempt) bool {
	return a.State == models.AttemptQueued || a.State == models.AttemptRunning || a.State == models.AttemptWaiting && a.Phase.FollowsJob()
}

// setAttempt is the only way in which a node's attempt is replaced.
func (s *State) setAttempt(n *node, attempt *models.Attempt) {
	s.countAttempt(n, -1)
	n.attempt = attempt
	s.countAttempt(n, +1)
}

func (s *State) countAttempt(n *node, sign int) {
	a, u := n.attempt, &s.usage
	if a == nil || !a.State.Open() {
		return
	}
	n.run.open += sign
	if Active(a) {
		n.run.active += sign
		addTo(u.active, n.dagTask(), sign)
		for _, claim := range a.Pools {
			addTo(u.poolSlots, claim.Pool, sign*claim.Slots)
			include(u.holders, claim.Pool, n, sign)
			delete(u.holdersText, claim.Pool)
		}
	}
	switch a.State {
	case models.AttemptRunning:
		include(u.running, a.Worker, n, sign)
	case models.AttemptQueued:
		include(u.queued, a.Queue, n, sign)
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
