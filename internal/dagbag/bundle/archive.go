package bundle

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
)

// Archive packs at.Target into a zip file that compiles to the same DAGs. base is the target or a folder above it, and
// is named prefix in the zip file. Archive also returns the hidden and private files that it has left out.
func Archive(at *compile.Location, base *scan.Entry, prefix string) (content []byte, leftOut []string, err error) {
	at.Files.Use = scan.Packing
	p := packer{Location: at, base: base, entries: map[string]*scan.Entry{}}
	compiled, err := at.Compile()
	if err != nil {
		return nil, nil, err
	}
	hasDagFiles := p.addShipped(compiled.Sources)
	if err := p.addVisible(at.Target); err != nil {
		return nil, nil, err
	}
	files := map[string]archive.File{}
	for _, e := range p.entries {
		files[e.PathFrom(base)] = p.fileOf(e)
	}
	for _, e := range at.DefaultsFiles(at.Target) {
		if _, place, inherited := strings.Cut(e.Path, scan.InheritedFolder+"/"); hasDagFiles && inherited {
			files[path.Join(scan.InheritedFolder, place)] = p.fileOf(e)
		} else if hasDagFiles && e.Parent != at.Target {
			files[path.Join(scan.InheritedFolder, e.Path)] = p.fileOf(e)
		}
	}
	if err := p.addIgnored(files); err != nil {
		return nil, nil, err
	}
	if lines := p.linesOf(func(e *scan.Entry) bool {
		return !e.IsDir && e.IsHidden() && e.Name != scan.IgnoreFile && at.Files.StaysLocal(e)
	}); len(lines) > 0 {
		files[path.Join(scan.InheritedFolder, scan.NamedOnlyFile)] = textFile(lines)
	}
	var list []archive.File
	for name, file := range files {
		file.Path = path.Join(prefix, name)
		list = append(list, file)
	}
	content, err = archive.Pack(list)
	return content, p.leftOut, err
}

// packer collects the entries that go into an archive, by their path from the root.
type packer struct {
	*compile.Location
	base    *scan.Entry
	entries map[string]*scan.Entry
	leftOut []string
}

// addShipped adds everything that any DAG ships, and reports whether any of the DAGs comes from a DAG file.
func (p *packer) addShipped(sources []*compile.Source) (hasDagFiles bool) {
	done := map[Key]bool{}
	for _, src := range sources {
		if src.ProjectTop() != nil && src.IsDir {
			p.add(Select(p.Folder, src, nil).Entries...)
		}
		for i := 0; src.ProjectTop() == nil && i < len(src.Definitions); i++ {
			key, ships := KeyOf(src, src.Definitions[i].DAG)
			if hasDagFiles = true; ships && !done[key] {
				done[key] = true
				p.add(Select(p.Folder, src, src.Definitions[i].DAG).Entries...)
			}
		}
	}
	return hasDagFiles
}

// add adds entries with the folders that they lie in.
func (p *packer) add(entries ...*scan.Entry) {
	for _, e := range entries {
		for ; e != p.base && scan.IsBelow(p.base.Path, e.Path) && p.entries[e.Path] == nil; e = e.Parent {
			p.entries[e.Path] = e
		}
	}
}

// addVisible adds everything in and below dir except private and hidden files. It notes skipped files in leftOut.
func (p *packer) addVisible(dir *scan.Entry) error {
	children, err := p.Files.List(dir)
	if err != nil {
		return scan.FileError(p.Openable(dir.Path), err)
	}
	for _, e := range children {
		switch {
		case p.Files.IsPrivate(e) || e.IsHidden() && e.Name != scan.IgnoreFile:
			if p.entries[e.Path] == nil && e.Name != scan.InheritedFolder {
				p.leftOut = append(p.leftOut, p.Openable(e.Path))
			}
		case p.Files.IsAlias(e) && p.InOtherProject(e, dir.Path):
		case e.IsDir:
			p.add(e)
			if err := p.addVisible(e); err != nil {
				return err
			}
		default:
			p.add(e)
		}
	}
	return nil
}

// addIgnored adds to the archive's ignore file the entries that are skipped here, but would be parsed in an upload.
func (p *packer) addIgnored(files map[string]archive.File) (err error) {
	lines := p.linesOf(func(e *scan.Entry) bool { return p.SkippedOnlyInPlace(p.Target, e) })
	if len(lines) == 0 {
		return nil
	}
	var own []byte
	if file, exists := files[scan.IgnoreFile]; exists {
		own, err = file.Content()
	}
	files[scan.IgnoreFile] = textFile(fmt.Appendf(own, "\n# These were not parsed in the DAG folder that this was packed from.\n%s", lines))
	return err
}

// linesOf returns the lines of an ignore file that name exactly the entries which match.
func (p *packer) linesOf(matches func(*scan.Entry) bool) (lines []byte) {
	for _, name := range slices.Sorted(maps.Keys(p.entries)) {
		if e := p.entries[name]; matches(e) {
			// Spaces are put in brackets, since a line loses the spaces at its end.
			lines = fmt.Appendf(lines, "/%s\n", strings.ReplaceAll(dag.EscapeGlob(e.PathFrom(p.base)), " ", "[ ]"))
		}
	}
	return lines
}

func textFile(content []byte) archive.File {
	return archive.File{Mode: 0o644, Size: int64(len(content)), Content: func() ([]byte, error) { return content, nil }}
}

func (p *packer) fileOf(e *scan.Entry) archive.File {
	return archive.File{Mode: modeOf(e), Size: e.Stamp.Size, Content: func() ([]byte, error) {
		content, err := e.Content(e.Stamp.Size)
		if err != nil {
			return nil, scan.FileError(p.Openable(e.Path), err)
		}
		return content, nil
	}}
}
