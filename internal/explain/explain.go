// Package explain answers two questions with the scheduler's own planner: why something is not running, and what
// will run. It only reads.
package explain

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Explainer answers for one reader.
type Explainer struct {
	Desk      *Desk
	Store     *store.Store
	Languages dag.Languages
	// Visible says which projects the answers may name.
	Visible func(models.ProjectName) bool
}

// firstFew lists names, and counts those that would make the list long.
func firstFew[Name ~string](names []Name) string {
	const shown = 5
	return dag.JoinFew(names, shown)
}
