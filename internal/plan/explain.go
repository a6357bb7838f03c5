package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// shownNames bounds the tasks that one explanation lists.
const shownNames = 3

// WaitReason says why a run or a task instance is not running. It is zero for one that is running or has finished.
type WaitReason struct {
	Kind WaitKind
	Text string
	// Remedy says what would end the wait. It is empty if only time will.
	Remedy string
}

// WaitKind classifies a WaitReason. The kinds that most need a person come first, and explanations are sorted in this
// order.
type WaitKind int

const (
	NotWaiting WaitKind = iota
	DagPaused
	RunPaused
	NoWorker
	AwaitsApproval
	PoolFull
	AwaitsRun
	AwaitsChild
	AtLimit
	AwaitsCheck
	AwaitsTime
	Stopping
	// InTransit is a short wait for a scheduler or a worker to take the next step.
	InTransit
	// AwaitsTasks is never a root cause: the awaited tasks are running, or have a reason of their own.
	AwaitsTasks
)

var notSeenYet = WaitReason{Kind: InTransit, Text: "the scheduler has yet to look at it"}

// Questions returns the questions that the store must answer before Explain can explain a run in full. Call it only on
// a State that is not used for scheduling, since Next would not ask these questions again.
func (s *State) Questions(key models.RunKey) []Question {
	if r := s.runs[key]; r != nil {
		for ti := range r.instances() {
			if ti.task.DependsOnPast || ti.task.Kind() == dag.DagWait {
				s.explain(ti)
			}
		}
	}
	return s.questions.takeUnanswered()
}

// ExplainRun says why a run as a whole is not going on.
func (s *State) ExplainRun(key models.RunKey) WaitReason {
	r := s.runs[key]
	switch {
	case r == nil:
		return WaitReason{}
	case r.row.Ending != "":
		return WaitReason{Kind: Stopping, Text: "the run is being stopped, and waits for its tasks and teardowns to end"}
	case r.row.State == models.RunPaused:
		return WaitReason{RunPaused, "the run is paused", fmt.Sprintf("resume it: `tideway runs resume %s %s`", r.row.DagID, r.row.RunID)}
	case r.pausedByDag():
		return WaitReason{DagPaused, "the DAG is paused", fmt.Sprintf("unpause it: `tideway dags unpause %s`", r.row.DagID)}
	case !r.awaitsRunSlot():
		return WaitReason{}
	case r.dag.Graph != nil && r.dag.full() && r.row.Kind != models.SubRun:
		return r.dag.explainFull()
	default:
		return WaitReason{Kind: InTransit, Text: "the scheduler has yet to start the run"}
	}
}

func (d *dagState) explainFull() WaitReason {
	var names []string
	for _, key := range slices.Sorted(maps.Keys(d.started)) {
		names = append(names, string(d.started[key].row.RunID))
	}
	return WaitReason{
		AtLimit, fmt.Sprintf("max_active_runs is %d, and is taken up by %s", d.Graph.MaxActiveRuns, listNames(names)),
		"let an active run end, cancel one, or raise max_active_runs",
	}
}

// Explain says what a task instance waits for.
func (s *State) Explain(key models.InstanceKey) WaitReason {
	if ti := s.instance(key); ti != nil {
		return s.explain(ti)
	}
	return WaitReason{}
}

func (s *State) explain(ti *instance) WaitReason {
	r := ti.run
	switch {
	case !ti.live() || ti.row.State.Finished() || ti.row.Items > 0:
		return WaitReason{}
	case ti.isOpenBlock() && ti.task.membersLeft > 0:
		return ti.task.explainAwaited()
	case ti.isOpenBlock():
		return notSeenYet
	case ti.attempt != nil && !ti.ownsAttempt():
		return WaitReason{Kind: Stopping, Text: fmt.Sprintf("try %d has yet to stop", ti.attempt.Number)}
	case ti.attempt != nil:
		return s.explainAttempt(ti)
	case r.awaitsRunSlot() || r.paused():
		return s.ExplainRun(r.row.Key)
	case ti.row.State == models.TaskUpForRetry && ti.row.WakeAt != nil:
		return WaitReason{AwaitsTime, "it is tried again at " + DescribeTime(*ti.row.WakeAt), "to try at once, clear it: " + ti.command("clear")}
	case ti.row.State == models.TaskScheduled:
		return s.explainLimit(ti)
	case ti.isItem() && ti.task.atMaxParallel():
		return WaitReason{AwaitsTasks, fmt.Sprintf("%d items are under way, which is max_parallel", ti.task.inFlight), "let one of them end"}
	case ti.isItem():
		return s.explainRoom(ti.task)
	default:
		return s.explainPending(ti)
	}
}

