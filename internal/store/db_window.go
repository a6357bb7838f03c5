package store

import (
	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/models"
)

// Window is a part of a list that has the newest row first. Its zero value is the whole list.
type Window struct {
	// Projects keeps the rows of these projects. Nil keeps all, and an empty list none.
	Projects []models.ProjectName
	// Before, unless 0, keeps the rows with a lower key.
	Before int64
	// Limit is the most to return, or 0 for all.
	Limit int
}

// ofProjects is the condition on projects for a table that refers to DAGs.
const ofProjects = "dag_id IN (SELECT id FROM dags WHERE project IN ?)"

func (w Window) apply(query *gorm.DB, key, inProjects string) *gorm.DB {
	if w.Projects != nil {
		query = query.Where(inProjects, w.Projects)
	}
	if w.Before != 0 {
		query = query.Where(key+" < ?", w.Before)
	}
	if w.Limit > 0 {
		query = query.Limit(w.Limit)
	}
	return query.Order(key + " DESC")
}
