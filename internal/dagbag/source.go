package dagbag

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// source is a YAML file that may hold DAGs, as one scan found it.
type source struct {
	*entry
	*parsed
	scope *scope
	// signature changes with the file and with its defaults.
	signature signature
	// unreadable is set if the file or its defaults could not be read, and torn if that is because they changed.
	unreadable, torn bool
	// settled is set by a Bag once the signature has stayed the same for long enough.
	settled bool
	// trusted is set if the text was read after that. A file can change twice within one tick of its clock.
	trusted bool
}

// parsed is what a text gives under its defaults. Later scans share it.
type parsed struct {
	dag.Parsed
	hash     models.Hash
	defaults signature
	text     []byte
	// publications go with Definitions, and have no tree yet. There are none if there are errors.
	publications []store.Publication
}

func (s *source) isDAGFile() bool { return len(s.Definitions)+len(s.Errors) > 0 }

// lastModified is the newest mtime of the file and its defaults.
func (s *source) lastModified() int64 { return max(s.stamp.modified, s.scope.modified) }

// load reads and parses the file, as far as that was not done for an earlier scan. The file's name
// decides the id of a DAG that gives none.
func (s *source) load(name string, earlier *source) {
	if earlier != nil && earlier.trusted && earlier.signature == s.signature && len(s.scope.unreadable) == 0 {
		s.parsed, s.trusted = earlier.parsed, true
		return
	}
	text, err := s.content(yaml.MaxFileSize + 1)
	if faults := s.scope.unreadable; err != nil || len(faults) > 0 {
		if err != nil {
			faults = append(slices.Clip(faults), faultOf(name, err))
		}
		s.parsed = &parsed{Parsed: dag.Parsed{Errors: faults}}
		s.unreadable, s.torn = true, s.scope.torn || errors.Is(err, errChanged)
		return
	}
	s.trusted = s.settled
	hash := models.HashOf(text)
	if earlier != nil && earlier.hash == hash && earlier.defaults == s.scope.signature {
		s.parsed = earlier.parsed
		return
	}
	s.parsed = &parsed{Parsed: yaml.Parse(name, text, s.scope.defaults), hash: hash, defaults: s.scope.signature}
	if s.isDAGFile() {
		s.compile(text)
	}
}

func (s *source) compile(text []byte) {
	if len(s.Errors) > 0 {
		return
	}
	s.text = bytes.Clone(text)
	for _, definition := range s.Definitions {
		d := definition.DAG
		compiled, encodeErr := d.Encode()
		schedule, hashErr := scheduleHash(d)
		if err := errors.Join(encodeErr, hashErr); err != nil {
			s.Errors, s.publications = []dag.Problem{{Position: definition.At, Message: err.Error()}}, nil
			return
		}
		s.publications = append(s.publications, store.Publication{
			Version: models.DagVersion{
				Hash: models.HashOf([]byte(string(s.hash) + string(compiled))), DagID: d.ID,
				Format: d.Format, Compiled: compiled, Source: s.hash,
			},
			Project: ProjectOf(s.path), File: s.path, ScheduleHash: schedule, Paused: d.Paused,
		})
	}
}

// scheduleHash covers what decides the fire times.
func scheduleHash(d *dag.DAG) (models.Hash, error) {
	spec := d.Schedule
	spec.Catchup = ""
	text, err := json.Marshal([]any{spec, d.Assets})
	return models.HashOf(text), err
}

// ProjectOf returns the project of a DAG file.
func ProjectOf(file string) models.ProjectName {
	if first, _, nested := strings.Cut(file, "/"); nested {
		return models.ProjectName(first)
	}
	return models.DefaultProject
}

// autopsy looks at a file that held DAGs and now holds none. It tells one that was emptied or damaged,
// which Parse passes over like any other YAML, from one whose DAGs were taken out.
func (s *source) autopsy(name string) (blank bool, damage []dag.Problem) {
	text, err := s.content(yaml.MaxFileSize + 1)
	if err != nil || len(bytes.Trim(text, " \t\r\n\x00")) == 0 {
		return true, nil
	}
	// With a valid DAG at its end the text is a DAG file, whose syntax is checked.
	damage = yaml.Parse(name, append(text, "\n---\nid: probe\ntasks:\n  probe:\n    run: date\n"...), nil).Errors
	lines := bytes.Count(bytes.TrimRight(text, "\n"), []byte("\n")) + 1
	for i := range damage {
		if damage[i].Line > lines {
			damage[i].Line, damage[i].Column = lines, 0
		}
	}
	return false, append(damage, s.Warnings...)
}
