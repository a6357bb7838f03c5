// Package fromoozie translates the workflows and coordinators of Oozie applications to native DAGs.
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

// projectTranslator is the project that is being translated.
type projectTranslator struct {
	// folder is the name of the new project, with which the ids of its DAGs begin.
	folder      string
	site        oozie.Site
	files       convert.Files
	definitions []*oozie.Definition
	// setByCaller holds the properties that a caller may set to something else than the files of the callee do.
	setByCaller map[string]bool
	// wholeURIs holds those of them that are always given with their file system.
	wholeURIs map[string]bool
	// unconditionalCalls has what certainCallsOf gives for each workflow, by its file.
	unconditionalCalls map[string][]string
	// params has those of each workflow by its file, as far as they are known.
	params map[string]map[string]convert.Param
}

// Translate gives a DAG for each one that the project has. definitions are those of the files that Oozie reads, and
// folder is the name of the one that will be written.
func Translate(definitions dag.ProjectFiles, project convert.Files, site oozie.Site, folder string) convert.Translation {
	format := oozie.Format{Site: site}
	all, parsed := format.Definitions(definitions)
	if len(parsed.Errors) > 0 {
		return convert.Translation{Errors: parsed.Errors}
	}
	s := &projectTranslator{
		folder: folder, site: site, files: project, definitions: all, setByCaller: propertiesSetByCallers(all), wholeURIs: wholeURIsIn(all),
		unconditionalCalls: map[string][]string{}, params: map[string]map[string]convert.Param{},
	}
	for _, d := range all {
		if d.Workflow != nil {
			s.unconditionalCalls[d.File] = s.unconditionalCallsOf(d)
		}
	}
	t := convert.Translation{Replaces: func(file string) bool { return format.Marks(file, func() []byte { return project[file].Data }) }}
	for _, warning := range parsed.Warnings {
		t.Notes = append(t.Notes, convert.Note{Problem: warning, Kind: convert.Warning})
	}
	for name := range project {
		if t.Replaces(name) {
			t.Notes = append(t.Notes, s.noteUnconverted(name)...)
		}
	}
	for _, u := range s.translateAll() {
		u.out.Params = u.params
		t.Dags, t.Notes = append(t.Dags, u.out), append(t.Notes, u.notes...)
	}
	return t
}

// translateAll goes round until no caller learns of another parameter that it must hand on. Each round carries that
// one level up, so it needs no more rounds than there are definitions.
func (p *projectTranslator) translateAll() (units []*translator) {
	for range len(p.definitions) + 1 {
		settled := true
		units = nil
		for _, d := range p.definitions {
			u := p.translate(d)
			if units = append(units, u); d.Workflow != nil && !maps.Equal(u.params, p.params[d.File]) {
				p.params[d.File], settled = u.params, false
			}
		}
		if settled {
			break
		}
	}
	return units
}

// translator is one definition while it is translated.
type translator struct {
	*projectTranslator
	*oozie.Definition
	out    *convert.DAG
	params map[string]convert.Param
	notes  []convert.Note
	// at is the place of what is being read, and obstacle the first thing that keeps its task from being written.
	at      dag.Position
	blocker *convert.Note
	// function translates the calls that only this kind of definition has.
	function func(el.Call) (value, bool)
}

func (p *projectTranslator) translate(d *oozie.Definition) *translator {
	u := &translator{projectTranslator: p, Definition: d, at: d.At, params: map[string]convert.Param{}}
	u.out = &convert.DAG{Name: d.DAG.Name, ID: p.idOf(d), Comment: "Converted from " + d.File + ".", At: d.At}
	if d.Workflow != nil {
		newFlow(u).addNodes()
	} else {
		(&coordinatorTranslator{translator: u}).addTasks()
	}
	for name, param := range u.params {
		// One that may be left out cannot be held to a pattern after all.
		if param.Pattern != "" && !param.Required && param.Default == "" {
			delete(p.wholeURIs, name)
			return p.translate(d)
		}
	}
	u.dropNotifications()
	return u
}

func (p *projectTranslator) idOf(d *oozie.Definition) models.DagID {
	return models.DagID(dag.Spell(p.folder) + "." + d.DAG.Name)
}

// moveTo makes an element the place of what follows, if there is one.
func (t *translator) moveTo(e *xmltree.Element) {
	if e != nil {
		t.at = e.At
	}
}

func (t *translator) notef(kind convert.NoteKind, format string, args ...any) {
	t.notes = append(t.notes, convert.Notef(kind, t.at, format, args...))
}

// cannotConvert gives up on the task that is being written.
func (t *translator) cannotConvert(format string, args ...any) value {
	if t.blocker == nil {
		t.blocker = new(convert.Notef(convert.Fails, t.at, format, args...))
	}
	return value{}
}

// try returns what kept write from its end, if anything, and then takes back its parameters and notes.
func (t *translator) try(write func()) (blocker *convert.Note) {
	params, notes := maps.Clone(t.params), len(t.notes)
	write()
	if blocker, t.blocker = t.blocker, nil; blocker != nil {
		t.params, t.notes = params, t.notes[:notes]
	}
	return blocker
}

// fillTask completes a task, and reports whether it could. If not, the task ends the run: a mere failure would take an
// error transition, which may lead to success.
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
