package yaml

import (
	"fmt"
	"slices"
	"strings"
)

// The functions here advise on a key that is no misspelling, but belongs elsewhere or to Airflow.

func strayInDAG(r *reader, name string) string {
	switch {
	case name == "fail_fast" || name == "fail_stop":
		return "write on_failure: cancel"
	case isPersonal(name):
		return `it is a key of a task: move it to one under "tasks"`
	case r.taskKeys.has(name):
		return `it is a key of a task: move it to one, or under "defaults" for all`
	default:
		return strayAnywhere(name)
	}
}

func strayInTask(r *reader, name string) string {
	switch name {
	case "task_id", "id", "name":
		return `a task's id is its key under "tasks": remove it`
	case "operator", "type", "python_callable":
		return fmt.Sprintf(`a task says what it does with one of %s, as in "run: python3 job.py"`, strings.Join(kindKeys, ", "))
	case "params":
		return `parameters belong to the DAG: move it to the top level, or under "dag" to give them to another DAG`
	case "pool_slots":
		return "write pool: {NAME: SLOTS}"
	case "soft_fail":
		return "write on_timeout: skip"
	case "mode", "deferrable":
		return "a wait never holds a worker between checks: remove it"
	case "append_env":
		return "env always adds to the worker's environment: remove it"
	case "do_xcom_push", "outputs":
		return "a task sets outputs by writing key=value lines to the file $TIDEWAY_OUTPUT"
	case "args", "arguments":
		return "write run: [PROGRAM, ARGUMENT, ...]"
	}
	switch {
	case r.dagKeys.has(name):
		return "it is a key of the DAG: move it to the top level"
	case waitKeys.has(name):
		return `it is a key of a wait: indent it under "wait"`
	default:
		return strayAnywhere(name)
	}
}

// strayBesideKind advises within the mapping of a task's kind.
func strayBesideKind(r *reader, name string) string {
	if name == "execution_delta" {
		return `write "offset", with the opposite sign: -1h is an hour earlier`
	}
	if ours := r.taskKeys.translate(name); ours == "every" || ours == "timeout" {
		return fmt.Sprintf("Tideway calls it %q, and it is a key of the task: move it out, beside depends_on", ours)
	}
	if r.taskKeys.has(name) && !slices.Contains(kindKeys, name) {
		return "it is a key of the task: move it out, beside depends_on"
	}
	return ""
}

func strayInSchedule(r *reader, name string) string {
	switch {
	case name == "cron" || name == "every" || name == "interval":
		return `write the value directly after "schedule:"`
	case r.dagKeys.has(name):
		return "it is a key of the DAG: move it to the top level"
	default:
		return ""
	}
}

func strayInParam(_ *reader, name string) string {
	if name == "required" {
		return "a parameter is required when it has no default: remove it"
	}
	return ""
}

func strayAnywhere(name string) string {
	switch {
	case strings.HasPrefix(name, "x-"):
		return "keys that start with x- are only ignored at the top level: move it there"
	case strings.HasSuffix(name, "_callback") || strings.HasPrefix(name, "email_on_"):
		return "to act on a result, add a task with a trigger_rule such as one_failed"
	default:
		return ""
	}
}
