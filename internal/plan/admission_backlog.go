package plan

import "github.com/tideway-scheduler/tideway/models"

// Hundreds of DAGs may wait for the same slots, and a pass must not look at them all. A share whose standing can change
// only with the share itself therefore stays in a backlog from pass to pass, until it changes or comes first there.

// backlog holds, in the order of their standing, the contenders that wait for the same slots.
type backlog struct {
	key        backlogKey
	contenders indexedHeap[*contender, byStanding]
}

type backlogKey struct {
	queue  models.QueueName
	pool   models.PoolName
	format int
	kind   workKind
	scarce resource
}

// backlogKeyOf returns false if the standing or the limits of a ready queue depend on other shares or on the time.
func (a *admission) backlogKeyOf(queue *readyQueue) (backlogKey, bool) {
	ti := queue.instances.peek()
	if queue.key.holdsSlots || queue.key.isRecheck || ti.run.graph.Sticky || ti.task.MaxActive > 0 || len(ti.task.Pools) > 1 {
		return backlogKey{}, false
	}
	key := backlogKey{queue: queue.key.queue, format: queue.key.format, kind: ti.run.kind, scarce: a.scarcest(ti)}
	if len(ti.task.Pools) == 1 {
		key.pool = ti.task.Pools[0].Pool
	}
	// Whether a pool is the scarcer resource depends on how many slots a task needs, so a task that needs several stays
	// out of the backlogs.
	return key, (key.pool == "" || ti.task.Pools[0].Slots == 1) && !a.isStarved(key.kind, key.scarce) && a.hasWorker(ti)
}

// addToBacklog puts a share's only contender in a backlog, if all the share's ready queues belong to that backlog.
func (a *admission) addToBacklog(c *contender) bool {
	key, _ := a.backlogKeyOf(c.queues.peek())
	for queue := range c.share.ready {
		if own, fits := a.backlogKeyOf(queue); !fits || own != key {
			return false
		}
	}
	if c.backlog = a.backlogs[key]; c.backlog == nil {
		c.backlog = &backlog{key: key}
		a.backlogs[key] = c.backlog
	}
	c.backlog.contenders.add(c)
	c.share.backlogged = c
	delete(a.sharesToReview, c.share)
	return true
}

// takeFirst moves the first contender of a backlog, if there is one, to the contenders of this pass.
func (a *admission) takeFirst(b *backlog) {
	if !b.contenders.empty() {
		c := b.contenders.pop()
		c.share.backlogged, a.sharesToReview[c.share] = nil, true
		a.contenders.add(c)
	}
}

// markShareForReview takes a share out of its backlog. It must be called before the share's ready queues change, since
// the order of the backlog depends on them.
func (s *State) markShareForReview(sh *share) {
	if c := sh.backlogged; c != nil {
		c.backlog.contenders.remove(c)
		c.queues.clear()
		sh.backlogged = nil
	}
	s.sharesToReview[sh] = true
}

// dropStaleBacklogs dissolves each backlog whose order is out of date, as when another resource has become scarcer.
func (a *admission) dropStaleBacklogs() {
	for key, b := range a.backlogs {
		if !b.contenders.empty() {
			if current, fits := a.backlogKeyOf(b.contenders.peek().queues.peek()); fits && current == key {
				continue
			}
		}
		for !b.contenders.empty() {
			a.markShareForReview(b.contenders.peek().share)
		}
		delete(a.backlogs, key)
	}
}
