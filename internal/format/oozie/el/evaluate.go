package el

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// MaxTextSize bounds the result of a template or a function.
const MaxTextSize = 4 << 20

var errTooLong = fmt.Errorf("the result is longer than %d MiB", MaxTextSize>>20)

// Env holds the variables and functions that expressions can use. Any field may be nil.
type Env struct {
	Variable  func(name string) (value Value, found bool)
	Functions Functions
	Budget    *dag.Budget
}

// stepsPerPart is the work of parsing and evaluating one short expression, or of one call.
const stepsPerPart = 100

// charged counts a value against the budget. A text costs a step for each byte, since patterns may be matched in it.
func (env *Env) charged(value Value) (Value, error) {
	text, _ := value.(string)
	return value, env.Budget.Spend(stepsPerPart + dag.Steps(len(text)))
}

// With returns a copy of env with more variables and functions, which hide any earlier ones of the same name.
func (env *Env) With(variables map[string]Value, functions ...Functions) *Env {
	all := Functions{}
	maps.Copy(all, env.Functions)
	for _, more := range functions {
		maps.Copy(all, more)
	}
	return &Env{Functions: all, Budget: env.Budget, Variable: func(name string) (Value, bool) {
		if value, found := variables[name]; found || env.Variable == nil {
			return value, found
		}
		return env.Variable(name)
	}}
}

// NewEnv returns an Env with the basic functions, whose variables are a job's properties.
func NewEnv(properties job.Properties) *Env {
	return &Env{Functions: basicFunctions(), Variable: func(name string) (Value, bool) { return properties.Lookup(name) }}
}

// Functions maps names, with their prefix as in wf:id, to functions.
type Functions map[string]Function

// Function is an EL function. Call gets its arguments converted to the types in Params.
type Function struct {
	Params []Type
	Call   func(args Args) (Value, error)
}

// Type is the type of a function's parameter.
type Type int

// These are the parameter types. A null argument becomes "", 0 or an empty map, unless the type is Any.
const (
	Any Type = iota
	Text
	Int
	Entries
)

// Args are the arguments of a call. Each method may be used only for a parameter of the Type that it is named after.
type Args []Value

func (a Args) Text(i int) string { return a[i].(string) }

func (a Args) Int(i int) int { return int(a[i].(int64)) }

func (a Args) Entries(i int) Map { return a[i].(Map) }

// Constant returns a function without parameters that always gives value.
func Constant(value Value) Function {
	return Function{Call: func(Args) (Value, error) { return value, nil }}
}

// OfText returns an EL function that takes a single string argument.
func OfText(call func(string) (Value, error)) Function {
	return Function{Params: []Type{Text}, Call: func(args Args) (Value, error) { return call(args.Text(0)) }}
}

// UndefinedError reports a variable that is not a property.
type UndefinedError struct {
	Name string
	// Meant is the dotted name, such as a.b, that the author probably meant. It is "" if no dot follows the variable.
	Meant string
}

func (e *UndefinedError) Error() string {
	if e.Meant != "" {
		return fmt.Sprintf("there is no property %s, and a dot is no part of a name: write wf:conf('%s'), or coord:conf in a coordinator", e.Name, e.Meant)
	}
	return fmt.Sprintf("there is no property %s: set it in job.properties, or give --param %[1]s=VALUE", e.Name)
}

// Evaluate parses text, and replaces its expressions with their values.
func Evaluate(text string, env *Env) (string, error) {
	t, err := Parse(text)
	if err != nil {
		return "", err
	}
	return t.Text(env)
}

// EvaluateTrimmed is Evaluate without white space around the result, which is how Oozie reads an element.
func EvaluateTrimmed(text string, env *Env) (string, error) {
	value, err := Evaluate(text, env)
	return strings.TrimSpace(value), err
}

// Text replaces the template's expressions with their values. An error quotes the expression that failed.
func (t *Template) Text(env *Env) (string, error) {
	var text strings.Builder
	for _, part := range t.Parts {
		value, err := part.Value(env)
		if err != nil {
			return "", err
		}
		if text.WriteString(ToText(value)); text.Len() > MaxTextSize {
			return "", fmt.Errorf("%s: %w", brief(part.Source), errTooLong)
		}
	}
	return text.String(), nil
}

func (p Part) Value(env *Env) (Value, error) {
	if p.Node == nil {
		return p.Source, nil
	}
	value, err := p.Node.evaluate(env)
	if err == nil {
		err = env.Budget.Spend(stepsPerPart + dag.Steps(len(p.Source)))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", brief(p.Source), err)
	}
	return value, nil
}

func (l Literal) evaluate(*Env) (Value, error) { return l.Value, nil }

func (v Variable) evaluate(env *Env) (Value, error) {
	if env.Variable != nil {
		if value, found := env.Variable(v.Name); found {
			return env.charged(value)
		}
	}
	return nil, &UndefinedError{Name: v.Name}
}

// Check returns an error if the call names an unknown function or has the wrong number of arguments.
func (f Functions) Check(c Call) error {
	switch function, known := f[c.Name]; {
	case !known:
		return fmt.Errorf("there is no function %s here: %s", c.Name, dag.Suggest(c.Name, slices.Sorted(maps.Keys(f))))
	case len(c.Args) != len(function.Params):
		return fmt.Errorf("%s takes %s, not %d", c.Name, dag.Count(len(function.Params), "argument"), len(c.Args))
	default:
		return nil
	}
}

func (c Call) evaluate(env *Env) (Value, error) {
	if err := env.Functions.Check(c); err != nil {
		return nil, err
	}
	function, args := env.Functions[c.Name], make(Args, len(c.Args))
	for i, arg := range c.Args {
		value, err := arg.evaluate(env)
		if err != nil {
			return nil, err
		}
		if args[i], err = function.Params[i].convert(value); err != nil {
			return nil, fmt.Errorf("argument %d of %s: %w", i+1, c.Name, err)
		}
	}
	value, err := function.Call(args)
	if text, _ := value.(string); err == nil && len(text) > MaxTextSize {
		err = errTooLong
	}
	if err != nil {
		return nil, err
	}
	return env.charged(value)
}

func (t Type) convert(value Value) (Value, error) {
	switch t {
	case Text:
		return ToText(value), nil
	case Int:
		return toInt(value)
	case Entries:
		entries, isMap := value.(Map)
		if !isMap && value != nil {
			return nil, fmt.Errorf("%s is not a map, such as wf:actionData gives", describe(value))
		}
		return entries, nil
	default:
		return value, nil
	}
}
