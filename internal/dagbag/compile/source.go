package compile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// Source is one unit of compilation: a file that may hold DAGs, or the folder or zip file of a project.
type Source struct {
	*scan.Entry
	// Output is nil until the source is compiled.
	*Output
	Project models.ProjectName
	// Settled is set in a Snapshot once the source has stayed the same for scan.SettleTime.
	Settled bool

	// scope is set if the source is a DAG file, and project if it is a project.
	scope   *scope
	project *project
	// signature changes with the stamp of any file that the source is made from, and modified is their newest mtime.
	signature scan.Signature
	modified  int64
	// retry is set if a file could not be read but may be later. torn is set if that is because the file changed.
	retry, torn bool
	// trusted is set if the files were read after they had settled. Only then does an equal signature prove that they
	// are unchanged, since a file can change twice within one tick of the file system's clock.
	trusted bool
}

// Output is the result of compiling a source. Later scans reuse it while the source's files stay the same.
type Output struct {
	dag.Parsed
	// Dags has an item for each of Definitions, or none if there are errors.
	Dags []Dag
	// input is a hash of the text that was compiled, by which a later scan can reuse this output.
	input scan.Signature
}

// Dag is a valid DAG, encoded for storage.
type Dag struct {
	*dag.Definition
	Version      models.DagVersion
	ScheduleHash models.Hash
	// Text is the source text that the DAG was compiled from. Its hash is Version.Source.
	Text []byte
}

// HoldsDags reports whether the source is a project or a DAG file, even a broken one, and not ordinary YAML.
func (s *Source) HoldsDags() bool { return s.project != nil || len(s.Definitions)+len(s.Errors) > 0 }

// ProjectTop returns the folder of a project, or its zip file seen as a folder. It returns nil for a DAG file.
func (s *Source) ProjectTop() *scan.Entry {
	if s.project == nil {
		return nil
	}
	return s.project.top
}

func (f *Folder) fileSource(file *scan.Entry) *Source {
	s := f.cache.sources[file.Path]
	if s == nil {
		s = &Source{Entry: file, Project: models.DefaultProject, scope: f.scope(file.Parent)}
		if first, _, nested := strings.Cut(file.Path, "/"); nested {
			s.Project = models.ProjectName(first)
		}
		s.signature = scan.Sign(scan.Sign(s.scope.signature, file.Stamp), len(s.scope.unreadable))
		s.modified = max(file.Stamp.Modified, s.scope.modified)
		f.cache.sources[file.Path] = s
	}
	return s
}

// compile sets s.Output, reusing the output of earlier if nothing has changed. name is the path from which a DAG
// without an id of its own gets its id.
func (s *Source) compile(name string, earlier *Source) {
	switch {
	case s.Output != nil:
	case earlier != nil && earlier.trusted && earlier.signature == s.signature:
		s.Output, s.trusted = earlier.Output, true
	default:
		if s.project != nil {
			s.compileProject(earlier)
		} else {
			s.compileFile(name, earlier)
		}
		s.trusted = s.Settled && !s.retry
	}
}

func (s *Source) compileFile(name string, earlier *Source) {
	content, err := s.Content(dag.MaxFileSize + 1)
	if err != nil || len(s.scope.unreadable) > 0 {
		if s.failWith(s.scope.unreadable); err != nil {
			s.addReadError(name, err)
		}
		return
	}
	file := dag.File{Path: name, Content: content}
	if s.reuse(earlier, scan.SignFile(s.scope.signature, file)) {
		return
	}
	if s.Parsed = s.scope.format.Read(dag.FileSet{Files: []dag.File{file}}); len(s.Definitions) > 0 {
		// The text is kept for long, so it is cloned to free the spare capacity of the read buffer.
		text, hash := bytes.Clone(content), models.HashOf(content)
		s.encode(func(*dag.Definition) ([]byte, models.Hash) { return text, hash })
	}
}

