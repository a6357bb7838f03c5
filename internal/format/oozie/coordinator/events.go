package coordinator

import (
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

func (r *reader) events(elements []*xmltree.Element, datasets map[string]declaredDataset) (events []Event) {
	names := map[string]bool{}
	for i, e := range elements {
		event := Event{Start: e.TextOf("start-instance"), End: e.TextOf("end-instance"), Instances: e.Texts("instance")}
		event.Name, _ = r.text(attribute(e, "name"), r.env)
		if names[event.Name] {
			r.report.Errorf(e.At, "", "there is already a <%s> named %q: rename one", e.Name, event.Name)
		}
		names[event.Name] = true

		var ok bool
		event.Dataset, ok = r.text(attribute(e, "dataset"), r.env)
		if _, known := datasets[event.Dataset]; ok && !known {
			r.report.Errorf(e.At, "", "there is no dataset %q: %s", event.Dataset, dag.Suggest(event.Dataset, slices.Sorted(maps.Keys(datasets))))
		}
		// Check only the first event, as Oozie does, so that no application which Oozie accepts is refused.
		if i == 0 {
			r.checkSingle(e)
		}
		events = append(events, event)
	}
	return events
}

func instanceElements(event *xmltree.Element) []*xmltree.Element {
	return event.All("instance", "start-instance", "end-instance")
}

// checkSingle reports each instance element of an event that is empty or holds a list.
func (r *reader) checkSingle(event *xmltree.Element) {
	for _, instance := range instanceElements(event) {
		switch {
		case instance.Text == "":
			r.report.Errorf(instance.At, codeInstance, "<%s> is empty: write an instance, such as ${coord:current(0)}", instance.Name)
		case isList(instance.Text):
			r.report.Errorf(instance.At, codeInstance, "<%s> lists several instances: write one in each element", instance.Name)
		}
	}
}

// isList reports whether text has a comma outside parentheses.
func isList(text string) bool {
	depth := 0
	for _, c := range text {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			return true
		}
	}
	return false
}

// logic reads <input-logic>. If it has several children, all must be met.
func (r *reader) logic(e *xmltree.Element, inputs []Event) *Logic {
	if e == nil || len(e.Children) == 0 {
		return nil
	}
	var names []string
	for _, input := range inputs {
		names = append(names, input.Name)
	}
	if len(e.Children) == 1 {
		return r.logicPart(e.Children[0], &Logic{}, names)
	}
	all := &Logic{Operator: And}
	for _, child := range e.Children {
		all.Operands = append(all.Operands, r.logicPart(child, all, names))
	}
	return all
}

func (r *reader) logicPart(e *xmltree.Element, outer *Logic, inputs []string) *Logic {
	l := &Logic{Operator: Operator(e.Name), Min: outer.Min, Wait: outer.Wait}
	l.Name, _ = r.text(attribute(e, "name"), r.env)
	if e.Attrs["min"] != "" {
		n, _ := r.number(attribute(e, "min"), r.env)
		if l.Min = &n; n < 0 {
			l.Min = nil
		}
	}
	if e.Attrs["wait"] != "" {
		n, _ := r.number(attribute(e, "wait"), r.env)
		l.Wait = time.Duration(max(0, min(n, int(maxTimeout/time.Minute)))) * time.Minute
	}
	if l.Operator == And || l.Operator == Or {
		for _, child := range e.Children {
			l.Operands = append(l.Operands, r.logicPart(child, l, inputs))
		}
	} else {
		l.Inputs = r.logicInputs(e, inputs)
	}
	if len(l.Operands)+len(l.Inputs) == 0 {
		r.report.Errorf(e.At, codeLogic, "<%s> is empty: add a <data-in>, or remove it", e.Name)
	}
	return l
}

// logicInputs returns the inputs that a <data-in> or a <combine> names.
func (r *reader) logicInputs(e *xmltree.Element, inputs []string) (names []string) {
	for part := range e.Walk() {
		if part.Name != string(Input) {
			continue
		}
		name, ok := r.text(attribute(part, "dataset"), r.env)
		if ok && !slices.Contains(inputs, name) {
			r.report.Errorf(part.At, codeLogic, "dataset names a <data-in> of <input-events> here, and there is no %q: %s", name, dag.Suggest(name, inputs))
		}
		names = append(names, name)
	}
	return names
}
