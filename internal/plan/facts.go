package plan

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Facts are rows as the database holds them now. They replace the planner's earlier copies of the same rows.
type Facts struct {
	// Attempts are applied before Runs, because the runs may have been read later and then hold the newer rows.
	Attempts []models.Attempt
	Dags     []DagFacts
	Runs     []RunFacts
	// GoneDags lists the DAGs that were deleted, together with their runs.
	GoneDags []models.DagID
	// GoneRuns lists the runs that have finished or were deleted.
	GoneRuns []models.RunKey
	// Pools, Workers and Variables are complete lists, or nil if they have not changed.
	Pools     []models.Pool
	Workers   []models.Worker
	Variables []models.Variable
	Answers   []Answer
}

// DagFacts is a DAG with its current version.
type DagFacts struct {
	Dag   models.Dag
	Graph *dag.Graph
	// Schedule is the schedule that a user stored in place of the file's, or nil. Spec returns whichever applies.
	Schedule *models.Schedule
	// Marks are the assets that were produced since they last started a run of the DAG.
	Marks []models.AssetName
}

// RunFacts is a run with the version that it is pinned to.
type RunFacts struct {
	Run       models.DagRun
	Graph     *dag.Graph
	Instances []models.TaskInstance
	// Attempts holds the open attempts, and the ended ones whose result has not been copied to their task instance yet.
	Attempts []models.Attempt
}
