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

// function translates the calls that only a workflow has.
func (f *flow) function(c el.Call) (value, bool) {
	switch signature(c) {
	case "wf:id/0":
		f.notef(convert.Changed, "wf:id() is now the id of the run, which has another form and is unique only within its DAG")
		return codef(textKind, "run_id"), true
	case "wf:name/0":
		if strings.Contains(f.Workflow.Name, "wf:name") {
			return textOf(convert.Literal(f.Workflow.Name)), true
		}
		return textOf(f.text(f.Workflow.Name)), true
	case "wf:appPath/0":
		f.notef(convert.Changed, "wf:appPath() still names the original application, and not the converted folder")
		return textOf(convert.Literal(f.Properties.Get(job.WorkflowPath))), true
	case "wf:actionData/2":
		node := f.earlier(f.name(c.Args[0]))
		output := convert.Member(convert.Member("tasks", node)+".outputs", f.name(c.Args[1]))
		return value{text: convert.Expression(output + ` ?? ""`), isNull: "(" + output + " ?? nil) == nil", output: output}, true
	case existsCall:
		if f.node.Kind != workflow.Decision {
			return value{}, false
		}
		return f.exists(f.asText(f.value(c.Args[0]))), true
	case lastErrorCall:
		return f.lastError(), true
	case errorMessageCall:
		f.notef(convert.Changed, errorMessageChanged)
		return f.ofFailure(c.Args[0], func(node convert.Text) convert.Text { return convert.Concat(node, convert.Literal(" failed")) }), true
	case "wf:errorCode/1":
		f.notef(convert.Changed, "wf:errorCode is now 1 for every failure")
		return f.ofFailure(c.Args[0], func(convert.Text) convert.Text { return convert.Literal("1") }), true
	default:
		return value{}, false
	}
}

// earlier checks that a node's result can be read here.
func (f *flow) earlier(name string) string {
	if !slices.Contains(f.upstream(), f.Workflow.Node(name)) {
		f.refuse("the result of %s cannot be read, as it does not lead to %s", name, f.node.Name)
	}
	return name
}

const (
	existsCall = "fs:exists/1"
	// lookScript does not use hdfs dfs -test, whose status is the same for a missing path and for a cluster that is down.
	lookScript = `look() { # Sets the output $1 to whether the path $2 exists.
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

// looksUp reports whether a decision asks for files, which a switch cannot do by itself.
func looksUp(node *workflow.Node) bool {
	for _, c := range node.Cases {
		if template, err := el.Parse(c.Text); err == nil {
			if slices.ContainsFunc(slices.Collect(template.Calls()), func(call el.Call) bool { return signature(call) == existsCall }) {
				return true
			}
		}
	}
	return false
}

// exists has the task before a decision look for a path, and reads its answer.
func (f *flow) exists(uri convert.Text) value {
	if f.hasPattern(uri) {
		return f.refuse("fs:exists is not carried over for a pattern: look for it in a task before this one, and read that task's outputs")
	}
	key := fmt.Sprintf("exists%d", len(f.lookups)+1)
	f.lookups = append(f.lookups, convert.Command(convert.Literal("look"), convert.Literal(key), f.dataPath(uri, f.system(""))))
	return codef(boolKind, `%s.outputs.%s == "true"`, convert.Member("tasks", f.node.Name+lookupSuffix), key)
}

func (f *flow) lookupScript() convert.Text {
	return convert.Join(append([]convert.Text{convert.Literal(lookScript)}, f.lookups...), "\n")
}

// hasPattern reports whether a path is a glob, as far as that is known before a run.
func (u *unit) hasPattern(uri convert.Text) bool {
	return slices.ContainsFunc(uri, func(part convert.Part) bool {
		usual, _ := u.usual(part)
		return strings.ContainsAny(usual, "*?[{")
	})
}
