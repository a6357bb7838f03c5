package fromoozie

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	lastErrorCall       = "wf:lastErrorNode/0"
	errorMessageCall    = "wf:errorMessage/1"
	errorMessageChanged = "wf:errorMessage now only says which node failed: the reason is in that task's log"
)

// errorSources returns the actions whose failure can lead to the current node, the nearest first.
func (w *workflowTranslator) errorSources() []*workflow.Node {
	return slices.DeleteFunc(w.upstream(), func(node *workflow.Node) bool {
		return node.Kind != workflow.Action || !w.downstream(node.Transitions[1], "")[w.node.Name]
	})
}

// firstFailed returns an expression that gives the id of the first failed task among actions, or nil if none failed.
func firstFailed(actions []*workflow.Node) string {
	var ids []string
	for _, node := range actions {
		if ids = append(ids, strconv.Quote(node.Name)); hasPrepare(node) {
			ids = append(ids, strconv.Quote(node.Name+prepareSuffix))
		}
	}
	return fmt.Sprintf(`find([%s], tasks[#].state == %q)`, strings.Join(ids, ", "), models.TaskFailed)
}

// lastError translates wf:lastErrorNode: the name of the nearest action whose failure led here, or null if none has failed.
func (w *workflowTranslator) lastError() value {
	causes, certain := w.errorSources(), !w.reachedBy(withoutError)
	if len(causes) == 0 {
		return constant(nil)
	} else if len(causes) == 1 && certain {
		return constant(causes[0].Name)
	}
	code := firstFailed(causes) + ` ?? ""`
	if slices.ContainsFunc(causes, hasPrepare) {
		code = fmt.Sprintf("trimSuffix(%s, %q)", code, prepareSuffix)
	}
	if !certain {
		return orNull(codef(textKind, "%s", code))
	}
	return codef(textKind, "%s", code)
}

// messageText translates text that people read, such as a kill's message. There the common
// wf:errorMessage(wf:lastErrorNode()) gets a shorter translation, which is never null.
func (w *workflowTranslator) messageText(written string) (text convert.Text) {
	for _, part := range w.parse(written) {
		call, _ := part.Node.(el.Call)
		if signature(call) != errorMessageCall || !isCall(call.Args[0], lastErrorCall) || !w.lastError().text.Has(convert.ExpressionPart) {
			text = convert.Concat(text, w.part(part))
			continue
		}
		w.notef(convert.Changed, errorMessageChanged)
		text = convert.Concat(text, convert.Expression(firstFailed(w.errorSources())+` ?? "no task"`), convert.Literal(" failed"))
	}
	return text
}

// ofFailure translates a call such as wf:errorCode(which), whose result is null unless the node named by which has
// failed. word builds the result from the name of the failed node.
func (w *workflowTranslator) ofFailure(which el.Node, word func(node convert.Text) convert.Text) value {
	if isCall(which, lastErrorCall) {
		switch last := w.lastError(); {
		case last.kind == nullKind:
			return last
		case last.isNull == "":
			return textOf(word(last.text))
		default:
			return w.choose(last.isNull, constant(nil), textOf(word(last.text)))
		}
	}
	node := w.Workflow.Node(w.requireUpstream(w.staticArgument(which)))
	if node == nil || node.Kind != workflow.Action {
		return constant(nil)
	}
	return w.choose(failed(node), textOf(word(convert.Literal(node.Name))), constant(nil))
}

func stateIs(id string, state models.TaskState) string {
	return fmt.Sprintf("%s.state == %q", convert.Member("tasks", id), state)
}

// failed returns the condition that an action itself, or its <prepare>, has failed.
func failed(node *workflow.Node) string {
	if hasPrepare(node) {
		return stateIs(node.Name, models.TaskFailed) + " || " + stateIs(node.Name+prepareSuffix, models.TaskFailed)
	}
	return stateIs(node.Name, models.TaskFailed)
}
