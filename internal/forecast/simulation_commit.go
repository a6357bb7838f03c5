package forecast

import (
	"context"
	"slices"
	"sort"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// commit applies a plan to the simulation, as the store would apply it to the database.
func (s *simulation) commit(ctx context.Context, p *plan.Plan) error {
	for i := range p.Dags {
		if err := s.commitDag(ctx, &p.Dags[i]); err != nil {
			return err
		}
	}
	for i := range p.Runs {
		s.commitRun(&p.Runs[i])
	}
	for _, question := range p.Questions {
		found, err := s.answer(ctx, question)
		if err != nil {
			return err
		}
		s.unapplied.Answers = append(s.unapplied.Answers, plan.Answer{Question: question, Runs: found})
	}
	return nil
}

func (s *simulation) commitDag(ctx context.Context, p *plan.DagPlan) error {
	d := s.dags[p.Dag.ID]
	if d.Dag = p.Dag; p.UsesMarks {
		d.Marks = nil
	}
	for _, launch := range p.Runs {
		if taken, err := s.tickTaken(ctx, &launch.Run); err != nil {
			return err
		} else if !taken {
			s.createRun(launch)
		}
	}
	s.dropped = append(s.dropped, p.Dropped...)
	for _, miss := range p.Misses {
		span := p.Dropped[len(p.Dropped)-1]
		if !span.FirstTick.Before(s.from) && s.lists(miss.DagID, d.Dag.Project) {
			s.missedTicks = append(s.missedTicks, ForecastRun{
				DagID: miss.DagID, Kind: models.ScheduledRun, Due: span.FirstTick, Deadline: &miss.Deadline, MissesDeadline: true,
				Note: "it gets no run: " + span.Reason,
			})
		}
	}
	return nil
}

func (s *simulation) commitRun(p *plan.RunPlan) {
	r := s.open[p.Run.Key]
	r.row = p.Run
	for i := range p.Instances {
		s.trackInstance(r, &p.Instances[i])
	}
	for _, attempt := range slices.Concat(p.Update, p.Start) {
		s.trackAttempt(attempt)
	}
	for _, key := range p.Park {
		s.park(key)
	}
	for _, stop := range p.Stops {
		s.stop(stop)
	}
	for _, launch := range p.Children {
		if child := s.createRun(launch); child != nil {
			at, _ := r.graph.Index(launch.Run.Parent.TaskID)
			child.madeUpParams = r.madeUpParams || r.tasks[at].madeUp
		}
	}
	for _, mark := range p.Marks {
		if d := s.dags[mark.DagID]; !slices.Contains(d.Marks, mark.Asset) {
			d.Marks = append(slices.Clone(d.Marks), mark.Asset)
			s.unapplied.Dags = append(s.unapplied.Dags, *d)
		}
	}
	if r.row.State.Finished() {
		s.closeRun(r)
	}
}

// createRun returns nil if the run's id is taken.
func (s *simulation) createRun(launch plan.Launch) *run {
	if s.byName[nameOf(&launch.Run)] != nil {
		return nil
	}
	s.lastKey++
	launch.Run.Key = s.lastKey
	// The planner creates the task instances itself.
	s.unapplied.Runs = append(s.unapplied.Runs, plan.RunFacts{Run: launch.Run, Graph: launch.Graph})
	return s.addRun(launch.Run, launch.Graph)
}

func (s *simulation) addRun(row models.DagRun, graph *dag.Graph) *run {
	r := &run{row: row, graph: graph, tasks: slices.Repeat([]task{{state: models.TaskPending}}, len(graph.Tasks))}
	s.runs, s.open[row.Key], s.byName[nameOf(&row)] = append(s.runs, r), r, r
	dated := s.byDate[row.DagID]
	at := sort.Search(len(dated), func(i int) bool { return dated[i].row.LogicalDate.After(row.LogicalDate) })
	s.byDate[row.DagID] = slices.Insert(dated, at, r)
	// A run itself takes about as much memory as this many task instances.
	const runWeight = 5
	s.instances += runWeight + len(graph.Tasks)
	s.history.want(row.DagID)
	s.countForBackfill(r, +1)
	return r
}

func (s *simulation) closeRun(r *run) {
	delete(s.open, r.row.Key)
	s.countForBackfill(r, -1)
	if parent := r.row.Parent; parent != nil && s.open[parent.RunKey] != nil && r.guessed {
		s.open[parent.RunKey].guessed = true
	}
}

// trackInstance records the state of a task instance and returns its task. It returns nil for an item of a mapped task,
// and for a task that the run's version lacks.
func (s *simulation) trackInstance(r *run, row *models.TaskInstance) *task {
	s.trackReadiness(r, row)
	at, known := r.graph.Index(row.TaskID)
	if !known || row.MapIndex != models.NoIndex {
		return nil
	}
	t := &r.tasks[at]
	if t.state == models.TaskPending {
		s.instances += row.Items
	}
	t.state, t.excused = row.State, row.Excused
	return t
}
