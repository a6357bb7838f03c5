package forecast

import (
	"context"
	"slices"
	"sort"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// commit does with a plan what the store would.
func (w *simulation) commit(ctx context.Context, p *plan.Plan) error {
	for i := range p.Dags {
		if err := w.commitDag(ctx, &p.Dags[i]); err != nil {
			return err
		}
	}
	for i := range p.Runs {
		w.commitRun(&p.Runs[i])
	}
	for _, question := range p.Questions {
		findings, err := w.answer(ctx, question)
		if err != nil {
			return err
		}
		w.unapplied.Answers = append(w.unapplied.Answers, plan.Answer{Question: question, Runs: findings})
	}
	return nil
}

func (w *simulation) commitDag(ctx context.Context, p *plan.DagPlan) error {
	d := w.dags[p.Dag.ID]
	if d.Dag = p.Dag; p.UsesMarks {
		d.Marks = nil
	}
	for _, launch := range p.Runs {
		if taken, err := w.tickTaken(ctx, &launch.Run); err != nil {
			return err
		} else if !taken {
			w.createRun(launch)
		}
	}
	w.dropped = append(w.dropped, p.Dropped...)
	for _, miss := range p.Misses {
		span := p.Dropped[len(p.Dropped)-1]
		if !span.FirstTick.Before(w.from) && w.lists(miss.DagID, d.Dag.Project) {
			w.missedTicks = append(w.missedTicks, ForecastRun{
				DagID: miss.DagID, Kind: models.ScheduledRun, Due: span.FirstTick, Deadline: &miss.Deadline, MissesDeadline: true,
				Note: "it gets no run: " + span.Reason,
			})
		}
	}
	return nil
}

func (w *simulation) commitRun(p *plan.RunPlan) {
	r := w.open[p.Run.Key]
	r.row = p.Run
	for i := range p.Instances {
		w.trackInstance(r, &p.Instances[i])
	}
	for _, attempt := range slices.Concat(p.Update, p.Start) {
		w.trackAttempt(attempt)
	}
	for _, key := range p.Park {
		w.park(key)
	}
	for _, stop := range p.Stops {
		w.stop(stop)
	}
	for _, launch := range p.Children {
		if child := w.createRun(launch); child != nil {
			at, _ := r.graph.Index(launch.Run.Parent.TaskID)
			child.madeUpParams = r.madeUpParams || r.tasks[at].madeUp
		}
	}
	for _, mark := range p.Marks {
		if d := w.dags[mark.DagID]; !slices.Contains(d.Marks, mark.Asset) {
			d.Marks = append(slices.Clone(d.Marks), mark.Asset)
			w.unapplied.Dags = append(w.unapplied.Dags, *d)
		}
	}
	if r.row.State.Finished() {
		w.closeRun(r)
	}
}

// createRun creates a run. It returns nil if the id is taken.
func (w *simulation) createRun(launch plan.Launch) *run {
	if w.byName[nameOf(&launch.Run)] != nil {
		return nil
	}
	w.lastKey++
	launch.Run.Key = w.lastKey
	// The planner makes the instances that it is not given.
	w.unapplied.Runs = append(w.unapplied.Runs, plan.RunFacts{Run: launch.Run, Graph: launch.Graph})
	return w.addRun(launch.Run, launch.Graph)
}

func (w *simulation) addRun(row models.DagRun, graph *dag.Graph) *run {
	r := &run{row: row, graph: graph, tasks: slices.Repeat([]task{{state: models.TaskPending}}, len(graph.Tasks))}
	w.runs, w.open[row.Key], w.byName[nameOf(&row)] = append(w.runs, r), r, r
	dated := w.byDate[row.DagID]
	at := sort.Search(len(dated), func(i int) bool { return dated[i].row.LogicalDate.After(row.LogicalDate) })
	w.byDate[row.DagID] = slices.Insert(dated, at, r)
	// A run takes the memory of a few instances.
	const runWeight = 5
	w.instances += runWeight + len(graph.Tasks)
	w.history.want(row.DagID)
	w.countForBackfill(r, +1)
	return r
}

func (w *simulation) closeRun(r *run) {
	delete(w.open, r.row.Key)
	w.countForBackfill(r, -1)
	if parent := r.row.Parent; parent != nil && w.open[parent.RunKey] != nil && r.guessed {
		w.open[parent.RunKey].guessed = true
	}
}

// trackInstance takes in a row, and returns its task unless it is an item's or the run has no such task.
func (w *simulation) trackInstance(r *run, row *models.TaskInstance) *task {
	w.trackReadiness(r, row)
	at, known := r.graph.Index(row.TaskID)
	if !known || row.MapIndex != models.NoIndex {
		return nil
	}
	t := &r.tasks[at]
	if t.state == models.TaskPending {
		w.instances += row.Items
	}
	t.state, t.excused = row.State, row.Excused
	return t
}
