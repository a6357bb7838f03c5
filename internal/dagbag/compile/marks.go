package compile

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

const ZipSuffix = ".zip"

const errNamedLikeZip = scan.LayoutError("a folder at the top cannot be named like a zip file: rename it, or name it in " + scan.IgnoreFile + " if it is no project")

func isZip(name string) bool { return strings.HasSuffix(name, ZipSuffix) }

// isNamedLikeZip reports whether e is a first-level folder named *.zip, whose paths would look like a zip file's.
func (f *Folder) isNamedLikeZip(e *scan.Entry) bool {
	return e.IsDir && e.Parent == f.Files.Root && isZip(e.Name) && e != f.Files.Only
}

// IsProject reports whether e is a first-level folder or zip file with a mark of a dag.ProjectFormat in it.
func (f *Folder) IsProject(e *scan.Entry) bool {
	if len(f.projectFormats) == 0 || e.Parent != f.Files.Root || !e.IsDir && !isZip(e.Name) || f.isNamedLikeZip(e) {
		return false
	}
	if _, known := f.projects[e.Path]; !known && (e == f.Files.Only || f.searches(e)) {
		f.projects[e.Path] = f.findProject(e)
	}
	return f.projects[e.Path] != nil
}

func (f *Folder) findProject(e *scan.Entry) *project {
	p := &project{top: e, unreadable: scan.Unusable{}}
	if !e.IsDir {
		z := f.openZip(e)
		if z.err != nil {
			p.unreadable[e.Path] = z.err
			return p
		}
		p.top = z.top
	}
	if p.top == nil || f.Files.IsAlias(p.top) {
		return nil
	}
	for _, format := range f.projectFormats {
		switch marks, unreadable := f.collectMarks(p.top, format); {
		case len(marks) == 0:
			maps.Copy(p.unreadable, unreadable)
		case p.format == nil:
			p.format = format
		default:
			p.otherMark = marks[0].PathFrom(p.top)
		}
	}
	// A published project stays a project if it has unreadable folders, since its marks may lie in them.
	if p.format != nil || len(p.unreadable) > 0 && f.published[e.Path] {
		return p
	}
	return nil
}

// openedZip is a first-level zip file. top is nil unless the file is sound and holds a mark.
type openedZip struct {
	file, top *scan.Entry
	err       error
}

// openZip opens a zip file, or reuses the result of an earlier scan if the file is unchanged.
func (f *Folder) openZip(file *scan.Entry) openedZip {
	z, source := f.earlier.zips[file.Path], f.earlier.sources[file.Path]
	if z.file == nil || !z.file.Same(file) || z.err != nil && (source == nil || !source.trusted) {
		z.file = file
		z.top, z.err = file.OpenZip(func(e archive.Entry) bool { return f.isAnyMark(e.Path, e.Open) })
	}
	f.cache.zips[file.Path] = z
	return z
}

// collect finds the files below top that are wanted and not ignored. wanted is given each file's path from top. If
// hidden is set, it also enters hidden folders, and follows links to shared folders elsewhere in the DAG folder.
func (f *Folder) collect(top *scan.Entry, hidden bool, wanted func(path string, file *scan.Entry) bool) (files []*scan.Entry, unreadable scan.Unusable) {
	unreadable = scan.Unusable{}
	maps.Copy(unreadable, f.Files.UnreadableIgnoreFiles(f.Files.Root))
	var walk func(dir *scan.Entry)
	walk = func(dir *scan.Entry) {
		children, err := f.Files.List(dir)
		if err != nil {
			unreadable[dir.Path] = err
			return
		}
		maps.Copy(unreadable, f.Files.UnreadableIgnoreFiles(dir))
		for _, child := range children {
			switch {
			case !child.IsDir && !wanted(child.PathFrom(top), child) || !f.belongsTo(top, hidden, child) || f.Files.Ignores(child):
			case child.IsDir:
				walk(child)
			default:
				files = append(files, child)
			}
		}
	}
	walk(top)
	return files, unreadable
}

