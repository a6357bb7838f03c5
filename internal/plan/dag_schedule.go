package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// Spec returns the schedule that a user has stored for the DAG, or else the schedule in the DAG's file.
func (d *DagFacts) Spec() timetable.Spec {
	row := d.Schedule
	if row == nil {
		spec := d.Graph.Schedule
		spec.Seed = cmp.Or(string(d.Dag.Seed), spec.Seed)
		return spec
	}
	spec := timetable.Spec{Quartz: row.Quartz, Period: row.Period, KeepsDay: row.KeepsDay, Zone: row.Zone, Seed: string(cmp.Or(d.Dag.Seed, d.Dag.ID))}
	if row.Cron != "" {
		spec.Crons = []string{row.Cron}
	}
	if row.FirstAt != nil {
		spec.First = *row.FirstAt
	}
	if row.EndAt != nil {
		spec.End = *row.EndAt
	}
	if row.DropsMissed {
		spec.Catchup = timetable.CatchupNone
	}
	// The DAG's tasks rely on whether the logical date is the start or the end of the interval, so a stored schedule
	// keeps the file's choice. A schedule that fires only once has no interval.
	if row.FirstAt == nil || row.Period != "" {
		spec.LogicalDate = d.Graph.Schedule.LogicalDate
	}
	return spec
}

// Assets returns the assets that the DAG is scheduled on. There are none while a stored schedule replaces the file's.
func (d *DagFacts) Assets() []models.AssetName {
	if d.Schedule != nil {
		return nil
	}
	return d.Graph.Assets
}

// ApprovalsSkipped returns the approvals that a run would bypass by skipping these tasks.
func ApprovalsSkipped(graph *dag.Graph, skip []models.TaskID) (approvals []models.TaskID) {
	for i := 0; i < len(graph.Tasks) && len(skip) > 0; i++ {
		if t := &graph.Tasks[i]; t.Kind() == dag.ApprovalWait {
			behind := graph.Descendants(i)
			if slices.ContainsFunc(skip, func(id models.TaskID) bool { at, has := graph.Index(id); return has && (at == i || behind[at]) }) {
				approvals = append(approvals, t.ID)
			}
		}
	}
	return approvals
}

// ScheduleFit says how well the parameters, skips and limits of a stored schedule fit the DAG's current version.
type ScheduleFit struct {
	// Ignored names the settings that refer to a parameter or a task that the DAG no longer has.
	Ignored []string
	// Err is set if the schedule cannot be used. Each of its runs then fails as soon as it is created.
	Err error

	params models.JSON
	skip   []models.TaskID
}

// CheckSchedule checks the DAG's stored schedule, which must not be nil, against the DAG's current version.
func (d *DagFacts) CheckSchedule() (fit ScheduleFit) {
	row, graph := d.Schedule, d.Graph
	given, err := dag.DecodeValues(row.Params)
	if row.Damaged != "" {
		err = fmt.Errorf("its column %s is damaged in the database", row.Damaged)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !takesParam(graph, name) {
			delete(given, name)
			fit.Ignored = append(fit.Ignored, "parameter "+name)
		}
	}
	for _, id := range row.Skip {
		if graph.Task(id) != nil {
			fit.skip = append(fit.skip, id)
		} else {
			fit.Ignored = append(fit.Ignored, "the skip of task "+string(id))
		}
	}
	for _, limit := range row.Options.Limits {
		if limit.Task != "" && graph.Task(limit.Task) == nil {
			fit.Ignored = append(fit.Ignored, "the time limit of task "+string(limit.Task))
		}
	}
	if err == nil {
		fit.params, err = graph.ResolveParams(given)
	}
	for _, id := range ApprovalsSkipped(graph, fit.skip) {
		if err == nil && !slices.Contains(row.Waived, id) {
			err = fmt.Errorf("it skips a task at or behind the approval %s", id)
		}
	}
	if err != nil {
		fit.Err = fmt.Errorf("the stored schedule no longer fits the DAG, and must be set again: %w", err)
	}
	return fit
}

// tickRun returns the run for a tick. A stored schedule, if any, gives the run its parameters, skips and options.
func tickRun(d *DagFacts, tick timetable.Tick, now time.Time) Launch {
	if d.Schedule == nil {
		return unattendedRun(d, models.ScheduledRun, tick, nil, now)
	}
	fit := d.CheckSchedule()
	run := NewRun(&d.Dag, models.ScheduledRun, tick, fit.params, now)
	run.Skip, run.Options, run.PinnedTo, run.TriggeredBy = fit.skip, d.Schedule.Options, d.Schedule.PinnedTo, d.Schedule.SetBy
	if fit.Err != nil {
		// The skips are dropped, so that a retry of the failed run cannot bypass an approval either.
		run.Ending, run.Cause, run.Skip = models.RunFailed, models.CauseOf(fit.Err), nil
	}
	return Launch{Run: run, Graph: d.Graph}
}
