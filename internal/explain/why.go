package explain

import (
	"fmt"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// maxReasons bounds one answer.
const maxReasons = 20

// Why says why something is not running.
type Why struct {
	Summary string
	// Reasons has the root causes first.
	Reasons []Reason
}

// Reason is one cause.
type Reason struct {
	// RunID and Task say what it is about, when that is narrower than what was asked about. They are always of that DAG.
	RunID models.RunID
	Task  *models.InstanceKey
	// Child is the sub-DAG's run, started by Task, in which the cause lies.
	Child *models.DagRun
	Text  string
	// Release is "" if only time will release it.
	Release string
	Log     []string
}

// sentence returns the text with the task that it is about.
func (r *Reason) sentence() string {
	if r.Task == nil {
		return r.Text
	}
	return "task " + plan.InstanceName(*r.Task) + ": " + r.Text
}

// summarise returns reasons under a head, which it ends with the first of them.
func summarise(head string, reasons []Reason) Why {
	if len(reasons) == 0 {
		return Why{Summary: head + "."}
	}
	if more := len(reasons) - maxReasons; more > 1 {
		reasons = append(reasons[:maxReasons], Reason{Text: fmt.Sprintf("there are %d more reasons", more), Release: "ask about one run or one task to see them"})
	}
	summary := head + ": " + reasons[0].sentence()
	if !slices.Contains([]byte(".?!"), summary[len(summary)-1]) {
		summary += "."
	}
	return Why{Summary: summary, Reasons: reasons}
}
