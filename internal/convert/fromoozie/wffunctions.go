package fromoozie

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/conf"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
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
		return textOf(convert.Literal(f.Properties.Get(conf.WorkflowPath))), true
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
