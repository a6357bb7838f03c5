package forecast

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	loadParts = 144
	// busiestShown bounds the peaks of a forecast, and dagsShown the DAGs of one.
	busiestShown = 3
	dagsShown    = 5
)

// loadLog records how much work a world has.
type loadLog struct {
	// samples has one for each change, which holds until the next.
	samples []sample
	// spans are the times for which tasks ran or waited, as far as they are over.
	spans []span
	// waiting holds the instances that are ready and have no worker, and fresh those that began to at this moment.
	waiting   map[models.InstanceKey]*wait
	justBegun []*wait
}

type sample struct {
	at               time.Time
	running, waiting int
}

func (s sample) total() int { return s.running + s.waiting }

type span struct {
	dag      models.DagID
	from, to time.Time
}

type wait struct {
	run    *run
	key    models.InstanceKey
	since  time.Time
	reason string
}

// delay is the longest that anything in a run was held up.
type delay struct {
	length time.Duration
	task   models.InstanceKey
	reason string
	// startReason says why the run did not start at once.
	startReason string
}

func newLoadLog() loadLog { return loadLog{waiting: map[models.InstanceKey]*wait{}} }

func (w *simulation) trackReadiness(r *run, row *models.TaskInstance) {
	switch ready := row.State == models.TaskScheduled || row.State == models.TaskQueued; {
	case !ready:
		w.endWait(row.InstanceKey)
	case w.load.waiting[row.InstanceKey] == nil:
		began := &wait{run: r, key: row.InstanceKey, since: w.now}
		w.load.waiting[row.InstanceKey], w.load.justBegun = began, append(w.load.justBegun, began)
	}
}

func (w *simulation) endWait(key models.InstanceKey) {
	ended := w.load.waiting[key]
	if ended == nil {
		return
	}
	delete(w.load.waiting, key)
	if length, r := w.now.Sub(ended.since), ended.run; length > 0 {
		w.load.spans = append(w.load.spans, span{dag: r.row.DagID, from: ended.since, to: w.now})
		if length > r.delay.length {
			r.delay.length, r.delay.task, r.delay.reason = length, key, ended.reason
		}
	}
}

// recordLoad records a moment at which all has come to rest, with the reasons of the waits that began at it.
func (w *simulation) recordLoad() {
	m := &w.load
	var previous *wait
	for _, began := range m.justBegun {
		switch {
		case m.waiting[began.key] != began:
			continue
		case previous != nil && previous.run == began.run && previous.key.TaskID == began.key.TaskID:
			began.reason = previous.reason
		default:
			began.reason = w.planner.Explain(began.key).Text
		}
		previous = began
	}
	m.justBegun = nil
	for _, r := range slices.Backward(w.runs) {
		if r.row.CreatedAt.Before(w.now) && w.now.After(w.from) {
			break
		}
		if hold := w.planner.ExplainRun(r.row.Key); hold.Kind == plan.AtLimit {
			r.delay.startReason = hold.Text
		}
	}
	now := sample{at: w.now, running: w.workers.busy, waiting: len(m.waiting)}
	if last := len(m.samples) - 1; last < 0 || m.samples[last].running != now.running || m.samples[last].waiting != now.waiting {
		m.samples = append(m.samples, now)
	}
}

// peakLoad returns the peak of each part of the forecast, and the highest of those that stand out from their neighbours.
func (w *simulation) peakLoad() (parts, busiest []Load) {
	parts, moments := make([]Load, loadParts), make([]sample, loadParts)
	samples, step := w.load.samples, w.until.Sub(w.from)/loadParts
	for i := range parts {
		start := w.from.Add(time.Duration(i) * step)
		for len(samples) > 1 && !samples[1].at.After(start) {
			samples = samples[1:]
		}
		part := &parts[i]
		part.At, moments[i] = start, samples[0]
		for j := 0; j < len(samples) && (j == 0 || samples[j].at.Before(start.Add(step))); j++ {
			part.Running, part.Waiting = max(part.Running, samples[j].running), max(part.Waiting, samples[j].waiting)
			if samples[j].total() > moments[i].total() {
				moments[i] = samples[j]
			}
		}
	}
	busiest = []Load{}
	for i, tasks := range w.tasksAt(moments, parts) {
		parts[i].Dags, parts[i].AnotherProject = w.busiestDags(tasks)
		moment := moments[i]
		if moment.total() > 0 && (i == 0 || moment.total() > moments[i-1].total()) && (i == loadParts-1 || moment.total() >= moments[i+1].total()) {
			busiest = append(busiest, Load{At: moment.at, Running: moment.running, Waiting: moment.waiting, Dags: parts[i].Dags, AnotherProject: parts[i].AnotherProject})
		}
	}
	slices.SortStableFunc(busiest, func(a, b Load) int { return cmp.Compare(b.Running+b.Waiting, a.Running+a.Waiting) })
	return parts, busiest[:min(len(busiest), busiestShown)]
}

// tasksAt counts by DAG the tasks that run or wait at the busiest moment of each part.
func (w *simulation) tasksAt(moments []sample, parts []Load) []map[models.DagID]int {
	// A sample may be older than its part, and other tasks may since have taken the same places.
	times, counts := make([]time.Time, len(parts)), make([]map[models.DagID]int, len(parts))
	for i := range parts {
		times[i], counts[i] = slices.MaxFunc([]time.Time{moments[i].at, parts[i].At}, time.Time.Compare), map[models.DagID]int{}
	}
	count := func(s span) {
		for i, _ := slices.BinarySearchFunc(times, s.from, time.Time.Compare); i < len(times) && times[i].Before(s.to); i++ {
			counts[i][s.dag]++
		}
	}
	for _, s := range w.load.spans {
		count(s)
	}
	beyond := w.until.Add(time.Second)
	for _, still := range w.load.waiting {
		count(span{dag: still.run.row.DagID, from: still.since, to: beyond})
	}
	for _, a := range w.workers.attempts {
		if a.worker != nil {
			count(span{dag: w.open[a.RunKey].row.DagID, from: a.since, to: beyond})
		}
	}
	return counts
}

// busiestDags returns the DAGs with the most tasks among those that the reader may see, and whether there are others.
func (w *simulation) busiestDags(tasks map[models.DagID]int) (ids []models.DagID, hidden bool) {
	ids = slices.DeleteFunc(slices.AppendSeq([]models.DagID{}, maps.Keys(tasks)), func(id models.DagID) bool { return !w.shows(id) })
	slices.SortFunc(ids, func(a, b models.DagID) int { return cmp.Or(cmp.Compare(tasks[b], tasks[a]), cmp.Compare(a, b)) })
	return slices.Clone(ids[:min(len(ids), dagsShown)]), len(ids) < len(tasks)
}
