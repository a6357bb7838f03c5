package plan

import (
	"cmp"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// starvedAfter is how long catch-ups, and likewise backfills, may go without any slot of a queue or pool. One of their tasks
// then counts as current work, so that a steady stream of current work cannot stop them.
const starvedAfter = time.Minute

// contender is what competes for a slot: the ready task instances of one share that need the same workers. Admission
// chooses a contender by its standing, and then queues the contender's best instance.
type contender struct {
	contenderKey
	queues   indexedHeap[*readyQueue, byFirstInstance]
	standing standing
	// backlog is the backlog that the contender is in, or has just been taken from.
	backlog *backlog
	inHeap  heapIndex
}

type contenderKey struct {
	share *share
	queue models.QueueName
	// sticky is set for sticky runs, whose tasks go to one worker's own queue once the run has been placed.
	sticky bool
}

func (c *contender) first() *instance { return c.queues.peek().instances.peek() }

// standing is the sort key that decides which contender gets the next slot. byStanding compares its fields in order.
type standing struct {
	// urgentPoll is set for the poll of an external job that goes before all other tasks.
	urgentPoll bool
	rank       rank
	// held is how many slots the share holds of the task's scarcest resource, and turn is when it was last given one.
	held int
	turn time.Time
}

// rank is the part of a standing that does not depend on how the slots are shared at present.
type rank struct {
	kind                      workKind
	runPriority, taskPriority int
}

func (ti *instance) rank() rank {
	return rank{kind: ti.run.kind, runPriority: ti.run.row.Options.Priority, taskPriority: ti.task.priority}
}

// compare is negative if a goes first. A backfill goes last whatever its priority, and a catch-up only at equal
// priority.
func (a rank) compare(b rank) int {
	return cmp.Or(
		trueFirst(a.kind != backfillWork, b.kind != backfillWork),
		cmp.Compare(b.runPriority, a.runPriority), cmp.Compare(b.taskPriority, a.taskPriority), cmp.Compare(a.kind, b.kind),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	default:
		return +1
	}
}

type byStanding struct{}

func (byStanding) before(a, b *contender) bool {
	x, y := &a.standing, &b.standing
	order := trueFirst(x.urgentPoll, y.urgentPoll)
	if order == 0 && !x.urgentPoll {
		order = x.rank.compare(y.rank)
	}
	if order = cmp.Or(order, cmp.Compare(x.held, y.held), x.turn.Compare(y.turn)); order != 0 {
		return order < 0
	}
	return outranks(a.first(), b.first())
}

func (byStanding) index(c *contender) *heapIndex { return &c.inHeap }

func (a *admission) standingOf(ti *instance) standing {
	r, scarce := ti.run, a.scarcest(ti)
	st := standing{rank: ti.rank(), held: r.share.held[scarce], turn: r.share.turns[scarce]}
	if a.isStarved(r.kind, scarce) && a.now.Sub(r.row.CreatedAt) >= starvedAfter {
		st.rank.kind = currentWork
	}
	// Polls are short, and tasks of higher priority must not keep a job's end from being noticed. They are favoured for
	// only half the slots, since thousands of them may be due all the time.
	if ti.holdsSlots() {
		st.urgentPoll = a.usage.polls[ti.task.queue()] < a.slotsOf(ti.task.queue()).total/2
	}
	if best := a.slotsOf(ti.queue()).bestCheck; ti.isRecheck() && best != nil && best.compare(st.rank) < 0 {
		st.rank = *best
	}
	return st
}

// isStarved reports whether catch-ups, or backfills, have had no slot of a resource for starvedAfter.
func (a *admission) isStarved(kind workKind, of resource) bool {
	all := &a.usage.totals[kind]
	return kind != currentWork && all.held[of] == 0 && a.now.Sub(all.turns[of]) >= starvedAfter
}

// noteCheck gives the due checks of a queue the rank of the best of them. Checks are paced, so the sensors of a DAG
// with a high priority would otherwise use up the rate, and other sensors would never be checked.
func (a *admission) noteCheck(ti *instance) {
	if slots := a.slotsOf(ti.queue()); len(a.shortPools(ti)) == 0 && (slots.bestCheck == nil || ti.rank().compare(*slots.bestCheck) < 0) {
		slots.bestCheck = new(ti.rank())
	}
}

// scarcest returns the resource that has room for the fewest instances like ti. Only that resource is contended for, so
// what a DAG holds of the others must not count against the DAG.
func (a *admission) scarcest(ti *instance) resource {
	scarce, least := ti.workerSlots(), a.slotsOf(ti.queue()).room
	for i := 0; i < len(ti.task.Pools) && !ti.holdsSlots(); i++ {
		claim := ti.task.Pools[i]
		size := a.pools[claim.Pool].Slots
		if room := (size - a.usage.poolSlots[claim.Pool]) / max(1, claim.Slots); size >= 0 && room <= least {
			scarce, least = resource{pool: claim.Pool}, room
		}
	}
	return scarce
}
