package azkabanapi

import (
	"maps"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// execution is Azkaban's word for a run. A request names it by execid, which is the run's key.
type execution struct {
	ops.RunPlace
	id   int64
	flow string
}

func (c *call) findExecution() (execution, error) {
	id := c.number("execid")
	place, err := c.Ops.Runs.Locate(c.ctx, models.RunKey(id))
	return execution{RunPlace: place, id: id, flow: flowName(place.Project, place.DagID, place.DagName)},
		replaceRefusal(err, ops.NotFound, failf("Cannot find execution '%d'", id))
}

// deniedOnExecution replaces a Forbidden refusal with the message that Azkaban gives for an execution.
func (c *call) deniedOnExecution(err error, role models.Role, project models.ProjectName) error {
	return replaceRefusal(err, ops.Forbidden, failf("User '%s' doesn't have %s permissions on %s", c.user(), permissionName(role), project))
}

func (c *call) readExecution() (execution, *ops.RunRecord, error) {
	e, err := c.findExecution()
	if err != nil {
		return e, nil, err
	}
	run, err := c.Ops.Runs.Record(c.ctx, e.RunRef)
	return e, &run, c.deniedOnExecution(err, models.RoleRead, e.Project)
}

func fetchExecFlow(c *call) error {
	e, run, err := c.readExecution()
	if err != nil {
		return err
	}
	c.reply = flowProgress(run)
	maps.Copy(c.reply, object{
		"id": e.flow, "nestedId": e.flow, "flow": e.flow, "flowId": e.flow, "type": nil, "attempt": 0, "nodes": executedNodes(run, topLevel(run.Graph)),
		"execid": e.id, "project": e.Project, "projectId": azkaban.ProjectID(e.Project),
		"submitUser": azkaban.SubmitUser(run.Graph, run.TriggeredBy), "submitTime": millis(&run.CreatedAt),
	})
	return nil
}

func executedNodes(run *ops.RunRecord, tasks []int) []object {
	nodes := []object{}
	for _, i := range tasks {
		task, node := &run.Graph.Tasks[i], jobProgress(run, i)
		maps.Copy(node, definedNode(run.Graph, task))
		node["nestedId"] = azkaban.NestedID(run.Graph, task)
		if task.Block != nil {
			node["nodes"] = executedNodes(run, run.Graph.Members(i))
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func fetchExecFlowUpdate(c *call) error {
	e, run, err := c.readExecution()
	if err != nil {
		return err
	}
	since := c.number("lastUpdateTime")
	c.reply = flowProgress(run)
	nodes := updatedNodes(run, topLevel(run.Graph), since)
	if len(nodes) > 0 || flowUpdateTime(run) > since {
		c.reply["id"], c.reply["attempt"] = e.flow, 0
	}
	if len(nodes) > 0 {
		c.reply["flow"], c.reply["nodes"] = e.flow, nodes
	}
	return nil
}

// updatedNodes returns the jobs that changed after since. Every unfinished job counts as changed, because we do not
// store when a task was queued or cleared.
func updatedNodes(run *ops.RunRecord, tasks []int, since int64) (nodes []object) {
	for _, i := range tasks {
		members := updatedNodes(run, run.Graph.Members(i), since)
		if len(members) == 0 && run.Tasks[i].State.Finished() && jobUpdateTime(run, i) <= since {
			continue
		}
		node := jobProgress(run, i)
		if len(members) > 0 {
			node["flow"], node["nodes"] = run.Graph.Tasks[i].Block.Name, members
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func flowProgress(run *ops.RunRecord) object {
	return object{"status": flowStatus(run), "startTime": millis(run.StartedAt), "endTime": millis(run.EndedAt), "updateTime": flowUpdateTime(run)}
}

func flowUpdateTime(run *ops.RunRecord) int64 {
	latest := max(millis(&run.CreatedAt), millis(run.StartedAt), millis(run.EndedAt))
	for i := range run.Tasks {
		latest = max(latest, jobUpdateTime(run, i))
	}
	return latest
}

func jobUpdateTime(run *ops.RunRecord, i int) int64 {
	task := &run.Tasks[i]
	latest := max(millis(&run.CreatedAt), millis(task.StartedAt), millis(task.EndedAt))
	for _, attempt := range task.Attempts {
		latest = max(latest, millis(attempt.StartedAt), millis(attempt.EndedAt))
	}
	return latest
}

// jobProgress describes a job with the times of its current attempt. Azkaban counts attempts from 0, and we from 1.
func jobProgress(run *ops.RunRecord, i int) object {
	task := &run.Tasks[i]
	current, started, ended := task.Tries, task.StartedAt, task.EndedAt
	if awaitsAttempt := task.State == models.TaskPending || task.State == models.TaskScheduled || task.State == models.TaskUpForRetry; awaitsAttempt {
		current, started = current+1, nil
	}
	if !task.State.Finished() {
		ended = nil
	}
	var past []object
	for _, attempt := range task.Attempts {
		if attempt.Try < current {
			past = append(past, object{
				"attempt": attempt.Try - 1, "status": attemptStatus(&attempt), "startTime": millis(attempt.StartedAt), "endTime": millis(attempt.EndedAt),
			})
		} else if attempt.Try == current {
			started = attempt.StartedAt
		}
	}
	// Clients subtract the start from the end, so Azkaban gives both times even to a job that never ran.
	if started == nil {
		started = ended
	}
	node := object{
		"id": azkaban.NodeName(&run.Graph.Tasks[i]), "status": jobStatus(run, i), "attempt": max(0, current-1),
		"startTime": millis(started), "endTime": millis(ended), "updateTime": jobUpdateTime(run, i),
	}
	if past != nil {
		node["pastAttempts"] = past
	}
	return node
}
