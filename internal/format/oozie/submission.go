package oozie

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// submission is a file of job properties: job.properties, or any other file that sets an application path.
type submission struct {
	path string
	keys java.Properties
	// target is the definition that the file submits, or nil if the file names none.
	target *document
	// superseded is set if another file in the same folder takes precedence, or submits the same definition.
	superseded bool
}

// ignoredProperties maps the properties that only Oozie's server acts on to advice on what to do instead.
var ignoredProperties = map[string]string{
	"oozie.suspend.on.nodes":               "pause a run with `tideway runs pause`",
	"oozie.wf.rerun.failnodes":             "run the failed nodes again with `tideway runs retry`",
	"oozie.wf.rerun.skip.nodes":            "run chosen nodes again with `tideway tasks clear`, or pass over some with --skip",
	"oozie.wf.workflow.notification.proxy": "set HTTP_PROXY for the scheduler",
}

func (p *projectCompiler) findSubmissions() {
	isDefault := func(s *submission) bool { return strings.HasPrefix(path.Base(s.path), "job.") }
	for _, file := range slices.Sorted(maps.Keys(p.contents)) {
		if s := p.readSubmission(file); s != nil {
			p.submissions = append(p.submissions, s)
			s.target = p.targetOf(s)
		}
	}
	for _, s := range p.submissions {
		// If prod.properties and test.properties submit the same coordinator, both are superseded, so it begins paused.
		s.superseded = !isDefault(s) && slices.ContainsFunc(p.submissions, func(other *submission) bool {
			return other != s && path.Dir(other.path) == path.Dir(s.path) && (isDefault(other) && other.target != nil || other.target == s.target)
		})
	}
}

// readSubmission parses a file of job properties. For any other file it returns nil, and ignores syntax errors.
func (p *projectCompiler) readSubmission(file string) *submission {
	s := &submission{path: file, keys: java.Properties{}}
	var errs []dag.Problem
	switch content := p.contents[file]; {
	case path.Ext(file) == ".properties":
		s.keys, errs = java.ReadProperties(file, content)
	case path.Base(file) == "job.xml" && bytes.Contains(content, []byte(".application.path")) && p.checkXML(p.document(file)):
		for _, property := range p.document(file).root.All("property") {
			s.keys[property.TextOf("name")] = java.Property{Value: property.TextOf("value"), At: property.At}
		}
	}
	namesPath := slices.ContainsFunc(kinds, func(k *definitionKind) bool { return s.keys[k.pathKey].Value != "" })
	if !namesPath && path.Base(file) != "job.properties" {
		return nil
	}
	for _, problem := range errs {
		p.report.Errorf(problem.Position, "", "%s", problem.Message)
	}
	for _, name := range slices.Sorted(maps.Keys(s.keys)) {
		p.checkName(name, s.keys[name].At)
	}
	return s
}

func (p *projectCompiler) checkName(name string, at dag.Position) {
	if el.Constants[name] != nil {
		p.report.Errorf(at, "E0808", "%s is a constant of the expression language: give the property another name", name)
	}
	if fix := ignoredProperties[name]; fix != "" {
		p.report.Warnf(at, "%s has no effect: %s", name, fix)
	}
}

func (p *projectCompiler) targetOf(s *submission) *document {
	named := slices.DeleteFunc(slices.Clone(kinds), func(k *definitionKind) bool { return strings.TrimSpace(s.keys[k.pathKey].Value) == "" })
	if len(named) == 0 {
		return nil
	}
	k, at := named[0], s.keys[named[0].pathKey].At
	if len(named) > 1 {
		p.report.Errorf(at, "E0302", "both %s and %s are set: keep one of them", k.pathKey, named[1].pathKey)
		return nil
	}
	uri := job.Merge(job.Properties{job.UserName: p.user()}, s.keys.Values(), p.Given).Get(k.pathKey)
	from := p.locator(path.Dir(s.path), folderOf(uri))
	target := p.document(from.findOrOwn(uri, k).file)
	switch {
	case target == nil:
		p.report.Warnf(at, "%s names %s, and the project has no such file: add it, or correct the path", k.pathKey, fileOf(uri, k))
	case target.problem != nil:
		p.checkXML(target)
	case target.kind != k:
		p.report.Errorf(at, "E0701", "%s names %s, which begins with <%s> and not <%s>: correct the path or the key", k.pathKey, target.path, target.root.Name, k.root)
	default:
		return target
	}
	return nil
}

// user returns the user.name of runs that no user triggered.
func (p *projectCompiler) user() string {
	if p.files.Upload != nil {
		return cmp.Or(string(p.files.Upload.CreatedBy), defaultUser)
	}
	return defaultUser
}

// submissionOf returns the properties file whose application path names d, or else the nearest one above d, or nil.
func (p *projectCompiler) submissionOf(d *document) (found *submission) {
	// A file that names d ranks highest. Otherwise the file in the deepest folder wins, and a tie goes to the file that
	// is not superseded.
	rank := func(s *submission) int {
		points := 0
		if s.target == d {
			points = 2 * dag.MaxProjectFileSize
		} else if !isWithin(path.Dir(s.path), d.dir()) {
			return -1
		}
		if points += 2 * len(path.Join("/", s.path, "..")); !s.superseded {
			points++
		}
		return points
	}
	for _, s := range p.submissions {
		if rank(s) >= 0 && (found == nil || rank(s) > rank(found)) {
			found = s
		}
	}
	return found
}

// isSubmitted reports whether a definition is the one that its application submits, as opposed to one that another
// definition starts or that is unused.
func (p *projectCompiler) isSubmitted(d *document) bool {
	if s := p.submissionOf(d); s != nil && s.target != nil {
		return s.target == d && !s.superseded
	}
	return !slices.ContainsFunc(p.definitions, func(other *document) bool {
		switch {
		case other == d || !isWithin(other.dir(), d.dir()):
			return false
		case other.kind != d.kind:
			return slices.Index(kinds, other.kind) < slices.Index(kinds, d.kind)
		default:
			return d.kind == workflowKind && (other.dir() != d.dir() || path.Base(d.path) != d.kind.file)
		}
	})
}

func isWithin(dir, inner string) bool { return dir == "." || strings.HasPrefix(inner+"/", dir+"/") }
