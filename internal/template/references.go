package template

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// TaskReferences returns the tasks that e names, sorted. It cannot see an id that is computed, or one in a file.
func TaskReferences(e dag.Expr) []models.TaskID { return references(e, useTaskState, useTaskOutputs) }

// OutputReferences returns the tasks whose outputs e reads, sorted.
func OutputReferences(e dag.Expr) []models.TaskID { return references(e, useTaskOutputs) }

func references(e dag.Expr, kinds ...useKind) (ids []models.TaskID) {
	for _, h := range programOf(e).holes {
		for _, u := range h.uses {
			if slices.Contains(kinds, u.kind) {
				ids = append(ids, models.TaskID(u.name))
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Lookup is a secret or a variable without which an expression fails.
type Lookup struct {
	IsSecret bool
	Name     string
	// Offset counts bytes from the start of the source.
	Offset int
}

// Lookups returns the secrets and variables that e names with no default. It leaves out those that stand behind a
// condition or are a default themselves, since they may never be read.
func Lookups(e dag.Expr) (lookups []Lookup) {
	for _, h := range programOf(e).holes {
		for _, u := range h.uses {
			if u.kind != useSecret && u.kind != useVariable || u.optional || u.name == "" {
				continue
			}
			at := byteOffset(h.source, u.position)
			comesBefore := func(operator string) bool { return strings.Contains(h.source[:at], operator) }
			if !slices.ContainsFunc([]string{"?", "&&", "||", " and ", " or ", "if "}, comesBefore) {
				lookups = append(lookups, Lookup{IsSecret: u.kind == useSecret, Name: u.name, Offset: h.sourceAt + at})
			}
		}
	}
	return lookups
}
