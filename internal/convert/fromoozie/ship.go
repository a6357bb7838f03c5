package fromoozie

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
)

// shipment is a file that an action finds in its working directory.
type shipment struct {
	// from is a path from the application's folder, a path of the worker or a URI, and name what it is called.
	from, name string
}

// inProject returns the path within the project of what a reference names, or "" if it is not there.
func (j *actionTranslator) inProject(uri string) string {
	name, inside := j.system.InProject(uri)
	if _, err := j.files.Stat(strings.TrimPrefix(name, "/")); !inside || err != nil {
		return ""
	}
	return strings.TrimPrefix(name, "/")
}

// locate takes PATH or PATH#NAME.
func (j *actionTranslator) locate(written string) shipment {
	uri, alias, _ := strings.Cut(written, "#")
	s := shipment{uri, cmp.Or(alias, path.Base(uri))}
	switch own := j.inProject(uri); {
	case own != "":
		s.from, _ = filepath.Rel(path.Dir(j.File), own) // Both lie in the project.
	case !files.HasScheme(uri) && !path.IsAbs(uri):
		j.notef(convert.Warning, "%s is not in the application: put it there", uri)
	default:
		if place, err := j.system.Data(uri); err == nil {
			local, _ := place.Local()
			s.from = cmp.Or(local, place.String())
		}
	}
	return s
}

func (j *actionTranslator) shipments(element string) (all []shipment) {
	for _, e := range j.body.All(element) {
		j.at = e.At
		for _, written := range action.SplitList(j.fixed(e.Text)) {
			all = append(all, j.locate(written))
		}
	}
	return all
}

// listed returns shipments as Hadoop's tools and Spark take them.
func (j *actionTranslator) listed(element string) (list []string) {
	for _, s := range j.shipments(element) {
		if s.name != path.Base(s.from) {
			s.from += "#" + s.name
		}
		list = append(list, s.from)
	}
	return list
}

// libraries returns the files in lib.
func (j *actionTranslator) libraries() (jars, others []string) {
	j.dropLibpaths()
	entries, _ := j.files.ReadDir(path.Join(path.Dir(j.File), "lib")) // There need be none.
	for _, entry := range entries {
		switch file := "lib/" + entry.Name(); {
		case entry.IsDir():
		case path.Ext(file) == ".jar":
			jars = append(jars, file)
		default:
			others = append(others, file)
		}
	}
	return jars, others
}

// shipped returns the files of a tool that ships them itself, by their keys. It is given app otherwise.
func (j *actionTranslator) shipped(app string) map[string]convert.List {
	jars, others := j.libraries()
	lists := map[string]convert.List{}
	for _, file := range slices.Concat(jars, others, j.listed("file")) {
		key := "files"
		if path.Ext(file) == ".jar" && !strings.Contains(file, "#") {
			key = "jars"
		}
		if file != app {
			lists[key] = append(lists[key], convert.Literal(file))
		}
	}
	for _, file := range j.listed("archive") {
		lists["archives"] = append(lists["archives"], convert.Literal(file))
	}
	return lists
}

// needInPlace is for the kinds that ship nothing, whose programs find only what lies in the application's folder.
func (j *actionTranslator) needInPlace() {
	for _, s := range j.shipments("file") {
		if s.from != s.name {
			j.refuse("<%s> cannot be given %s as %s: put it into the application's folder under that name", j.body.Name, s.from, s.name)
		}
	}
	j.refuseArchives()
}

func (j *actionTranslator) refuseArchives() {
	if archive := j.body.Child("archive"); archive != nil {
		j.at = archive.At
		j.refuse("no archive is unpacked for <%s>: unpack it in a script", j.body.Name)
	}
}
