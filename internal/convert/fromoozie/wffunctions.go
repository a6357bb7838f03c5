package fromoozie

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
)

// function translates the wf: and fs: functions.
func (w *workflowTranslator) function(c el.Call) value {
	switch signature(c) {
	case "wf:id/0":
		w.notef(convert.Changed, "wf:id() is now the id of the run, which has another form and is unique only within its DAG")
		return codef(textKind, "run_id")
	case "wf:name/0":
		if strings.Contains(w.Workflow.Name, "wf:name") {
			return textOf(convert.Literal(w.Workflow.Name))
		}
		return textOf(w.text(w.Workflow.Name))
	case "wf:appPath/0":
		w.notef(convert.Changed, "wf:appPath() still names the original application, and not the converted folder")
		return textOf(convert.Literal(w.Properties.Get(job.WorkflowPath)))
	case "wf:actionData/2":
		node := w.requireUpstream(w.staticArgument(c.Args[0]))
		output := convert.Member(convert.Member("tasks", node)+".outputs", w.staticArgument(c.Args[1]))
		return value{text: convert.Expression(output + ` ?? ""`), isNull: "(" + output + " ?? nil) == nil", output: output}
	case existsCall:
		if w.node.Kind != workflow.Decision {
			return w.unknownFunction(c)
		}
		return w.exists(w.asText(w.value(c.Args[0])))
	case lastErrorCall:
		return w.lastError()
	case errorMessageCall:
		w.notef(convert.Changed, errorMessageChanged)
		return w.ofFailure(c.Args[0], func(node convert.Text) convert.Text { return convert.Concat(node, convert.Literal(" failed")) })
	case "wf:errorCode/1":
		w.notef(convert.Changed, "wf:errorCode is now 1 for every failure")
		return w.ofFailure(c.Args[0], func(convert.Text) convert.Text { return convert.Literal("1") })
	default:
		return w.unknownFunction(c)
	}
}

// requireUpstream returns name. It calls cannotConvert unless the named node leads to the current node, since a task
// can read only the results of upstream tasks.
func (w *workflowTranslator) requireUpstream(name string) string {
	if !slices.Contains(w.upstream(), w.Workflow.Node(name)) {
		w.cannotConvert("the result of %s cannot be read, as it does not lead to %s", name, w.node.Name)
	}
	return name
}

const (
	existsCall = "fs:exists/1"
	// lookFunction is the shell function that answers fs:exists. It avoids hdfs dfs -test, whose exit status cannot
	// tell a missing path from a cluster that is down.
	lookFunction = `look() { # Sets the output $1 to whether the path $2 exists.
  found=false
  case $2 in
    /* | file://*) if [ -e "${2#file://}" ]; then found=true; fi ;;
    *) if answer=$(hdfs dfs -ls -d "$2" 2>&1); then found=true; else
         case $answer in *"No such file"*) ;; *) echo "$answer" >&2; exit 1 ;; esac
       fi ;;
  esac
  echo "$1=$found" >> "$TIDEWAY_OUTPUT"
}`
)

// looksUp reports whether a decision calls fs:exists, which a switch cannot evaluate by itself.
func looksUp(node *workflow.Node) bool {
	return slices.ContainsFunc(node.Cases, func(c workflow.Case) bool {
		return slices.ContainsFunc(el.Calls(c.Text), func(call el.Call) bool { return signature(call) == existsCall })
	})
}

// exists translates fs:exists: the decision's lookup task checks the path, and the expression reads that task's output.
func (w *workflowTranslator) exists(uri convert.Text) value {
	if w.hasPattern(uri) {
		return w.cannotConvert("fs:exists is not carried over for a pattern: look for it in a task before this one, and read that task's outputs")
	}
	key := fmt.Sprintf("exists%d", len(w.lookups)+1)
	w.lookups = append(w.lookups, convert.Command(convert.Literal("look"), convert.Literal(key), w.dataPath(uri, w.newResolver(""))))
	return codef(boolKind, `%s.outputs.%s == "true"`, convert.Member("tasks", w.node.Name+lookupSuffix), key)
}

// hasPattern reports whether a path is a glob, as far as that is known before a run.
func (t *translator) hasPattern(uri convert.Text) bool {
	return slices.ContainsFunc(uri, func(part convert.Part) bool {
		byDefault, _ := t.defaultValue(part)
		return strings.ContainsAny(byDefault, "*?[{")
	})
}
