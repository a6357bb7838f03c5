package yaml

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/models"
)

// The functions in this file advise on an unknown key that is not a misspelling: it belongs in another mapping, or
// comes from Airflow. Each returns "" if it has no advice.

func adviseInDAG(r *reader, name string) string {
	switch {
	case name == "fail_fast" || name == "fail_stop":
		return "write on_failure: cancel"
	case name == "email":
		return "write notify: {email: ADDRESS} to be told of failures, or move it to a task that sends a mail"
	case cannotBeDefault(name):
		return `it is a key of a task: move it to one under "tasks"`
	case r.taskKeys.has(name):
		return `it is a key of a task: move it to one, or under "defaults" for all`
	default:
		return adviseAnywhere(name)
	}
}

func adviseInTask(r *reader, name string) string {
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
		return adviseAnywhere(name)
	}
}

// adviseInKind advises on a key in the mapping of a task's kind, such as the mapping under "sql".
func adviseInKind(r *reader, name string) string {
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

func adviseInSchedule(r *reader, name string) string {
	switch {
	case name == "cron" || name == "every" || name == "interval":
		return `write the value directly after "schedule:"`
	case r.dagKeys.has(name):
		return "it is a key of the DAG: move it to the top level"
	default:
		return ""
	}
}

func adviseInParam(_ *reader, name string) string {
	if name == "required" {
		return "a parameter is required when it has no default: remove it"
	}
	return ""
}

// eventIn returns the event that an Airflow key, such as on_retry_callback, is about.
func eventIn(name string) models.Event {
	for _, event := range models.Events() {
		if strings.Contains(strings.Replace(name, "execute", "start", 1), string(event)) {
			return event
		}
	}
	return models.EventFailure
}

func adviseAnywhere(name string) string {
	switch {
	case strings.HasPrefix(name, "x-"):
		return "keys that start with x- are only ignored at the top level: move it there"
	case name == "sla" || name == "sla_miss_callback":
		return `give the DAG a "deadline", and write notify: {when: deadline, email: ADDRESS}`
	case strings.HasPrefix(name, "email_on_"):
		return fmt.Sprintf("write notify: {when: %s, email: ADDRESS}", eventIn(name))
	case strings.HasSuffix(name, "_callback"):
		return fmt.Sprintf("to send a message, write notify: {when: %s, webhook: URL}, or email or slack; "+
			"to run code, add a task with a trigger_rule such as one_failed", eventIn(name))
	default:
		return ""
	}
}
