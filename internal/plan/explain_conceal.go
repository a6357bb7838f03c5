package plan

import "github.com/tideway-scheduler/tideway/models"

// ShowOnly keeps explanations from naming what belongs to the projects that visible refuses. A DAG whose project
// is not known counts as one of models.AllProjects.
func (s *State) ShowOnly(visible func(models.ProjectName) bool) {
	s.visible = visible
	clear(s.usage.holdersText)
}

// Shows reports whether explanations may name a DAG.
func (s *State) Shows(id models.DagID) bool {
	project := models.AllProjects
	if d := s.dags[id]; d != nil {
		project = d.Dag.Project
	}
	return s.visible == nil || s.visible(project)
}
