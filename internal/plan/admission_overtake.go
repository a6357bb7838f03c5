package plan

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// Attempts are queued ahead of free slots, and workers take their messages in the order of sending. An instance that
// ought to get the next free slot therefore overtakes: the attempts in its way are parked, which takes them back to
// waiting, and a worker drops the message of a parked attempt.

// overtakeAfter is how long an attempt is queued before it may be parked. While tasks are so short that a queue empties
// sooner than this, overtaking would cost more time than it saves.
const overtakeAfter = 250 * time.Millisecond

// overtake parks the attempts that are queued ahead of free slots and should go after the contender's first instance.
// In one pass it does so only for the best instance of each queue.
func (a *admission) overtake(c *contender) {
	ti := c.first()
	queue := ti.queue()
	slots := a.slotsOf(queue)
	if slots.overtaken || ti.needsPlacement() || len(a.usage.queued[queue]) < slots.free || len(a.shortPools(ti)) > 0 {
		return
	}
	slots.overtaken = true

	queued := map[*share]int{}
	for other := range a.usage.queued[queue] {
		queued[other.run.share]++
	}
	var inTheWay []*instance
	for other := range a.usage.queued[queue] {
		running := other.run.share.held[other.workerSlots()] - queued[other.run.share]
		if other.attempt.StartedAt == nil && a.goesBefore(c, other, running) && a.reached(other, other.attempt.QueuedAt.Add(overtakeAfter)) {
			inTheWay = append(inTheWay, other)
		}
	}
	slices.SortFunc(inTheWay, func(x, y *instance) int { return compareAttempts(x.attempt.AttemptKey, y.attempt.AttemptKey) })
	for _, other := range inTheWay {
		a.park(other)
		slots.room = max(slots.room, 1)
	}
}

// goesBefore reports whether a contender should get a slot before a queued instance, whose share has the given number
// of attempts running.
func (a *admission) goesBefore(c *contender, queued *instance, running int) bool {
	rank := queued.rank()
	if a.usage.totals[rank.kind].held[queued.workerSlots()] == 1 {
		// This may be the one task that a catch-up or backfill was granted after starvedAfter.
		rank.kind = currentWork
	}
	if order := c.standing.rank.compare(rank); order != 0 {
		return order < 0
	}
	return c.share.held[c.first().workerSlots()]+1 < running
}

func (s *State) park(ti *instance) {
	out := s.planFor(ti.run)
	out.Park = append(out.Park, ti.attempt.AttemptKey)
}

// mustStayParked reports whether queueing a parked attempt would undo the overtaking. The attempt's earlier message may
// still be ahead of the others, and would be valid again.
func (a *admission) mustStayParked(ti *instance) bool {
	if ti.attempt == nil || ti.attempt.State != models.AttemptWaiting || ti.attempt.StartedAt != nil || ti.needsPlacement() {
		return false
	}
	return len(a.usage.queued[ti.queue()]) >= max(1, a.slotsOf(ti.queue()).free)
}
