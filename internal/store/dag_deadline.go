package store

import (
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// MissedDeadlineFilter selects missed deadlines. Its zero value selects all.
type MissedDeadlineFilter struct {
	Dag models.DagID
	// Projects keeps the DAGs of these projects. Nil keeps all.
	Projects []models.ProjectName
	// Since is the earliest deadline to return.
	Since time.Time
	// Limit is the most to return, or 0 for all.
	Limit int
}

// MissedDeadlines returns missed deadlines, the latest first. The deadline of a dropped tick is recorded ahead of time,
// and is listed only once it has passed.
func (s Dags) MissedDeadlines(ctx context.Context, filter MissedDeadlineFilter) ([]models.MissedDeadline, error) {
	query := s.read(ctx).Where(&models.MissedDeadline{DagID: filter.Dag}).Where("deadline BETWEEN ? AND ?", stored(filter.Since), s.Now())
	if filter.Projects != nil {
		query = query.Where(ofProjects, filter.Projects)
	}
	if filter.Limit > 0 {
		query = query.Limit(filter.Limit)
	}
	var rows []models.MissedDeadline
	err := query.Order("deadline DESC, dag_id, logical_date DESC").Find(&rows).Error
	return rows, wrap(err, "list missed deadlines")
}
