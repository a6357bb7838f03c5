package fromoozie

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
)

// shippedFile is a file that an action gets in its working directory.
type shippedFile struct {
	// from is a path relative to the application's folder, a path on the worker or a URI. name is the file's name in
	// the working directory.
	from, name string
}

// inProject returns the path within the project of what a reference names, or "" if it is not there.
func (a *actionTranslator) inProject(uri string) string {
	name, inside := a.resolver.InProject(uri)
	if _, err := a.files.Stat(strings.TrimPrefix(name, "/")); !inside || err != nil {
		return ""
	}
	return strings.TrimPrefix(name, "/")
}

// locate resolves a reference of the form PATH or PATH#NAME.
func (a *actionTranslator) locate(written string) shippedFile {
	uri, alias, _ := strings.Cut(written, "#")
	s := shippedFile{uri, cmp.Or(alias, path.Base(uri))}
	switch own := a.inProject(uri); {
	case own != "":
		s.from, _ = filepath.Rel(path.Dir(a.File), own) // Both paths lie in the project.
	case !files.HasScheme(uri) && !path.IsAbs(uri):
		a.notef(convert.Warning, "%s is not in the application: put it there", uri)
	default:
		if resolved, err := a.resolver.DataPath(uri); err == nil {
			local, _ := resolved.Local()
			s.from = cmp.Or(local, resolved.String())
		}
	}
	return s
}

func (a *actionTranslator) shippedFiles(element string) (all []shippedFile) {
	for _, e := range a.body.All(element) {
		a.at = e.At
		for _, written := range java.SplitList(a.evaluateNow(e.Text)) {
			all = append(all, a.locate(written))
		}
	}
	return all
}

// listed returns the files of <file> or <archive> elements in the PATH#NAME form that Hadoop's tools and Spark take.
func (a *actionTranslator) listed(element string) (list []string) {
	for _, s := range a.shippedFiles(element) {
		if s.name != path.Base(s.from) {
			s.from += "#" + s.name
		}
		list = append(list, s.from)
	}
	return list
}

// libraries returns the files in lib.
func (a *actionTranslator) libraries() (jars, others []string) {
	a.dropLibpaths()
	entries, _ := a.files.ReadDir(path.Join(path.Dir(a.File), "lib")) // The folder is optional.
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

// shippedLists returns the lists jars, files and archives for a tool that ships files itself. app is left out, since
// the tool gets it separately.
func (a *actionTranslator) shippedLists(app string) map[string]convert.List {
	jars, others := a.libraries()
	lists := map[string]convert.List{}
	for _, file := range slices.Concat(jars, others, a.listed("file")) {
		key := "files"
		if path.Ext(file) == ".jar" && !strings.Contains(file, "#") {
			key = "jars"
		}
		if file != app {
			lists[key] = append(lists[key], convert.Literal(file))
		}
	}
	for _, file := range a.listed("archive") {
		lists["archives"] = append(lists["archives"], convert.Literal(file))
	}
	return lists
}

// requireInPlace calls cannotConvert unless every shipped file is already in the application's folder under its own
// name. It is for the task kinds that cannot ship files.
func (a *actionTranslator) requireInPlace() {
	for _, s := range a.shippedFiles("file") {
		if s.from != s.name {
			a.cannotConvert("<%s> cannot be given %s as %s: put it into the application's folder under that name", a.body.Name, s.from, s.name)
		}
	}
	a.refuseArchives()
}

func (a *actionTranslator) refuseArchives() {
	if archive := a.body.Child("archive"); archive != nil {
		a.at = archive.At
		a.cannotConvert("no archive is unpacked for <%s>: unpack it in a script", a.body.Name)
	}
}
