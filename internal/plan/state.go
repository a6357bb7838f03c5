package plan

import (
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// stallGap is a pause between two passes so long that the workers may have been cut off from the database too.
	stallGap = 5 * time.Second
	// sleepGap is a pause between two passes so long that it counts as downtime of the scheduler.
	sleepGap = time.Minute
)

// State is what the planner knows: the DAGs and the open runs. Next assumes that its plan gets written, so the State
// must be rebuilt after a failed commit. It is not safe for concurrent use.
//
// A pass costs only what changed. A new fact, an alarm or a decision marks each DAG, run and task instance that it may
// affect for review. A review decides from the current rows alone, so a needless review does no harm.
type State struct {
	languages dag.Languages
	// newSealer is nil until UseSealers is called.
	newSealer func() dag.Sealer
	// visible says which projects explanations may name. Nil allows all.
	visible func(models.ProjectName) bool
	// now is the time of the latest pass.
	now    time.Time
	passes int
	// runningSince and steadySince are when passes last resumed, after a gap longer than sleepGap and stallGap
	// respectively. Both begin as the time of New.
	runningSince, steadySince time.Time

	dags        map[models.DagID]*dagState
	runs        map[models.RunKey]*run
	children    map[models.AttemptKey]*run
	consumers   map[models.AssetName]map[models.DagID]bool
	pools       map[models.PoolName]models.Pool
	variables   map[string]string
	workers     workerSet
	usage       usage
	readyQueues map[readyKey]*readyQueue
	backlogs    map[backlogKey]*backlog
	checkRates  map[models.QueueName]checkRate
	offers      offers
	questions   questionIndex

	alarms       indexedHeap[reviewable, byAlarm]
	dagsToReview indexedHeap[*dagState, byDagID]
	runsToReview indexedHeap[*run, byRunKey]
	// sharesToReview holds every share that has ready instances and is in no backlog.
	sharesToReview map[*share]bool
	// plan and changedRuns collect the decisions of the current pass.
	plan        Plan
	changedRuns []*run
	thisPass    passCounts
	// budget counts the work of the expressions that are evaluated for the current decision.
	budget dag.Budget
}

// passCounts counts the kinds of work that are limited in each pass.
type passCounts struct {
	children map[models.DagID]int
	// spent adds up the work of all DAGs.
	spent dag.Steps
}

// New returns the State of a scheduler that begins at now.
func New(facts Facts, languages dag.Languages, now time.Time) *State {
	now = stored(now)
	s := &State{
		languages: languages, now: now, runningSince: now, steadySince: now,
		dags:        map[models.DagID]*dagState{},
		runs:        map[models.RunKey]*run{},
		children:    map[models.AttemptKey]*run{},
		consumers:   map[models.AssetName]map[models.DagID]bool{},
		usage:       newUsage(),
		readyQueues: map[readyKey]*readyQueue{},
		backlogs:    map[backlogKey]*backlog{},
		checkRates:  map[models.QueueName]checkRate{},
		offers:      newOffers(),
		questions:   newQuestionIndex(),

		sharesToReview: map[*share]bool{},
	}
	s.Apply(facts)
	s.recallTurns()
	return s
}

// Apply takes in rows that have changed.
func (s *State) Apply(facts Facts) {
	for i := range facts.Attempts {
		s.applyAttempt(facts.Attempts[i])
	}
	for _, id := range facts.GoneDags {
		s.dropDag(id)
	}
	for _, key := range facts.GoneRuns {
		if r := s.runs[key]; r != nil {
			s.dropRun(r)
		}
	}
	for i := range facts.Dags {
		s.applyDag(&facts.Dags[i])
	}
	s.applyRuns(facts.Runs)
	if facts.Pools != nil {
		s.applyPools(facts.Pools)
	}
	if facts.Workers != nil {
		s.applyWorkers(facts.Workers)
	}
	if facts.Variables != nil {
		s.variables = make(map[string]string, len(facts.Variables))
		for _, variable := range facts.Variables {
			s.variables[variable.Name] = variable.Value
		}
	}
	for _, answer := range facts.Answers {
		s.applyAnswer(answer)
	}
}

// Next makes one pass: it takes every decision that is due at now, and returns what to write.
func (s *State) Next(now time.Time) *Plan {
	s.passes++
	s.thisPass = passCounts{children: map[models.DagID]int{}}
	s.advanceClock(stored(now))
	s.ringAlarms()
	for s.busy() {
		// Runs are reviewed before DAGs, because a run that ends makes room for its DAG to start another.
		if !s.runsToReview.empty() {
			s.reviewRunOrPostpone(s.runsToReview.pop())
		} else {
			s.reviewDag(s.dagsToReview.pop())
		}
	}
	s.admit()

	plan := s.plan
	plan.Lose = s.lostAttempts()
	plan.Questions = s.questions.takeUnanswered()
	for _, r := range s.changedRuns {
		plan.Runs = append(plan.Runs, r.takePlan())
	}
	s.plan, s.changedRuns = Plan{}, nil
	return &plan
}

// Elapse moves the clock forward without a gap, so that a simulation can jump to its next event and not have the jump
// count as downtime.
func (s *State) Elapse(until time.Time) { s.now = stored(until) }

func (s *State) busy() bool { return !s.runsToReview.empty() || !s.dagsToReview.empty() }

func (s *State) advanceClock(now time.Time) {
	gap := now.Sub(s.now)
	if gap > stallGap {
		s.steadySince = now
	}
	if gap > sleepGap {
		s.runningSince = now
	}
	s.now = now
}

// stored truncates t to the microseconds that both databases keep, so that it compares equal after it is read back.
func stored(t time.Time) time.Time { return t.UTC().Truncate(time.Microsecond) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
