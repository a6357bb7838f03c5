package ops

import (
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Mark struct {
	State models.TaskState `json:"state" enum:"success,failed,skipped"`
}

// Mark gives a task a result, and stops it if it is running. Downstream tasks that failed because of it are cleared.
func (o Tasks) Mark(ctx context.Context, ref TaskRef, mark Mark) (RunDetail, error) {
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleExecute)
	if err == nil {
		err = o.needToMark(ctx, found)
	}
	if err != nil {
		return RunDetail{}, err
	}
	return o.changeRun(ctx, found.foundRun, found.event("task.mark", &found.row.InstanceKey, string(mark.State)), func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Mark(facts, found.row.InstanceKey, mark.State, string(ActorOf(ctx).Name), o.store.Now())
	})
}

// Answer is the body of an approval or a rejection.
type Answer struct {
	Note string `json:"note,omitempty" maxLength:"10000"`
}

// DecideApproval approves or rejects a task that waits for an approval.
func (o Tasks) DecideApproval(ctx context.Context, ref TaskRef, approved bool, answer Answer) (RunDetail, error) {
	found, err := o.findTask(ctx, ref, itemIfMapped, models.RoleExecute, models.RoleRead)
	if err == nil {
		err = needApprover(ctx, &found.dag.Dag, found.task)
	}
	if err != nil {
		return RunDetail{}, err
	}
	event := found.event("task.reject", &found.row.InstanceKey, answer.Note)
	if approved {
		event.action = "task.approve"
	}
	return o.changeRun(ctx, found.foundRun, event, func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Decide(facts, found.row.InstanceKey, plan.Decision{Approved: approved, By: string(ActorOf(ctx).Name), Note: answer.Note}, o.store.Now())
	})
}

// needApprover refuses everyone but the task's approvers and the project's admins. If the task names no approvers, the
// role execute is needed instead.
func needApprover(ctx context.Context, d *models.Dag, task *dag.Task) error {
	if task.Kind() != dag.ApprovalWait || len(task.Wait.Approval.Approvers) == 0 {
		return need(ctx, models.RoleExecute, d.Project)
	}
	actor := ActorOf(ctx)
	if actor.Can(models.RoleAdmin, d.Project) || slices.ContainsFunc(task.Wait.Approval.Approvers, func(name string) bool {
		return actor.Name.Matches(models.UserName(name)) || slices.Contains(actor.Groups, models.GroupName(name))
	}) {
		return nil
	}
	return refuse(Forbidden, "%s is not among the approvers of task %s", actor.Name, task.ID)
}

// needApprovers keeps an actor from bypassing an approval by marking or skipping the task id. The actor must be an
// approver of the task, if it is an approval, and of each upstream approval that given does not report as approved.
func needApprovers(ctx context.Context, d *models.Dag, graph *dag.Graph, id models.TaskID, given func(models.TaskID) bool) error {
	at, _ := graph.Index(id)
	for i := range graph.Tasks {
		task := &graph.Tasks[i]
		if task.Kind() != dag.ApprovalWait {
			continue
		}
		if refusal := needApprover(ctx, d, task); refusal != nil && (i == at || graph.Descendants(i)[at] && !given(task.ID)) {
			return refusal
		}
	}
	return nil
}

func (o Tasks) needToMark(ctx context.Context, found *foundTask) error {
	return needApprovers(ctx, &found.dag.Dag, found.graph, found.task.ID, func(approval models.TaskID) bool {
		row, err := o.store.Tasks.Get(ctx, models.InstanceKey{RunKey: found.run.Key, TaskID: approval, MapIndex: models.NoIndex})
		return err == nil && row.State == models.TaskSuccess
	})
}

// Callback requests an immediate poll of the external job that holds this token. No role is needed.
func (o Tasks) Callback(ctx context.Context, token models.Token) error {
	err := o.store.Attempts.UseCallback(ctx, models.HashOf([]byte(token)))
	return refuseIf(err, store.ErrNotFound, NotFound, "no task waits for this callback: it has been used, or the task has ended")
}

// Offers says which actions on a task the actor's roles allow.
type Offers struct{ Clear, Mark, Decide bool }

func (o Tasks) Actions(ctx context.Context, ref TaskRef) (Offers, error) {
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleRead)
	if err != nil {
		return Offers{}, err
	}
	executes := ActorOf(ctx).Can(models.RoleExecute, found.dag.Dag.Project)
	return Offers{
		Clear: executes, Mark: executes && o.needToMark(ctx, found) == nil,
		Decide: found.task.Kind() == dag.ApprovalWait && needApprover(ctx, &found.dag.Dag, found.task) == nil,
	}, nil
}

// PreviewMark returns the tasks that Mark would affect.
func (o Tasks) PreviewMark(ctx context.Context, ref TaskRef, mark Mark) ([]Effect, error) {
	if !slices.Contains([]models.TaskState{models.TaskSuccess, models.TaskFailed, models.TaskSkipped}, mark.State) {
		return nil, invalidf("state", "a task can be marked as success, failed or skipped")
	}
	found, err := o.findTask(ctx, ref, wholeOrItem, models.RoleExecute)
	if err == nil {
		err = o.needToMark(ctx, found)
	}
	if err != nil {
		return nil, err
	}
	facts, decided, err := o.preview(ctx, found.run, func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Mark(facts, found.row.InstanceKey, mark.State, "", o.store.Now())
	})
	if err != nil {
		return nil, err
	}
	after := map[models.InstanceKey]models.TaskState{}
	for i := range decided.Instances {
		after[decided.Instances[i].InstanceKey] = decided.Instances[i].State
	}
	return effects(&facts, func(row *models.TaskInstance, _ *dag.Task) string {
		switch state := after[row.InstanceKey]; {
		case state == "":
			return ""
		case !state.Finished():
			return "is cleared"
		case row.State == models.TaskRunning || row.State == models.TaskWaiting:
			return "is stopped, and becomes " + string(state)
		default:
			return "becomes " + string(state)
		}
	}), nil
}

// PreviewDecision returns the unfinished tasks downstream of an approval.
func (o Tasks) PreviewDecision(ctx context.Context, ref TaskRef) ([]Effect, error) {
	found, err := o.findTask(ctx, ref, itemIfMapped, models.RoleRead)
	if err == nil && found.task.Kind() == dag.ApprovalWait {
		err = needApprover(ctx, &found.dag.Dag, found.task)
	}
	if err != nil {
		return nil, err
	}
	facts, _, err := o.preview(ctx, found.run, func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Decide(facts, found.row.InstanceKey, plan.Decision{}, o.store.Now())
	})
	if err != nil {
		return nil, err
	}
	at, _ := found.graph.Index(ref.TaskID)
	behind := found.graph.Descendants(at)
	return effects(&facts, func(row *models.TaskInstance, task *dag.Task) string {
		if at, _ := found.graph.Index(task.ID); !behind[at] || row.State.Finished() {
			return ""
		}
		return "waits behind it"
	}), nil
}
