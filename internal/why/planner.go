package why

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

// A reading is kept if it took over slowReading, and for its size rather than for being held up: it has more than
// manyInstances. It then serves for keptTimes as long as it took.
const (
	slowSnapshot  = 250 * time.Millisecond
	manyInstances = 10_000
	keepFactor    = 4
)

// PlannerCache lets inquiries take turns at reading all open runs. A reading that was slow serves those that follow for a
// while, so that pages which poll cannot keep a server busy.
type PlannerCache struct {
	lock *semaphore.Weighted
	// cached has no planner unless a slow reading still serves.
	cached snapshot
}

// snapshot is the open runs, and a planner that is built from them.
type snapshot struct {
	planner *plan.State
	open    []plan.RunFacts
}

// NewPlannerCache returns the one that all of a process's Explainers share.
func NewPlannerCache() *PlannerCache { return &PlannerCache{lock: semaphore.NewWeighted(1)} }

// lockPlanner gives the inquiry a reading until it calls leave, which it must do even after an error.
func (q *explanation) lockPlanner(ctx context.Context) error {
	if err := q.Planners.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	q.locked, q.snapshot = true, q.Planners.cached
	if q.planner == nil {
		began := time.Now()
		facts, err := q.Store.Planner.OpenSnapshot(ctx)
		if err != nil {
			return err
		}
		q.snapshot = snapshot{planner: plan.New(facts, q.Languages, q.Store.Now()), open: facts.Runs}
		q.Planners.keepIfSlow(q.snapshot, time.Since(began))
	}
	q.planner.ShowOnly(q.Visible)
	return nil
}

func (q *explanation) unlockPlanner() {
	if q.locked {
		q.Planners.lock.Release(1)
	}
}

// keepIfSlow is called by the inquiry whose turn it is.
func (d *PlannerCache) keepIfSlow(r snapshot, took time.Duration) {
	instances := 0
	for i := range r.open {
		instances += len(r.open[i].Instances)
	}
	if took > slowSnapshot && instances > manyInstances {
		d.cached = r
		time.AfterFunc(keepFactor*took, d.clear)
	}
}

func (d *PlannerCache) clear() {
	_ = d.lock.Acquire(context.Background(), 1) // It fails only when its context ends.
	defer d.lock.Release(1)
	d.cached = snapshot{}
}

func (q *explanation) answerQuestions(ctx context.Context, run models.RunKey) error {
	answers, err := q.Store.Planner.Answer(ctx, q.planner.Questions(run))
	q.planner.Apply(plan.Facts{Answers: answers})
	return err
}

// openRunsOf returns the open runs of a DAG, those that have started first.
func (q *explanation) openRunsOf(id models.DagID) []*models.DagRun {
	var started, queued []*models.DagRun
	for i := range q.open {
		switch run := &q.open[i].Run; {
		case run.DagID != id:
		case run.State == models.RunQueued:
			queued = append(queued, run)
		default:
			started = append(started, run)
		}
	}
	byKey := func(a, b *models.DagRun) int { return cmp.Compare(a.Key, b.Key) }
	slices.SortFunc(started, byKey)
	slices.SortFunc(queued, byKey)
	return append(started, queued...)
}
