// Package plan makes every scheduling decision. It does no I/O and reads no clock: a State is built
// from rows, Apply tells it of rows that changed, Next returns what to write, and Explain says why
// something waits. What operators ask for is decided here too, by functions of one run's rows.
package plan

import (
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Plan is what one pass writes, in one transaction.
type Plan struct {
	Dags []DagPlan
	Runs []RunPlan
	// Lose names running attempts whose worker's lease has run out. The store checks that again.
	Lose []models.AttemptKey
	// Questions are to be answered once the rest is written.
	Questions []Question
}

// Writes reports whether there is anything to write.
func (p *Plan) Writes() bool { return len(p.Dags)+len(p.Runs)+len(p.Lose) > 0 }

// Notifies reports whether there are notifications to write.
func (p *Plan) Notifies() bool {
	return slices.ContainsFunc(p.Dags, func(d DagPlan) bool { return len(d.Notifications) > 0 }) ||
		slices.ContainsFunc(p.Runs, func(r RunPlan) bool { return len(r.Notifications) > 0 })
}

// Alerts are what people are to learn of a change. They are written with it, and are void if it is.
type Alerts struct {
	Notifications []models.Notification
	Misses        []models.MissedDeadline
}

// DagPlan gives a DAG new runs. It is void unless the DAG still has the revision of Dag.
type DagPlan struct {
	// Dag has the new LastTick.
	Dag     models.Dag
	Runs    []Launch
	Dropped []models.DroppedTicks
	// UsesMarks is set when a run consumes the DAG's asset marks.
	UsesMarks bool
	Alerts
}

// Launch is a run to create, with its task instances. One whose id or tick has a run already is passed over.
type Launch struct {
	Run   models.DagRun
	Graph *dag.Graph
	// Reopens is set for the retry of a sub-DAG. If a run has its id, that is changed as Reopen says.
	Reopens bool
	Retry   models.ChildRetry
}

// RunPlan changes one run. It is void unless the run still has the revision of Run.
type RunPlan struct {
	Run models.DagRun
	// RunChanged is set when Run itself must be written.
	RunChanged bool
	// Frees is set when the run gives up a place or slots that others in the Plan may have been given. If this
	// part is void, so are all.
	Frees     bool
	Instances []models.TaskInstance
	// Start holds new attempts, and Update those that were waiting. No worker can be changing either.
	Start  []models.Attempt
	Update []models.Attempt
	// Park takes queued attempts back to waiting. Park and Stops race with workers, so the planner learns
	// their outcome from Facts.
	Park     []models.AttemptKey
	Stops    []Stop
	Children []Launch
	Marks    []models.AssetMark
	Alerts
}

// Stop asks an attempt to stop. One that has no process, job or run to end is cancelled there and then.
type Stop struct {
	Attempt models.AttemptKey
	Reason  string
}
