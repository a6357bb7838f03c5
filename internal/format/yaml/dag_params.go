package yaml

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// paramDraft holds a parameter that is being read. Its default and enum stay YAML nodes until its type is known.
type paramDraft struct {
	dag.Param
	value *node
	enum  []*node
}

var (
	paramKeys = newTable("a parameter", adviseInParam,
		define("type", "The type of the value. By default that of its default, or else string.",
			oneOf(words(dag.StringParam, dag.IntegerParam, dag.NumberParam, dag.BooleanParam, dag.ArrayParam, dag.ObjectParam)),
			func(p *paramDraft, v dag.ParamType) { p.Type = v }),
		define("default", "The value of a run that is given none.", shaped(anyShape),
			func(p *paramDraft, v field) { p.value = v.node }),
		define("enum", "The values that are allowed.", shaped(anyShape), func(p *paramDraft, v field) {
			p.enum = slices.DeleteFunc(slices.Clone(v.list()), (*node).isBlank)
		}).calledElsewhere("choices", "values", "options"),
		define("pattern", "A regular expression that must match somewhere in the text.", checked("a regular expression", parsePattern),
			func(p *paramDraft, v string) { p.Pattern = v }).calledElsewhere("regex"),
		define("description", "What the parameter is for.", text,
			func(p *paramDraft, v string) { p.Description = v }).calledElsewhere("title", "description_md"),
	)

	paramsShape = shape{
		expected: `a mapping of names to defaults, as in "region: eu"`,
		values:   &shape{open: true, keys: paramKeys.infos},
	}
)

func parsePattern(text string) (string, error) {
	if _, err := regexp.Compile(text); err != nil {
		return "", fmt.Errorf("%.200s: write it in RE2 syntax, which has no look-around or back references", err.Error())
	}
	return text, nil
}

func readParams(r *reader, d *dagDraft, f field) {
	for _, e := range f.entries {
		if r.stopped() || !r.validName(e.key, "the parameter name") {
			continue
		}
		p := paramDraft{Param: dag.Param{Name: e.key.text}}
		if describesParam(e.value) {
			if failed := paramKeys.read(r, &p, e.value); len(failed) > 0 {
				continue
			}
		} else if !e.value.isNull() {
			p.value = e.value
		}
		if p.value == nil {
			d.required = append(d.required, e.key)
		}
		r.finishParam(&p, e.value)
		d.DAG.Params = append(d.DAG.Params, p.Param)
	}
}

// describesParam reports whether a mapping has keys such as type or default. Otherwise the mapping is itself a default.
func describesParam(n *node) bool {
	return slices.ContainsFunc(n.entries, func(e entry) bool {
		// Only the long keys are checked for misspellings, since the short keys are too close to ordinary words.
		_, misspelt := dag.Nearest(clip(e.key.text), []string{"default", "description"})
		return misspelt || paramKeys.has(e.key.text)
	})
}

// finishParam gives a parameter its type, and checks its default and its enum against its own rules.
func (r *reader) finishParam(p *paramDraft, written *node) {
	if p.Type == "" {
		p.Type = r.inferType(p)
	}
	if p.Pattern != "" && p.Type != dag.StringParam {
		r.errorf(written.get("pattern"), "pattern only applies to text, and parameter %q is of type %s: remove it, or write type: string", p.Name, p.Type)
	}
	var enum []models.JSON
	for _, n := range p.enum {
		if value := r.paramValue(p.Param, n, "each enum value"); value != "" {
			enum = append(enum, value)
		}
	}
	p.Enum = enum
	if p.value != nil {
		p.Default = r.paramValue(p.Param, p.value, "the default")
	}
}

func (r *reader) inferType(p *paramDraft) dag.ParamType {
	example := p.value
	if example == nil && len(p.enum) > 0 {
		example = p.enum[0]
	}
	switch {
	case example == nil:
		return dag.StringParam
	case example.kind == listNode:
		return dag.ArrayParam
	case example.kind == mappingNode:
		return dag.ObjectParam
	}
	inferred := cmp.Or(dag.TypeOf(asWritten(example)), dag.StringParam)
	if inferred == dag.StringParam && example.tag == floatTag && strings.Contains(example.text, ".") {
		r.warnf(example, "%s is taken as text, since a number would not keep these digits: "+
			"put it in quotes, or write {type: number, default: %[1]s}", clip(example.text))
	}
	return inferred
}

// paramValue returns a value in the type of its parameter, or "" if it is refused.
func (r *reader) paramValue(p dag.Param, n *node, what string) models.JSON {
	value, ok := r.data(field{n, p.Name}, func(_ *reader, f field) (dag.Value, bool) { return asWritten(f.node), true })
	if !ok {
		return ""
	}
	if n.kind == scalarNode {
		value = n.text
		if truth, isBool := parseBool(n.text); isBool && p.Type == dag.BooleanParam {
			value = truth
		}
		if hasTemplate(n.text) {
			r.warnf(n, "a parameter's value is not a template, so its {{ }} stay as they are: write the template in the task that needs it")
		}
	}
	var encoded models.JSON
	value, err := p.Accept(value)
	if err == nil {
		encoded, err = dag.EncodeValue(value)
	}
	if err != nil {
		r.errorf(n, "%s of parameter %q %.500s: correct the value or the parameter", what, p.Name, err.Error())
	}
	return encoded
}
