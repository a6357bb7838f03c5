package compile

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// maxProjectText bounds the total size of the files that define a project. It also bounds the total text of its DAGs,
// in which a shared file counts once for each DAG.
const maxProjectText = 256 << 20

var errTooMuchText = fmt.Errorf("its DAGs are made from more than %s of text: split the project, or move data out of the files that define it",
	humanize.IBytes(maxProjectText))

// project is a first-level folder or zip file whose files define DAGs together.
type project struct {
	// top is the folder, or the zip file seen as a folder. If a zip file cannot be opened, it is the file itself.
	top *scan.Entry
	// format is nil if it could not be determined because files were unreadable.
	format dag.ProjectFormat
	// otherMark is the path of a file that marks the project as being in a second format, whose files are not read.
	otherMark string

	// ProjectSource sets the fields below. about is the input to Format.Read, except for the content of files.
	about      dag.FileSet
	files      []*scan.Entry
	unreadable scan.Unusable
	// namesake is the path of a folder or zip file that gives a project of the same name.
	namesake string
}

// ProjectSource returns the source of an entry for which IsProject holds, and nil for any other entry.
func (f *Folder) ProjectSource(e *scan.Entry) *Source {
	if !f.IsProject(e) {
		return nil
	}
	if known := f.cache.sources[e.Path]; known != nil {
		return known
	}
	p := f.projects[e.Path]
	if p.namesake = f.namesakeOf(e); p.format != nil {
		p.files, p.unreadable = f.collect(p.top, true, func(path string, _ *scan.Entry) bool { return p.format.Defines(path) })
	}
	s := &Source{Entry: e, project: p, Project: models.ProjectName(e.Name), modified: e.Stamp.Modified}
	if !e.IsDir {
		s.Project = models.ProjectName(strings.TrimSuffix(e.Name, ZipSuffix))
	}
	if p.about = (dag.FileSet{Name: s.Project, Upload: f.upload, Named: f.named}); f.upload == nil {
		p.about.Dir = filepath.Join(f.Files.Dir, e.Path)
	}
	s.signature = scan.Sign(scan.Sign(scan.Sign(0, e.Stamp), p.namesake+p.otherMark), len(p.unreadable))
	for _, file := range p.files {
		s.signature, s.modified = scan.Sign(scan.Sign(s.signature, file.Path), file.Stamp), max(s.modified, file.Stamp.Modified)
	}
	f.cache.sources[e.Path] = s
	return s
}

func (f *Folder) namesakeOf(e *scan.Entry) string {
	if !e.IsDir {
		if dir := f.Files.Child(f.Files.Root, strings.TrimSuffix(e.Name, ZipSuffix)); dir != nil && dir.IsDir && f.hasDags(dir) {
			return dir.Path + "/"
		}
	} else if file := f.Files.File(f.Files.Root, e.Name+ZipSuffix); file != nil && f.IsProject(file) && f.projects[file.Path].format != nil {
		// A damaged zip file has no format. It may be no project at all, and must not harm the folder.
		return file.Path
	}
	return ""
}

func (s *Source) compileProject(earlier *Source) {
	p := s.project
	files := p.readFiles()
	if len(p.unreadable) > 0 || p.namesake != "" {
		if s.failWith(p.unreadable); p.namesake != "" {
			s.Errors = append(s.Errors, dag.ProblemIn(p.path(""), fmt.Sprintf("%s is the project %s too: remove or rename one of the two", p.namesake, s.Project)))
		}
		return
	}
	input := scan.Sign(scan.Sign(0, p.format.Name()), p.otherMark)
	for _, file := range files {
		input = scan.SignFile(input, file)
	}
	if !s.reuse(earlier, input) {
		s.Parsed = p.parse(files)
		s.encodeProject(files)
	}
}

