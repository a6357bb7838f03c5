package fromoozie

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// configuration returns the action's Hadoop configuration, merged with the precedence that it has in a run.
func (a *actionTranslator) configuration() map[string]convert.Text {
	texts, global := map[string]convert.Text{}, a.Workflow.Global
	if files.HasScheme(a.resolver.NameNode) && a.nameNode() != "" {
		texts["fs.defaultFS"] = a.text(a.nameNode())
	}
	// Only the winning setting of each name is translated, so that an overridden setting cannot block the conversion.
	strongest := map[string]setting{}
	add := func(settings []setting) {
		for _, s := range settings {
			if a.at = s.at; s.Value != "" {
				strongest[a.evaluateNow(s.Name)] = s
			}
		}
	}
	for _, e := range slices.Concat(global.All("job-xml"), a.body.All("job-xml")) {
		a.at = e.At
		add(settingsOf(a.readXML(a.evaluateNow(e.Text))))
	}
	a.at = a.body.At
	for _, name := range slices.Sorted(maps.Keys(a.Defaults)) {
		delete(strongest, name)
		texts[name] = a.fromDefaults(name)
	}
	add(slices.Concat(settingsIn(global), settingsIn(a.body)))
	for _, name := range slices.Sorted(maps.Keys(strongest)) {
		if s := strongest[name]; !strings.HasPrefix(name, launcherPrefix) {
			a.at = s.at
			texts[name] = a.text(s.Value)
		}
	}
	maps.DeleteFunc(texts, func(name string, _ convert.Text) bool { return strings.HasPrefix(name, launcherPrefix) })
	a.at = a.body.At
	return texts
}

// launcherPrefix begins the names of the settings for Oozie's launcher. Tideway has no launcher, so they are dropped.
const launcherPrefix = "oozie.launcher."

// fromDefaults translates a default property. A value that is not a valid expression stays as text, since it may be
// meant for Hadoop.
func (a *actionTranslator) fromDefaults(name string) convert.Text {
	written := job.Merge(a.Properties, a.Defaults).Get(name)
	if _, err := el.Evaluate(written, new(el.WorkflowJob{Properties: a.Properties}).Env(nil)); err != nil {
		return convert.Literal(written)
	}
	return a.text(written)
}

func (a *actionTranslator) readXML(uri string) *xmltree.Element {
	file := a.files[a.inProject(uri)]
	if file == nil {
		a.cannotConvert("<job-xml> %s is not in the application: put it there, and convert again", uri)
		return nil
	}
	root, problem := xmltree.Read(a.inProject(uri), bytes.NewReader(file.Data), dag.MaxProjectFileSize)
	if problem != nil {
		a.cannotConvert("%s", problem)
	}
	return root
}
