package plan

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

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

// Conceal returns a stored reason, or a vaguer one if it names a DAG that ShowOnly has ruled out.
func (s *State) Conceal(reason string) string { return Conceal(reason, s.Shows) }

// Conceal returns a stored reason, or a vaguer one if it names a DAG that shows refuses. It relies on every
// reason putting the word DAG before such a name. shows must accept "" only if it accepts all.
func Conceal(reason string, shows func(models.DagID) bool) string {
	for _, rest, found := strings.Cut(reason, "DAG "); found; _, rest, found = strings.Cut(rest, "DAG ") {
		end := strings.IndexFunc(rest+" ", func(r rune) bool { return !dag.IsNameRune(r) })
		switch id := models.DagID(rest[:end]); {
		case shows(id):
		case id == "" && !strings.HasPrefix(rest, `"`):
		case id == "":
			// An id in quotes is one that does not exist, and is followed by others that resemble it.
			asked, _, _ := strings.Cut(rest, `": `)
			return reason[:len(reason)-len(rest)] + strings.TrimSuffix(asked, `"`) + `"`
		default:
			return "the cause lies in another project"
		}
	}
	return reason
}
