package ops

import (
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Answer comes with an approval or a rejection.
type Answer struct {
	Note string `json:"note,omitempty" maxLength:"10000"`
}

// DecideApproval approves or rejects a task that waits for that.
func (o Tasks) DecideApproval(ctx context.Context, ref TaskRef, approved bool, answer Answer) (RunDetail, error) {
	found, err := o.findTask(ctx, ref, itemIfMapped, models.RoleExecute, models.RoleRead)
	if err == nil {
		err = needApprover(ctx, &found.dag.Dag, found.task)
	}
	if err != nil {
		return RunDetail{}, err
	}
	entry := found.act("task.reject", &found.row.InstanceKey, answer.Note)
	if approved {
		entry.action = "task.approve"
	}
	return o.changeRun(ctx, found.foundRun, entry, func(facts plan.RunFacts) (plan.RunPlan, error) {
		return plan.Decide(facts, found.row.InstanceKey, plan.Decision{Approved: approved, By: string(ActorOf(ctx).Name), Note: answer.Note}, o.store.Now())
	})
}

// needApprover lets those whom a task names as approvers decide about it, and admins. If it names none, that takes
// the role execute.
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

// needApprovers guards the giving of a result to a task, which would get round any approval that it is or lies behind.
// given says whether an earlier approval has been given already.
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
