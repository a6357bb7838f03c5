package dag

import (
	"fmt"
	"maps"
	"slices"
)

// Rendered is a Command with its expressions evaluated.
type Rendered struct {
	Script string   `json:"script,omitempty"`
	Args   []string `json:"args,omitempty"`
	Step   StepName `json:"step,omitempty"`
	Input  Values   `json:"input,omitempty"`
}

// Programs returns r for people to read. A step whose input lists argument lists under commands, and perhaps
// variables under env, only starts those, and is shown as them.
func (r Rendered) Programs() (commands []Rendered, env map[string]string) {
	var input struct {
		Commands [][]string
		Env      map[string]string
	}
	if Recode(r.Input, &input) != nil || len(input.Commands) == 0 {
		return []Rendered{r}, nil
	}
	for _, args := range input.Commands {
		commands = append(commands, Rendered{Args: args})
	}
	return commands, input.Env
}

// Command evaluates c.
func (l Languages) Command(c *Command, scope *Scope) (rendered Rendered, err error) {
	if c.Step != nil {
		rendered.Step = c.Step.Name
		rendered.Input, err = l.object(c.Step.InputObject, c.Step.Input, "", scope)
		return rendered, err
	}
	for _, arg := range c.Args {
		text, err := l.Text(arg, scope)
		if err != nil {
			return Rendered{}, err
		}
		rendered.Args = append(rendered.Args, text)
	}
	rendered.Script, err = l.Text(c.Script, scope)
	return rendered, err
}

// Params evaluates the parameters that a task gives to its sub-DAG.
func (l Languages) Params(sub *SubDag, scope *Scope) (Values, error) {
	return l.object(sub.ParamsObject, sub.Params, "parameter ", scope)
}

// object evaluates an object that is given as a whole, or else by its parts.
func (l Languages) object(whole Expr, parts map[string]Expr, kind string, scope *Scope) (Values, error) {
	if whole.IsZero() {
		return each(parts, kind, func(e Expr) (Value, error) { return l.Value(e, scope) })
	}
	value, err := l.Value(whole, scope)
	if err != nil {
		return nil, err
	}
	encoded, err := EncodeValue(value)
	if err != nil {
		return nil, err
	}
	return DecodeValues(encoded)
}

// each evaluates named expressions in the order of their names, so that the same one fails first each time.
func each[T any](expressions map[string]Expr, kind string, evaluate func(Expr) (T, error)) (map[string]T, error) {
	values := make(map[string]T, len(expressions))
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		value, err := evaluate(expressions[name])
		if err != nil {
			return nil, fmt.Errorf("%s%s: %w", kind, name, err)
		}
		values[name] = value
	}
	return values, nil
}
