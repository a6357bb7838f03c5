package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

const maxJobXMLSize = 4 << 20

// GlobalSettings is an evaluated <global>. It leaves out the resource manager, since the worker's own is used.
type GlobalSettings struct {
	NameNode      string         `json:"name_node,omitempty"`
	JobXML        []string       `json:"job_xml,omitempty"`
	Configuration job.Properties `json:"configuration,omitempty"`
}

// EvaluateGlobal evaluates a <global>, which may be nil, and lets it override the parent workflow's settings.
func EvaluateGlobal(global *xmltree.Element, parent GlobalSettings, env *el.Env) (GlobalSettings, error) {
	if global == nil {
		return parent, nil
	}
	evaluated, err := evaluate(&xmltree.Element{Name: global.Name, Children: global.All("name-node", "job-xml", "configuration")}, env)
	if err != nil {
		return GlobalSettings{}, err
	}
	return parent.overriddenBy(evaluated), nil
}

// overriddenBy returns the settings with those of an evaluated element on top.
func (s GlobalSettings) overriddenBy(e *xmltree.Element) GlobalSettings {
	own := slices.DeleteFunc(e.Texts("job-xml"), func(path string) bool { return path == "" })
	// A file that is named twice keeps only its later place, which has the higher precedence.
	weaker := slices.DeleteFunc(slices.Clone(s.JobXML), func(path string) bool { return slices.Contains(own, path) })
	return GlobalSettings{
		NameNode:      cmp.Or(e.TextOf("name-node"), s.NameNode),
		JobXML:        append(weaker, own...),
		Configuration: job.Merge(s.Configuration, job.PropertiesOf(e.Child("configuration"))),
	}
}

// withoutOverridden returns <global> without the settings that the action overrides, so that an invalid expression in
// one of them cannot fail the action.
func withoutOverridden(body, global *xmltree.Element) *xmltree.Element {
	needed := &xmltree.Element{Name: "global", Children: global.All("job-xml")}
	if body.TextOf("name-node") == "" {
		needed.Children = append(needed.Children, global.All("name-node")...)
	}
	own := job.PropertiesOf(body.Child("configuration"))
	properties := slices.DeleteFunc(global.Child("configuration").All("property"), func(property *xmltree.Element) bool {
		return own[property.TextOf("name")] != ""
	})
	needed.Children = append(needed.Children, &xmltree.Element{Name: "configuration", Children: properties})
	return needed
}

// evaluate returns a copy of e with its expressions evaluated. Each text is evaluated by itself, so a value can never
// change the structure of the XML.
func evaluate(e *xmltree.Element, env *el.Env) (*xmltree.Element, error) {
	value := func(where, text string) (string, error) {
		text, err := el.EvaluateTrimmed(text, env)
		if err != nil {
			return "", fatal(codeExpression, fmt.Errorf("<%s>: %w", where, err))
		}
		return text, nil
	}
	text, err := value(e.Name, e.Text)
	if err != nil {
		return nil, err
	}
	evaluated := &xmltree.Element{Name: e.Name, Text: text, Attrs: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(e.Attrs)) {
		if evaluated.Attrs[name], err = value(e.Name+" "+name, e.Attrs[name]); err != nil {
			return nil, err
		}
	}
	for _, child := range e.Children {
		if child.Name == "launcher" {
			continue
		}
		if child, err = evaluate(child, env); err != nil {
			return nil, err
		}
		evaluated.Children = append(evaluated.Children, child)
	}
	return evaluated, nil
}

// readJobXML returns the merged properties of the job-xml files. A later file overrides an earlier file.
func (a *action) readJobXML(ctx context.Context) (merged job.Properties, err error) {
	for _, reference := range a.settings.JobXML {
		root, err := a.readXML(ctx, reference)
		if err != nil {
			return nil, fileError("job-xml", reference, err)
		}
		if root, err = evaluate(root, a.Env); err != nil {
			return nil, fmt.Errorf("<job-xml> %s: %w", reference, err)
		}
		merged = job.Merge(merged, job.PropertiesOf(root))
	}
	return merged, nil
}

func (a *action) readXML(ctx context.Context, reference string) (*xmltree.Element, error) {
	path, err := a.fetch(ctx, reference)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	root, problem := xmltree.Read(reference, file, maxJobXMLSize)
	if problem != nil {
		return nil, fmt.Errorf("line %d: %s", problem.Line, problem.Message)
	}
	if root.Name != "configuration" {
		return nil, errors.New("its root is not <configuration>: name a file of Hadoop's settings")
	}
	return root, nil
}

// configure merges the action's configuration in Oozie's order of precedence.
func (a *action) configure(jobXML job.Properties) {
	base, defaults := job.Properties{}, job.Properties{}
	if files.HasScheme(a.settings.NameNode) {
		base["fs.defaultFS"] = a.settings.NameNode
	}
	scope := job.Merge(a.Properties, a.Defaults)
	for name := range a.Defaults {
		// A remaining ${...} may be meant for Hadoop, so a value that fails to evaluate is kept as it is.
		defaults[name] = scope.Get(name)
		if value, err := el.Evaluate(defaults[name], a.Env); err == nil {
			defaults[name] = value
		}
	}
	a.configuration = job.Merge(base, jobXML, defaults, a.settings.Configuration)
}

// toolConf returns the configuration without the oozie.launcher.* settings.
func (a *action) toolConf() tool.Properties {
	properties := tool.Properties(job.Merge(a.configuration))
	maps.DeleteFunc(properties, func(name, _ string) bool { return strings.HasPrefix(name, "oozie.launcher.") })
	return properties
}

// configurationFile returns the path of a file that will hold the configuration.
func (a *action) configurationFile() string {
	ids := job.Properties{"oozie.job.id": a.JobID, "oozie.action.id": a.JobID + "@" + a.Name}
	return a.addGeneratedFile("action.xml", job.Merge(a.configuration, ids).XML())
}
