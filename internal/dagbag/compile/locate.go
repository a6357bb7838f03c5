package compile

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// maxStandaloneEntries bounds the search around a file that lies in no DAG folder, as it may lie in a home directory.
const maxStandaloneEntries = 30_000

// usualName is what a DAG folder is called by default.
const usualName = "dags"

// Locate decides which DAG folder a path is read as part of, by the rules in docs/dag-folder.md. dagsDir is the
// configured DAG folder, or "". With asProject the path is one project, whatever it looks like.
func Locate(typed, dagsDir string, asProject bool, formats []dag.Format) (*Location, error) {
	at := &Location{typed: typed, formats: formats, isProject: asProject}
	info, err := os.Stat(typed)
	if err != nil {
		return nil, scan.FileError(typed, err)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is neither a file nor a folder", typed)
	}
	absolute, err := resolveParent(typed)
	if err != nil || at.openInDagsDir(absolute, info.IsDir(), dagsDir) {
		return at, err
	}
	switch name := filepath.Base(absolute); {
	case info.IsDir():
		if err := at.open(absolute, "."); err != nil || !at.isProject && !at.rootIsProject() {
			at.inferred = true
			return at, err
		}
		return at, at.openProject(absolute, ".")
	case at.mayBeZippedProject(name):
		return at, at.openProject(absolute, ".")
	case at.isProject || at.isProjectFile(name):
		at.inferred = true
		return at, at.openProject(filepath.Dir(absolute), name)
	default:
		return at, at.openStandalone(absolute, 0)
	}
}

// LocateRoot opens dir as a DAG folder. The paths of its problems start at typed.
func LocateRoot(dir, typed string, formats []dag.Format) (*Location, error) {
	at := &Location{typed: typed, formats: formats}
	return at, at.open(dir, ".")
}

// LocateUpload opens an unpacked upload. The paths of its problems start with the project's name.
func LocateUpload(dir string, upload *models.Upload, formats []dag.Format) (*Location, error) {
	at := &Location{typed: string(upload.Project), formats: formats}
	if err := at.openProject(dir, "."); err != nil {
		return nil, err
	}
	at.isProject, at.upload, at.Files.Use = false, upload, scan.Unpacked
	return at, nil
}

// LocateForPacking opens a folder that is to be uploaded as a project. If it lies in a DAG folder it is read there, with
// the defaults from above it.
func LocateForPacking(typed, dagsDir string, formats []dag.Format) (*Location, error) {
	at := &Location{typed: typed, formats: formats}
	absolute, err := resolveParent(typed)
	if err != nil {
		return nil, err
	}
	if !at.openInDagsDir(absolute, true, dagsDir) || at.Target == at.Files.Root || at.isProject && at.Target != at.Target.FirstLevel() {
		return at, at.openProject(absolute, ".")
	}
	return at, nil
}

// resolveParent makes a path absolute, and resolves the links on the way to it but not the last name.
func resolveParent(typed string) (string, error) {
	dir, name := filepath.Split(typed)
	if !filepath.IsAbs(dir) {
		workDir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		// filepath.Join would clean away a .. that follows a link.
		dir = workDir + "/" + dir
	}
	dir, err := filepath.EvalSymlinks(dir)
	return filepath.Join(dir, name), err
}

func (at *Location) open(root, within string) (err error) {
	if at.Folder, err = Open(root, at.formats, Cache{}); err != nil {
		return scan.FileError(root, err)
	}
	if at.Target = at.Files.Find(within); at.Target == nil {
		return fmt.Errorf("%s: %w", at.typed, fs.ErrNotExist)
	}
	return nil
}

// openProject opens a folder or zip file as if it were alone in a DAG folder. within is the target's path inside it.
func (at *Location) openProject(project, within string) error {
	if project == filepath.Dir(project) {
		return fmt.Errorf("%s has no name to give a project: move the files into a folder", project)
	}
	if err := at.open(filepath.Dir(project), path.Join(filepath.Base(project), within)); err != nil {
		return err
	}
	at.Files.Narrow(at.Target.FirstLevel())
	at.isProject = true
	return nil
}

// openStandalone opens a file that lies in no DAG folder. The root is the nearest folder with a pools file, or else the
// file's own folder, and is at least levels folders up. Defaults apply from as far up as the repository's root.
func (at *Location) openStandalone(file string, levels int) error {
	above := scan.FoldersUpToRepository(filepath.Dir(file))
	levels = max(levels, slices.IndexFunc(above, func(dir string) bool { return scan.Exists(filepath.Join(dir, dag.PoolsFile)) }))
	root := filepath.Dir(file)
	for range levels {
		root = filepath.Dir(root)
	}
	within, _ := scan.PathWithin(root, file)
	if err := at.open(root, within); err != nil {
		return err
	}
	at.Standalone, at.Files.Room = true, maxStandaloneEntries
	for up := len(above) - 1 - levels; up > 0; up-- {
		at.addDefaults(&at.outer, at.Files.FileAbove(up, dag.DefaultsFile))
	}
	return nil
}

