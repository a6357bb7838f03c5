package ops

import (
	"context"
	"errors"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Variable is a text that templates read as vars.NAME.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// VariableValue asks for a variable to have a value.
type VariableValue struct {
	Value string `json:"value" maxLength:"262144"`
}

// Variables lists all variables by name.
func (o *Ops) Variables(ctx context.Context) ([]Variable, error) {
	rows, err := o.store.Variables(ctx)
	return views(rows, func(v *models.Variable) Variable { return Variable(*v) }), err
}

// Variable returns one variable.
func (o *Ops) Variable(ctx context.Context, name string) (Variable, error) {
	row, err := o.store.Variable(ctx, name)
	if !errors.Is(err, store.ErrNotFound) {
		return Variable(row), err
	}
	rows, err := o.store.Variables(ctx)
	if err != nil {
		return Variable{}, err
	}
	return Variable{}, refuse(NotFound, "there is no variable %.250q: %s", name, dag.Suggest(name, views(rows, func(v *models.Variable) string { return v.Name })))
}

// SetVariable creates or replaces a variable.
func (o *Ops) SetVariable(ctx context.Context, name string, value VariableValue) (Variable, error) {
	if err := dag.CheckName(name); err != nil {
		return Variable{}, refuse(Invalid, "%v", err)
	}
	if strings.ContainsRune(value.Value, 0) {
		return Variable{}, refuse(Invalid, "the value of %s holds a NUL byte: encode binary values, as with base64", name)
	}
	variable := Variable{Name: name, Value: value.Value}
	return variable, o.store.SetVariable(ctx, models.Variable(variable))
}

// DeleteVariable removes a variable, and returns it as it was.
func (o *Ops) DeleteVariable(ctx context.Context, name string) (Variable, error) {
	variable, err := o.Variable(ctx, name)
	if err != nil {
		return variable, err
	}
	return variable, o.store.DeleteVariable(ctx, name)
}
