package ops

import (
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// Errors lists the errors in the DAG folder and the stored DAGs that cannot be read, by file and line.
func (o Dags) Errors(ctx context.Context, query ProjectQuery) (page Page[dag.Problem], err error) {
	projects, err := scopeOf(ctx, query.Project, models.RoleRead)
	if err != nil {
		return page, err
	}
	fileErrors, err := o.readableErrors(ctx)
	if err != nil {
		return page, err
	}
	fileErrors = slices.DeleteFunc(fileErrors, func(row models.DagError) bool { return !inScope(projects, dagbag.ProjectOf(row.File)) })
	dags, err := o.store.Dags.Facts(ctx, projects)
	if err != nil {
		return page, err
	}
	for i := range dags {
		fileErrors = append(fileErrors, versionErrors(&dags[i])...)
	}
	return paginate(&query.Paging, mapRows(fileErrors, problemView), func(p *dag.Problem) string {
		return keyOf(p.File, p.Line, p.Column, models.HashOf([]byte(p.Message))[:8])
	})
}

// versionErrors returns an error in the DAG's file if its stored version cannot be read.
func versionErrors(d *plan.DagFacts) []models.DagError {
	if err := needReadable(d); err != nil {
		return []models.DagError{{File: d.Dag.File, Message: err.Error()}}
	}
	return nil
}

// needReadable refuses to make runs of a DAG whose stored version cannot be read.
func needReadable(d *plan.DagFacts) error {
	if d.Graph.Unreadable == nil {
		return nil
	}
	return refuse(Conflict, "DAG %s cannot run: %s", d.Dag.ID, d.Graph.Unreadable)
}

func problemView(row *models.DagError) dag.Problem {
	return dag.Problem{Position: dag.Position{File: row.File, Line: row.Line, Column: row.Column}, Message: row.Message}
}

func problemsByFile(fileErrors []models.DagError) map[string][]dag.Problem {
	problems := map[string][]dag.Problem{}
	for i := range fileErrors {
		file := dag.SourceOf(fileErrors[i].File)
		problems[file] = append(problems[file], problemView(&fileErrors[i]))
	}
	return problems
}

func (o *core) readableErrors(ctx context.Context) ([]models.DagError, error) {
	fileErrors, err := o.store.Dags.Errors(ctx)
	fileErrors = slices.DeleteFunc(fileErrors, func(row models.DagError) bool { return !mayRead(ctx, dagbag.ProjectOf(row.File)) })
	v := o.viewer(ctx)
	for i, row := range fileErrors {
		if row.Brief != "" && !v.shows(row.About) {
			fileErrors[i].Message = row.Brief
		}
	}
	return fileErrors, err
}
