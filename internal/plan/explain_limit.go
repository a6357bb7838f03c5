package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// explainLimit says which limit, pool or missing worker keeps a ready instance from being queued.
func (s *State) explainLimit(ti *instance) WaitReason {
	round := s.newAdmission()
	limit := round.limitOn(ti)
	switch limit {
	case runLimit:
		return WaitReason{AtLimit, fmt.Sprintf("the run has %d active tasks, which is max_active_tasks", ti.run.active), "let one of them end"}
	case taskLimit:
		return WaitReason{AtLimit, fmt.Sprintf("the task is active %d times, which is max_active", s.usage.active[ti.dagTask()]), "let one of them end, in any run of the DAG"}
	default:
	}
	switch short := round.shortPools(ti); {
	case !s.hasWorker(ti):
		return s.explainWorkers(ti)
	case len(short) > 0:
		return s.withShare(s.explainPool(short[0]), ti, resource{pool: short[0].Pool})
	case limit == workerLimit || limit == slotLimit || !ti.needsPlacement() && s.freeSlots(ti.queue()) == 0:
		return s.withShare(s.explainWorkers(ti), ti, ti.workerSlots())
	case ti.isRecheck():
		return WaitReason{Kind: AwaitsCheck, Text: "its check is due and waits its turn, as checks are paced while tasks are being started"}
	case len(ti.task.Pools) > 0:
		return WaitReason{Kind: InTransit, Text: "its pool slots are kept for a task that goes first and needs more of them, or " + notSeenYet.Text}
	default:
		return notSeenYet
	}
}

// withShare adds to the reason for a lack of slots why the next free slot may go to another DAG or run.
func (s *State) withShare(reason WaitReason, ti *instance, of resource) WaitReason {
	r, owner := ti.run, "its DAG"
	if r.row.Parent != nil {
		owner = "the DAG of its outermost parent run"
	}
	switch held := r.share.held[of]; {
	case r.kind == catchUpWork && s.usage.totals[currentWork].held[of] > 0:
		reason.Text += "; it is part of a catch-up, which goes after current runs"
	case r.kind == backfillWork && s.usage.totals[currentWork].held[of]+s.usage.totals[catchUpWork].held[of] > 0:
		reason.Text += "; it is part of a backfill, which goes after other runs"
	case held > 0 && held < s.usage.totals[r.kind].held[of]:
		reason.Text += fmt.Sprintf("; the slots are shared between DAGs, and %s holds %d", owner, held)
	}
	return reason
}

func (s *State) explainOffer(ti *instance) WaitReason {
	// A lost message would have been sent again well within this time, so something else is wrong.
	const untaken = 15 * time.Second
	switch queue := ti.attempt.Queue; {
	case s.freeSlots(queue) == 0 || !s.hasWorker(ti):
		return s.explainWorkers(ti)
	case ti.attempt.StartedAt == nil && s.now.Sub(ti.attempt.QueuedAt) > untaken:
		return WaitReason{
			NoWorker, "a worker has a free slot, but has not taken what it was offered",
			"if this lasts, check that the scheduler and the workers can reach Redis, as their logs will say",
		}
	case ti.run.onlyWorker() != "":
		return WaitReason{Kind: InTransit, Text: "it has been offered to worker " + string(ti.run.onlyWorker())}
	default:
		return WaitReason{Kind: InTransit, Text: "it has been offered to the workers of queue " + string(queue)}
	}
}

