package store

import (
	"context"

	"github.com/tideway-scheduler/tideway/models"
)

// List returns all variables, ordered by name. The slice is never nil.
func (s Variables) List(ctx context.Context) ([]models.Variable, error) {
	return findAll[models.Variable](s.read(ctx).Order("name"), "list variables")
}

func (s Variables) Get(ctx context.Context, name string) (models.Variable, error) {
	return take[models.Variable](s.read(ctx).Where("name = ?", cleanText(name)), "read variable %s", name)
}

func (s Variables) Set(ctx context.Context, variable models.Variable) error {
	err := s.writeChange(ctx, change{Kind: variablesChanged},
		"INSERT INTO variables (name, value) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value", variable.Name, variable.Value)
	return wrap(err, "set variable %s", variable.Name)
}

func (s Variables) Delete(ctx context.Context, name string) error {
	err := s.writeChange(ctx, change{Kind: variablesChanged}, "DELETE FROM variables WHERE name = ?", cleanText(name))
	return wrap(err, "delete variable %s", name)
}
