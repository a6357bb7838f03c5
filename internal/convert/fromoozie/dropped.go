package fromoozie

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// noteUnconverted returns a note for each definition in file that gets no DAG. The file is not copied, so the
// definition would otherwise vanish unnoticed.
func (p *projectTranslator) noteUnconverted(file string) (notes []convert.Note) {
	root, problem := xmltree.Read(file, bytes.NewReader(p.files[file].Data), dag.MaxProjectFileSize)
	if problem != nil {
		return []convert.Note{{Problem: *problem, Kind: convert.Dropped}}
	}
	members := root.All("coordinator")
	for _, member := range members {
		if !slices.ContainsFunc(p.definitions, func(d *oozie.Definition) bool { return d.At == member.At }) {
			notes = append(notes, convert.Notef(convert.Dropped, member.At, "the coordinator %s gets no DAG, as it is not enabled or not found", member.Attrs["name"]))
		}
	}
	if members == nil && !slices.ContainsFunc(p.definitions, func(d *oozie.Definition) bool { return d.File == file }) {
		notes = append(notes, convert.Notef(convert.Dropped, root.At, "this gets no DAG and is not copied, as nothing submits it"))
	}
	return notes
}

// dropf adds a note about something that Oozie does and the converted DAG does not.
func (t *translator) dropf(at dag.Position, format string, args ...any) {
	t.notes = append(t.notes, convert.Notef(convert.Dropped, at, format, args...))
}

func (t *translator) dropNotifications() {
	for name := range t.Properties {
		if strings.HasPrefix(name, "oozie.") && strings.HasSuffix(name, ".notification.url") {
			t.dropf(t.positionOfProperty(name), "%s is no longer called: add a webhook under notify", name)
		}
	}
}

// positionOfProperty returns the line of a .properties file that sets a property, or else the position of the definition.
func (t *translator) positionOfProperty(name string) (at dag.Position) {
	for _, file := range t.Sources {
		if content := t.files[file]; content != nil && path.Ext(file) == ".properties" {
			read, _ := java.ReadProperties(file, content.Data) // The compiler has checked the file.
			at = cmp.Or(at, read[name].At)
		}
	}
	return cmp.Or(at, t.At)
}

func (t *translator) dropSLA(sla *xmltree.Element) {
	if sla != nil {
		t.dropf(cmp.Or(sla.At, t.At), "the SLA is no longer watched: give the DAG a deadline, and notify")
	}
}

// dropConfiguration notes that the action's program loses its configuration, which Oozie passed in a file. where is the
// variable or property that named the file.
func (a *actionTranslator) dropConfiguration(where string) {
	for _, e := range slices.Concat(a.Workflow.Global.All("configuration", "job-xml"), a.body.All("configuration", "job-xml")) {
		a.dropf(e.At, "<%s> no longer reaches a <%s> program in %s", e.Name, a.body.Name, where)
	}
}

func (a *actionTranslator) dropLibpaths() {
	const shared, own = "oozie.libpath", "oozie.launcher.oozie.libpath"
	const message = "the files of %s are no longer shipped: name those that a task needs"
	if a.Properties.Get(shared) != "" {
		a.dropf(a.positionOfProperty(shared), message, shared)
	}
	for _, s := range slices.Concat(settingsIn(a.Workflow.Global), settingsIn(a.body)) {
		if s.Name == own {
			a.dropf(s.at, message, own)
		}
	}
}

// dropLibraries notes that the files in lib are lost. It is called for the task kinds that cannot ship files.
func (a *actionTranslator) dropLibraries() {
	if jars, others := a.libraries(); len(jars)+len(others) > 0 {
		a.dropf(a.body.At, "the files in lib no longer go with <%s>: have it add those that it needs", a.body.Name)
	}
}
