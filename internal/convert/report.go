package convert

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Report is the outcome of a conversion.
type Report struct {
	Dags []Written `json:"dags"`
	// Copied lists the project's files that were copied, and Replaced those that the DAG files replace.
	Copied   []string `json:"copied"`
	Replaced []string `json:"replaced"`
	Notes    []Note   `json:"notes"`
	// If there are Errors, nothing is written.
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

// Note points at something in the project that was not carried over unchanged.
type Note struct {
	dag.Problem
	Kind NoteKind `json:"kind"`
}

// NoteKind says what a note means for a run.
type NoteKind string

const (
	// Fails marks a task that could not be converted, and that fails until the user writes it.
	Fails NoteKind = "fails"
	// Dropped marks something that the original does and the converted DAG does not.
	Dropped NoteKind = "dropped"
	// Changed marks something that was converted, but may behave differently.
	Changed NoteKind = "changed"
	// Warning marks a likely mistake that the conversion keeps, such as a missing file.
	Warning NoteKind = "warning"
)

func Notef(kind NoteKind, at dag.Position, format string, args ...any) Note {
	return Note{Kind: kind, Problem: dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)}}
}

// sortNotes sorts notes and drops the duplicates that a job in several flows causes.
func sortNotes(notes []Note) []Note {
	slices.SortFunc(notes, func(a, b Note) int { return dag.CompareProblems(a.Problem, b.Problem) })
	return slices.Compact(notes)
}
