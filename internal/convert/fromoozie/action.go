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

// actionTranslator is an action while it is translated.
type actionTranslator struct {
	*flow
	task   *convert.Task
	body   *xmltree.Element
	system files.System
}

var writers = map[string]func(*actionTranslator){
	"shell": (*actionTranslator).shell, "ssh": (*actionTranslator).ssh, "java": (*actionTranslator).java, "spark": (*actionTranslator).spark, "hive": (*actionTranslator).hive, "hive2": (*actionTranslator).hive,
	"pig": (*actionTranslator).pig, "sqoop": (*actionTranslator).sqoop, "map-reduce": (*actionTranslator).mapReduce, "distcp": (*actionTranslator).distcp,
	"fs": (*actionTranslator).fs, "email": (*actionTranslator).email, subWorkflow: (*actionTranslator).subWorkflow,
}

func (f *flow) writeAction(task *convert.Task) (prepare convert.Value) {
	node := f.node
	write := writers[node.Type]
	if write == nil {
		f.refuse("no kind of task does what <%s> does: write a script", node.Type)
		return nil
	}
	retry := f.DAG.Tasks[slices.IndexFunc(f.DAG.Tasks, func(t dag.Task) bool { return t.ID == task.ID })].Retry
	if retry.Limit > 0 {
		task.Retry = convert.Retry{Limit: retry.Limit, Delay: retry.Delay, Backoff: retry.Backoff > 1}
	}
	if strings.Contains(node.RetryMax+node.RetryInterval+node.RetryPolicy, "${") {
		f.notef(convert.Changed, "the retries no longer follow a property, and are %d", retry.Limit)
	}
	if f.dropSLA(node.SLA); node.Cred != "" {
		f.notef(convert.Dropped, "the credentials %s are not fetched: the worker's own ticket is used", node.Cred)
	}
	j := &actionTranslator{flow: f, task: task, body: node.Body}
	nameNode, err := el.Evaluate(j.nameNode(), new(el.WorkflowJob{Properties: f.Properties}).Env(nil))
	if err != nil {
		nameNode = ""
	}
	j.system = f.system(nameNode)
	if write(j); !hasPrepare(node) {
		return nil
	}
	if f.at = node.Body.Child("prepare").At; retry.Limit > 0 {
		f.notef(convert.Changed, "<prepare> is now a task of its own, and is not repeated before a retry")
	}
	return j.operations(node.Body.Child("prepare"))
}

func (j *actionTranslator) nameNode() string {
	return cmp.Or(j.body.TextOf("name-node"), j.Workflow.Global.TextOf("name-node"))
}

// is gives the task a kind that starts in the application's folder.
func (j *actionTranslator) is(kind string, body convert.Fields) {
	if j.task.Kind, j.task.Body = kind, keepToolPaths(body); path.Dir(j.File) != "." {
		j.task.Cwd = convert.Literal(path.Dir(j.File))
	}
}

// all translates the children with any of these names.
func (j *actionTranslator) all(parent *xmltree.Element, names ...string) (texts []convert.Text) {
	for _, e := range parent.All(names...) {
		j.at = e.At
		texts = append(texts, j.text(e.Text))
	}
	return texts
}

func (j *actionTranslator) one(name string) convert.Text {
	return convert.Concat(j.all(j.body, name)...)
}

func (j *actionTranslator) fixedIn(parent *xmltree.Element, name string) string {
	j.moveTo(parent.Child(name))
	return j.fixed(parent.TextOf(name))
}

// pairs translates children of the form NAME=VALUE.
func (j *actionTranslator) pairs(name string) map[string]convert.Text {
	pairs := map[string]convert.Text{}
	for _, e := range j.body.All(name) {
		j.at = e.At
		key, rest, found := strings.Cut(e.Text, "=")
		if found && strings.Count(key, "${") == strings.Count(key, "}") {
			pairs[j.fixed(key)] = j.text(rest)
		} else if key, rest, found = strings.Cut(j.fixed(e.Text), "="); found {
			pairs[key] = convert.Literal(rest)
		} else {
			j.refuse("<%s> is not NAME=VALUE", name)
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

func (j *actionTranslator) email() {
	content := "body"
	if strings.HasPrefix(strings.ToLower(j.fixedIn(j.body, "content_type")), "text/html") {
		content = "html"
	}
	var attachments convert.List
	if written := j.body.TextOf("attachment"); written != "" {
		for _, uri := range j.words(func(text string) ([]string, error) { return atSpaces(strings.ReplaceAll(text, ",", " ")) }, "attachment") {
			file := j.dataPath(uri, j.system)
			if len(file) > 0 && (file[0].Kind != convert.LiteralPart || files.HasScheme(file[0].Source)) {
				j.refuse("the step email attaches only local files: fetch the attachment first, or map its path with --oozie-paths")
			}
			attachments = append(attachments, asName(file))
		}
	}
	prose := func(name string) convert.Text {
		j.moveTo(j.body.Child(name))
		return j.prose(j.body.TextOf(name))
	}
	j.task.Kind, j.task.Body = "email", convert.Fields{}.With("to", j.one("to")).With("cc", j.one("cc")).With("bcc", j.one("bcc")).
		With("subject", prose("subject")).With(content, prose("body")).With("attach", attachments)
}

// words cuts an element into arguments. A parameter whose default is not one word is written out, and any other
// value stays within its argument.
func (j *actionTranslator) words(split func(string) ([]string, error), names ...string) (words []convert.Text) {
	// XML cannot hold this character.
	const hole = "\x00"
	var line strings.Builder
	var holes convert.Text
	for _, part := range convert.Join(j.all(j.body, names...), " ") {
		usual, known := j.usual(part)
		if part.Kind == convert.LiteralPart || known && (usual == "" || strings.HasPrefix(usual, "-") || strings.ContainsAny(usual, " \t\n\"'\\")) {
			line.WriteString(usual)
			continue
		}
		if holes = append(holes, part); !known {
			j.notef(convert.Changed, "a value in <%s> is no longer split into arguments", names[0])
		}
		line.WriteString(hole)
	}
	cut, err := split(line.String())
	if err != nil || strings.Count(line.String(), hole) != len(holes) {
		j.refuse("<%s> cannot be split into arguments: check its quotes", names[0])
		return nil
	}
	for _, word := range cut {
		var text convert.Text
		for i, piece := range strings.Split(word, hole) {
			if i > 0 {
				text, holes = append(text, holes[0]), holes[1:]
			}
			text = convert.Concat(text, convert.Literal(piece))
		}
		words = append(words, text)
	}
	return words
}

func atSpaces(text string) ([]string, error) { return strings.Fields(text), nil }