// reuse takes the earlier output if that was compiled from the same text. Otherwise it starts a new output.
func (s *Source) reuse(earlier *Source, input scan.Signature) bool {
	if earlier != nil && earlier.Output != nil && earlier.input == input {
		s.Output = earlier.Output
		return true
	}
	s.Output = &Output{input: input}
	return false
}

// failWith replaces s.Output with one that holds only an error for each unreadable file.
func (s *Source) failWith(unreadable scan.Unusable) {
	s.Output = &Output{}
	for file, err := range unreadable {
		s.addReadError(file, err)
	}
}

func (s *Source) addReadError(file string, err error) {
	_, fromSystem := errors.AsType[syscall.Errno](err)
	torn := errors.Is(err, scan.ErrChanged)
	s.retry, s.torn = s.retry || fromSystem || torn, s.torn || torn
	refusal, refused := errors.AsType[*archive.Error](err)
	if !refused || len(refusal.Problems) == 0 || fromSystem || torn {
		s.Errors = append(s.Errors, dag.ProblemIn(file, scan.Describe(err)))
		return
	}
	// The names in a refused zip file may be anything, so they are quoted and not used as positions.
	for _, p := range refusal.Problems {
		s.Errors = append(s.Errors, dag.ProblemIn(file, fmt.Sprintf("the entry %q: %s", p.File, p.Message)))
	}
}

// encode fills Dags unless there are errors. textOf returns what a DAG was compiled from, with its hash.
func (o *Output) encode(textOf func(*dag.Definition) ([]byte, models.Hash)) {
	for i := 0; i < len(o.Definitions) && len(o.Errors) == 0; i++ {
		definition := &o.Definitions[i]
		d := definition.DAG
		compiled, encodeErr := d.Encode()
		schedule, hashErr := ScheduleHash(d)
		if err := errors.Join(encodeErr, hashErr); err != nil {
			o.Errors, o.Dags = []dag.Problem{{Position: definition.At, Message: err.Error()}}, nil
			return
		}
		text, hash := textOf(definition)
		o.Dags = append(o.Dags, Dag{Definition: definition, ScheduleHash: schedule, Text: text, Version: models.DagVersion{
			Hash: models.HashOf([]byte(string(hash) + string(compiled))), DagID: d.ID, Format: d.Format, Compiled: compiled, Source: hash,
		}})
	}
}

// ScheduleHash returns a hash of everything that decides the fire times of a DAG.
func ScheduleHash(d *dag.DAG) (models.Hash, error) {
	spec := d.Schedule
	// An edit from 24h to 1d moves a tick by an hour at most. If it counted as a new schedule, that tick could be dropped.
	spec.Catchup, spec.InDays = "", false
	text, err := json.Marshal([]any{spec, d.Assets})
	return models.HashOf(text), err
}

// WhyNoDags says why a file that should hold DAGs holds none: it is blank, or has the problems in damage. If neither is
// returned, the file is valid YAML without a DAG.
func (s *Source) WhyNoDags(name string) (blank bool, damage []dag.Problem) {
	content, err := s.Content(dag.MaxFileSize + 1)
	if err != nil || len(bytes.Trim(content, " \t\r\n\x00")) == 0 {
		return true, nil
	}
	return false, append(s.scope.format.SyntaxErrors(dag.File{Path: name, Content: content}), s.Warnings...)
}

// Inspect looks for what would make the DAGs of a DAG file fail when they run, such as a missing script.
func (s *Source) Inspect(name string, find dag.FindFile) dag.Inspection {
	return s.scope.format.Inspect(dag.File{Path: name, Content: s.Dags[0].Text}, find)
}

// DuplicateID is the error of a DAG whose id is taken by a DAG in another file.
func DuplicateID(definition *dag.Definition, other string) dag.Problem {
	return dag.Problem{Position: definition.At, Message: fmt.Sprintf("%s has a DAG with the id %q too: give this one another id", other, definition.DAG.ID)}
}
