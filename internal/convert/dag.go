// Package convert writes native DAG files for a project of another format. Its subpackages each translate one format
// into the model in dag.go, text.go and value.go. assemble.go, yaml.go and write.go turn that model into a folder, with
// the report of report.go. shell.go quotes commands.
package convert

import (
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// DAG is a DAG file that is to be written. A key whose field is zero is left out.
type DAG struct {
	// Name is the file's name without its extension. It must be valid as an id.
	Name string
	// ID is set by a format whose DAGs start each other, so that their ids do not depend on the folder.
	ID      models.DagID
	Comment string
	// At is the position of the original definition.
	At dag.Position

	// Schedule is a cron or a duration.
	Schedule, Quartz, Timezone    string
	Start, End                    time.Time
	Catchup                       Verbatim
	Paused                        bool
	Overlap                       models.Concurrency
	MaxActiveRuns, MaxActiveTasks int
	Timeout                       time.Duration
	OnFailure                     models.OnFailure
	Sticky                        bool
	Params                        map[string]Param
	Mails                         []Mail
	Tasks                         []*Task
}

// Param is a parameter whose value is text.
type Param struct {
	Name, Default string
	// Required is set for a parameter without a default.
	Required bool
	// Pattern, if set, is a regular expression that every value must match.
	Pattern string
}

// Mail is an email entry under a DAG's "notify" key.
type Mail struct {
	When []models.Event
	To   []string
}

// Webhook is a webhook entry under a task's "notify" key.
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
	// When holds the condition of each dependency that has one.
	When map[models.TaskID]dag.EdgeCondition
	Rule dag.TriggerRule
	// If is the expression that must hold for the task to run, or "".
	If           string
	AllowFailure bool
	Retry        Retry
	Cwd, RunAs   Text
	Env          map[string]Text
	Shell        string
	Run          Text
	Webhooks     []Webhook
	// Kind is the key of a task kind other than run, and Body is the value under that key.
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

// Fail replaces the task with one that prints why it could not be converted, and fails.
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
