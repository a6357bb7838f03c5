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

// Programs returns the commands to show to people for r. Some steps only start the argument lists under commands in
// their input, with the variables under env. Such a step is shown as those argument lists.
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

// object evaluates a JSON object, either from the expression whole if that is set, or from one expression for each key
// in parts. An error begins with label and the failing key.
func (l Languages) object(whole Expr, parts map[string]Expr, label string, scope *Scope) (Values, error) {
	if whole.IsZero() {
		values := make(Values, len(parts))
		// The keys are sorted so that the error is always about the same key.
		for _, key := range slices.Sorted(maps.Keys(parts)) {
			value, err := l.Value(parts[key], scope)
			if err != nil {
				return nil, fmt.Errorf("%s%s: %w", label, key, err)
			}
			values[key] = value
		}
		return values, nil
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
