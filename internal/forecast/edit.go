package forecast

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Edit is a set of DAG files that have not been deployed, for a forecast of what they would do.
type Edit struct {
	// Project is the uploaded project that the files would replace, or models.AllProjects for the DAG folder.
	Project models.ProjectName
	Dags    []EditedDag
	// Keeps reports whether a file has the same errors as the deployed one, so that its last good version stays in use.
	Keeps func(file string) bool
	// Pools are all pools after the edit, or nil if the edit does not change them.
	Pools []models.Pool
}

type EditedDag struct {
	store.Publication
	DAG *dag.DAG
	// Files is nil if the DAG has no files to bundle.
	Files *models.Tree
}

// Change is what an edit does to a DAG.
type Change string

const (
	Added   Change = "added"
	Changed Change = "changed"
	Removed Change = "removed"
)

type DagChange struct {
	DagID  models.DagID `json:"dag_id"`
	Change Change       `json:"change" enum:"added,changed,removed"`
	Detail string       `json:"detail"`
}

func (e *Edit) replaces(row *models.Dag) bool {
	if e.Project == models.AllProjects {
		return !row.Uploaded && !e.Keeps(row.File)
	}
	return row.Uploaded && row.Project == e.Project
}

// applyEdit does to facts what publishing the edit would do to the database.
func (s *simulation) applyEdit(ctx context.Context, facts *plan.Facts, edit *Edit) error {
	before := make(map[models.DagID]plan.DagFacts, len(facts.Dags))
	for _, d := range facts.Dags {
		before[d.Dag.ID] = d
	}
	facts.Dags = nil
	trees := treeComparer{files: s.Store.Files, known: map[[2]models.Hash][]string{}}
	for i := range edit.Dags {
		edited := &edit.Dags[i]
		old, existed := before[edited.DAG.ID]
		delete(before, edited.DAG.ID)
		next := plan.DagFacts{Dag: edited.Over(nil, s.now), Graph: dag.NewGraph(edited.DAG)}
		if existed {
			next.Dag, next.Schedule, next.Marks = edited.Over(&old, s.now), old.Schedule, old.Marks
		}
		next.Dag.Uploaded = edit.Project != models.AllProjects
		facts.Dags = append(facts.Dags, next)
		if !existed || old.Dag.Missing {
			s.addChange(&next.Dag, Added, describeNew(&next))
			continue
		}
		files, err := trees.compare(ctx, old.Dag.Tree, edited.Files)
		if err != nil {
			return err
		}
		differences := append(compare(old.Graph, next.Graph), files...)
		if old.Schedule != nil && old.Dag.ScheduleHash != next.Dag.ScheduleHash {
			differences = append(differences, "its stored schedule stays in force")
		}
		if len(differences) > 0 {
			s.addChange(&next.Dag, Changed, strings.Join(differences, "; "))
		}
	}
	for _, d := range before {
		if edit.replaces(&d.Dag) && !d.Dag.Missing {
			d.Dag.Missing = true
			detail := "it is no longer scheduled, and keeps its history"
			if d.Dag.Uploaded && d.Schedule != nil {
				detail += "; its stored schedule is deleted"
			}
			s.addChange(&d.Dag, Removed, detail)
		}
		facts.Dags = append(facts.Dags, d)
	}
	if edit.Pools != nil {
		s.notes, facts.Pools = append(s.notes, comparePools(facts.Pools, edit.Pools)...), edit.Pools
	}
	return nil
}

func (s *simulation) addChange(d *models.Dag, change Change, detail string) {
	if s.lists(d.ID, d.Project) {
		s.changes = append(s.changes, DagChange{DagID: d.ID, Change: change, Detail: detail})
	}
}

// describeChanges returns the changes, each with the number of runs that it would start at once or catch up on.
func (s *simulation) describeChanges() []DagChange {
	changes := append([]DagChange{}, s.changes...)
	for i := range changes {
		change, atOnce, behind := &changes[i], 0, 0
		for _, r := range s.byDate[change.DagID] {
			switch {
			case r.exists || r.row.Kind != models.ScheduledRun && r.row.Kind != models.AssetRun:
			case r.row.CreatedAt.Equal(s.from):
				atOnce++
			case r.row.Kind == models.ScheduledRun && r.row.IntervalEnd.Before(s.from):
				behind++
			}
		}
		if atOnce > 0 {
			change.Detail += fmt.Sprintf("; it starts %s at once", dag.Count(atOnce, "run"))
		}
		if behind > 0 {
			change.Detail += fmt.Sprintf("; it catches up on %s within the forecast", dag.Count(behind, "more past tick"))
		}
	}
	slices.SortFunc(changes, func(a, b DagChange) int { return cmp.Compare(a.DagID, b.DagID) })
	return changes
}
