package yaml

import (
	"fmt"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

const defaultWaitTimeout = 7 * 24 * time.Hour

// waitDraft collects the keys under `wait`, until checkWait has checked that they fit together.
type waitDraft struct {
	dag.Wait
	settle   time.Duration
	check    []dag.Command
	target   dag.Target
	targetAt *node
}

func (w *waitDraft) setCheck(c dag.Command) { w.check = []dag.Command{c} }

var (
	// waitKinds are the keys that say what to wait for. The first four, checkedKinds, need a process on a worker.
	waitKinds    = []string{"file", "command", "http", "sql", "until", "delay", "dag", "approval"}
	checkedKinds = waitKinds[:4]
	targetKeys   = []string{"task", "offset", "match", "fail_fast", "if_skipped"}

	waitKeys = newTable("wait", adviseInKind,
		define("file", "A path or glob that must exist.", simpleStep(dag.FileStep, "path", globTemplate(globLeaf)), (*waitDraft).setCheck).calledElsewhere("filepath", "path"),
		define("settle", "With file: how long each match must have been unchanged.", durationFrom(0),
			func(w *waitDraft, v time.Duration) { w.settle = v }),
		define("command", "A script or argument list that must exit with 0.", commandForm,
			(*waitDraft).setCheck).calledElsewhere("run", "bash_command"),
		define("http", "A request that must succeed.", httpStep, (*waitDraft).setCheck).calledElsewhere("url"),
		define("sql", "A query whose first row must be true.", sqlWait, (*waitDraft).setCheck),
		define("until", "A date, a time, or a time of day.", inPlanner(ifFixed(textTemplate, checked("a date or a time of day", checkUntil))),
			func(w *waitDraft, v dag.Expr) { w.Until = v }).calledElsewhere("target_time", "time"),
		define("delay", "A duration, counted from when the task starts.", inPlanner(ifFixed(textTemplate, durationFrom(0))),
			func(w *waitDraft, v dag.Expr) { w.Delay = v }).calledElsewhere("delta", "sleep"),
		define("dag", "Another DAG, whose run must succeed.", withPlace(dagID),
			func(w *waitDraft, v placed[models.DagID]) { w.target.ID, w.targetAt = v.value, v.node }).calledElsewhere("external_dag_id"),
		define("task", "With dag: the one task to wait for.", taskID,
			func(w *waitDraft, v models.TaskID) { w.target.Task = v }).calledElsewhere("external_task_id"),
		define("offset", "With dag: a duration that is added to our logical date.", checked(duration.expected, timetable.ParseCalendarDuration),
			func(w *waitDraft, v timetable.CalendarDuration) { w.target.Offset = v }),
		define("match", "With dag: which of its runs count.", oneOf([]choice[dag.Match]{
			{"exact", dag.MatchExact}, {"latest", dag.MatchLatest}, {"interval", dag.MatchInterval},
		}), func(w *waitDraft, v dag.Match) { w.target.Match = v }),
		define("fail_fast", "With dag: whether its failure fails the wait.", boolean,
			func(w *waitDraft, v bool) { w.target.FailFast = v }),
		define("if_skipped", "With dag: what becomes of the wait when its target was skipped. skip by default.", oneOf([]choice[dag.IfSkipped]{
			{"skip", dag.SkipIfSkipped}, {"pass", dag.PassIfSkipped}, {"fail", dag.FailIfSkipped},
		}), func(w *waitDraft, v dag.IfSkipped) { w.target.IfSkipped = v }),
		define("approval", "A person's approval.", approvalForm,
			func(w *waitDraft, v dag.Approval) { w.Approval = &v }),
	)

	waitForm = refine(object(`a mapping that says what to wait for, as in "delay: 5m"`, waitKeys), checkWait)

	approvalMessage = inPlanner(textTemplate)
	approvalForm    = either("true, a message, or a mapping with message and approvers",
		refine(approvalMessage, shortApproval),
		object("", newTable("approval", adviseInKind,
			define("message", "The question that is shown.", approvalMessage,
				func(a *dag.Approval, v dag.Expr) { a.Message = v }),
			define("approvers", "The users or groups who may answer. By default all who may operate the DAG.", listOf("a list of users or groups", nonBlank(text)),
				func(a *dag.Approval, v []string) { a.Approvers = distinct(v) }).calledElsewhere("users", "assigned_users"),
		)))
)

func shortApproval(r *reader, f field, message dag.Expr) dag.Approval {
	truth, isBool := parseBool(f.text)
	if !isBool {
		return dag.Approval{Message: message}
	}
	if !truth {
		r.errorf(f.node, "approval cannot be %s: remove the wait, or give the task an if", f.describe())
	}
	return dag.Approval{}
}

func checkUntil(text string) (string, error) {
	if _, ok := timetable.ParseTimeOfDay(text); ok {
		return text, nil
	}
	_, _, err := timetable.ParseDate(text, time.UTC)
	if err != nil && !strings.Contains(text, "-") {
		err = fmt.Errorf("%.40q is not a time of day or a date: write it like 06:30, 18:00:00 or 2026-01-31 06:30", text)
	}
	return text, err
}

func checkWait(r *reader, f field, w waitDraft) waitDraft {
	kind := r.exclusive(f.node, waitKinds, "a task waits for one thing, so make a task for each")
	if kind == "file" && len(w.check) > 0 && f.given("settle") != nil {
		setInput(w.check[0].Step, "settle", dag.Literal(timetable.FormatDuration(w.settle)))
	} else if f.given("settle") != nil {
		r.errorf(f.key("settle"), `"settle" belongs to a wait for a "file": remove it`)
	}
	switch {
	case kind == "dag":
		w.Dag = &w.target
		return w
	case kind == "" && f.get("approval") != nil:
		w.Approval = &dag.Approval{}
	case kind == "":
		r.errorf(f.node, "wait does not say what to wait for: add one of %s", dag.Join(waitKinds))
		return w
	}
	for _, name := range targetKeys {
		if f.given(name) != nil {
			r.errorf(f.key(name), `%q belongs to a wait for a "dag": remove it`, name)
		}
	}
	return w
}

func (t *taskDraft) setWait(w waitDraft) {
	wait := w.Wait
	wait.Every = defaultEvery
	t.Wait, t.Commands, t.targetAt = &wait, w.check, w.targetAt
	// A wait for a time gets no default timeout, since it ends by itself and a timeout could only cut it short.
	if t.Kind() != dag.TimeWait {
		t.Timeout = defaultWaitTimeout
	}
}
