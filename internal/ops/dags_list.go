package ops

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type DagQuery struct {
	Paging
	OfProject
	Search string    `query:"search" doc:"Text in the id, description or owner, in any case"`
	Tag    string    `query:"tag"`
	Status DagStatus `query:"status" enum:"active,paused,locked,missing"`
}

// DagStatus says whether a DAG is scheduled.
type DagStatus string

const (
	DagActive  DagStatus = "active"
	DagPaused  DagStatus = "paused"
	DagLocked  DagStatus = "locked"
	DagMissing DagStatus = "missing"
)

func (d *Dag) Status() DagStatus { return statusOf(d.Paused, d.Lock != nil, d.Missing) }

func statusOf(paused, locked, missing bool) DagStatus {
	switch {
	case missing:
		return DagMissing
	case locked:
		return DagLocked
	case paused:
		return DagPaused
	default:
		return DagActive
	}
}

func (q *DagQuery) matches(d *plan.DagFacts) bool {
	return (q.Status == "" || q.Status == statusOf(d.Dag.Paused, d.Dag.Lock != nil, d.Dag.Missing)) && (q.Tag == "" || slices.Contains(d.Graph.Tags, q.Tag)) &&
		strings.Contains(strings.ToLower(string(d.Dag.ID)+"\n"+d.Graph.Description+"\n"+d.Graph.Owner), strings.ToLower(q.Search))
}

// List returns DAGs in the order of their ids.
func (o Dags) List(ctx context.Context, query DagQuery) (page Page[Dag], err error) {
	found, err := o.matchingDags(ctx, &query)
	if err != nil {
		return page, err
	}
	idOf := func(d *plan.DagFacts) models.DagID { return d.Dag.ID }
	runs, runsErr := o.store.Runs.Last(ctx, mapRows(found, idOf))
	schedules, schedulesErr := o.store.Schedules.Of(ctx, mapRows(found, idOf))
	v := o.viewer(ctx)
	lastRuns := make(map[models.DagID]*Run, len(runs))
	for i := range runs {
		lastRuns[runs[i].DagID] = new(v.run(&runs[i]))
	}
	fileErrors, err := o.readableErrors(ctx)
	problems := problemsByFile(fileErrors)
	return newPage(&query.Paging, found, idOf, func(d *plan.DagFacts) Dag {
		d.Schedule = schedules[d.Dag.ID]
		view := o.dagView(d)
		view.LastRun, view.Errors = lastRuns[view.ID], slices.Concat(view.Errors, problems[view.File])
		return view
	}), cmp.Or(runsErr, schedulesErr, err)
}

// matchingDags returns a page of matching DAGs, plus one more if another page follows. It filters in memory, because
// tags and descriptions are inside the compiled DAG, where SQL cannot search.
func (o Dags) matchingDags(ctx context.Context, query *DagQuery) (found []plan.DagFacts, err error) {
	projects, scopeErr := scopeOf(ctx, query.Project, models.RoleRead)
	after, err := query.cursorKey()
	if err := cmp.Or(scopeErr, err); err != nil {
		return nil, err
	}
	for filter := (store.DagFilter{Projects: projects, After: models.DagID(after), Limit: query.size() + 1}); ; filter.Limit = MaxPageSize {
		rows, err := o.store.Dags.List(ctx, filter)
		if err != nil {
			return nil, err
		}
		graphs, err := o.store.Versions.Graphs(ctx, mapRows(rows, func(row *models.Dag) models.Hash { return row.Version }))
		for _, row := range rows {
			if d := (plan.DagFacts{Dag: row, Graph: graphs[row.Version]}); d.Graph != nil && len(found) <= query.size() && query.matches(&d) {
				found = append(found, d)
			}
		}
		if err != nil || len(rows) < filter.Limit || len(found) > query.size() {
			return found, err
		}
		filter.After = rows[len(rows)-1].ID
	}
}