// Widen opens a source of a standalone location again, under a root that lies at least the given levels above its folder.
func (at *Location) Widen(src *Source, levels int) (*Location, error) {
	wider := &Location{typed: at.Openable(at.Name(src)), formats: at.formats}
	if err := wider.openStandalone(filepath.Join(at.Files.Root.Real, src.Path), levels); err != nil {
		return nil, err
	}
	wider.Files.Private = at.Files.Private
	return wider, nil
}

// openInDagsDir tries to open the path as part of dagsDir, or else of the DAG folder that dagsDirAbove finds.
func (at *Location) openInDagsDir(absolute string, isDir bool, dagsDir string) bool {
	within, ok := withinDagsDir(at.typed, absolute, dagsDir)
	if !ok && dagsDir != "" {
		dagsDir = dagsDirAbove(absolute, isDir)
		within, ok = withinDagsDir(at.typed, absolute, dagsDir)
	}
	return ok && at.open(dagsDir, within) == nil && at.fitsDagsDir()
}

func withinDagsDir(typed, absolute, dagsDir string) (string, bool) {
	if dagsDir == "" {
		return "", false
	}
	dagsDir, _ = filepath.Abs(dagsDir)
	if resolved, err := filepath.EvalSymlinks(dagsDir); err == nil {
		if within, ok := scan.PathWithin(resolved, absolute); ok && within[0] != '.' {
			return within, true
		}
	}
	// The typed path may lead through a link in the DAG folder to somewhere else.
	typed, _ = filepath.Abs(typed)
	return scan.PathWithin(dagsDir, typed)
}

// dagsDirAbove returns the DAG folder that a path seems to lie in, or "". That is the nearest folder called dags. For a
// folder it may also be the nearest folder with a pools file, or else the highest with a defaults file. The search ends
// at the root of a repository, and before a folder such as /tmp, in which anyone could have planted such a file.
func dagsDirAbove(absolute string, isDir bool) (found string) {
	for dir := absolute; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&fs.ModeSticky != 0 {
			break
		}
		hasPools := scan.Exists(filepath.Join(dir, dag.PoolsFile))
		switch isTop := filepath.Base(dir) == usualName || isDir && hasPools; {
		case isTop && dir != absolute:
			return dir
		case isTop || hasPools:
			return ""
		case isDir && dir != absolute && scan.Exists(filepath.Join(dir, dag.DefaultsFile)):
			found = dir
		}
		if scan.IsRepository(dir) {
			break
		}
	}
	return found
}

// fitsDagsDir reports whether a target inside the DAG folder should be read as part of that folder, and not on its own.
func (at *Location) fitsDagsDir() bool {
	target, top := at.Target, at.Target.FirstLevel()
	switch {
	case at.isProject && (target != top || target == at.Files.Root):
		return false
	case at.IsProject(top) && (target == top || target.IsDir || at.isProjectFile(target.Name)):
		at.isProject = true
		return true
	case target.IsDir:
		return at.scope(target).searched
	default:
		return !at.isProject && !at.mayBeZippedProject(target.Name) && (target == top || !at.isProjectFile(target.Name))
	}
}

func (at *Location) mayBeZippedProject(name string) bool {
	_, formats := splitFormats(at.formats)
	return len(formats) > 0 && isZip(name)
}

func (at *Location) isProjectFile(name string) bool {
	_, formats := splitFormats(at.formats)
	return slices.ContainsFunc(formats, func(format dag.ProjectFormat) bool { return format.Defines(name) })
}

// Alternative returns a second location to try if Locate had to guess and the result has errors, or nil. A folder that
// was taken for a DAG folder may be one project. A file whose folder was taken for its project may belong to the
// nearest folder above that has a project's mark, such as a .job file.
func (at *Location) Alternative() *Location {
	if !at.inferred {
		return nil
	}
	dir, within := at.Files.Dir, at.Target.Path
	if at.Target.IsDir {
		children, _ := at.Files.List(at.Target)
		if slices.ContainsFunc(children, func(e *scan.Entry) bool { return !e.IsDir && at.IsProject(e) }) {
			return nil
		}
	}
	for !at.Target.IsDir && dir != filepath.Dir(dir) && !at.hasMark(dir) {
		dir, within = filepath.Dir(dir), path.Join(filepath.Base(dir), within)
	}
	other := &Location{typed: at.typed, formats: at.formats}
	if other.openProject(dir, within) != nil {
		return nil
	}
	return other
}

// hasMark reports whether a folder outside the scan directly holds a file that marks a project, such as a .job file.
func (f *Folder) hasMark(dir string) bool {
	children, _ := os.ReadDir(dir) // A folder that cannot be listed is no project.
	return slices.ContainsFunc(children, func(child fs.DirEntry) bool {
		return child.Type().IsRegular() && f.isAnyMark(child.Name(), func() (io.ReadCloser, error) { return os.Open(filepath.Join(dir, child.Name())) })
	})
}
