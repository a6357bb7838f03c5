package forecast

import (
	"context"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// maxInstances bounds the memory of one forecast.
const maxInstances = 500_000

// simulation stands in for the database and the workers of a planner whose clock is run forward. It decides nothing that
// the planner does.
type simulation struct {
	Forecaster
	request Request
	planner *plan.State
	// from is the real time, and until is where the forecast ends.
	from, now, until time.Time

	dags map[models.DagID]*plan.DagFacts
	// runs has those that are open at from first. open and byName index it, and byDate has each DAG's by logical date.
	runs    []*run
	open    map[models.RunKey]*run
	byName  map[RunName]*run
	byDate  map[models.DagID][]*run
	lastKey models.RunKey
	// unapplied is what the planner has yet to hear.
	unapplied plan.Facts

	history   history
	stored    storedRuns
	workers   workerSet
	load      loadLog
	backfills []*backfill
	// subDag is the DAG whose parameters the planner is about to work out.
	subDag models.DagID

	// instances counts the task instances that have been made.
	instances int
	// dropped holds the ticks that get no run, and lost those of them that have a deadline.
	dropped     []models.DroppedTicks
	missedTicks []ForecastRun
	changes     []DagChange
	notes       []string
}

// run is a run of the world.
type run struct {
	row   models.DagRun
	graph *dag.Graph
	// tasks is in the order of the graph.
	tasks []task
	// exists is set if it exists outside the world. blind is set if its parameters may be made up.
	exists, madeUpParams, guessed bool
	// unanswered is set if it waits for an approval that is not expected.
	unanswered bool
	// attempts counts those that are open.
	attempts int
	delay    delay
}

// task is what is kept of a task's instance with no index.
type task struct {
	state   models.TaskState
	excused bool
	// realOutputs is set if its outputs are, and madeUp if its items, or the parameters that it gives to a sub-DAG, are not.
	realOutputs, madeUp bool
}

func newSimulation(f Forecaster, request Request) *simulation {
	now := f.Store.Now()
	return &simulation{
		Forecaster: f, request: request, from: now, now: now, until: now.Add(request.Horizon),
		dags: map[models.DagID]*plan.DagFacts{}, open: map[models.RunKey]*run{}, byName: map[RunName]*run{}, byDate: map[models.DagID][]*run{},
		stored: newStoredRuns(), load: newLoadLog(),
	}
}

// start takes in the present. It changes facts.
func (w *simulation) start(ctx context.Context, facts plan.Facts) error {
	facts.Dags = withPlaceholders(facts.Dags)
	for _, d := range facts.Dags {
		w.dags[d.Dag.ID] = &d
	}
	w.history = newHistory(facts.Dags)
	w.workers = newWorkerSet(&facts)
	for i := range facts.Runs {
		w.adoptRun(&facts.Runs[i])
	}
	if err := w.history.read(ctx, w.Store); err != nil {
		return err
	}
	w.planner = plan.New(facts, w.historyLanguages(), w.now)
	w.planner.ShowOnly(w.Visible)
	for i := range facts.Runs {
		for _, attempt := range facts.Runs[i].Attempts {
			w.adoptAttempt(attempt)
		}
	}
	return w.readBackfills(ctx)
}

func (w *simulation) adoptRun(facts *plan.RunFacts) {
	r := w.addRun(facts.Run, facts.Graph)
	r.exists, w.lastKey = true, max(w.lastKey, r.row.Key)
	for i := range facts.Instances {
		row := &facts.Instances[i]
		if t := w.trackInstance(r, row); t != nil {
			t.realOutputs = row.State.Finished()
		}
	}
}

// play goes from event to event until the horizon, or until it is done. It brings the horizon forward when it runs
// out of patience.
func (w *simulation) play(ctx context.Context, patience time.Duration, done func() bool) error {
	// Taking in a large present may use up all patience, and must not leave the forecast with no time at all.
	const slowStart = 3
	began := time.Now()
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.pass(ctx); err != nil {
			return err
		}
		spent := time.Since(began)
		next, ok := w.nextEvent()
		if ok && !next.After(w.now) && spent < slowStart*patience && w.instances < 2*maxInstances {
			continue
		}
		w.recordLoad()
		switch {
		case done() || !ok || next.After(w.until):
			return nil
		case spent > patience || w.instances > maxInstances:
			w.until = w.now
			return nil
		}
		w.now = next
		w.planner.Elapse(next)
	}
}

// pass is one pass of the scheduler, with all that the workers do at that moment.
func (w *simulation) pass(ctx context.Context) error {
	w.endDueAttempts()
	if err := w.history.read(ctx, w.Store); err != nil {
		return err
	}
	w.planner.Apply(w.unapplied)
	w.unapplied = plan.Facts{}
	if err := w.commit(ctx, w.planner.Next(w.now)); err != nil {
		return err
	}
	w.advanceBackfills()
	w.dispatch()
	return nil
}

func (w *simulation) nextEvent() (time.Time, bool) {
	if news := &w.unapplied; len(news.Attempts)+len(news.Runs)+len(news.Dags)+len(news.Answers) > 0 {
		return w.now, true
	}
	next, ok := w.planner.WakeAt()
	if end, due := w.workers.nextEnd(); due && (!ok || end.Before(next)) {
		return end, true
	}
	return next, ok
}

func (w *simulation) projectOf(id models.DagID) models.ProjectName {
	if d := w.dags[id]; d != nil {
		return d.Dag.Project
	}
	return models.AllProjects
}

// shows reports whether the reader may see a DAG.
func (w *simulation) shows(id models.DagID) bool { return w.Visible(w.projectOf(id)) }

// lists reports whether the reader may see a DAG of a project, and has asked for it.
func (w *simulation) lists(id models.DagID, project models.ProjectName) bool {
	asked := w.request
	return w.Visible(project) && !isPlaceholder(id) && (asked.Project == "" || asked.Project == project) && (asked.DagID == "" || asked.DagID == id)
}