func (f *Folder) belongsTo(top *scan.Entry, hidden bool, e *scan.Entry) bool {
	if f.Files.IsPrivate(e) || f.Files.StaysLocal(e) {
		return false
	}
	if !hidden {
		return !e.IsDir || !e.IsHidden() && !f.Files.IsAlias(e)
	}
	// A link to another folder of the same project would define everything in that folder twice.
	repeats := e.IsDir && f.Files.IsAlias(e) && scan.IsBelow(top.Path, f.Files.Original(e))
	return !repeats && !e.IsMetadata() && !f.InOtherProject(e, top.Path)
}

func (f *Folder) collectMarks(top *scan.Entry, format dag.ProjectFormat) ([]*scan.Entry, scan.Unusable) {
	return f.collect(top, false, func(path string, file *scan.Entry) bool { return f.isMark(format, path, file) })
}

// markKey and markResult remember a format's verdict on a file, so that later scans need not read the file's head again.
type (
	markKey    struct{ format, path string }
	markResult struct {
		stamp  scan.Stamp
		isMark bool
	}
)

// isMark reports whether a file, which has the given path within its project, is a mark of a format.
func (f *Folder) isMark(format dag.ProjectFormat, path string, file *scan.Entry) bool {
	if !format.Defines(path) {
		return false
	}
	key := markKey{format.Name(), file.Path}
	result, known := f.earlier.marks[key]
	var err error
	if !known || result.stamp != file.Stamp {
		result = markResult{file.Stamp, format.Marks(path, func() (head []byte) {
			head, err = file.Content(dag.HeadSize)
			return head
		})}
	}
	if err == nil {
		f.cache.marks[key] = result
	}
	return result.isMark
}

// isAnyMark is isMark for all formats, and for a file that is not an entry of the scan.
func (f *Folder) isAnyMark(path string, open func() (io.ReadCloser, error)) bool {
	head := func() (content []byte) {
		// A file that cannot be read is judged by its name.
		if file, err := open(); err == nil {
			defer file.Close()
			content, _ = io.ReadAll(io.LimitReader(file, dag.HeadSize))
		}
		return content
	}
	return !scan.IsHiddenPath(path) && slices.ContainsFunc(f.projectFormats, func(format dag.ProjectFormat) bool { return format.Marks(path, head) })
}

// misplacedMarks reports the marks among the entries that lie at the top of the DAG folder, where they make no project.
func (f *Folder) misplacedMarks(entries ...*scan.Entry) []dag.Problem {
	marks := slices.DeleteFunc(slices.Clone(entries), func(e *scan.Entry) bool {
		return e.IsDir || e.Parent != f.Files.Root || !f.searches(e) ||
			!slices.ContainsFunc(f.projectFormats, func(format dag.ProjectFormat) bool { return f.isMark(format, e.Name, e) })
	})
	if len(marks) == 0 {
		return nil
	}
	which := "this file"
	if len(marks) > 1 {
		which = fmt.Sprintf("this file and the %d more like it", len(marks)-1)
	}
	return []dag.Problem{dag.ProblemIn(marks[0].Path, fmt.Sprintf(
		"the top of the DAG folder is not read as a project: move %s into a folder with the project's name, or name %[1]s in %s", which, scan.IgnoreFile))}
}

// rootIsProject reports whether the root looks like one project, and not like a folder of projects.
func (f *Folder) rootIsProject() bool {
	children, _ := f.Files.List(f.Files.Root)
	return slices.ContainsFunc(f.projectFormats, func(format dag.ProjectFormat) bool {
		if !slices.ContainsFunc(children, func(e *scan.Entry) bool { return !e.IsDir && format.Defines(e.Name) && f.searches(e) }) {
			return false
		}
		marks, _ := f.collectMarks(f.Files.Root, format)
		return len(marks) > 0
	})
}

// unmarkedWarnings returns the project formats' warnings for a folder that has files in their syntax, but no mark.
func (f *Folder) unmarkedWarnings(dir *scan.Entry) (warnings []dag.Problem) {
	for _, format := range f.projectFormats {
		p := project{top: dir, format: format, about: dag.FileSet{Name: models.ProjectName(dir.Name)}}
		p.files, p.unreadable = f.collect(dir, false, func(path string, _ *scan.Entry) bool { return format.Defines(path) })
		if files := p.readFiles(); len(files) > 0 {
			warnings = append(warnings, p.parse(files).Warnings...)
		}
	}
	return warnings
}
