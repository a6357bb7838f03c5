package forecast

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// placeholderPrefix begins no real id.
const placeholderPrefix = "(not known yet) "

// placeholderID names the DAG that stands for a project's sub-DAGs whose ids are not known yet.
func placeholderID(project models.ProjectName) models.DagID {
	return models.DagID(placeholderPrefix + project)
}

func isPlaceholder(id models.DagID) bool { return strings.HasPrefix(string(id), placeholderPrefix) }

// withPlaceholders adds the unknown DAGs that may be needed, and drops the patterns of parameters, which no value that is
// made up could match.
func withPlaceholders(dags []plan.DagFacts) []plan.DagFacts {
	unknown := map[models.ProjectName]*dag.DAG{}
	for i := range dags {
		d := &dags[i]
		if slices.ContainsFunc(d.Graph.Params, func(p dag.Param) bool { return p.Pattern != "" }) {
			lenient := *d.Graph.DAG
			lenient.Params = slices.Clone(lenient.Params)
			for j := range lenient.Params {
				lenient.Params[j].Pattern = ""
			}
			d.Graph = dag.NewGraph(&lenient)
		}
		for j := range d.Graph.Tasks {
			if call := d.Graph.Tasks[j].SubDag; call != nil && call.ID.Language != "" {
				unknown[d.Dag.Project] = withParamsOf(unknown[d.Dag.Project], call)
			}
		}
	}
	for project, d := range unknown {
		d.ID = placeholderID(project)
		dags = append(dags, plan.DagFacts{Dag: models.Dag{ID: d.ID, Project: project}, Graph: dag.NewGraph(d)})
	}
	return dags
}

// withParamsOf has an unknown DAG, which may be nil, take the parameters of a call.
func withParamsOf(d *dag.DAG, call *dag.SubDag) *dag.DAG {
	if d == nil {
		d = &dag.DAG{Tasks: []dag.Task{{ID: "guess", Wait: &dag.Wait{Delay: dag.Literal(timetable.FormatDuration(guessedDuration))}}}}
	}
	for name := range call.Params {
		if !slices.ContainsFunc(d.Params, func(p dag.Param) bool { return p.Name == name }) {
			d.Params = append(d.Params, dag.Param{Name: name, Type: dag.StringParam, Default: `""`})
		}
	}
	return d
}
