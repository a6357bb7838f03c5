package oozie

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// projectCompiler holds the state of compiling one project.
type projectCompiler struct {
	Format
	files    dag.FileSet
	contents map[string][]byte
	// documents caches the XML files that have been parsed.
	documents map[string]*document
	// definitions holds the bundles, then the coordinators, then the workflows. It includes files with invalid XML, so
	// that isSubmitted does not mistake the workflows which they start for the submitted definition.
	definitions []*document
	submissions []*submission
	// bundled holds the files of the coordinators that belong to a bundle.
	bundled  map[string]bool
	report   job.Report
	compiled []dag.Definition
}

// document is an XML file.
type document struct {
	path string
	// root is incomplete or nil if there is a problem.
	root    *xmltree.Element
	problem *dag.Problem
	// kind is nil unless the file is a definition.
	kind *definitionKind
	// flow is set once the file has been compiled as a workflow.
	flow *workflow.Workflow
}

func (d *document) dir() string { return path.Dir(d.path) }

func (f Format) open(files dag.FileSet) *projectCompiler {
	p := &projectCompiler{Format: f, files: files, contents: map[string][]byte{}, documents: map[string]*document{}, bundled: map[string]bool{}}
	if files.Dir != "" {
		p.Site.DagFolder = filepath.Dir(files.Dir)
	}
	for _, file := range files.Files {
		p.contents[file.Path] = file.Content
	}
	for _, file := range files.Files {
		if f.Marks(file.Path, func() []byte { return file.Content[:min(len(file.Content), dag.HeadSize)] }) {
			if d := p.document(file.Path); p.checkXML(d) || d.kind != nil {
				p.definitions = append(p.definitions, d)
			}
		}
	}
	slices.SortFunc(p.definitions, func(a, b *document) int {
		return cmp.Or(slices.Index(kinds, a.kind)-slices.Index(kinds, b.kind), cmp.Compare(a.path, b.path))
	})
	p.findSubmissions()
	return p
}

func (p *projectCompiler) has(file string) bool {
	_, found := p.contents[file]
	return found
}

// document returns nil for a file that the project does not have.
func (p *projectCompiler) document(file string) *document {
	if p.documents[file] == nil && p.has(file) {
		p.documents[file] = readDocument(file, p.contents[file])
	}
	return p.documents[file]
}

func readDocument(file string, content []byte) *document {
	root, problem := xmltree.Read(file, bytes.NewReader(content), dag.MaxProjectFileSize)
	return &document{path: file, root: root, problem: problem, kind: kindOf(file, root)}
}

// checkXML reports whether a file is well-formed XML, and adds an error if it is not.
func (p *projectCompiler) checkXML(d *document) bool {
	if d.problem != nil {
		p.report.Errorf(d.problem.Position, "E0700", "%s", d.problem.Message)
	}
	return d.problem == nil
}

// read parses the file that uri led to. at is where uri is written. Every element of a file outside the project gets
// that position, since problems can be shown only in the project's own files.
func (p *projectCompiler) read(found location, uri string, at dag.Position) (*document, error) {
	d := p.document(found.file)
	if d == nil {
		content, err := readBounded(found.disk)
		if found.disk == "" || errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no file for %s: put the file into the application's folder, or map its path to a folder with --oozie-paths", uri)
		} else if err != nil {
			return nil, fmt.Errorf("%s cannot be read: %w", uri, err)
		}
		d = readDocument(found.disk, content)
		for e := range d.root.Walk() {
			e.At = at
		}
		p.report.Warnf(at, "%s lies outside the project, so a change to it counts only once the project changes or the scheduler restarts", found.disk)
	}
	if d.problem != nil {
		return nil, errors.New(d.problem.String())
	}
	return d, nil
}

func readBounded(file string) ([]byte, error) {
	switch info, err := os.Stat(file); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > dag.MaxProjectFileSize:
		return nil, fmt.Errorf("%s is no file of at most %d MiB", file, dag.MaxProjectFileSize>>20)
	default:
		return os.ReadFile(file)
	}
}

// addScheduled compiles a coordinator or a bundle by calling add. Unless d is the submitted definition, its errors
// become warnings: an unused file may lack properties, and must not keep the rest of the project from loading.
func (p *projectCompiler) addScheduled(d *document, noun string, add func(*document)) {
	before := len(p.report.Errors)
	if add(d); p.isSubmitted(d) {
		return
	}
	for _, problem := range p.report.Errors[before:] {
		p.report.Warnf(problem.Position, "this %s is not submitted, and cannot be: %s", noun, problem.Message)
	}
	p.report.Errors = p.report.Errors[:before]
}

// add completes a DAG and adds it to the result. Sources outside the project are dropped.
func (p *projectCompiler) add(d *dag.DAG, at dag.Position, submitted bool, sources ...string) {
	if err := dag.CheckName(string(d.ID)); err != nil {
		p.report.Errorf(at, "", "the DAG needs an id: %v", err)
	}
	d.Syntax, d.OpenParams = Syntax, true
	sources = slices.DeleteFunc(sources, func(file string) bool { return !p.has(file) })
	p.compiled = append(p.compiled, dag.Definition{DAG: d, At: at, Main: submitted, Sources: slices.Compact(slices.Sorted(slices.Values(sources)))})
}
