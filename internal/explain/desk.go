package explain

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tideway-scheduler/tideway/internal/plan"
)

// Desk lets inquiries take turns at reading all open runs. A reading that was slow serves those that follow for a
// while, so that pages which poll cannot keep a server busy.
type Desk struct {
	turn    *semaphore.Weighted
	planner *plan.State
	open    []plan.RunFacts
}

// NewDesk returns the one that all of a process's Explainers share.
func NewDesk() *Desk { return &Desk{turn: semaphore.NewWeighted(1)} }

// consult gives the inquiry a planner until it calls leave, which it must do even after an error.
func (q *inquiry) consult(ctx context.Context) error {
	const slow, keptTimes = 250 * time.Millisecond, 4
	desk := q.Desk
	if err := desk.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	if q.seated, q.planner, q.open = true, desk.planner, desk.open; q.planner == nil {
		began := time.Now()
		facts, err := q.Store.OpenSnapshot(ctx)
		if err != nil {
			return err
		}
		q.planner, q.open = plan.New(facts, q.Languages, q.Store.Now()), facts.Runs
		if took := time.Since(began); took > slow && size(facts.Runs) > manyInstances {
			desk.planner, desk.open = q.planner, q.open
			time.AfterFunc(keptTimes*took, desk.clear)
		}
	}
	q.planner.ShowOnly(q.Visible)
	return nil
}

// manyInstances tells a reading that was slow for its size from one that was held up.
const manyInstances = 10_000

func size(runs []plan.RunFacts) (instances int) {
	for i := range runs {
		instances += len(runs[i].Instances)
	}
	return instances
}

func (d *Desk) clear() {
	_ = d.turn.Acquire(context.Background(), 1) // It fails only when its context ends.
	defer d.turn.Release(1)
	d.planner, d.open = nil, nil
}

func (q *inquiry) leave() {
	if q.seated {
		q.Desk.turn.Release(1)
	}
}
