package dag

import (
	"github.com/tideway-scheduler/tideway/models"
)

// Definition is a DAG as a format read it, with the places of what only the whole folder can check.
type Definition struct {
	DAG *DAG
	// At is where the DAG's id is written, or else where the DAG begins.
	At Position
	// Main is set for what a project's own files say that it is there to run.
	Main bool
	// Sources are the files of a project that the DAG was made from, sorted. A DAG file has none.
	Sources []string
	// FilesAt is where its file patterns are written.
	FilesAt Position
	// PoolUses has an entry for each place that names a pool.
	PoolUses []PoolUse
	// AssetsAt is where the schedule names each asset.
	AssetsAt map[models.AssetName]Position
	// TargetsAt is where each task that runs or waits for another DAG names it.
	TargetsAt map[models.TaskID]Position
}

// PoolUse is a place that claims slots of a pool.
type PoolUse struct {
	models.PoolClaim
	At Position
}

// Parsed is what a format makes of one file.
type Parsed struct {
	// Definitions may be incomplete when there are errors, and must not be run then.
	// With neither definitions nor errors, the file is not a DAG file.
	Definitions []Definition
	Errors      []Problem
	Warnings    []Problem
}
