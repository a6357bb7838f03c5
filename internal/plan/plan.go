package plan

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Plan is everything that one pass of the scheduler writes, in one transaction.
type Plan struct {
	Dags []DagPlan
	Runs []RunPlan
	// Lose names the running attempts whose worker's lease has run out. The store checks the lease again before it
	// marks them as lost.
	Lose []models.AttemptKey
	// Questions are looked up after the rest is written, so that the answers include this pass's changes.
	Questions []Question
}

func (p *Plan) Writes() bool { return len(p.Dags)+len(p.Runs)+len(p.Lose) > 0 }

func (p *Plan) Notifies() bool {
	return slices.ContainsFunc(p.Dags, func(d DagPlan) bool { return len(d.Notifications) > 0 }) ||
		slices.ContainsFunc(p.Runs, func(r RunPlan) bool { return len(r.Notifications) > 0 })
}

// Alerts are the notifications and missed deadlines that a change causes. They are written with that change or not at
// all.
type Alerts struct {
	Notifications []models.Notification
	Misses        []models.MissedDeadline
}

// DagPlan gives a DAG new runs. The store skips it if the DAG's revision has changed since the planner read it.
type DagPlan struct {
	// Dag is the DAG's row. Only its LastTick is written.
	Dag     models.Dag
	Runs    []Launch
	Dropped []models.DroppedTicks
	// UsesMarks is set when a new run is due to the DAG's asset marks, which the store then deletes.
	UsesMarks bool
	Alerts
}

// Launch is a run to create, with its task instances. The store skips it if its id or its tick already has a run.
type Launch struct {
	Run   models.DagRun
	Graph *dag.Graph
	// Reopens is set when a dag task retries its sub-DAG. The existing run with the same id is then changed by Reopen.
	Reopens bool
	Retry   models.ChildRetry
}

// RunPlan changes one run. The store skips it if the run's revision has changed since the planner read it.
type RunPlan struct {
	Run models.DagRun
	// RunChanged is set when Run itself must be written.
	RunChanged bool
	// Frees is set when the run gives up pool slots or a place under max_active_runs, which the same Plan may have
	// given to another run. If the store skips this RunPlan, it must therefore skip the whole Plan.
	Frees     bool
	Instances []models.TaskInstance
	// Start holds new attempts, and Update holds changed attempts that were waiting. Both can be written as whole rows,
	// because no worker writes to a new or a waiting attempt.
	Start  []models.Attempt
	Update []models.Attempt
	// Park takes queued attempts back to waiting. A worker may claim or finish an attempt just before it is parked or
	// stopped, so the planner learns from later Facts what became of it.
	Park     []models.AttemptKey
	Stops    []Stop
	Children []Launch
	Marks    []models.AssetMark
	Alerts
}

// Stop asks an attempt to stop. An attempt that has no process, job or sub-DAG to wait for is cancelled at once.
type Stop struct {
	Attempt models.AttemptKey
	Cause   *models.Cause
}
