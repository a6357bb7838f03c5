package plan

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Facts are rows as the database holds them now. They replace what the planner knew of the same things.
type Facts struct {
	// Attempts are applied first, so Runs may have been read later.
	Attempts []models.Attempt
	Dags     []DagFacts
	Runs     []RunFacts
	// GoneDags were deleted, with their runs.
	GoneDags []models.DagID
	// GoneRuns are finished or deleted.
	GoneRuns []models.RunKey
	// Pools, Workers and Variables are whole lists, or nil for no news.
	Pools     []models.Pool
	Workers   []models.Worker
	Variables []models.Variable
	Answers   []Answer
}

// DagFacts is a DAG with its current version.
type DagFacts struct {
	Dag   models.Dag
	Graph *dag.Graph
	// Schedule is the stored one, or nil. Read fire times through Spec.
	Schedule *models.Schedule
	// Marks are the assets that were produced since its last run on assets.
	Marks []models.AssetName
}

// RunFacts is a run with the version that it is pinned to.
type RunFacts struct {
	Run       models.DagRun
	Graph     *dag.Graph
	Instances []models.TaskInstance
	// Attempts holds those that are open, and those whose end their instance does not show yet.
	Attempts []models.Attempt
}
