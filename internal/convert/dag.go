// Package convert writes native DAG files for a project of another format. It has what all formats share: the model
// of a file, shell quoting, the report and the folder that is written. A package below it translates each format.
package convert

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// DAG is a DAG file that is to be written. A key whose field is zero is left out.
type DAG struct {
	// Name is what the file is called after. It must be fit for an id.
	Name string
	// ID is for a format whose DAGs name each other, which must then work from any folder.
	ID      models.DagID
	Comment string
	// At is where the original begins.
	At dag.Position

	// Schedule is a cron or a duration.
	Schedule, Quartz, Timezone    string
	Start, End                    time.Time
	Catchup                       Verbatim
	Paused                        bool
	Overlap                       dag.Overlap
	MaxActiveRuns, MaxActiveTasks int
	Timeout                       time.Duration
	OnFailure                     dag.FailurePolicy
	Sticky                        bool
	Params                        map[string]Param
	Mails                         []Mail
	Tasks                         []*Task
}

// Param is a parameter whose value is text.
type Param struct {
	Name, Default string
	// Required is set for one without a default.
	Required bool
	// Pattern, if there is one, is what each value must match.
	Pattern string
}

// Mail is an entry of notify.
type Mail struct {
	When []models.Event
	To   []string
}

// Webhook is an entry of a task's notify.
type Webhook struct {
	When      []models.Event
	Method    string
	URL, Body Text
	Headers   map[string]Text
}

// Task is a task of a DAG. Without Run or Kind it does nothing.
type Task struct {
	ID             models.TaskID
	Comment, Group string
	DependsOn      []models.TaskID
	// When has the conditions of those edges that have one.
	When map[models.TaskID]dag.EdgeCondition
	Rule dag.TriggerRule
	// If is an expression.
	If           string
	AllowFailure bool
	Retry        Retry
	Cwd, RunAs   Text
	Env          map[string]Text
	Shell        string
	Run          Text
	Webhooks     []Webhook
	// Kind is the key of any kind but run, and Body its value.
	Kind    string
	Body    Value
	Message Text
	ForEach List
	Timeout time.Duration
}

// Retry says how a task is repeated after a failure.
type Retry struct {
	Limit int
	Delay time.Duration
	// Backoff doubles the delay after each failure.
	Backoff bool
}

// Fail makes the task one that says why it could not be converted, and fails.
func (t *Task) Fail(why string) {
	*t = Task{
		ID: t.ID, Comment: "This could not be converted: write what it should run.", Group: t.Group, DependsOn: t.DependsOn, Rule: t.Rule, If: t.If,
		Run: Concat(Literal("echo "), Word(Literal("Not converted: "+singleLine(why))), Literal(" >&2\nexit 1")),
	}
}

// Reachable returns from and everything that next leads to from there, both in breadth-first order and as a set.
func Reachable[T comparable](from []T, next func(T) []T) (order []T, set map[T]bool) {
	set = map[T]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if at := queue[0]; !set[at] {
			set[at], order, queue = true, append(order, at), append(queue, next(at)...)
		}
	}
	return order, set
}
