package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// shownNames bounds the tasks that one explanation lists.
const shownNames = 3

// Questions returns what must be answered before Explain can say all about a run. It is for a State that makes no passes.
func (s *State) Questions(key models.RunKey) []Question {
	if r := s.runs[key]; r != nil {
		for n := range r.nodes() {
			s.explain(n)
		}
	}
	return s.inquiries.takeUnanswered()
}

// ExplainRun says why a run as a whole is not going on, or is "".
func (s *State) ExplainRun(key models.RunKey) string {
	r := s.runs[key]
	switch {
	case r == nil:
		return ""
	case r.row.Ending != "":
		return "the run is being stopped, and waits for its tasks and teardowns to end"
	case r.row.State == models.RunPaused:
		return "the run is paused"
	case r.heldByDag():
		return "the DAG is paused"
	case r.row.State != models.RunQueued:
		return ""
	case r.dag.Graph != nil && r.dag.full() && r.row.Kind != models.SubRun:
		return fmt.Sprintf("the DAG has %d active runs, and max_active_runs is %d", len(r.dag.started), r.dag.Graph.MaxActiveRuns)
	default:
		return "the scheduler has yet to start the run"
	}
}

// Explain says what a task instance waits for. It is "" for one that runs or has finished.
func (s *State) Explain(key models.InstanceKey) string {
	if n := s.node(key); n != nil {
		return s.explain(n)
	}
	return ""
}

const notSeenYet = "the scheduler has yet to look at it"

func (s *State) explain(n *node) string {
	r := n.run
	switch {
	case !n.live() || n.row.State.Finished() || n.row.Items > 0:
		return ""
	case n.attempt != nil && !n.owns():
		return fmt.Sprintf("try %d has yet to stop", n.attempt.Number)
	case n.attempt != nil:
		return s.explainAttempt(n)
	case r.row.State == models.RunQueued || r.held():
		return s.ExplainRun(r.row.Key)
	case n.row.State == models.TaskUpForRetry && n.row.WakeAt != nil:
		return "it is tried again at " + describeTime(*n.row.WakeAt)
	case n.row.State == models.TaskScheduled:
		return s.explainLimit(n)
	case n.isItem() && n.task.gateShut():
		return fmt.Sprintf("%d items are under way, which is max_parallel", n.task.inFlight)
	case n.isItem():
		return notSeenYet
	default:
		return s.explainPending(n)
	}
}

func (s *State) explainPending(n *node) string {
	if result, _ := n.task.judge(); result == undecided {
		return "it waits for " + listNames(n.task.awaited())
	}
	if n.dependsOnPast() {
		if previous, _ := s.ask(n, pastQuestion(n)); pastObstacle(previous) != "" {
			return pastObstacle(previous)
		}
	}
	return notSeenYet
}

// awaited names the unfinished tasks that t depends on.
func (t *task) awaited() []string {
	r := t.whole.run
	var names []string
	for _, edge := range t.Upstream {
		if !r.task(edge.From).whole.row.State.Finished() {
			names = append(names, string(edge.From))
		}
	}
	if len(names) > 0 {
		return names
	}
	for i := range r.tasks {
		if other := &r.tasks[i]; !other.whole.row.State.Finished() && slices.Contains(other.holds, t) {
			names = append(names, string(other.ID))
		}
	}
	return names
}

func (s *State) explainAttempt(n *node) string {
	switch a := n.attempt; {
	case !a.State.Open():
		return notSeenYet
	case a.State == models.AttemptRunning && !s.fleet.live(a.Worker):
		return fmt.Sprintf("worker %s has stopped answering", a.Worker)
	case a.StopReason != "" && a.State != models.AttemptRunning && a.Phase.FollowsJob() && !s.served(n):
		return "its job is to be cancelled, but " + s.explainLimit(n)
	case a.StopReason != "":
		return "it is being stopped: " + a.StopReason
	case a.State == models.AttemptRunning && n.row.State == models.TaskWaiting:
		return "worker " + string(a.Worker) + " is checking on it"
	case a.State == models.AttemptRunning && n.row.State != models.TaskRunning:
		return "worker " + string(a.Worker) + " has just taken it"
	case a.State == models.AttemptRunning:
		return ""
	case a.State == models.AttemptQueued && n.run.onlyWorker() != "":
		return "it has been offered to worker " + string(n.run.onlyWorker())
	case a.State == models.AttemptQueued:
		return "it has been offered to the workers of queue " + string(a.Queue)
	default:
		return s.explainWait(n)
	}
}

