package plan

import (
	"maps"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// workKind says how urgent the work of a run is, apart from its priority.
type workKind int

const (
	currentWork workKind = iota
	catchUpWork
	backfillWork
	workKinds
)

// kindOfWork classifies a run that has no parent. A scheduled run is a catch-up if it was created a whole interval or
// more after its tick.
func kindOfWork(row *models.DagRun) workKind {
	interval := max(row.IntervalEnd.Sub(row.IntervalStart), time.Second)
	switch {
	case row.Backfill != 0:
		return backfillWork
	case row.Kind == models.ScheduledRun && row.CreatedAt.Sub(row.IntervalEnd) >= interval:
		return catchUpWork
	default:
		return currentWork
	}
}

// resource names the slots of a pool, or the worker slots of a queue. Exactly one field is set.
type resource struct {
	pool  models.PoolName
	queue models.QueueName
}

// workerSlots returns the resource of the queue that the task names. The tasks of a sticky run count towards that queue
// too, or their DAG would get a separate share of each worker.
func (ti *instance) workerSlots() resource { return resource{queue: ti.task.queue()} }

// share is what one DAG's runs of one workKind use, together with all their sub-DAG runs. Slots are divided between
// shares.
type share struct {
	// held counts the slots of the open attempts.
	held map[resource]int
	// turns holds when the share was last given a slot of each resource. The times are all different, so that they break
	// ties.
	turns map[resource]time.Time
	ready map[*readyQueue]bool
	// backlogged is the share's contender while that is in a backlog.
	backlogged *contender
}

func (sh *share) hold(of resource, slots int) {
	if sh.held == nil {
		sh.held = map[resource]int{}
	}
	addTo(sh.held, of, slots)
}

func (sh *share) noteTurn(of resource, at time.Time) {
	if sh.turns == nil {
		sh.turns = map[resource]time.Time{}
	}
	sh.turns[of] = later(sh.turns[of], at)
}

// joinShare gives a run the owner and the share of its parent run. A run with no open parent belongs to its own DAG.
func (s *State) joinShare(r *run) {
	if parent := s.parentOf(r); parent != nil {
		r.owner, r.kind = parent.owner, parent.kind
	} else {
		r.owner, r.kind = r.dag, kindOfWork(&r.row)
	}
	r.share = &r.owner.shares[r.kind]
}

func (u *usage) hold(r *run, of resource, slots int) {
	r.share.hold(of, slots)
	u.totals[r.kind].hold(of, slots)
}

// takeTurn records that an instance has been given its slots.
func (s *State) takeTurn(ti *instance) {
	s.usage.noteTurn(ti, later(s.now, s.usage.lastTurn.Add(time.Nanosecond)))
}

func (u *usage) noteTurn(ti *instance, at time.Time) {
	u.lastTurn = later(u.lastTurn, at)
	for _, sh := range []*share{ti.run.share, &u.totals[ti.run.kind]} {
		sh.noteTurn(ti.workerSlots(), at)
		for i := 0; i < len(ti.task.Pools) && !ti.holdsSlots(); i++ {
			sh.noteTurn(resource{pool: ti.task.Pools[i].Pool}, at)
		}
	}
}

// recallTurns estimates, for a new State, when each share was last given a slot, from the start times in the open runs.
// Finished runs are not read, so after a takeover a DAG may get one turn early.
func (s *State) recallTurns() {
	for _, r := range s.runs {
		for ti := range r.instances() {
			if at := ti.row.StartedAt; at != nil && len(ti.task.Commands) > 0 && ti.row.Items == 0 {
				s.usage.noteTurn(ti, *at)
			}
		}
	}
}

// ContinueTurns copies from another State when each DAG was last given a slot. Those times are not stored, and without
// them two States of the same rows could make different plans.
func (s *State) ContinueTurns(from *State) {
	s.usage.lastTurn = from.usage.lastTurn
	for kind := range workKinds {
		s.usage.totals[kind].turns = maps.Clone(from.usage.totals[kind].turns)
		for id, d := range s.dags {
			if d.shares[kind].turns = nil; from.dags[id] != nil {
				d.shares[kind].turns = maps.Clone(from.dags[id].shares[kind].turns)
			}
		}
	}
}
