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
	slowReading   = 250 * time.Millisecond
	manyInstances = 10_000
	keptTimes     = 4
)

// Desk lets inquiries take turns at reading all open runs. A reading that was slow serves those that follow for a
// while, so that pages which poll cannot keep a server busy.
type Desk struct {
	turn *semaphore.Weighted
	// kept has no planner unless a slow reading still serves.
	kept reading
}

// reading is the open runs, and a planner that is built from them.
type reading struct {
	planner *plan.State
	open    []plan.RunFacts
}

// NewDesk returns the one that all of a process's Explainers share.
func NewDesk() *Desk { return &Desk{turn: semaphore.NewWeighted(1)} }

// consult gives the inquiry a reading until it calls leave, which it must do even after an error.
func (q *inquiry) consult(ctx context.Context) error {
	if err := q.Desk.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	q.seated, q.reading = true, q.Desk.kept
	if q.planner == nil {
		began := time.Now()
		facts, err := q.Store.Planner.OpenSnapshot(ctx)
		if err != nil {
			return err
		}
		q.reading = reading{planner: plan.New(facts, q.Languages, q.Store.Now()), open: facts.Runs}
		q.Desk.keepIfSlow(q.reading, time.Since(began))
	}
	q.planner.ShowOnly(q.Visible)
	return nil
}

func (q *inquiry) leave() {
	if q.seated {
		q.Desk.turn.Release(1)
	}
}

// keepIfSlow is called by the inquiry whose turn it is.
func (d *Desk) keepIfSlow(r reading, took time.Duration) {
	instances := 0
	for i := range r.open {
		instances += len(r.open[i].Instances)
	}
	if took > slowReading && instances > manyInstances {
		d.kept = r
		time.AfterFunc(keptTimes*took, d.clear)
	}
}

func (d *Desk) clear() {
	_ = d.turn.Acquire(context.Background(), 1) // It fails only when its context ends.
	defer d.turn.Release(1)
	d.kept = reading{}
}

func (q *inquiry) answerQuestions(ctx context.Context, run models.RunKey) error {
	answers, err := q.Store.Planner.Answer(ctx, q.planner.Questions(run))
	q.planner.Apply(plan.Facts{Answers: answers})
	return err
}

// runsOf returns the open runs of a DAG, those that have started first.
func (q *inquiry) runsOf(id models.DagID) []*models.DagRun {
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
