package store

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/tideway-scheduler/tideway/models"
)

// List returns all variables by name, never nil.
func (s Variables) List(ctx context.Context) ([]models.Variable, error) {
	variables := []models.Variable{}
	err := s.read(ctx).Order("name").Find(&variables).Error
	return variables, wrap(err, "list variables")
}

func (s Variables) Get(ctx context.Context, name string) (models.Variable, error) {
	var variable models.Variable
	err := s.read(ctx).Take(&variable, "name = ?", cleanText(name)).Error
	return variable, wrap(err, "read variable %s", name)
}

// Set creates or replaces a variable.
func (s Variables) Set(ctx context.Context, variable models.Variable) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&variable).Error; err != nil {
			return err
		}
		return recordChange(tx, change{Kind: variablesChanged})
	}), "set variable %s", variable.Name)
}

func (s Variables) Delete(ctx context.Context, name string) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := needRows(tx.Exec("DELETE FROM variables WHERE name = ?", cleanText(name))); err != nil {
			return err
		}
		return recordChange(tx, change{Kind: variablesChanged})
	}), "delete variable %s", name)
}
