// Package fromoozie translates the workflows and coordinators of Oozie applications to native DAGs.
package fromoozie

import (
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/models"
)

// source is the project that is being translated.
type source struct {
	// folder is the name of the new project, with which the ids of its DAGs begin.
	folder      string
	site        oozie.Site
	files       convert.Files
	definitions []*oozie.Definition
	// given holds the properties that a caller may set to something else than the files of the callee do.
	given map[string]bool
	// wholeURIs holds those of them that are always given with their file system.
	wholeURIs map[string]bool
	// certainCalls has what certainCallsOf gives for each workflow, by its file.
	certainCalls map[string][]string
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
	s := &source{
		folder: folder, site: site, files: project, definitions: all, given: givenIn(all), wholeURIs: wholeURIsIn(all),
		certainCalls: map[string][]string{}, params: map[string]map[string]convert.Param{},
	}
	for _, d := range all {
		if d.Workflow != nil {
			s.certainCalls[d.File] = s.certainCallsOf(d)
		}
	}
	t := convert.Translation{Replaces: func(file string) bool { return format.Marks(file, func() []byte { return project[file].Data }) }}
	for _, warning := range parsed.Warnings {
		t.Notes = append(t.Notes, convert.Note{Problem: warning, Kind: convert.Warning})
	}
	for name := range project {
		if t.Replaces(name) {
			t.Notes = append(t.Notes, s.leftOut(name)...)
		}
	}
	for _, u := range s.translateAll() {
		for _, name := range slices.Sorted(maps.Keys(u.params)) {
			u.out.Params = append(u.out.Params, u.params[name])
		}
		t.Dags, t.Notes = append(t.Dags, u.out), append(t.Notes, u.notes...)
	}
	return t
}

// translateAll goes round until no caller learns of another parameter that it must hand on. Each round carries that
// one level up, so it needs no more rounds than there are definitions.
func (s *source) translateAll() (units []*unit) {
	for range len(s.definitions) + 1 {
		settled := true
		units = nil
		for _, d := range s.definitions {
			u := s.translate(d)
			if units = append(units, u); d.Workflow != nil && !maps.Equal(u.params, s.params[d.File]) {
				s.params[d.File], settled = u.params, false
			}
		}
		if settled {
			break
		}
	}
	return units
}

// unit is one definition while it is translated.
type unit struct {
	*source
	*oozie.Definition
	out    *convert.DAG
	params map[string]convert.Param
	notes  []convert.Note
	// at is the place of what is being read, and obstacle the first thing that keeps its task from being written.
	at       dag.Position
	obstacle *convert.Note
	// function translates the calls that only this kind of definition has.
	function func(el.Call) (value, bool)
}

func (s *source) translate(d *oozie.Definition) *unit {
	u := &unit{source: s, Definition: d, at: d.At, params: map[string]convert.Param{}}
	u.out = &convert.DAG{Name: d.DAG.Name, ID: s.idOf(d), Comment: "Converted from " + d.File + ".", At: d.At}
	if d.Workflow != nil {
		newFlow(u).addNodes()
	} else {
		(&timed{unit: u}).addTasks()
	}
	for name, param := range u.params {
		// One that may be left out cannot be held to a pattern after all.
		if param.Pattern != "" && !param.Required && param.Default == "" {
			delete(s.wholeURIs, name)
			return s.translate(d)
		}
	}
	u.dropNotifications()
	return u
}

func (s *source) idOf(d *oozie.Definition) models.DagID {
	return models.DagID(dag.Spell(s.folder) + "." + d.DAG.Name)
}

// moveTo makes an element the place of what follows, if there is one.
func (u *unit) moveTo(e *xmltree.Element) {
	if e != nil {
		u.at = e.At
	}
}

func (u *unit) notef(kind convert.Kind, format string, args ...any) {
	u.notes = append(u.notes, convert.Notef(kind, u.at, format, args...))
}

// refuse gives up on the task that is being written.
func (u *unit) refuse(format string, args ...any) value {
	if u.obstacle == nil {
		u.obstacle = new(convert.Notef(convert.Fails, u.at, format, args...))
	}
	return value{}
}

// attempt returns what kept write from its end, if anything, and then takes back its parameters and notes.
func (u *unit) attempt(write func()) (obstacle *convert.Note) {
	params, notes := maps.Clone(u.params), len(u.notes)
	write()
	if obstacle, u.obstacle = u.obstacle, nil; obstacle != nil {
		u.params, u.notes = params, u.notes[:notes]
	}
	return obstacle
}

// fill completes a task, and reports whether it could. If not, the task ends the run: a mere failure would take an
// error transition, which may lead to success.
func (u *unit) fill(task *convert.Task, write func()) bool {
	obstacle := u.attempt(write)
	if obstacle != nil {
		u.notes = append(u.notes, *obstacle)
		*task = convert.Task{ID: task.ID, Comment: "This could not be converted: write what it should do."}
		end(task, models.RunFailed, convert.Literal("Not converted: "+obstacle.String()))
	}
	return obstacle == nil
}

func end(task *convert.Task, result models.RunState, message convert.Text) {
	task.Kind, task.Body, task.Message = "end", convert.Verbatim(result), message
}
