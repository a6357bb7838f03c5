// Package why explains why a DAG, a run or a task is not running. It only reads. For open runs it asks a planner that
// it builds from the database, so its answers are the scheduler's own. For finished runs it reads the stored results.
package why

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Explainer answers the questions of one reader.
type Explainer struct {
	Planners  *PlannerCache
	Store     *store.Store
	Languages dag.Languages
	// Visible reports whether the reader may see a project. An answer names nothing of the other projects.
	Visible func(models.ProjectName) bool
	// ShowsDag reports whether the reader may see a DAG that a stored cause or attempt names.
	ShowsDag func(models.DagID) bool
}

const maxReasons = 20

type Answer struct {
	// Summary is Heading followed by the first reason.
	Summary, Heading string
	// Reasons lists the root causes first.
	Reasons []Reason
}

type Reason struct {
	// RunID and Task say which run and task of the DAG the reason is about, if that is narrower than the question.
	RunID models.RunID
	Task  *models.InstanceKey
	// Child is set if the cause lies in the run of a sub-DAG that Task has started.
	Child *models.DagRun
	Text  string
	// Remedy says what a person can do about the cause. It is "" if only waiting helps.
	Remedy string
	Log    []string

	noScheduler bool
}

// sentence returns the text, preceded by the name of the task if the reason has one.
func (r *Reason) sentence() string {
	if r.Task == nil {
		return r.Text
	}
	return "task " + r.Task.Name() + ": " + r.Text
}

// summarise returns an answer whose summary is head followed by the first reason.
func summarise(head string, reasons []Reason) Answer {
	if len(reasons) == 0 {
		return Answer{Summary: head + ".", Heading: head + "."}
	}
	if more := len(reasons) - maxReasons; more > 1 {
		reasons = append(reasons[:maxReasons], Reason{Text: fmt.Sprintf("there are %d more reasons", more), Remedy: "ask about one run or one task to see them"})
	}
	summary := head + ": " + reasons[0].sentence()
	if !slices.Contains([]byte(".?!"), summary[len(summary)-1]) {
		summary += "."
	}
	return Answer{Summary: summary, Heading: head, Reasons: reasons}
}

// firstFew lists the first names, and gives only the number of the rest.
func firstFew[Name ~string](names []Name) string {
	const shown = 5
	return dag.JoinFew(names, shown)
}

// explanation holds the state of one answer while it is worked out.
type explanation struct {
	Explainer
	// snapshot is set by lockPlanner.
	snapshot
	// locked is set while the explanation holds the lock of Planners.
	locked bool
	// subRuns counts the runs of sub-DAGs that have been looked into.
	subRuns int
}