// readFiles returns the files that can be read, and adds the others to unreadable.
func (p *project) readFiles() (files []dag.File) {
	size := 0
	for _, file := range p.files {
		content, err := file.Content(dag.MaxProjectFileSize + 1)
		if size += len(content); size > maxProjectText {
			p.unreadable[p.path("")] = errTooMuchText
			return nil
		}
		if err != nil {
			p.unreadable[file.Path] = err
		} else {
			files = append(files, dag.File{Path: file.PathFrom(p.top), Content: content})
		}
	}
	return files
}

// parse calls the format's Read on the project, and makes the paths in all positions relative to the root.
func (p *project) parse(files []dag.File) dag.Parsed {
	input := p.about
	input.Files = files
	read := p.format.Read(input)
	if p.otherMark != "" {
		read.Warnings = append(read.Warnings, dag.ProblemIn(p.otherMark, fmt.Sprintf(
			"this is not loaded, as the project is read in the format %s: move it to a project of its own", p.format.Name())))
	}
	for _, problems := range [][]dag.Problem{read.Errors, read.Warnings} {
		for i := range problems {
			problems[i].File = p.path(problems[i].File)
		}
	}
	for i := range read.Definitions {
		d := &read.Definitions[i]
		d.FilesAt = cmp.Or(d.FilesAt, d.At)
		d.At.File, d.FilesAt.File = p.path(d.At.File), p.path(d.FilesAt.File)
		d.AssetsAt, d.TargetsAt, d.PoolUses = fromRoot(p, d.AssetsAt), fromRoot(p, d.TargetsAt), slices.Clone(d.PoolUses)
		for j := range d.PoolUses {
			d.PoolUses[j].At.File = p.path(d.PoolUses[j].At.File)
		}
	}
	return read
}

// path turns a path within the project into a path from the root. The path of the project's folder itself ends in a
// slash, so that its errors are not taken for those of a file of the default project.
func (p *project) path(within string) string {
	file := path.Join(p.top.Path, within)
	if file == p.top.Path && p.top.IsDir && p.top.Real != "" {
		return file + "/"
	}
	return file
}

func fromRoot[Key comparable](p *project, positions map[Key]dag.Position) map[Key]dag.Position {
	positions = maps.Clone(positions)
	for key, at := range positions {
		at.File = p.path(at.File)
		positions[key] = at
	}
	return positions
}

// encodeProject gives each DAG the text of only its own files, so that an edit makes no new version of the other DAGs.
func (s *Source) encodeProject(files []dag.File) {
	contents := make(map[string][]byte, len(files))
	for _, file := range files {
		contents[file.Path] = file.Content
	}
	size, begins := 0, map[models.DagID]string{}
	for i, definition := range s.Definitions {
		if other, taken := begins[definition.DAG.ID]; taken {
			s.Errors = append(s.Errors, DuplicateID(&s.Definitions[i], other))
		}
		begins[definition.DAG.ID] = definition.At.File
		for _, file := range definition.Sources {
			size += len(file) + len(contents[file])
		}
	}
	if size > maxProjectText {
		s.Errors = append(s.Errors, dag.ProblemIn(s.project.path(""), errTooMuchText.Error()))
	}
	s.encode(func(definition *dag.Definition) ([]byte, models.Hash) {
		text := joinFiles(definition.Sources, contents)
		return text, models.HashOf(text)
	})
}

// joinFiles puts each file under a line with its path, and an empty line between two files. It never returns nil.
func joinFiles(paths []string, contents map[string][]byte) []byte {
	text := []byte{}
	for i, file := range paths {
		if i > 0 {
			text = append(text, '\n')
		}
		if text = fmt.Appendf(text, "# %s\n%s", file, contents[file]); text[len(text)-1] != '\n' {
			text = append(text, '\n')
		}
	}
	return text
}

// ProjectInput returns the name of a project's format, and the files that the format reads.
func (s *Source) ProjectInput() (format string, files []*scan.Entry) {
	return s.project.format.Name(), s.project.files
}
