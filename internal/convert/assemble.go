package convert

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
)

// Files holds the files and empty folders of a project, by slash-separated path. Keeping them in memory is safe, since
// the size of a project is limited.
type Files = fstest.MapFS

// Translation is the result of translating a project. Its positions are relative to the project.
type Translation struct {
	Dags  []*DAG
	Notes []Note
	// Errors are set if the project cannot be converted at all.
	Errors []dag.Problem
	// Replaces reports whether the new DAG files replace the file at path. A replaced file is not copied, since it
	// would define the project a second time.
	Replaces func(path string) bool
}

// Assemble returns the files of the converted project: the DAG files at the top, and the others where they were.
// It returns none if the report has errors.
func Assemble(t Translation, project Files) (Files, *Report) {
	report, out := NewReport(), Files{}
	if len(t.Errors) > 0 {
		report.Errors = t.Errors
		return nil, report
	}
	report.Notes = append(report.Notes, t.Notes...)
	taken := map[string]bool{dag.DefaultsFile: true, dag.PoolsFile: true}
	for _, name := range slices.Sorted(maps.Keys(project)) {
		top, _, _ := strings.Cut(name, "/")
		switch taken[top] = true; {
		case project[name].Mode.IsDir():
			out[name] = project[name]
		case t.Replaces(name):
			report.Replaced = append(report.Replaced, name)
			// Keep the folder, since a task may start in it or write to it.
			if dir := path.Dir(name); dir != "." {
				out[dir] = &fstest.MapFile{Mode: folderMode}
			}
		default:
			out[name], report.Copied = project[name], append(report.Copied, name)
		}
	}
	if out[dag.DefaultsFile] != nil {
		report.Notes = append(report.Notes, Notef(Changed, dag.Position{File: dag.DefaultsFile},
			"its keys now apply to the converted DAGs: check that they should, or rename it"))
	}
	files := filePatterns(out)
	for _, d := range t.Dags {
		name := freeName(d.Name, taken)
		if content := report.encodeAndParse(d, name, files); content != nil {
			out[name], report.Dags = &fstest.MapFile{Data: content, Mode: 0o644}, append(report.Dags, Written{File: name, Tasks: len(d.Tasks)})
		}
	}
	if len(report.Errors) > 0 {
		failed := NewReport()
		failed.Errors = report.Errors
		return nil, failed
	}
	report.Notes = sortNotes(report.Notes)
	return out, report
}

// encodeAndParse returns the content of a DAG file. It parses that content again, and adds any errors and warnings to
// the report.
func (r *Report) encodeAndParse(d *DAG, name string, files []string) []byte {
	content, err := d.encode(files)
	if err != nil {
		r.Errors = append(r.Errors, dag.Problem{Position: d.At, Message: fmt.Sprintf("%s cannot be written as YAML: %v", name, err)})
		return nil
	}
	read := yaml.Parse(name, content, nil)
	for _, problem := range read.Errors {
		r.Errors = append(r.Errors, dag.Problem{Position: d.At, Message: fmt.Sprintf("%s would not be a valid DAG: %s", name, problem.Message)})
	}
	for _, problem := range read.Warnings {
		r.Notes = append(r.Notes, Notef(Warning, d.At, "%s", problem))
	}
	return content
}

// freeName returns an unused file name. It prefers stem.yaml and stem.yml, from which the DAG gets the id stem.
func freeName(stem string, taken map[string]bool) string {
	name := stem + ".yaml"
	if taken[name] {
		name = stem + ".yml"
	}
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s_%d.yaml", stem, n)
	}
	taken[name] = true
	return name
}

var globCharacter = regexp.MustCompile(`[][*?{}\\!]`)

// filePatterns returns the patterns for a DAG's "files" key that include the hidden folders, or nil if there are none.
func filePatterns(files Files) []string {
	hidden := map[string]bool{}
	for name, file := range files {
		if !file.Mode.IsDir() {
			name = path.Dir(name)
		}
		for ; name != "."; name = path.Dir(name) {
			if strings.HasPrefix(path.Base(name), ".") {
				hidden[globCharacter.ReplaceAllString(name, `\$0`)] = true
			}
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	return append([]string{"."}, slices.Sorted(maps.Keys(hidden))...)
}
