package ops

import (
	"context"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/models"
)

// Errors lists what is wrong in the DAG folder.
func (o Dags) Errors(ctx context.Context, query ProjectQuery) (page Page[dag.Problem], err error) {
	projects, err := scopeOf(ctx, query.Project, models.RoleRead)
	if err != nil {
		return page, err
	}
	faults, err := o.readableErrors(ctx)
	if err != nil {
		return page, err
	}
	faults = slices.DeleteFunc(faults, func(fault models.DagError) bool { return !inScope(projects, dagbag.ProjectOf(fault.File)) })
	return paginate(&query.Paging, mapRows(faults, problemView), func(p *dag.Problem) string {
		return keyOf(p.File, p.Line, p.Column, models.HashOf([]byte(p.Message))[:8])
	})
}

func problemView(fault *models.DagError) dag.Problem {
	return dag.Problem{Position: dag.Position{File: fault.File, Line: fault.Line, Column: fault.Column}, Message: fault.Message}
}

func problemsByFile(faults []models.DagError) map[string][]dag.Problem {
	problems := map[string][]dag.Problem{}
	for i := range faults {
		file := dagbag.DagFileOf(faults[i].File)
		problems[file] = append(problems[file], problemView(&faults[i]))
	}
	return problems
}

func (o *core) readableErrors(ctx context.Context) ([]models.DagError, error) {
	faults, err := o.store.Dags.Errors(ctx)
	faults = slices.DeleteFunc(faults, func(fault models.DagError) bool { return !mayRead(ctx, dagbag.ProjectOf(fault.File)) })
	v := o.viewer(ctx)
	for i := range faults {
		faults[i].Message = v.fileError(faults[i].Message)
	}
	return faults, err
}
