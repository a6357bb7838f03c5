// Package plan makes every scheduling decision. It does no I/O and reads no clock: a State is built
// from rows, Apply tells it of rows that changed, and Next returns what to write.
package plan

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Plan is what one pass writes, in one transaction.
type Plan struct {
	Dags []DagPlan
	Runs []RunPlan
	// Lose names running attempts whose worker's lease has run out. The store checks that again.
	Lose []models.AttemptKey
}

// Empty reports whether there is nothing to write.
func (p *Plan) Empty() bool { return len(p.Dags)+len(p.Runs)+len(p.Lose) == 0 }

// DagPlan moves a DAG's schedule forward. It is void unless the DAG still has the revision of Dag.
type DagPlan struct {
	// Dag has the new LastTick.
	Dag     models.Dag
	Graph   *dag.Graph
	Runs    []models.DagRun
	Dropped *models.DroppedTicks
}

// RunPlan changes one run. It is void unless the run still has the revision of Run.
type RunPlan struct {
	Run models.DagRun
	// RunChanged is set when Run itself must be written.
	RunChanged bool
	Instances  []models.TaskInstance
	// Start holds new attempts.
	Start []models.Attempt
	// Moves and Stops race with workers, so the planner learns their outcome from Facts.
	Moves []Move
	Stops []Stop
}

// Move changes the state of an attempt that no worker holds, if it is still From.
type Move struct {
	Attempt  models.AttemptKey
	From, To models.AttemptState
}

// Stop ends an attempt that no worker holds, and asks the worker to end any other.
type Stop struct {
	Attempt models.AttemptKey
	Reason  string
}

// Offer tells the workers of a queue about a queued attempt.
type Offer struct {
	Queue   models.QueueName
	Attempt models.AttemptKey
}
