// Package fromoozie translates the workflows and coordinators of Oozie applications to native DAGs.
//
// flow.go and edges.go translate a workflow's graph, and action.go starts on each action, whose types have files of
// their own. coordinator.go, schedule.go and instances.go translate a coordinator. expression.go, operators.go,
// value.go, errornode.go and *functions.go translate EL, and properties.go and paths.go the parameters and URIs.
package fromoozie

import (
	"maps"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/models"
)

// projectTranslator holds what the translations of all definitions share.
type projectTranslator struct {
	// folder is the name of the output folder, with which the ids of the DAGs begin.
	folder      string
	site        oozie.Site
	files       convert.Files
	definitions []*oozie.Definition
	// setByCaller holds the properties whose value can depend on who starts a workflow.
	setByCaller map[string]bool
	// wholeURIs holds the properties in setByCaller whose every value begins with hdfs:/ or file:/.
	wholeURIs map[string]bool
	// unconditionalCalls caches unconditionalCallsOf by the workflow's file.
	unconditionalCalls map[string][]string
	// params holds the parameters found so far for each workflow, by its file.
	params map[string]map[string]convert.Param
}

// Translate returns a native DAG for each DAG of the project. definitions are the files that Oozie reads, project holds
// all files, and folder is the name of the output folder.
func Translate(definitions dag.FileSet, project convert.Files, site oozie.Site, folder string) convert.Translation {
	format := oozie.Format{Site: site}
	all, parsed := format.Definitions(definitions)
	if len(parsed.Errors) > 0 {
		return convert.Translation{Errors: parsed.Errors}
	}
	p := &projectTranslator{
		folder: folder, site: site, files: project, definitions: all, setByCaller: propertiesSetByCallers(all), wholeURIs: wholeURIsIn(all),
		unconditionalCalls: map[string][]string{}, params: map[string]map[string]convert.Param{},
	}
	for _, d := range all {
		if d.Workflow != nil {
			p.unconditionalCalls[d.File] = p.unconditionalCallsOf(d)
		}
	}
	result := convert.Translation{Replaces: func(file string) bool { return format.Marks(file, func() []byte { return project[file].Data }) }}
	for _, warning := range parsed.Warnings {
		result.Notes = append(result.Notes, convert.Note{Problem: warning, Kind: convert.Warning})
	}
	for name := range project {
		if result.Replaces(name) {
			result.Notes = append(result.Notes, p.noteUnconverted(name)...)
		}
	}
	for _, t := range p.translateAll() {
		t.out.Params = t.params
		result.Dags, result.Notes = append(result.Dags, t.out), append(result.Notes, t.notes...)
	}
	return result
}

// translateAll repeats the translation until no caller finds another parameter that it must pass on. Each round carries
// parameters one level up, so the number of definitions bounds the rounds.
func (p *projectTranslator) translateAll() (all []*translator) {
	for range len(p.definitions) + 1 {
		settled := true
		all = nil
		for _, d := range p.definitions {
			t := p.translate(d)
			if all = append(all, t); d.Workflow != nil && !maps.Equal(t.params, p.params[d.File]) {
				p.params[d.File], settled = t.params, false
			}
		}
		if settled {
			break
		}
	}
	return all
}

// translator holds the state of translating one definition.
type translator struct {
	*projectTranslator
	*oozie.Definition
	out    *convert.DAG
	params map[string]convert.Param
	notes  []convert.Note
	// at is the position for notes. blocker is the first reason why the current task cannot be converted.
	at      dag.Position
	blocker *convert.Note
	// function translates the functions that are specific to a workflow (wf: and fs:) or to a coordinator (coord:).
	function func(el.Call) value
}

func (p *projectTranslator) translate(d *oozie.Definition) *translator {
	t := &translator{projectTranslator: p, Definition: d, at: d.At, params: map[string]convert.Param{}}
	t.out = &convert.DAG{Name: d.DAG.Name, ID: p.idOf(d), Comment: "Converted from " + d.File + ".", At: d.At}
	if d.Workflow != nil {
		newWorkflowTranslator(t).addNodes()
	} else {
		(&coordinatorTranslator{translator: t}).addTasks()
	}
	for name, param := range t.params {
		// An optional parameter is empty by default, which the pattern would refuse. Start over without the pattern.
		if param.Pattern != "" && !param.Required && param.Default == "" {
			delete(p.wholeURIs, name)
			return p.translate(d)
		}
	}
	t.dropNotifications()
	return t
}

func (p *projectTranslator) idOf(d *oozie.Definition) models.DagID {
	return models.DagID(dag.SanitizeName(p.folder) + "." + d.DAG.Name)
}

// moveTo makes e, unless it is nil, the position of the notes that follow.
func (t *translator) moveTo(e *xmltree.Element) {
	if e != nil {
		t.at = e.At
	}
}

func (t *translator) notef(kind convert.NoteKind, format string, args ...any) {
	t.notes = append(t.notes, convert.Notef(kind, t.at, format, args...))
}

// cannotConvert records why the current task cannot be converted. It returns an empty value, so that translation can go on.
func (t *translator) cannotConvert(format string, args ...any) value {
	if t.blocker == nil {
		t.blocker = new(convert.Notef(convert.Fails, t.at, format, args...))
	}
	return value{}
}

// try calls write. If write calls cannotConvert, try undoes the parameters and notes it added, and returns the reason.
func (t *translator) try(write func()) (blocker *convert.Note) {
	params, notes := maps.Clone(t.params), len(t.notes)
	write()
	if blocker, t.blocker = t.blocker, nil; blocker != nil {
		t.params, t.notes = params, t.notes[:notes]
	}
	return blocker
}

// fillTask calls write to fill in task, and reports whether the task could be converted. If not, the task is made to
// end the run as failed. An ordinary failure would take the error transition, which may lead to success.
func (t *translator) fillTask(task *convert.Task, write func()) bool {
	blocker := t.try(write)
	if blocker != nil {
		t.notes = append(t.notes, *blocker)
		*task = convert.Task{ID: task.ID, Comment: "This could not be converted: write what it should do."}
		end(task, models.RunFailed, convert.Literal("Not converted: "+blocker.String()))
	}
	return blocker == nil
}

func end(task *convert.Task, result models.RunState, message convert.Text) {
	task.Kind, task.Body, task.Message = "end", convert.Verbatim(result), message
}