func (s *State) explainWorkers(ti *instance) WaitReason {
	switch only := ti.run.onlyWorker(); {
	case !s.hasWorker(ti) && slices.ContainsFunc(s.workers.serving(ti.queue()), func(w *models.Worker) bool { return !ti.run.readableBy(w) }):
		return WaitReason{NoWorker, "the workers that could take it are of an earlier release, and cannot read its DAG", "upgrade one: see `tideway workers`"}
	case only != "" && ti.run.row.PinnedTo != "":
		return s.workers.explainOnlyWorker(only, "which the run is pinned to")
	case only != "":
		return s.workers.explainOnlyWorker(only, "which the run is kept on")
	case s.hasWorker(ti):
		return WaitReason{AtLimit, "no worker of queue " + string(ti.queue()) + " has a free slot", "let a task end there, or start another worker"}
	}
	queues, nobody := []models.QueueName{ti.queue()}, "no live worker serves queue "
	if ti.needsPlacement() {
		queues, nobody = ti.run.queues(), "no live worker serves every queue of this sticky run: "
	}
	var resting []string
	for i := range s.workers.list {
		if w := &s.workers.list[i]; w.State.Live() && servesAll(w, queues) {
			resting = append(resting, string(w.Name)+" "+describeUnavailable(w))
		}
	}
	start := "start a worker: `tideway worker --queues " + strings.ReplaceAll(dag.Join(queues), " ", "") + "`"
	if len(resting) > 0 {
		return WaitReason{
			NoWorker, fmt.Sprintf("no worker of queue %s takes tasks: %s", dag.Join(queues), listNames(resting)),
			"mend what overloads one, resume one that is drained, or " + start,
		}
	}
	return WaitReason{NoWorker, nobody + dag.Join(queues), start}
}

// explainOnlyWorker says what keeps the only worker of a run from taking a task.
func (f *workerSet) explainOnlyWorker(name models.WorkerName, role string) WaitReason {
	subject := fmt.Sprintf("worker %s, %s, ", name, role)
	switch w := f.byName[name]; {
	case !f.live(name):
		return WaitReason{NoWorker, subject + "is gone", "start that worker again, before the run fails for its absence"}
	case w.State == models.WorkerOverloaded:
		return WaitReason{NoWorker, subject + describeUnavailable(w), "remove that cause, and the worker returns by itself"}
	default:
		return WaitReason{AtLimit, subject + "has no free slot", "let a task end there"}
	}
}

func describeUnavailable(w *models.Worker) string {
	if w.State == models.WorkerOverloaded {
		return "is overloaded (" + w.Overload + ")"
	}
	return "is " + string(w.State)
}

func (s *State) explainPool(claim models.PoolClaim) WaitReason {
	pool := s.pools[claim.Pool]
	enlarge := fmt.Sprintf(": `tideway pools set %s SLOTS`", claim.Pool)
	if pool.FromFile {
		enlarge = " in _pools.yaml"
	}
	switch {
	case pool.Slots == 0:
		return WaitReason{PoolFull, fmt.Sprintf("pool %s has no slots", claim.Pool), "enlarge the pool" + enlarge}
	case !pool.Holds(claim.Slots):
		return WaitReason{PoolFull, fmt.Sprintf("it needs %d slots of pool %s, which has %d", claim.Slots, claim.Pool, pool.Slots), "enlarge the pool" + enlarge}
	}
	return WaitReason{
		PoolFull, fmt.Sprintf("it waits for %s of pool %s, held by %s", dag.Count(claim.Slots, "slot"), claim.Pool, s.describeHolders(claim.Pool)),
		fmt.Sprintf("let a holder end, or give the pool more than its %s%s", dag.Count(pool.Slots, "slot"), enlarge),
	}
}

// describeHolders names the tasks that have held a pool's slots for longest.
func (s *State) describeHolders(pool models.PoolName) string {
	if text, known := s.usage.holdersText[pool]; known {
		return text
	}
	holders := slices.SortedFunc(maps.Keys(s.usage.holders[pool]), func(a, b *instance) int {
		return cmp.Or(a.activeSince().Compare(b.activeSince()), compareAttempts(a.attempt.AttemptKey, b.attempt.AttemptKey))
	})
	var names, parts []string
	for _, ti := range holders {
		if s.Shows(ti.run.row.DagID) {
			names = append(names, fmt.Sprintf("%s/%s since %s", ti.run.row.DagID, ti.name(), DescribeTime(ti.activeSince())))
		}
	}
	if len(names) > 0 {
		parts = append(parts, listNames(names))
	}
	if hidden := len(holders) - len(names); hidden > 0 {
		parts = append(parts, dag.Count(hidden, "task")+" of another project")
	}
	s.usage.holdersText[pool] = strings.Join(parts, ", and by ")
	return s.usage.holdersText[pool]
}

func (ti *instance) activeSince() time.Time {
	return *cmp.Or(ti.attempt.StartedAt, &ti.attempt.QueuedAt)
}
