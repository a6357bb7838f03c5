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
	// busiestShown bounds the peaks that a forecast lists, and dagsShown the DAGs that are named for each peak.
	busiestShown = 3
	dagsShown    = 5
)

// loadLog records how many tasks run and wait over the simulated time.
type loadLog struct {
	// samples has an entry for each time at which the counts changed.
	samples []sample
	// spans are the finished periods in which a task ran or waited.
	spans []span
	// waiting holds the task instances that are ready but have no worker. justBegun lists the waits that began at the
	// current time, and have no reason recorded yet.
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

// delay is the longest wait of any task in a run.
type delay struct {
	length time.Duration
	task   models.InstanceKey
	reason string
	// startReason says why the run did not start at once.
	startReason string
}

func (s *simulation) trackReadiness(r *run, row *models.TaskInstance) {
	switch ready := row.State == models.TaskScheduled || row.State == models.TaskQueued; {
	case !ready:
		s.endWait(row.InstanceKey)
	case s.load.waiting[row.InstanceKey] == nil:
		began := &wait{run: r, key: row.InstanceKey, since: s.now}
		s.load.waiting[row.InstanceKey], s.load.justBegun = began, append(s.load.justBegun, began)
	}
}

func (s *simulation) endWait(key models.InstanceKey) {
	ended := s.load.waiting[key]
	if ended == nil {
		return
	}
	delete(s.load.waiting, key)
	if length, r := s.now.Sub(ended.since), ended.run; length > 0 {
		s.load.spans = append(s.load.spans, span{dag: r.row.DagID, from: ended.since, to: s.now})
		if length > r.delay.length {
			r.delay.length, r.delay.task, r.delay.reason = length, key, ended.reason
		}
	}
}

// recordLoad takes a sample, and asks the planner for the reasons of the waits that have just begun. It is called once
// nothing more happens at the current time.
func (s *simulation) recordLoad() {
	m := &s.load
	var previous *wait
	for _, began := range m.justBegun {
		switch {
		case m.waiting[began.key] != began:
			continue
		case previous != nil && previous.run == began.run && previous.key.TaskID == began.key.TaskID:
			began.reason = previous.reason
		default:
			began.reason = s.planner.Explain(began.key).Text
		}
		previous = began
	}
	m.justBegun = nil
	for _, r := range slices.Backward(s.runs) {
		if r.row.CreatedAt.Before(s.now) && s.now.After(s.from) {
			break
		}
		if cause := s.planner.ExplainRun(r.row.Key); cause.Kind == plan.AtLimit {
			r.delay.startReason = cause.Text
		}
	}
	now := sample{at: s.now, running: s.workers.busy, waiting: len(m.waiting)}
	if last := len(m.samples) - 1; last < 0 || m.samples[last].running != now.running || m.samples[last].waiting != now.waiting {
		m.samples = append(m.samples, now)
	}
}

// peakLoad divides the forecast into loadParts equal parts and returns the peak of each, and the highest local maxima
// among the peaks.
func (s *simulation) peakLoad() (parts, busiest []Load) {
	parts, moments := make([]Load, loadParts), make([]sample, loadParts)
	samples, step := s.load.samples, s.until.Sub(s.from)/loadParts
	for i := range parts {
		start := s.from.Add(time.Duration(i) * step)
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
	for i, tasks := range s.tasksAt(moments, parts) {
		parts[i].Dags, parts[i].AnotherProject = s.busiestDags(tasks)
		moment := moments[i]
		if moment.total() > 0 && (i == 0 || moment.total() > moments[i-1].total()) && (i == loadParts-1 || moment.total() >= moments[i+1].total()) {
			busiest = append(busiest, Load{At: moment.at, Running: moment.running, Waiting: moment.waiting, Dags: parts[i].Dags, AnotherProject: parts[i].AnotherProject})
		}
	}
	slices.SortStableFunc(busiest, func(a, b Load) int { return cmp.Compare(b.Running+b.Waiting, a.Running+a.Waiting) })
	return parts, busiest[:min(len(busiest), busiestShown)]
}

// tasksAt counts by DAG the tasks that run or wait at the busiest moment of each part.
func (s *simulation) tasksAt(moments []sample, parts []Load) []map[models.DagID]int {
	// A sample may be from before its part. The counts are the same at the start of the part, but the tasks may not be.
	times, counts := make([]time.Time, len(parts)), make([]map[models.DagID]int, len(parts))
	for i := range parts {
		times[i], counts[i] = slices.MaxFunc([]time.Time{moments[i].at, parts[i].At}, time.Time.Compare), map[models.DagID]int{}
	}
	count := func(busy span) {
		for i, _ := slices.BinarySearchFunc(times, busy.from, time.Time.Compare); i < len(times) && times[i].Before(busy.to); i++ {
			counts[i][busy.dag]++
		}
	}
	for _, busy := range s.load.spans {
		count(busy)
	}
	beyond := s.until.Add(time.Second)
	for _, still := range s.load.waiting {
		count(span{dag: still.run.row.DagID, from: still.since, to: beyond})
	}
	for _, a := range s.workers.attempts {
		if a.worker != nil {
			count(span{dag: s.open[a.RunKey].row.DagID, from: a.since, to: beyond})
		}
	}
	return counts
}

// busiestDags returns the visible DAGs that have the most tasks, and whether hidden DAGs have tasks too.
func (s *simulation) busiestDags(tasks map[models.DagID]int) (ids []models.DagID, hidden bool) {
	ids = slices.DeleteFunc(slices.AppendSeq([]models.DagID{}, maps.Keys(tasks)), func(id models.DagID) bool { return !s.shows(id) })
	slices.SortFunc(ids, func(a, b models.DagID) int { return cmp.Or(cmp.Compare(tasks[b], tasks[a]), cmp.Compare(a, b)) })
	return slices.Clone(ids[:min(len(ids), dagsShown)]), len(ids) < len(tasks)
}
