package plan

import (
	"fmt"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// dagState is a DAG with its open runs. Its Graph is nil if runs of the DAG were loaded but the DAG itself was not.
type dagState struct {
	DagFacts
	alarm
	// timetable is nil when this host cannot read the schedule.
	timetable *timetable.Timetable
	// runsDependingOnPast counts the open runs that have a task with depends_on_past.
	runsDependingOnPast int

	runs map[models.RunKey]*run
	// started holds the runs that count towards max_active_runs, and runQueue holds the runs that wait to be started.
	started  map[models.RunKey]*run
	runQueue indexedHeap[*run, byStartOrder]
	// awaitingPreconditions holds the runs that are not in runQueue yet, because their preconditions have not finished.
	awaitingPreconditions map[models.RunKey]*run
	// regularRuns counts the open runs that belong to no backfill and are no sub-DAG.
	regularRuns int
	// held is the memory, and thisPass the work, of the DAG's open runs and all their sub-DAG runs.
	held     load
	thisPass passUse
	// heldByRun divides held by the key of the outermost run.
	heldByRun map[models.RunKey]load
	// plannedIn is the number of the latest pass that made a DagPlan for this DAG.
	plannedIn int
	// lastAhead is the latest tick that this State has given a run ahead of a catch-up.
	lastAhead time.Time
	shares    [workKinds]share
	inReview  heapIndex
}

func (d *dagState) markForReview(s *State) { s.dagsToReview.add(d) }

type byDagID struct{}

func (byDagID) before(a, b *dagState) bool   { return a.Dag.ID < b.Dag.ID }
func (byDagID) index(d *dagState) *heapIndex { return &d.inReview }

func (s *State) dag(id models.DagID) *dagState {
	d := s.dags[id]
	if d == nil {
		d = &dagState{runs: map[models.RunKey]*run{}, started: map[models.RunKey]*run{}, awaitingPreconditions: map[models.RunKey]*run{}}
		d.Dag.ID, d.heldByRun = id, map[models.RunKey]load{}
		s.dags[id] = d
	}
	return d
}

// published returns the DAG with this id, or nil if the planner has not loaded its current version.
func (s *State) published(id models.DagID) *dagState {
	if d := s.dags[id]; d != nil && d.Graph != nil {
		return d
	}
	return nil
}

func (s *State) applyDag(facts *DagFacts) {
	defer Subject{Dag: facts.Dag.ID}.nameInPanic()
	d := s.dag(facts.Dag.ID)
	s.unsubscribe(d)
	pauseChanged := d.Dag.Paused != facts.Dag.Paused
	versionChanged := d.Graph == nil || d.Dag.Version != facts.Dag.Version
	if versionChanged || d.Schedule != nil || facts.Schedule != nil {
		d.timetable, _ = timetable.New(facts.Spec())
		s.askAgainAboutDag(d.Dag.ID)
	}
	if d.newestFirst() != facts.Graph.RunQueue.NewestFirst {
		s.requeueRuns(d)
	}
	// The DAG may be read again because its plan was stale, and the run of lastAhead was then not created.
	d.DagFacts, d.lastAhead = *facts, time.Time{}
	s.subscribe(d)
	if pauseChanged {
		for _, r := range d.runs {
			s.markAllForReview(r)
		}
	}
	d.markForReview(s)
}

func (s *State) dropDag(id models.DagID) {
	d := s.dags[id]
	if d == nil {
		return
	}
	for _, r := range d.runs {
		s.dropRun(r)
	}
	s.unsubscribe(d)
	s.askAgainAboutDag(id)
	s.alarms.remove(d)
	s.dagsToReview.remove(d)
	delete(s.dags, id)
}

func (s *State) reviewDag(d *dagState) {
	defer Subject{Dag: d.Dag.ID}.nameInPanic()
	s.alarms.remove(d)
	if d.Graph == nil {
		return
	}
	s.startRuns(d)
	if d.Dag.Paused || d.Dag.Missing || d.timetable == nil {
		return
	}
	if d.plannedIn == s.passes {
		// The runs that this pass has created are not counted until they come back as facts, so look again in the next
		// pass.
		s.setAlarm(d, s.now)
		return
	}
	plan := DagPlan{}
	s.planTicks(d, &plan)
	s.planAssetRun(d, &plan)
	if len(plan.Runs)+len(plan.Dropped) > 0 {
		plan.Dag, d.plannedIn = d.Dag, s.passes
		s.plan.Dags = append(s.plan.Dags, plan)
	}
}

// LockedError refuses a run or a schedule of a DAG that is locked.
type LockedError struct {
	Dag  models.DagID
	Lock models.Lock
}

func (e LockedError) Error() string {
	return fmt.Sprintf("DAG %s is %s: an admin of its project can lift that with `tideway dags unlock %[1]s`", e.Dag, e.Lock)
}

// CheckUnlocked returns a LockedError, or nil.
func CheckUnlocked(d *models.Dag) error {
	if d.Lock == nil {
		return nil
	}
	return LockedError{Dag: d.ID, Lock: *d.Lock}
}
