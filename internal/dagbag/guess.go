package dagbag

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// asOneProject reads again a folder that was taken for a DAG folder, in case its errors come from taking the parts
// of one project for several. It returns nil unless that mends them.
func (l *loader) asOneProject(now time.Time) *Report {
	if !l.guessed || !l.target.isDir || len(l.errors) == 0 || l.hasZippedProject() {
		return nil
	}
	var faulted []string
	for _, problem := range l.errors {
		faulted = append(faulted, problem.File)
	}
	report := l.inProject(l.folder.dir, ".", faulted, now)
	if report != nil {
		report.Warnings = slices.Insert(report.Warnings, 0, dag.Problem{
			Position: dag.Position{File: l.typed},
			Message:  "this is read as one project, since its folders have errors as projects of their own: say so with --project, or name it with --dags to see those errors",
		})
	}
	return report
}

func (l *loader) hasZippedProject() bool {
	return slices.ContainsFunc(l.folder.list(l.folder.root).children, func(e *entry) bool { return !e.isDir && l.folder.marking(e) != nil })
}

// inProjectAbove reads again a file whose own folder has errors as a project, as part of the nearest folder above that
// has a mark. It returns nil unless that mends them.
func (l *loader) inProjectAbove(now time.Time) *Report {
	if !l.guessed || l.target.isDir || len(l.errors) == 0 {
		return nil
	}
	within := l.target.path
	for dir := l.folder.dir; dir != filepath.Dir(dir); dir, within = filepath.Dir(dir), path.Join(filepath.Base(dir), within) {
		// A folder that cannot be listed is no project.
		children, _ := os.ReadDir(dir)
		if slices.ContainsFunc(children, func(child fs.DirEntry) bool {
			return child.Type().IsRegular() && l.folder.isMark(child.Name(), func() (io.ReadCloser, error) { return os.Open(filepath.Join(dir, child.Name())) })
		}) {
			return l.inProject(dir, within, []string{within}, now)
		}
	}
	return nil
}

// inProject reads the typed path as lying within the project dir. It returns nil if that has errors, or if it makes
// no DAG from one of the needed files: a reading that passes over a broken file has not mended it.
func (l *loader) inProject(dir, within string, needed []string, now time.Time) *Report {
	at := &location{typed: l.typed, formats: l.formats}
	if at.openProject(dir, within) != nil {
		return nil
	}
	other, err := at.load(now)
	if err != nil || len(other.errors) > 0 {
		return nil
	}
	used := map[string]bool{}
	for _, definition := range other.definitions {
		for _, file := range definition.Sources {
			used[file] = true
		}
	}
	if slices.ContainsFunc(needed, func(file string) bool { return !used[file] }) {
		return nil
	}
	return other.report
}
