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

// Edit is files that have not been deployed.
type Edit struct {
	// Project is the upload that they would replace, or models.AllProjects for the DAG folder.
	Project models.ProjectName
	Dags    []EditedDag
	// Keeps reports whether a file is as broken as it was, so that its last good version stays.
	Keeps func(file string) bool
	// Pools is all that there would be, or nil if they stay as they are.
	Pools []models.Pool
}

// EditedDag is a DAG as an edited file defines it.
type EditedDag struct {
	store.Publication
	DAG *dag.DAG
	// Files is nil if none go with it.
	Files *models.Tree
}

// Change is what an edit does to a DAG.
type Change string

// The changes.
const (
	Added   Change = "added"
	Changed Change = "changed"
	Removed Change = "removed"
)

// DagChange is what an edit does to one DAG.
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
func (w *simulation) applyEdit(ctx context.Context, facts *plan.Facts, edit *Edit) error {
	before := make(map[models.DagID]plan.DagFacts, len(facts.Dags))
	for _, d := range facts.Dags {
		before[d.Dag.ID] = d
	}
	facts.Dags = nil
	trees := treeComparer{store: w.Store, known: map[[2]models.Hash][]string{}}
	for i := range edit.Dags {
		edited := &edit.Dags[i]
		old, existed := before[edited.DAG.ID]
		delete(before, edited.DAG.ID)
		next := plan.DagFacts{Dag: edited.Over(nil, w.now), Graph: dag.NewGraph(edited.DAG)}
		if existed {
			next.Dag, next.Schedule, next.Marks = edited.Over(&old, w.now), old.Schedule, old.Marks
		}
		next.Dag.Uploaded = edit.Project != models.AllProjects
		facts.Dags = append(facts.Dags, next)
		if !existed || old.Dag.Missing {
			w.addChange(&next.Dag, Added, describeNew(&next))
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
			w.addChange(&next.Dag, Changed, strings.Join(differences, "; "))
		}
	}
	for _, d := range before {
		if edit.replaces(&d.Dag) && !d.Dag.Missing {
			d.Dag.Missing = true
			detail := "it is no longer scheduled, and keeps its history"
			if d.Dag.Uploaded && d.Schedule != nil {
				detail += "; its stored schedule is deleted"
			}
			w.addChange(&d.Dag, Removed, detail)
		}
		facts.Dags = append(facts.Dags, d)
	}
	if edit.Pools != nil {
		w.notes, facts.Pools = append(w.notes, comparePools(facts.Pools, edit.Pools)...), edit.Pools
	}
	return nil
}

func (w *simulation) addChange(d *models.Dag, change Change, detail string) {
	if w.lists(d.ID, d.Project) {
		w.changes = append(w.changes, DagChange{DagID: d.ID, Change: change, Detail: detail})
	}
}

// describeChanges adds to each change the runs that follow it at once.
func (w *simulation) describeChanges() []DagChange {
	changes := append([]DagChange{}, w.changes...)
	for i := range changes {
		change, atOnce, behind := &changes[i], 0, 0
		for _, r := range w.byDate[change.DagID] {
			switch {
			case r.exists || r.row.Kind != models.ScheduledRun && r.row.Kind != models.AssetRun:
			case r.row.CreatedAt.Equal(w.from):
				atOnce++
			case r.row.Kind == models.ScheduledRun && r.row.IntervalEnd.Before(w.from):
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
