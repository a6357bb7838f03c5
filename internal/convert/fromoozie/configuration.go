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

// configuration returns the action's settings of Hadoop, with the precedence that they have in a run.
func (j *actionTranslator) configuration() map[string]convert.Text {
	texts, global := map[string]convert.Text{}, j.Workflow.Global
	if files.HasScheme(j.system.NameNode) && j.nameNode() != "" {
		texts["fs.defaultFS"] = j.text(j.nameNode())
	}
	// Only the strongest setting of a name is translated, so that one which it hides is no obstacle.
	strongest := map[string]setting{}
	add := func(settings []setting) {
		for _, s := range settings {
			if j.at = s.at; s.Value != "" {
				strongest[j.fixed(s.Name)] = s
			}
		}
	}
	for _, e := range slices.Concat(global.All("job-xml"), j.body.All("job-xml")) {
		j.at = e.At
		add(settingsOf(j.readXML(j.fixed(e.Text))))
	}
	j.at = j.body.At
	for _, name := range slices.Sorted(maps.Keys(j.Defaults)) {
		delete(strongest, name)
		texts[name] = j.fromDefaults(name)
	}
	add(slices.Concat(settingsIn(global), settingsIn(j.body)))
	for _, name := range slices.Sorted(maps.Keys(strongest)) {
		if s := strongest[name]; !strings.HasPrefix(name, launcherPrefix) {
			j.at = s.at
			texts[name] = j.text(s.Value)
		}
	}
	maps.DeleteFunc(texts, func(name string, _ convert.Text) bool { return strings.HasPrefix(name, launcherPrefix) })
	j.at = j.body.At
	return texts
}

// launcherPrefix begins the settings that have no effect in a run either, of which the report warns.
const launcherPrefix = "oozie.launcher."

// fromDefaults keeps as text what is no expression, since that may be meant for Hadoop.
func (j *actionTranslator) fromDefaults(name string) convert.Text {
	written := job.Merge(j.Properties, j.Defaults).Get(name)
	if _, err := el.Evaluate(written, new(el.WorkflowJob{Properties: j.Properties}).Env(nil)); err != nil {
		return convert.Literal(written)
	}
	return j.text(written)
}

func (j *actionTranslator) readXML(uri string) *xmltree.Element {
	file := j.files[j.inProject(uri)]
	if file == nil {
		j.refuse("<job-xml> %s is not in the application: put it there, and convert again", uri)
		return nil
	}
	root, problem := xmltree.Read(j.inProject(uri), bytes.NewReader(file.Data), dag.MaxProjectFileSize)
	if problem != nil {
		j.refuse("%s", problem)
	}
	return root
}
