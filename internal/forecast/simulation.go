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

// simulation stands in for the database and the workers while a planner's clock is run forward. All scheduling
// decisions are left to the planner.
type simulation struct {
	Forecaster
	request Request
	planner *plan.State
	// from is the real time at the start, now is the simulated time, and until is the end of the forecast.
	from, now, until time.Time

	dags map[models.DagID]*plan.DagFacts
	// runs holds all runs, beginning with those that are open in the database. open, byName and byDate are indexes of
	// runs, and the lists in byDate are sorted by logical date.
	runs    []*run
	open    map[models.RunKey]*run
	byName  map[RunName]*run
	byDate  map[models.DagID][]*run
	lastKey models.RunKey
	// unapplied holds the changes that the planner is given at its next pass.
	unapplied plan.Facts

	history   history
	stored    storedRuns
	workers   workerSet
	load      loadLog
	backfills []*backfill
	// subDag is the latest result of a sub-DAG's id expression. The planner evaluates that DAG's parameters next.
	subDag models.DagID

	// instances counts the task instances created so far, against maxInstances.
	instances int
	// dropped holds the ticks that get no run, and missedTicks the ones among them that thereby miss a deadline.
	dropped     []models.DroppedTicks
	missedTicks []ForecastRun
	changes     []DagChange
	notes       []string
}

type run struct {
	row   models.DagRun
	graph *dag.Graph
	// tasks is in the order of the graph.
	tasks []task
	// exists is set for a run that is in the database. madeUpParams is set if its parameters may be made up, and
	// guessed if any of its durations or branches is a guess.
	exists, madeUpParams, guessed bool
	// unanswered is set if the run waits for an approval that nobody is expected to give.
	unanswered bool
	// attempts counts the run's open attempts.
	attempts int
	delay    delay
}

// task holds the simulated state of a task instance. Items of mapped tasks are not kept.
type task struct {
	state   models.TaskState
	excused bool
	// realOutputs is set if the task finished before the forecast began. madeUp is set if its items, or the parameters
	// that it gives to a sub-DAG, are made up.
	realOutputs, madeUp bool
}

func newSimulation(f Forecaster, request Request) *simulation {
	now := f.Store.Now()
	return &simulation{
		Forecaster: f, request: request, from: now, now: now, until: now.Add(request.Horizon),
		dags: map[models.DagID]*plan.DagFacts{}, open: map[models.RunKey]*run{}, byName: map[RunName]*run{}, byDate: map[models.DagID][]*run{},
		stored: storedRuns{answers: map[plan.Question][]plan.FoundRun{}, ticks: map[models.DagID]map[int64]bool{}},
		load:   loadLog{waiting: map[models.InstanceKey]*wait{}},
	}
}

// start loads the present state into the simulation and its planner. It changes facts.
func (s *simulation) start(ctx context.Context, facts plan.Facts) error {
	facts.Dags = withPlaceholders(facts.Dags)
	for _, d := range facts.Dags {
		s.dags[d.Dag.ID] = &d
	}
	s.history = newHistory(facts.Dags)
	s.workers = newWorkerSet(&facts)
	for i := range facts.Runs {
		s.adoptRun(&facts.Runs[i])
	}
	if err := s.history.read(ctx, s.Store); err != nil {
		return err
	}
	s.planner = plan.New(facts, s.historyLanguages(), s.now)
	s.planner.ShowOnly(s.Visible)
	for i := range facts.Runs {
		for _, attempt := range facts.Runs[i].Attempts {
			s.adoptAttempt(attempt)
		}
	}
	return s.readBackfills(ctx)
}

func (s *simulation) adoptRun(facts *plan.RunFacts) {
	r := s.addRun(facts.Run, facts.Graph)
	r.exists, s.lastKey = true, max(s.lastKey, r.row.Key)
	for i := range facts.Instances {
		row := &facts.Instances[i]
		if t := s.trackInstance(r, row); t != nil {
			t.realOutputs = row.State.Finished()
		}
	}
}

// play advances from event to event until the horizon is reached or done returns true. If that takes more real time
// than budget, or too much memory, it stops early and moves the horizon to where it is.
func (s *simulation) play(ctx context.Context, budget time.Duration, done func() bool) error {
	// The passes at one simulated time may overrun the budget by this factor. Otherwise a large number of open runs
	// could use it up before the first moment is complete.
	const slowStart = 3
	began := time.Now()
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.pass(ctx); err != nil {
			return err
		}
		spent := time.Since(began)
		next, ok := s.nextEvent()
		if ok && !next.After(s.now) && spent < slowStart*budget && s.instances < 2*maxInstances {
			continue
		}
		s.recordLoad()
		switch {
		case done() || !ok || next.After(s.until):
			return nil
		case spent > budget || s.instances > maxInstances:
			s.until = s.now
			return nil
		}
		s.now = next
		s.planner.Elapse(next)
	}
}

// pass simulates one pass of the scheduler, and everything that the workers do at that moment.
func (s *simulation) pass(ctx context.Context) error {
	s.endDueAttempts()
	if err := s.history.read(ctx, s.Store); err != nil {
		return err
	}
	s.planner.Apply(s.unapplied)
	s.unapplied = plan.Facts{}
	if err := s.commit(ctx, s.planner.Next(s.now)); err != nil {
		return err
	}
	s.advanceBackfills()
	s.dispatch()
	return nil
}

func (s *simulation) nextEvent() (time.Time, bool) {
	if news := &s.unapplied; len(news.Attempts)+len(news.Runs)+len(news.Dags)+len(news.Answers) > 0 {
		return s.now, true
	}
	next, ok := s.planner.WakeAt()
	if end, due := s.workers.nextEnd(); due && (!ok || end.Before(next)) {
		return end, true
	}
	return next, ok
}

func (s *simulation) projectOf(id models.DagID) models.ProjectName {
	if d := s.dags[id]; d != nil {
		return d.Dag.Project
	}
	return models.AllProjects
}

// shows reports whether the reader may see a DAG.
func (s *simulation) shows(id models.DagID) bool { return s.Visible(s.projectOf(id)) }

// lists reports whether a DAG belongs in the result: the reader may see it, and it matches the request's filters.
func (s *simulation) lists(id models.DagID, project models.ProjectName) bool {
	asked := s.request
	return s.Visible(project) && !isPlaceholder(id) && (asked.Project == "" || asked.Project == project) && (asked.DagID == "" || asked.DagID == id)
}
