package forecast

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// placeholderPrefix has characters that no real DAG id can have.
const placeholderPrefix = "(not known yet) "

// placeholderID names the dummy DAG that a project's tasks run when the id of their sub-DAG is not known in advance.
func placeholderID(project models.ProjectName) models.DagID {
	return models.DagID(placeholderPrefix + project)
}

func isPlaceholder(id models.DagID) bool { return strings.HasPrefix(string(id), placeholderPrefix) }

// withPlaceholders adds a placeholder DAG to each project that computes the id of a sub-DAG. It also removes the
// patterns of parameters, which a made-up value would not match.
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

// withParamsOf adds the parameters of a sub-DAG call to a placeholder DAG. It creates the DAG if d is nil.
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
