package dagbag

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// maxProjectText bounds the files that define a project, and also the texts of all its DAGs, which repeat shared files.
const maxProjectText = 256 << 20

var errTooMuchText = fmt.Errorf("its DAGs are made from more than %s of text: split the project, or move data out of the files that define it",
	humanize.IBytes(maxProjectText))

// wholeProject is a folder or a zip file whose files define DAGs together.
type wholeProject struct {
	top    *entry
	format dag.ProjectFormat
	// facts has no files yet.
	facts dag.ProjectFiles
	// collection has the files that the format reads.
	collection
	// rival is the path of a folder or zip file that gives a project of the same name.
	rival string
	// foreign is as in its marking.
	foreign string
}

// wholeSource returns the source of a first-level entry that has a marking.
func (f *folder) wholeSource(e *entry) *source {
	if known := f.sources[e.path]; known != nil {
		return known
	}
	m := f.marking(e)
	p := &wholeProject{top: m.top, format: m.format, collection: collection{unreadable: m.unreadable}, rival: f.rivalOf(e), foreign: m.foreign}
	if m.format != nil {
		p.collection = f.collectDefining(m.top, shippedFolders, m.format)
	}
	s := &source{entry: e, whole: p, project: models.ProjectName(e.name), modified: e.stamp.modified}
	if !e.isDir {
		s.project = ProjectOf(e.path)
	}
	if p.facts = (dag.ProjectFiles{Name: s.project, Upload: f.upload, Named: f.named}); f.upload == nil {
		p.facts.Dir = filepath.Join(f.dir, e.path)
	}
	s.signature = sign(sign(sign(0, e.stamp), p.rival+p.foreign), len(p.unreadable))
	for _, file := range p.files {
		s.signature, s.modified = sign(sign(s.signature, file.path), file.stamp), max(s.modified, file.stamp.modified)
	}
	f.sources[e.path] = s
	return s
}

func (f *folder) rivalOf(e *entry) string {
	if !e.isDir {
		if dir := f.child(f.root, strings.TrimSuffix(e.name, zipSuffix)); dir != nil && dir.isDir && f.isProject(dir) {
			return dir.path + "/"
		}
	} else if file := f.child(f.root, e.name+zipSuffix); file != nil && !file.isDir {
		// One that is damaged may be no project, and must not harm the folder.
		if m := f.marking(file); m != nil && m.format != nil {
			return file.path
		}
	}
	return ""
}

// loadWhole reads and parses a project, as far as that was not done for an earlier scan.
func (s *source) loadWhole(earlier *source) {
	p := s.whole
	if earlier != nil && earlier.trusted && earlier.signature == s.signature {
		s.parsed, s.trusted = earlier.parsed, true
		return
	}
	files := p.readFiles()
	if len(p.unreadable) > 0 || p.rival != "" {
		s.refuseWhole()
		return
	}
	s.trusted = s.settled
	hash := p.hashOf(files)
	if earlier != nil && earlier.hash == hash {
		s.parsed = earlier.parsed
		return
	}
	s.parsed = &parsed{Parsed: p.parse(files), hash: hash}
	s.compileWhole(files)
}

// refuseWhole gives a project the errors that keep it from being parsed.
func (s *source) refuseWhole() {
	p := s.whole
	s.parsed = &parsed{}
	for file, err := range p.unreadable {
		s.Errors = append(s.Errors, problemsOf(file, err)...)
		s.unreadable, s.torn = s.unreadable || mayPass(err), s.torn || errors.Is(err, errChanged)
	}
	if p.rival != "" {
		s.Errors = append(s.Errors, dag.Problem{Position: p.place(dag.Position{}), Message: fmt.Sprintf(
			"%s is the project %s too: remove or rename one of the two", p.rival, s.project)})
	}
	s.trusted = s.settled && !s.unreadable
}

// readFiles returns the files that can be read, and adds the others to unreadable.
func (p *wholeProject) readFiles() (files []dag.File) {
	size := 0
	for _, file := range p.files {
		content, err := file.content(dag.MaxProjectFileSize + 1)
		if size += len(content); size > maxProjectText {
			p.unreadable[p.place(dag.Position{}).File] = errTooMuchText
			return nil
		}
		if err != nil {
			p.unreadable[file.path] = err
		} else {
			files = append(files, dag.File{Path: pathFrom(p.top, file), Content: content})
		}
	}
	return files
}

func (p *wholeProject) hashOf(files []dag.File) models.Hash {
	sum := sha256.New()
	fmt.Fprintln(sum, p.format.Name(), p.foreign)
	for _, file := range files {
		fmt.Fprintf(sum, "%q %d\n%s", file.Path, len(file.Content), file.Content)
	}
	return models.Hash(hex.EncodeToString(sum.Sum(nil)))
}

// parse has the format read the project, and gives its positions paths within the root.
func (p *wholeProject) parse(files []dag.File) dag.Parsed {
	project := p.facts
	project.Files = files
	read := p.format.Read(project)
	if p.foreign != "" {
		read.Warnings = append(read.Warnings, dag.Problem{Position: dag.Position{File: p.foreign}, Message: fmt.Sprintf(
			"this is not loaded, as the project is read in the format %s: move it to a project of its own", p.format.Name())})
	}
	for _, problems := range [][]dag.Problem{read.Errors, read.Warnings} {
		for i := range problems {
			problems[i].Position = p.place(problems[i].Position)
		}
	}
	for i := range read.Definitions {
		d := &read.Definitions[i]
		d.At, d.FilesAt = p.place(d.At), p.place(cmp.Or(d.FilesAt, d.At))
		d.AssetsAt, d.TargetsAt, d.PoolUses = placeAll(p, d.AssetsAt), placeAll(p, d.TargetsAt), slices.Clone(d.PoolUses)
		for j := range d.PoolUses {
			d.PoolUses[j].At = p.place(d.PoolUses[j].At)
		}
	}
	return read
}

// place turns a position within the project into one within the root. That of a folder itself ends in a slash, which
// tells ProjectOf that it is no file of the default project.
func (p *wholeProject) place(at dag.Position) dag.Position {
	if at.File = path.Join(p.top.path, at.File); at.File == p.top.path && p.top.isDir && p.top.zipped == nil {
		at.File += "/"
	}
	return at
}

func placeAll[Key comparable](p *wholeProject, positions map[Key]dag.Position) map[Key]dag.Position {
	placed := maps.Clone(positions)
	for key, at := range placed {
		placed[key] = p.place(at)
	}
	return placed
}

// compileWhole gives each DAG the text of only its own files, so that an edit makes no new version of the others.
func (s *source) compileWhole(files []dag.File) {
	contents := make(map[string][]byte, len(files))
	for _, file := range files {
		contents[file.Path] = file.Content
	}
	size, begins := 0, map[models.DagID]string{}
	for i, definition := range s.Definitions {
		if other, taken := begins[definition.DAG.ID]; taken {
			s.Errors = append(s.Errors, duplicate(&s.Definitions[i], other))
		}
		begins[definition.DAG.ID] = definition.At.File
		for _, file := range definition.Sources {
			size += len(file) + len(contents[file])
		}
	}
	if size > maxProjectText {
		s.Errors = append(s.Errors, faultOf(s.whole.place(dag.Position{}).File, errTooMuchText))
	}
	s.compile(func(definition *dag.Definition) ([]byte, models.Hash) {
		text := joinFiles(definition.Sources, contents)
		return text, models.HashOf(text)
	})
}

// joinFiles puts each file under a line with its path, and an empty line between two. It never returns nil.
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
