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

// A snapshot is cached if it took longer than slowSnapshot to build and has more than manyInstances, which shows that
// its size made it slow and not a busy database. It is then reused for keepFactor times as long as it took.
const (
	slowSnapshot  = 250 * time.Millisecond
	manyInstances = 10_000
	keepFactor    = 4
)

// PlannerCache lets one request at a time build a planner from all open runs, and reuses a planner that was slow to
// build. Without it, pages that poll could keep a server busy. All Explainers of a process share one.
type PlannerCache struct {
	lock *semaphore.Weighted
	// cached has a nil planner unless a slow snapshot is being reused.
	cached snapshot
}

type snapshot struct {
	planner *plan.State
	open    []plan.RunFacts
}

func NewPlannerCache() *PlannerCache { return &PlannerCache{lock: semaphore.NewWeighted(1)} }

// lockPlanner gives the explanation a planner for its sole use, until it calls unlockPlanner.
func (x *explanation) lockPlanner(ctx context.Context) error {
	if err := x.Planners.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	x.locked = true
	if x.snapshot = x.Planners.cached; x.planner == nil {
		began := time.Now()
		facts, err := x.Store.Planner.OpenSnapshot(ctx)
		if err != nil {
			return err
		}
		x.snapshot = snapshot{planner: plan.New(facts, x.Languages, x.Store.Now()), open: facts.Runs}
		x.Planners.keepIfSlow(x.snapshot, time.Since(began))
	}
	x.planner.ShowOnly(x.Visible)
	return nil
}

// unlockPlanner does nothing if the planner was never locked.
func (x *explanation) unlockPlanner() {
	if x.locked {
		x.Planners.lock.Release(1)
	}
}

// keepIfSlow must be called with the lock held.
func (c *PlannerCache) keepIfSlow(r snapshot, took time.Duration) {
	instances := 0
	for i := range r.open {
		instances += len(r.open[i].Instances)
	}
	if took > slowSnapshot && instances > manyInstances {
		c.cached = r
		time.AfterFunc(keepFactor*took, c.clear)
	}
}

func (c *PlannerCache) clear() {
	_ = c.lock.Acquire(context.Background(), 1) // It fails only when its context ends.
	defer c.lock.Release(1)
	c.cached = snapshot{}
}

// answerQuestions looks up the runs of other DAGs and dates that a run's tasks wait for, and tells the planner.
func (x *explanation) answerQuestions(ctx context.Context, run models.RunKey) error {
	answers, err := x.Store.Planner.Answer(ctx, x.planner.Questions(run))
	x.planner.Apply(plan.Facts{Answers: answers})
	return err
}

// openRunsOf returns the open runs of a DAG: first the ones that have started and then the queued ones, each by age.
func (x *explanation) openRunsOf(id models.DagID) (runs []*models.DagRun) {
	for i := range x.open {
		if x.open[i].Run.DagID == id {
			runs = append(runs, &x.open[i].Run)
		}
	}
	rank := map[models.RunState]int{models.RunQueued: 1}
	slices.SortFunc(runs, func(a, b *models.DagRun) int { return cmp.Or(rank[a.State]-rank[b.State], cmp.Compare(a.Key, b.Key)) })
	return runs
}
