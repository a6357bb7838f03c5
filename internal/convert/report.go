package convert

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Report says what came of a project.
type Report struct {
	Dags []Written `json:"dags"`
	// Copied and Replaced are the project's files: those that are taken along, and those that the DAGs stand for.
	Copied   []string `json:"copied"`
	Replaced []string `json:"replaced"`
	Notes    []Note   `json:"notes"`
	// Errors keep anything from being written.
	Errors []dag.Problem `json:"errors"`
}

// NewReport returns a report whose lists are empty, and not null in JSON.
func NewReport() *Report {
	return &Report{Dags: []Written{}, Copied: []string{}, Replaced: []string{}, Notes: []Note{}, Errors: []dag.Problem{}}
}

// Written is a DAG file in the new folder.
type Written struct {
	File  string `json:"file"`
	Tasks int    `json:"tasks"`
}

// Note is something at a place in the project that was not carried over as it is.
type Note struct {
	dag.Problem
	Kind NoteKind `json:"kind"`
}

// NoteKind says what a note means for a run.
type NoteKind string

// The kinds of notes.
const (
	// Fails is for a task that fails until someone has written it.
	Fails NoteKind = "fails"
	// Dropped is for something that no longer happens.
	Dropped NoteKind = "dropped"
	// Changed is for something that is carried over, and may behave otherwise.
	Changed NoteKind = "changed"
	// Warning is for something that was amiss before, and is kept.
	Warning NoteKind = "warning"
)

// Notef returns a note.
func Notef(kind NoteKind, at dag.Position, format string, args ...any) Note {
	return Note{Kind: kind, Problem: dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)}}
}

// sortNotes also drops repeats, which a job has that is in several flows.
func sortNotes(notes []Note) []Note {
	slices.SortFunc(notes, func(a, b Note) int { return dag.CompareProblems(a.Problem, b.Problem) })
	return slices.Compact(notes)
}
