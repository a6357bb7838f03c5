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

// leftOut returns a note for each definition in a file that no DAG stands for, as the file is not copied either.
func (s *source) leftOut(file string) (notes []convert.Note) {
	root, problem := xmltree.Read(file, bytes.NewReader(s.files[file].Data), dag.MaxProjectFileSize)
	if problem != nil {
		return []convert.Note{{Problem: *problem, Kind: convert.Dropped}}
	}
	members := root.All("coordinator")
	for _, member := range members {
		if !slices.ContainsFunc(s.definitions, func(d *oozie.Definition) bool { return d.At == member.At }) {
			notes = append(notes, convert.Notef(convert.Dropped, member.At, "the coordinator %s gets no DAG, as it is not enabled or not found", member.Attrs["name"]))
		}
	}
	if members == nil && !slices.ContainsFunc(s.definitions, func(d *oozie.Definition) bool { return d.File == file }) {
		notes = append(notes, convert.Notef(convert.Dropped, root.At, "this gets no DAG and is not copied, as nothing submits it"))
	}
	return notes
}

func (u *unit) dropNotifications() {
	for name := range u.Properties {
		if strings.HasPrefix(name, "oozie.") && strings.HasSuffix(name, ".notification.url") {
			u.notes = append(u.notes, convert.Notef(convert.Dropped, u.placeOfProperty(name), "%s is no longer called: add a webhook under notify", name))
		}
	}
}

// placeOfProperty returns the line of a .properties file that sets it, or else the beginning of the definition.
func (u *unit) placeOfProperty(name string) (at dag.Position) {
	for _, file := range u.Sources {
		if content := u.files[file]; content != nil && path.Ext(file) == ".properties" {
			read, _ := java.ReadProperties(file, content.Data) // It has been read.
			at = cmp.Or(at, read[name].At)
		}
	}
	return cmp.Or(at, u.At)
}

func (u *unit) dropSLA(sla *xmltree.Element) {
	if sla != nil {
		u.notes = append(u.notes, convert.Notef(convert.Dropped, cmp.Or(sla.At, u.At), "the SLA is no longer watched: give the DAG a deadline, and notify"))
	}
}

// dropConfiguration is for a program that could only have read it from a file of Oozie's.
func (j *actionTranslator) dropConfiguration(where string) {
	for _, e := range slices.Concat(j.Workflow.Global.All("configuration", "job-xml"), j.body.All("configuration", "job-xml")) {
		j.notes = append(j.notes, convert.Notef(convert.Dropped, e.At, "<%s> no longer reaches a <%s> program in %s", e.Name, j.body.Name, where))
	}
}

func (j *actionTranslator) dropLibpaths() {
	const shared, own = "oozie.libpath", "oozie.launcher.oozie.libpath"
	const message = "the files of %s are no longer shipped: name those that a task needs"
	if j.Properties.Get(shared) != "" {
		j.notes = append(j.notes, convert.Notef(convert.Dropped, j.placeOfProperty(shared), message, shared))
	}
	for _, s := range slices.Concat(settingsIn(j.Workflow.Global), settingsIn(j.body)) {
		if s.Name == own {
			j.notes = append(j.notes, convert.Notef(convert.Dropped, s.at, message, own))
		}
	}
}

// dropLibraries is for the kinds that have no key for them.
func (j *actionTranslator) dropLibraries() {
	if jars, others := j.libraries(); len(jars)+len(others) > 0 {
		j.notes = append(j.notes, convert.Notef(convert.Dropped, j.body.At, "the files in lib no longer go with <%s>: have it add those that it needs", j.body.Name))
	}
}