func (s *State) explainWait(n *node) string {
	switch a := n.attempt; {
	case a.Phase == models.PhaseChild:
		return fmt.Sprintf("it waits for run %s of DAG %s", ChildRunID(a.AttemptKey), a.Child)
	case a.Phase == models.PhaseIdle && n.task.Kind() == dag.ApprovalWait:
		return strings.TrimSuffix("it waits for an approval: "+a.Reason, ": ")
	case a.Phase == models.PhaseIdle && n.task.Kind() == dag.DagWait:
		if sight, answered := s.lookAtTarget(n); answered && !sight.ended() {
			return sight.reason
		}
		return notSeenYet
	case a.StartedAt == nil && n.run.held():
		return s.ExplainRun(n.run.row.Key)
	case a.StartedAt != nil && a.WakeAt == nil:
		return notSeenYet
	case a.Phase == models.PhaseIdle:
		return "it waits until " + describeTime(*a.WakeAt)
	case a.StartedAt == nil || !a.WakeAt.After(s.now):
		return s.explainLimit(n)
	case a.Phase.FollowsJob():
		return cmp.Or(a.Reason, "its job runs elsewhere") + "; the next poll is at " + describeTime(*a.WakeAt)
	default:
		return cmp.Or(a.Reason, "its check has not passed") + "; the next check is at " + describeTime(*a.WakeAt)
	}
}

func (s *State) explainLimit(n *node) string {
	round := s.newAdmission()
	switch round.limitOn(n) {
	case runLimit:
		return fmt.Sprintf("the run has %d active tasks, which is max_active_tasks", n.run.active)
	case taskLimit:
		return fmt.Sprintf("the task is active %d times, which is max_active", s.usage.active[n.dagTask()])
	case workerLimit:
		if short := round.shortPools(n); len(short) > 0 && s.served(n) {
			return s.explainPool(short[0])
		}
		return s.explainWorkers(n)
	case poolLimit:
		return s.explainPool(round.shortPools(n)[0])
	default:
		if n.rechecks() {
			return "its check is due and waits its turn, as checks are paced while tasks are being started"
		}
		if len(n.task.Pools) > 0 {
			return "its pool slots are kept for a task of higher priority, or " + notSeenYet
		}
		return notSeenYet
	}
}

func (s *State) explainWorkers(n *node) string {
	switch only := n.run.onlyWorker(); {
	case only != "" && n.run.row.PinnedTo != "":
		return fmt.Sprintf("worker %s, which the run is pinned to, %s", only, s.fleet.hindrance(only))
	case only != "":
		return fmt.Sprintf("worker %s, which the run is kept on, %s", only, s.fleet.hindrance(only))
	case s.served(n):
		return "no worker of queue " + string(n.queue()) + " has a free slot"
	}
	queues, nobody := []models.QueueName{n.queue()}, "no live worker serves queue "
	if n.unplaced() {
		queues, nobody = n.run.queues(), "no live worker serves every queue of this sticky run: "
	}
	var resting []string
	for i := range s.fleet.list {
		if w := &s.fleet.list[i]; w.State.Live() && servesAll(w, queues) {
			resting = append(resting, string(w.Name)+" "+describeRest(w))
		}
	}
	if len(resting) > 0 {
		return fmt.Sprintf("no worker of queue %s takes tasks: %s", dag.Join(queues), listNames(resting))
	}
	return nobody + dag.Join(queues)
}

// hindrance says what keeps a worker from taking a task.
func (f *fleet) hindrance(name models.WorkerName) string {
	switch w := f.byName[name]; {
	case !f.live(name):
		return "is gone"
	case w.State == models.WorkerOverloaded:
		return describeRest(w)
	default:
		return "has no free slot"
	}
}

func describeRest(w *models.Worker) string {
	if w.State == models.WorkerOverloaded {
		return "is overloaded (" + w.Overload + ")"
	}
	return "is " + string(w.State)
}

func (s *State) explainPool(claim models.PoolClaim) string {
	pool := s.pools[claim.Pool]
	if pool.Slots == 0 {
		return fmt.Sprintf("pool %s has no slots", claim.Pool)
	}
	return fmt.Sprintf("it needs %d of the %d slots of pool %s, and %d are in use", claim.Slots, pool.Slots, claim.Pool, s.usage.poolSlots[claim.Pool])
}

func listNames(names []string) string {
	if len(names) > shownNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shownNames], ", "), len(names)-shownNames)
	}
	return strings.Join(names, ", ")
}

func describeTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