func (s *State) explainPending(ti *instance) WaitReason {
	if result, _ := ti.task.decide(); result == undecided {
		return ti.task.explainAwaited()
	}
	if other, waits := predecessorOf(ti); waits {
		return other.explain()
	}
	if ti.dependsOnPast() {
		if previous, _ := s.ask(ti, pastQuestion(ti)); pastObstacle(previous) != "" {
			release := "have it succeed there, or mark it: `tideway tasks mark %s %s %s success`"
			if !previous[0].TaskState.Finished() {
				release = "see what it waits for there: `tideway why %s %s %s`"
			}
			return WaitReason{AwaitsRun, pastObstacle(previous), fmt.Sprintf(release, ti.run.row.DagID, previous[0].RunID, ti.task.ID)}
		}
	}
	return s.explainRoom(ti.task)
}

func (t *task) explainAwaited() WaitReason {
	var names []string
	for _, other := range t.awaited() {
		names = append(names, string(other.ID))
	}
	return WaitReason{Kind: AwaitsTasks, Text: "it waits for " + listNames(names)}
}

// awaited returns the unfinished tasks that t depends on.
func (t *task) awaited() []*task {
	switch {
	case t.whole.isOpenBlock():
		return slices.DeleteFunc(slices.Clone(t.members), func(member *task) bool { return member.whole.row.State.Finished() })
	case t.block != nil && !t.block.whole.isOpenBlock():
		return []*task{t.block}
	}
	r := t.whole.run
	var tasks []*task
	for _, edge := range t.Upstream {
		if other := r.task(edge.From); !other.whole.row.State.Finished() {
			tasks = append(tasks, other)
		}
	}
	if len(tasks) > 0 {
		// Duplicates are removed, because one upstream task may have several edges to t, one for each result.
		return slices.Compact(tasks)
	}
	for i := range r.tasks {
		if other := &r.tasks[i]; !other.whole.row.State.Finished() && slices.Contains(other.mustPrecede, t) {
			tasks = append(tasks, other)
		}
	}
	return tasks
}

func (s *State) explainAttempt(ti *instance) WaitReason {
	switch a := ti.attempt; {
	case !a.State.Open():
		return notSeenYet
	case a.State == models.AttemptRunning && !s.workers.live(a.Worker):
		return WaitReason{NoWorker, fmt.Sprintf("worker %s has stopped answering", a.Worker), "bring that worker back, or let the scheduler give the attempt up as lost"}
	case a.StopCause != nil && a.State != models.AttemptRunning && a.Phase.FollowsJob() && !s.hasWorker(ti):
		reason := s.explainLimit(ti)
		reason.Text = "its job is to be cancelled, but " + reason.Text
		return reason
	case a.StopCause != nil:
		return WaitReason{Kind: Stopping, Text: "it is being stopped: " + a.StopCause.ShownTo(s.Shows).String()}
	case a.State == models.AttemptRunning && ti.row.State == models.TaskWaiting:
		return WaitReason{Kind: AwaitsCheck, Text: "worker " + string(a.Worker) + " is checking on it"}
	case a.State == models.AttemptRunning && ti.row.State != models.TaskRunning:
		return WaitReason{Kind: InTransit, Text: "worker " + string(a.Worker) + " has just taken it"}
	case a.State == models.AttemptRunning:
		return WaitReason{}
	case a.State == models.AttemptQueued:
		return s.explainOffer(ti)
	default:
		return s.explainWait(ti)
	}
}

