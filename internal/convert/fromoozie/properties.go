package fromoozie

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// propertiesSetByCallers returns the properties whose value can depend on who starts a workflow. Either a caller sets
// them, other than by passing on its own ${name}, or two definitions give them different values.
func propertiesSetByCallers(all []*oozie.Definition) map[string]bool {
	given, seen := map[string]bool{}, job.Properties{}
	for _, d := range all {
		for name, text := range d.Properties {
			if other, found := seen[name]; found && other != text && !strings.HasSuffix(name, ".application.path") {
				given[name] = true
			}
			seen[name] = text
		}
		for _, property := range childSettings(d) {
			given[property.Name] = given[property.Name] || property.Value != "${"+property.Name+"}"
		}
	}
	return given
}

// childSettings returns the configuration that a definition passes to all the workflows which it starts.
func childSettings(d *oozie.Definition) (all []setting) {
	if d.Coordinator != nil {
		if d.Root != nil {
			return settingsIn(d.Root.Child("action").Child("workflow"))
		}
		for _, property := range d.Coordinator.Configuration {
			all = append(all, setting{property, d.At})
		}
		return all
	}
	for _, node := range d.Workflow.Nodes {
		if node.Type == subWorkflow {
			all = append(all, settingsIn(node.Body)...)
		}
	}
	return all
}

// setting is an unevaluated <property> with its position.
type setting struct {
	coordinator.Property
	at dag.Position
}

// settingsIn returns the settings in an element's <configuration>.
func settingsIn(parent *xmltree.Element) []setting { return settingsOf(parent.Child("configuration")) }

func settingsOf(configuration *xmltree.Element) (all []setting) {
	for _, e := range configuration.All("property") {
		all = append(all, setting{coordinator.Property{Name: e.TextOf("name"), Value: e.TextOf("value")}, e.At})
	}
	return all
}

// property translates a property to a parameter of the DAG. If its value refers to other properties, the references are
// translated instead, so that overriding those properties in a run still changes the value.
func (t *translator) property(name string, optional bool) convert.Text {
	return t.expand(name, optional, map[string]bool{})
}

// expand does the work of the method property. open holds the names being expanded, so that a cycle ends.
func (t *translator) expand(name string, optional bool, open map[string]bool) (text convert.Text) {
	const maxParts = 1000
	written, known := t.Properties[name]
	if !job.Reference.MatchString(written) || t.setByCaller[name] && t.Workflow != nil || open[name] {
		return t.declare(name, known || optional)
	}
	open[name] = true
	defer delete(open, name)
	for rest := strings.TrimSpace(written); ; {
		at := job.Reference.FindStringIndex(rest)
		if at == nil || t.blocker != nil {
			return convert.Concat(text, convert.Literal(rest))
		}
		inner := rest[at[0]+2 : at[1]-1]
		if t.Properties[inner] == "" && !t.setByCaller[inner] {
			return convert.Concat(text, convert.Literal(rest))
		}
		if text, rest = convert.Concat(text, convert.Literal(rest[:at[0]]), t.expand(inner, false, open)), rest[at[1]:]; len(text) > maxParts {
			t.cannotConvert("the property %s is made of too many others", name)
		}
	}
}

// declare makes a property a parameter of the DAG, and returns the expression that reads it.
func (t *translator) declare(name string, hasDefault bool) convert.Text {
	if err := dag.CheckName(name); err != nil {
		t.cannotConvert("the property %q cannot be a parameter: %v", name, err)
	}
	if !hasDefault && t.Coordinator != nil {
		t.cannotConvert("the property %s has no value: set it in job.properties, and convert again", name)
	}
	if old, declared := t.params[name]; !declared || old.Required {
		t.params[name] = convert.Param{Name: name, Default: t.Properties.Get(name), Required: !hasDefault, Pattern: old.Pattern}
	}
	return convert.Expression(convert.Member("params", name))
}

// defaultValue returns the value of a part in a run that is given no parameters, if that value is known.
func (t *translator) defaultValue(part convert.Part) (string, bool) {
	if part.Kind == convert.LiteralPart {
		return part.Source, true
	}
	param, found := t.paramOf(part)
	return param.Default, found && !param.Required && (!t.setByCaller[param.Name] || t.Coordinator != nil)
}

// paramOf returns the parameter that part reads, if part does nothing else.
func (t *translator) paramOf(part convert.Part) (convert.Param, bool) {
	for name, param := range t.params {
		if part == convert.Expression(convert.Member("params", name))[0] {
			return param, true
		}
	}
	return convert.Param{}, false
}

// evaluateNow evaluates, during the conversion, text that shapes a task, such as the name of a file or of a program.
func (t *translator) evaluateNow(text string) string {
	result, err := el.EvaluateTrimmed(text, t.staticEnv())
	if err != nil {
		t.cannotConvert("%.100s must be known before a run: %v", text, err)
	}
	return result
}

// staticEnv returns the variables and functions whose values are known during the conversion.
func (t *translator) staticEnv() *el.Env {
	lookup := func(name string) (el.Value, bool) {
		if constant, found := el.Constants[name]; found {
			return constant, true
		}
		text, found := t.Properties.Lookup(name)
		if t.setByCaller[name] && t.Workflow != nil {
			t.notef(convert.Changed, "%s is taken to be %q here, whatever a caller sets it to", name, text)
		}
		return text, found
	}
	property := el.OfText(func(name string) (el.Value, error) {
		if text, _ := lookup(name); text != "" {
			return text, nil
		}
		return nil, nil
	})
	env := constants()
	env.Variable, env.Functions["wf:conf"], env.Functions["coord:conf"] = lookup, property, property
	user := el.Constant(t.Properties.Get(job.UserName))
	env.Functions["wf:user"], env.Functions["coord:user"] = user, user
	env.Functions["wf:appPath"] = el.Constant(t.Properties.Get(job.WorkflowPath))
	return env
}

// constants returns the variables and functions whose results are the same in every run.
func constants() *el.Env {
	env := el.NewEnv(nil).With(el.Constants)
	delete(env.Functions, "timestamp")
	return env
}
