package dag

import (
	"github.com/tideway-scheduler/tideway/models"
)

// Definition is a compiled DAG with positions in its source. The checks that need the whole DAG folder report their
// problems at these positions.
type Definition struct {
	DAG *DAG
	// At is where the DAG's id is written, or else where the DAG begins.
	At Position
	// Main is set for the DAG that the project's own files name as the one to run, as Oozie's job.properties does.
	Main bool
	// Sources are the files of a project that the DAG was compiled from, sorted. A YAML DAG has none.
	Sources []string
	// FilesAt is where the key files is written.
	FilesAt Position
	// PoolUses has an entry for each place that names a pool.
	PoolUses []PoolUse
	// AssetsAt is where the schedule names each asset.
	AssetsAt map[models.AssetName]Position
	// TargetsAt has, for each task that runs or waits for another DAG, the position of that DAG's id.
	TargetsAt map[models.TaskID]Position
}

// PoolUse is a place that claims slots of a pool.
type PoolUse struct {
	models.PoolClaim
	At Position
}

// Parsed is the result of Format.Read: the compiled DAGs and the diagnostics.
type Parsed struct {
	// Definitions may be incomplete when there are errors, and must not be run then.
	// With neither definitions nor errors, the file is not a DAG file.
	Definitions []Definition
	Errors      []Problem
	Warnings    []Problem
}
