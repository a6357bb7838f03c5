package dag

import (
	"fmt"

	"github.com/tideway-scheduler/tideway/models"
)

// Position is a place in a file of the DAG folder. Line and Column start at 1; 0 means unknown.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

func (p Position) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	default:
		return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
}

// Problem is an error or a warning about a file. Its message gives the cause and then the fix.
type Problem struct {
	Position
	Message string `json:"message"`
}

func (p Problem) String() string { return p.Position.String() + ": " + p.Message }

// Definition is a DAG as a format read it, with the places of what only the whole folder can check.
type Definition struct {
	DAG *DAG
	// At is where the DAG's id is written, or else where the DAG begins.
	At Position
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
