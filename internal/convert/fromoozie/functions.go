package fromoozie

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/conf"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/models"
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
	case "wf:lastErrorNode/0":
		return f.lastError(), true
	case "wf:errorMessage/1":
		f.notef(convert.Changed, "wf:errorMessage now only says which node failed: the reason is in that task's log")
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

// lastError returns the name of the nearest action whose failure has led here, which is null if none has failed.
func (f *flow) lastError() value {
	causes := slices.DeleteFunc(f.upstream(), func(node *workflow.Node) bool {
		return node.Kind != workflow.Action || !f.behind(node.Transitions[1], "")[f.node.Name]
	})
	certain := !f.reachedBy(withoutError)
	if len(causes) == 0 {
		return constant(nil)
	} else if len(causes) == 1 && certain {
		return constant(causes[0].Name)
	}
	var names []string
	for _, node := range causes {
		if names = append(names, strconv.Quote(node.Name)); hasPrepare(node) {
			names = append(names, strconv.Quote(node.Name+prepareSuffix))
		}
	}
	code := fmt.Sprintf(`find([%s], tasks[#].state == %q) ?? ""`, strings.Join(names, ", "), models.TaskFailed)
	if len(names) > len(causes) {
		code = fmt.Sprintf("trimSuffix(%s, %q)", code, prepareSuffix)
	}
	if !certain {
		return orNull(codef(textKind, "%s", code))
	}
	return codef(textKind, "%s", code)
}

// ofFailure words the failure of the node that an expression names, and is null if it has not failed.
func (f *flow) ofFailure(which el.Node, word func(node convert.Text) convert.Text) value {
	if call, isCall := which.(el.Call); isCall && signature(call) == "wf:lastErrorNode/0" {
		last := f.lastError()
		switch {
		case last.kind == nullKind:
			return last
		case last.isNull == "":
			return textOf(word(last.text))
		default:
			return f.choose(last.isNull, constant(nil), textOf(word(last.text)))
		}
	}
	node := f.Workflow.Node(f.earlier(f.name(which)))
	if node == nil || node.Kind != workflow.Action {
		return constant(nil)
	}
	return f.choose(failed(node), textOf(word(convert.Literal(node.Name))), constant(nil))
}

func stateIs(id string, state models.TaskState) string {
	return fmt.Sprintf("%s.state == %q", convert.Member("tasks", id), state)
}

// failed returns the condition that an action has failed by itself.
func failed(node *workflow.Node) string {
	if hasPrepare(node) {
		return stateIs(node.Name, models.TaskFailed) + " || " + stateIs(node.Name+prepareSuffix, models.TaskFailed)
	}
	return stateIs(node.Name, models.TaskFailed)
}
