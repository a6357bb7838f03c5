package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/models"
)

// byStartOrder orders the queued runs of a DAG: by priority and then by date, with the runs of backfills last. If a
// task depends on its past, only the date counts, since a later run would otherwise hold a place while it waits for an
// earlier one.
type byStartOrder struct{}

func (byStartOrder) before(a, b *run) bool {
	if !a.dag.inDateOrder() && (a.row.Backfill != 0 || b.row.Backfill != 0) {
		return cmp.Or(cmp.Compare(a.row.Backfill, b.row.Backfill), cmp.Compare(a.row.Key, b.row.Key)) < 0
	}
	if !a.dag.inDateOrder() && a.row.Options.Priority != b.row.Options.Priority {
		return a.row.Options.Priority > b.row.Options.Priority
	}
	if !a.dag.inDateOrder() && a.dag.newestFirst() {
		a, b = b, a
	}
	return cmp.Or(a.row.LogicalDate.Compare(b.row.LogicalDate), cmp.Compare(a.row.Key, b.row.Key)) < 0
}

func (byStartOrder) index(r *run) *heapIndex { return &r.inRunQueue }

func (d *dagState) inDateOrder() bool { return d.runsDependingOnPast > 0 }

// countDependsOnPast adds sign to the DAG's count of open runs that use depends_on_past. The run queue is sorted again
// when that switches date order on or off.
func (s *State) countDependsOnPast(d *dagState, sign int) {
	before := d.inDateOrder()
	d.runsDependingOnPast += sign
	if d.inDateOrder() != before {
		s.requeueRuns(d)
	}
}

// requeueRuns empties the DAG's queue of runs. The review of each run puts it back, in the new order.
func (s *State) requeueRuns(d *dagState) {
	for !d.runQueue.empty() {
		d.runQueue.pop().markForReview(s)
	}
}

func (d *dagState) newestFirst() bool { return d.Graph != nil && d.Graph.RunQueue.NewestFirst }

func (s *State) finishPrecondition(r *run) {
	if r.preconditionsLeft--; r.preconditionsLeft == 0 {
		delete(r.dag.awaitingPreconditions, r.row.Key)
		r.dag.markForReview(s)
	}
}

func (d *dagState) full() bool {
	return d.Graph.MaxActiveRuns > 0 && len(d.started) >= d.Graph.MaxActiveRuns
}

// startRuns starts queued runs within max_active_runs.
func (s *State) startRuns(d *dagState) {
	for !d.runQueue.empty() && (!d.full() || s.yieldToEarlierRun(d)) {
		// If max_active_runs was lowered, the DAG may still be full after a run has yielded its place.
		if !d.full() {
			s.startRun(d.runQueue.pop())
		}
	}
	if d.Graph.Overlap == models.KeepLatest {
		s.keepLatestTick(d)
	}
}

func (s *State) startRun(r *run) {
	row := s.editRun(r)
	row.State = models.RunRunning
	if row.StartedAt == nil {
		row.StartedAt = new(s.now)
		s.notifyOfRun(r, models.EventStart)
		if !s.workers.live(row.Worker) {
			s.placeRun(r, "")
		}
	}
	r.countAsStarted()
	s.markAllForReview(r)
}

func (r *run) countAsStarted() {
	if r.row.Kind != models.SubRun {
		r.dag.started[r.row.Key] = r
	}
}

// yieldToEarlierRun puts a started run back in the queue if it only waits on depends_on_past, and an earlier run is
// first in the queue. Otherwise the two would wait for each other forever.
func (s *State) yieldToEarlierRun(d *dagState) bool {
	if !d.inDateOrder() {
		return false
	}
	var latest *run
	for _, r := range d.started {
		if r.row.LogicalDate.After(d.runQueue.peek().row.LogicalDate) && r.waitsOnlyForPast() && (latest == nil || (byStartOrder{}).before(latest, r)) {
			latest = r
		}
	}
	if latest == nil {
		return false
	}
	s.editRun(latest).State = models.RunQueued
	s.planFor(latest).Frees = true
	delete(d.started, latest.row.Key)
	s.releaseAllFollowers(latest)
	latest.markForReview(s)
	return true
}

func (r *run) waitsOnlyForPast() bool {
	if r.row.State != models.RunRunning || r.row.Ending != "" || r.open > 0 || !r.toReview.empty() {
		return false
	}
	blocked := false
	for i := range r.tasks {
		switch ti := &r.tasks[i].whole; {
		case ti.row.State.Finished():
		case ti.row.State != models.TaskPending:
			return false
		case ti.question != nil && !ti.question.answered:
			return false
		case ti.question != nil:
			blocked = true
		}
	}
	return blocked
}

// keepLatestTick cancels all queued scheduled runs but the newest. It spares the runs that a person has acted on.
func (s *State) keepLatestTick(d *dagState) {
	waiting := slices.AppendSeq(slices.Clone(d.runQueue.elements), maps.Values(d.awaitingPreconditions))
	ticks := slices.DeleteFunc(waiting, func(r *run) bool { return !r.isUntouchedTick() })
	if len(ticks) < 2 {
		return
	}
	newest := slices.MaxFunc(ticks, func(a, b *run) int { return a.row.LogicalDate.Compare(b.row.LogicalDate) })
	for _, r := range ticks {
		if r != newest {
			d.runQueue.remove(r)
			s.stopRun(r, models.RunCancelled, models.Causef("run %s took its place, as overlap is latest", newest.row.RunID))
		}
	}
}

// isUntouchedTick reports whether the run is a scheduled run that has not started, and that no person has acted on.
func (r *run) isUntouchedTick() bool {
	return r.row.Kind == models.ScheduledRun && r.row.Revision == 0 && r.row.StartedAt == nil
}
