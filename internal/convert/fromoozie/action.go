package fromoozie

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// actionTranslator translates one action of a workflow.
type actionTranslator struct {
	*workflowTranslator
	task     *convert.Task
	body     *xmltree.Element
	resolver files.Resolver
}

// writers maps each type of action to the method that fills in its task.
var writers = map[string]func(*actionTranslator){
	"shell": (*actionTranslator).shell, "ssh": (*actionTranslator).ssh, "java": (*actionTranslator).java,
	"spark": (*actionTranslator).spark, "hive": (*actionTranslator).hive, "hive2": (*actionTranslator).hive,
	"pig": (*actionTranslator).pig, "sqoop": (*actionTranslator).sqoop, "map-reduce": (*actionTranslator).mapReduce, "distcp": (*actionTranslator).distcp,
	"fs": (*actionTranslator).fs, "email": (*actionTranslator).email, subWorkflow: (*actionTranslator).subWorkflow,
}

// writeAction fills in the task of the current action, and returns the operations of its <prepare>.
func (w *workflowTranslator) writeAction(task *convert.Task) (prepare convert.Value) {
	node := w.node
	write := writers[node.Type]
	if write == nil {
		w.cannotConvert("no kind of task does what <%s> does: write a script", node.Type)
		return nil
	}
	retry := w.DAG.Tasks[slices.IndexFunc(w.DAG.Tasks, func(t dag.Task) bool { return t.ID == task.ID })].Retry
	if retry.Limit > 0 {
		task.Retry = convert.Retry{Limit: retry.Limit, Delay: retry.Delay, Backoff: retry.Backoff > 1}
	}
	if strings.Contains(node.RetryMax+node.RetryInterval+node.RetryPolicy, "${") {
		w.notef(convert.Changed, "the retries no longer follow a property, and are %d", retry.Limit)
	}
	if w.dropSLA(node.SLA); node.Cred != "" {
		w.notef(convert.Dropped, "the credentials %s are not fetched: the worker's own ticket is used", node.Cred)
	}
	a := &actionTranslator{workflowTranslator: w, task: task, body: node.Body}
	// nameNode stays empty if its value is known only during a run.
	nameNode, _ := el.Evaluate(a.nameNode(), new(el.WorkflowJob{Properties: w.Properties}).Env(nil))
	a.resolver = w.newResolver(nameNode)
	if write(a); !hasPrepare(node) {
		return nil
	}
	if w.at = node.Body.Child("prepare").At; retry.Limit > 0 {
		w.notef(convert.Changed, "<prepare> is now a task of its own, and is not repeated before a retry")
	}
	return a.operations(node.Body.Child("prepare"))
}

func (a *actionTranslator) nameNode() string {
	return cmp.Or(a.body.TextOf("name-node"), a.Workflow.Global.TextOf("name-node"))
}

// setKind sets the task's kind, and makes it start in the application's folder.
func (a *actionTranslator) setKind(kind string, body convert.Fields) {
	if a.task.Kind, a.task.Body = kind, keepToolPaths(body); path.Dir(a.File) != "." {
		a.task.Cwd = convert.Literal(path.Dir(a.File))
	}
}

// childTexts translates the text of each child with any of these names.
func (a *actionTranslator) childTexts(parent *xmltree.Element, names ...string) (texts []convert.Text) {
	for _, e := range parent.All(names...) {
		a.at = e.At
		texts = append(texts, a.text(e.Text))
	}
	return texts
}

func (a *actionTranslator) childText(name string) convert.Text {
	return convert.Concat(a.childTexts(a.body, name)...)
}

func (a *actionTranslator) evaluateChild(parent *xmltree.Element, name string) string {
	a.moveTo(parent.Child(name))
	return a.evaluateNow(parent.TextOf(name))
}

// pairs translates children of the form NAME=VALUE.
func (a *actionTranslator) pairs(name string) map[string]convert.Text {
	pairs := map[string]convert.Text{}
	for _, e := range a.body.All(name) {
		a.at = e.At
		key, rest, found := strings.Cut(e.Text, "=")
		if found && strings.Count(key, "${") == strings.Count(key, "}") {
			pairs[a.evaluateNow(key)] = a.text(rest)
		} else if key, rest, found = strings.Cut(a.evaluateNow(e.Text), "="); found {
			pairs[key] = convert.Literal(rest)
		} else {
			a.cannotConvert("<%s> is not NAME=VALUE", name)
		}
	}
	return pairs
}

func fieldsOf(byName map[string]convert.Text) (fields convert.Fields) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		fields = fields.With(name, byName[name])
	}
	return fields
}

func (a *actionTranslator) email() {
	content := "body"
	if strings.HasPrefix(strings.ToLower(a.evaluateChild(a.body, "content_type")), "text/html") {
		content = "html"
	}
	var attachments convert.List
	if a.body.TextOf("attachment") != "" {
		for _, uri := range a.words(func(text string) ([]string, error) { return atSpaces(strings.ReplaceAll(text, ",", " ")) }, "attachment") {
			file := a.dataPath(uri, a.resolver)
			if len(file) > 0 && (file[0].Kind != convert.LiteralPart || files.HasScheme(file[0].Source)) {
				a.cannotConvert("the step email attaches only local files: fetch the attachment first, or map its path with --oozie-paths")
			}
			attachments = append(attachments, literalPath(file))
		}
	}
	prose := func(name string) convert.Text {
		a.moveTo(a.body.Child(name))
		return a.messageText(a.body.TextOf(name))
	}
	a.task.Kind, a.task.Body = "email", convert.Fields{}.With("to", a.childText("to")).With("cc", a.childText("cc")).With("bcc", a.childText("bcc")).
		With("subject", prose("subject")).With(content, prose("body")).With("attach", attachments)
}

// words splits the text of the named children into arguments. A parameter whose default is not a single word is
// replaced by that default before splitting. Any other expression stays within its argument.
func (a *actionTranslator) words(split func(string) ([]string, error), names ...string) (words []convert.Text) {
	// NUL marks where a value goes, since XML cannot hold that character.
	const marker = "\x00"
	var line strings.Builder
	var values convert.Text
	for _, part := range convert.Join(a.childTexts(a.body, names...), " ") {
		byDefault, known := a.defaultValue(part)
		if part.Kind == convert.LiteralPart || known && (byDefault == "" || strings.HasPrefix(byDefault, "-") || strings.ContainsAny(byDefault, " \t\n\"'\\")) {
			line.WriteString(byDefault)
			continue
		}
		if values = append(values, part); !known {
			a.notef(convert.Changed, "a value in <%s> is no longer split into arguments", names[0])
		}
		line.WriteString(marker)
	}
	cut, err := split(line.String())
	if err != nil || strings.Count(line.String(), marker) != len(values) {
		a.cannotConvert("<%s> cannot be split into arguments: check its quotes", names[0])
		return nil
	}
	for _, word := range cut {
		var text convert.Text
		for i, piece := range strings.Split(word, marker) {
			if i > 0 {
				text, values = append(text, values[0]), values[1:]
			}
			text = convert.Concat(text, convert.Literal(piece))
		}
		words = append(words, text)
	}
	return words
}

func atSpaces(text string) ([]string, error) { return strings.Fields(text), nil }
