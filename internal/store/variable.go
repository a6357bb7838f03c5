package store

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// Variables returns all variables by name, never nil.
func (s *Store) Variables(ctx context.Context) ([]models.Variable, error) {
	variables := []models.Variable{}
	err := s.read(ctx).Order("name").Find(&variables).Error
	return variables, wrap(err, "list variables")
}

// Variable returns one variable.
func (s *Store) Variable(ctx context.Context, name string) (models.Variable, error) {
	var variable models.Variable
	err := s.read(ctx).Take(&variable, "name = ?", cleanText(name)).Error
	return variable, wrap(err, "read variable %s", name)
}

// SetVariable creates or replaces a variable.
func (s *Store) SetVariable(ctx context.Context, variable models.Variable) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&variable).Error; err != nil {
			return err
		}
		return note(tx, change{Kind: variablesChanged})
	}), "set variable %s", variable.Name)
}

// DeleteVariable removes a variable.
func (s *Store) DeleteVariable(ctx context.Context, name string) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := needRows(tx.Exec("DELETE FROM variables WHERE name = ?", cleanText(name))); err != nil {
			return err
		}
		return note(tx, change{Kind: variablesChanged})
	}), "delete variable %s", name)
}
