package azkabanapi

import (
	"context"
	"errors"
	"fmt"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func getRunning(c *call) error {
	project, flow := c.text("project"), c.text("flow")
	if err := c.findProject(project); err != nil {
		return replaceRefusal(err, ops.NotFound, failf("Project '%s' not found.", project))
	}
	graph, err := c.findFlow(flow, models.RoleExecute)
	if ops.RefusalOf(err) == ops.NotFound {
		return nil
	}
	if err != nil {
		return c.deniedOnExecution(err, models.RoleExecute, c.project)
	}
	keys, err := c.Ops.Runs.Open(c.ctx, graph.ID)
	if len(keys) > 0 {
		c.reply["execIds"] = keys
	}
	return err
}

func executeFlow(c *call) error {
	project, flow := c.text("project"), c.text("flow")
	noProject := failf("Project '%s' doesn't exist.", project)
	c.reply["project"] = project
	if err := c.findProject(project); err != nil {
		return replaceRefusal(err, ops.NotFound, noProject)
	}
	graph, err := c.findFlow(flow, models.RoleExecute)
	if err != nil {
		return replaceRefusal(replaceRefusal(err, ops.Forbidden, noProject), ops.NotFound, failf("Flow '%s' cannot be found in project %s", flow, project))
	}
	c.reply["flow"] = flow
	request, err := c.runOptions(graph)
	if err != nil {
		return err
	}
	run, err := c.Ops.Runs.Trigger(c.ctx, graph.ID, request)
	c.reply["execid"] = -1
	switch {
	case err == nil:
		c.reply["execid"], c.reply["message"] = run.Key, fmt.Sprintf("Execution queued successfully with exec id %d", run.Key)
	case errors.Is(err, ops.ErrOtherRunOpen):
		return failf("Error submitting flow %s. Flow %[1]s is already running. Skipping execution.", flow)
	case errors.Is(err, ops.ErrLocked):
		c.reply["message"] = c.lockedMessage(err, flow)
	case ops.RefusalOf(err) == ops.TooMany:
		c.reply["message"] = fmt.Sprintf("Failed to submit %s for project %s. %v", flow, project, err)
	default:
		return wrapRefusal(err, failf, "Error submitting flow %s. %v", flow)
	}
	return nil
}

func cancelFlow(c *call) error { return c.control("error", c.Ops.Runs.Cancel) }
func pauseFlow(c *call) error  { return c.control("error", c.Ops.Runs.Pause) }
func resumeFlow(c *call) error { return c.control("resume", c.Ops.Runs.Resume) }

// control cancels, pauses or resumes an execution. If the execution has ended, the reply says so under key.
func (c *call) control(key string, act func(context.Context, ops.RunRef) (ops.RunDetail, error)) error {
	e, err := c.findExecution()
	if err != nil {
		return err
	}
	if _, err = act(c.ctx, e.RunRef); ops.RefusalOf(err) != ops.Conflict {
		return c.deniedOnExecution(err, models.RoleExecute, e.Project)
	}
	// Azkaban reports no error for pausing a paused run or resuming a running run, only for a run that is over.
	if e, err = c.findExecution(); e.Ended || e.Stopping {
		c.reply[key] = fmt.Sprintf("Execution %d of flow %s isn't running.", e.id, e.flow)
	}
	return err
}

func retryFailedJobs(c *call) error {
	e, err := c.findExecution()
	if err != nil {
		return err
	}
	// A client reruns an ended execution by starting a new one, so an ended run must not also be reopened. The dry run
	// still checks the user's permission.
	_, err = c.Ops.Runs.Retry(c.ctx, e.RunRef, ops.Retry{Version: ops.OriginalVersion, DryRun: e.Ended})
	switch {
	case err != nil && (ops.RefusalOf(err) != ops.Conflict || e.Stopping):
		return c.deniedOnExecution(err, models.RoleExecute, e.Project)
	case e.Ended:
		return failf("Flow has already finished. Please re-execute.")
	default:
		// The retry succeeded, or found no failed job, which Azkaban does not count as an error.
		return nil
	}
}