func (s *State) explainWait(ti *instance) WaitReason {
	switch a := ti.attempt; {
	case a.Phase == models.PhaseChild && !s.Shows(a.Child):
		return WaitReason{Kind: AwaitsChild, Text: awaitsOtherProject}
	case a.Phase == models.PhaseChild:
		return WaitReason{Kind: AwaitsChild, Text: fmt.Sprintf("it waits for run %s of DAG %s", ChildRunID(a), a.Child)}
	case a.Phase == models.PhaseIdle && ti.task.Kind() == dag.ApprovalWait:
		return ti.explainApproval()
	case a.Phase == models.PhaseIdle && ti.task.Kind() == dag.DagWait:
		return s.explainTarget(ti)
	case a.StartedAt == nil && ti.run.paused():
		return s.ExplainRun(ti.run.row.Key)
	case a.StartedAt != nil && a.WakeAt == nil:
		return notSeenYet
	case a.Phase == models.PhaseIdle:
		return WaitReason{Kind: AwaitsTime, Text: "it waits until " + DescribeTime(*a.WakeAt)}
	case a.StartedAt == nil || !a.WakeAt.After(s.now):
		return s.explainLimit(ti)
	case a.Phase.FollowsJob():
		return WaitReason{AwaitsCheck, cmp.Or(a.Cause.String(), "its job runs elsewhere") + "; the next poll is at " + DescribeTime(*a.WakeAt), "let the job end" + ti.timeoutNote()}
	default:
		return WaitReason{AwaitsCheck, cmp.Or(a.Cause.String(), "its check has not passed") + "; the next check is at " + DescribeTime(*a.WakeAt), "provide what it checks for" + ti.timeoutNote()}
	}
}

const awaitsOtherProject = "it waits for a run in another project"

// timeoutNote returns the words to append to a remedy that say when the wait times out, or "" if it never does.
func (ti *instance) timeoutNote() string {
	if ti.task.Timeout == 0 || ti.attempt.StartedAt == nil {
		return ""
	}
	return "; it times out at " + DescribeTime(ti.attempt.StartedAt.Add(ti.task.Timeout))
}

func (ti *instance) explainApproval() WaitReason {
	release := "approve it: "
	if approvers := ti.task.Wait.Approval.Approvers; len(approvers) > 0 {
		release = "have one of its approvers (" + listNames(approvers) + ") approve it: "
	}
	return WaitReason{AwaitsApproval, models.Causef("it waits for an approval").Because(ti.attempt.Cause).String(), release + ti.command("approve") + ti.timeoutNote()}
}

func (s *State) explainTarget(ti *instance) WaitReason {
	id := ti.task.Wait.Dag.ID
	switch status, answered := s.checkTarget(ti); {
	case !answered || status.ended():
		return notSeenYet
	case s.published(id) == nil:
		return WaitReason{AwaitsRun, status.cause.String(), "add that DAG, or correct the wait" + ti.timeoutNote()}
	case !s.Shows(id):
		return WaitReason{AwaitsRun, awaitsOtherProject, "have it succeed" + ti.timeoutNote()}
	default:
		return WaitReason{AwaitsRun, status.cause.String(), fmt.Sprintf("have it succeed: see `tideway why %s`", id) + ti.timeoutNote()}
	}
}

func listNames(names []string) string { return dag.JoinFew(names, shownNames) }

// DescribeTime formats a time for explanations, as RFC 3339 in UTC.
func DescribeTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// TaskCommand returns the `tideway tasks VERB` command line for a task instance, in backquotes.
func TaskCommand(verb string, run *models.DagRun, key models.InstanceKey, flags ...string) string {
	words := []string{"tideway tasks", verb, string(run.DagID), string(run.RunID), string(key.TaskID)}
	if key.MapIndex != models.NoIndex {
		words = append(words, "--index", strconv.Itoa(key.MapIndex))
	}
	return "`" + strings.Join(append(words, flags...), " ") + "`"
}

func (ti *instance) command(verb string) string {
	return TaskCommand(verb, &ti.run.row, ti.row.InstanceKey)
}

// ShowOnly hides from explanations the DAGs of every project for which visible returns false. For a DAG that the State
// does not know, visible is called with models.AllProjects.
func (s *State) ShowOnly(visible func(models.ProjectName) bool) {
	s.visible = visible
	clear(s.usage.holdersText)
}

// Shows reports whether explanations may name a DAG.
func (s *State) Shows(id models.DagID) bool {
	project := models.AllProjects
	if d := s.dags[id]; d != nil {
		project = d.Dag.Project
	}
	return s.visible == nil || s.visible(project)
}
