package dag

import (
	"cmp"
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

// CompareProblems orders problems by their place, and then by their message.
func CompareProblems(a, b Problem) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
}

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

// ProjectFormat is a file format in which the files of a whole project define its DAGs together.
type ProjectFormat interface {
	// Name is the Syntax of its DAGs.
	Name() string
	// Marks reports whether a file with this slash-separated path makes the project that it lies in one of this format.
	// If the name does not tell, head gives the first HeadSize bytes.
	Marks(path string, head func() []byte) bool
	// Defines reports whether Read needs a file. It needs every mark.
	Defines(path string) bool
	// Read compiles a project. With any error there are no definitions.
	Read(project ProjectFiles) Parsed
}

// HeadSize is how much of a file may decide whether it is a mark.
const HeadSize = 16 << 10

// MaxProjectFileSize is how much of a file a ProjectFormat needs. It refuses one that is longer.
const MaxProjectFileSize = 4 << 20

// ProjectFiles is a project as a ProjectFormat is given it. Paths, also those of positions, lie within the project.
type ProjectFiles struct {
	Name models.ProjectName
	// Upload is nil for a project of the DAG folder.
	Upload *models.Upload
	// Dir is the absolute path of its folder or zip file in the DAG folder. It is empty for an upload, and no part of a DAG.
	Dir string
	// Named is set if someone has named the project itself, and not a folder of projects.
	Named bool
	// Files are those that the format Defines.
	Files []File
}

// File is a file of a project.
type File struct {
	Path    string
	Content []byte
}
