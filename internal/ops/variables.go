package ops

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Variables struct{ store store.Variables }

// Variable is a text that templates read as vars.NAME.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type VariableValue struct {
	Value string `json:"value" maxLength:"262144"`
}

func (o Variables) List(ctx context.Context, paging Paging) (page Page[Variable], err error) {
	if err := needAnywhere(ctx, models.RoleRead); err != nil {
		return page, err
	}
	rows, err := o.store.List(ctx)
	if err != nil {
		return page, err
	}
	return paginate(&paging, mapRows(rows, func(v *models.Variable) Variable { return Variable(*v) }), func(v *Variable) string { return v.Name })
}

func (o Variables) Get(ctx context.Context, name string) (Variable, error) {
	if err := needAnywhere(ctx, models.RoleRead); err != nil {
		return Variable{}, err
	}
	return o.find(ctx, name)
}

func (o Variables) find(ctx context.Context, name string) (Variable, error) {
	row, err := o.store.Get(ctx, name)
	if !errors.Is(err, store.ErrNotFound) {
		return Variable(row), err
	}
	rows, err := o.store.List(ctx)
	if err != nil {
		return Variable{}, err
	}
	return Variable{}, refuse(NotFound, "there is no variable %.250q: %s", name, dag.Suggest(name, mapRows(rows, func(v *models.Variable) string { return v.Name })))
}

func (o Variables) Set(ctx context.Context, name string, value VariableValue) (Variable, error) {
	if err := cmp.Or(need(ctx, models.RoleWrite, models.AllProjects), invalid("name", dag.CheckName(name))); err != nil {
		return Variable{}, err
	}
	if strings.ContainsRune(value.Value, 0) {
		return Variable{}, invalidf("value", "the value of %s holds a NUL byte: encode binary values, as with base64", name)
	}
	variable := Variable{Name: name, Value: value.Value}
	return variable, o.store.Set(audited(ctx, auditEvent{action: "var.set", target: name, detail: value.Value}), models.Variable(variable))
}

// Delete removes a variable, and returns it as it was.
func (o Variables) Delete(ctx context.Context, name string) (Variable, error) {
	if err := need(ctx, models.RoleWrite, models.AllProjects); err != nil {
		return Variable{}, err
	}
	variable, err := o.find(ctx, name)
	if err != nil {
		return variable, err
	}
	return variable, refuseIfDeleted(o.store.Delete(audited(ctx, auditEvent{action: "var.delete", target: name}), name))
}
