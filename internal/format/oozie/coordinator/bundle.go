package coordinator

import (
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// Bundle is a set of coordinators that are submitted together.
type Bundle struct {
	Name string
	// KickOff is when the coordinators are submitted. Zero means at once.
	KickOff      time.Time
	Coordinators []Member
}

// Member is a coordinator of a bundle.
type Member struct {
	// Name replaces the coordinator's own.
	Name      string
	Enabled   bool
	At        dag.Position
	AppPath   string
	AppPathAt dag.Position
	// Properties are the properties to Read the coordinator with: the bundle's, overridden by the member's
	// <configuration>, and with the coordinator's application path in place of the bundle's.
	Properties job.Properties
}

// ReadBundle makes the checks that Oozie makes when a bundle is submitted. It returns nil if it adds an error to
// report. It does not read the coordinators' files.
func ReadBundle(root *xmltree.Element, properties job.Properties, report *job.Report) *Bundle {
	r := &reader{}
	defer report.Add(&r.report)
	if !r.checkSchema(root, "bundle-app") {
		return nil
	}
	if r.parameters(root, properties); r.report.Failed() {
		return nil
	}
	r.env = el.NewEnv(r.properties).With(nil, el.Functions{"bundle:conf": confFunction(r.properties)})

	b := &Bundle{}
	b.Name, _ = r.text(attribute(root, "name"), r.env)
	if kickOff := root.Child("controls").Child("kick-off-time"); kickOff != nil && kickOff.Text != "" {
		b.KickOff, _ = r.time(content(kickOff), codeKickOff)
	}
	lines := map[string]int{}
	for _, e := range root.All("coordinator") {
		m := r.member(e)
		if line, taken := lines[m.Name]; taken && m.Name != "" {
			r.report.Errorf(e.At, codeSameName, "the coordinator in line %d is named %q too: rename one", line, m.Name)
		}
		lines[m.Name], b.Coordinators = e.At.Line, append(b.Coordinators, m)
	}
	if r.report.Failed() {
		return nil
	}
	return b
}

func (r *reader) member(e *xmltree.Element) Member {
	m := Member{At: e.At, AppPathAt: e.Child("app-path").At}
	m.Name, _ = r.text(attribute(e, "name"), r.env)
	m.AppPath, _ = r.text(content(e.Child("app-path")), r.env)
	enabled, _ := r.text(attribute(e, "enabled"), r.env)
	m.Enabled = enabled == "" || strings.EqualFold(enabled, "true")

	own := job.Properties{}
	for _, property := range e.Child("configuration").All("property") {
		name, _ := r.text(content(property.Child("name")), r.env)
		if value := property.Child("value"); value != nil {
			own[name], _ = r.text(content(value), r.env)
		}
	}
	m.Properties = job.Merge(r.properties, own, map[string]string{job.CoordinatorPath: m.AppPath})
	delete(m.Properties, job.BundlePath)
	return m
}
