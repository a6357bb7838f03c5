package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// retryWindow is how long the directory of a sticky run that did not succeed is kept for a retry.
const retryWindow = 24 * time.Hour

// KeepsDirectory reports whether the worker of a sticky run must still keep the run's directory.
func KeepsDirectory(run *models.DagRun, now time.Time) bool {
	awaitsRetry := run.State != models.RunSuccess && run.EndedAt != nil && now.Sub(*run.EndedAt) < retryWindow
	return run.Worker != "" && (!run.State.Finished() || awaitsRetry)
}

// needEarlierFiles returns an error if a cleared task of a sticky run needs the files of an upstream task, and the
// run's directory is gone. The upstream task is not cleared automatically, since it may not be safe to repeat.
func (r *runEdit) needEarlierFiles(cleared dag.TaskSet, now time.Time) error {
	if !r.graph.SharesFiles || KeepsDirectory(&r.run, now) {
		return nil
	}
	for _, i := range r.graph.Order() {
		task, row := &r.graph.Tasks[i], r.whole(i)
		ran := row.State == models.TaskSuccess && (row.Tries > 0 || row.Items > 0)
		if !ran || len(task.Commands) == 0 || task.Wait != nil {
			continue
		}
		for j := range r.graph.Descendants(i) {
			if cleared[j] && len(r.graph.Tasks[j].Commands) > 0 {
				return wrongState("the directory of sticky run %s is gone, with the files of task %s: "+
					"clear that task and all behind it, or trigger a new run for the date", r.run.RunID, task.ID)
			}
		}
	}
	return nil
}

// onlyWorker returns the one worker that may take the tasks of a sticky or pinned run, or "" if there is none.
func (r *run) onlyWorker() models.WorkerName {
	if r.graph.Sticky {
		return cmp.Or(r.row.Worker, r.row.PinnedTo)
	}
	return r.row.PinnedTo
}

// candidates returns the workers that a sticky run could be placed on: those that can read its DAG, and serve every
// queue that it uses.
func (s *State) candidates(r *run) []*models.Worker {
	if r.row.PinnedTo != "" {
		return slices.Clone(s.workers.serving(r.row.PinnedTo.Queue()))
	}
	queues := r.queues()
	if len(queues) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.workers.serving(queues[0])), func(w *models.Worker) bool { return !r.readableBy(w) || !servesAll(w, queues) })
}

func servesAll(w *models.Worker, queues []models.QueueName) bool {
	return !slices.ContainsFunc(queues, func(queue models.QueueName) bool { return !slices.Contains(w.Queues, queue) })
}

func (r *run) queues() []models.QueueName {
	if r.usedQueues == nil {
		used := map[models.QueueName]bool{}
		for i := range r.tasks {
			if t := &r.tasks[i]; len(t.Commands) > 0 {
				used[t.queue()] = true
			}
		}
		r.usedQueues = slices.Sorted(maps.Keys(used))
	}
	return r.usedQueues
}

func (t *task) queue() models.QueueName { return cmp.Or(t.Queue, models.DefaultQueue) }

// bestWorker picks the least loaded candidate that can take another attempt. The load includes the runs that this pass
// has placed.
func (s *State) bestWorker(r *run) *models.Worker {
	candidates := slices.DeleteFunc(s.candidates(r), func(w *models.Worker) bool { return s.queueCapacity(w.Name.Queue()) <= 0 })
	if len(candidates) == 0 {
		return nil
	}
	load := func(w *models.Worker) float64 {
		return float64(len(s.usage.sticky[w.Name])+len(s.usage.running[w.Name])+len(s.usage.queued[w.Name.Queue()])) / float64(w.Slots)
	}
	return slices.MinFunc(candidates, func(a, b *models.Worker) int { return cmp.Compare(load(a), load(b)) })
}

func (s *State) placeRun(r *run, worker models.WorkerName) {
	s.usage.countSticky(r, -1)
	s.editRun(r).Worker = worker
	s.usage.countSticky(r, +1)
}

// checkPlacement fails a sticky or pinned run whose worker has been gone for absenceLimit. It then frees the run from
// that worker, so that its teardowns can run elsewhere.
func (s *State) checkPlacement(r *run) {
	name, role := r.onlyWorker(), "which the run is pinned to"
	if name == "" || r.row.StartedAt == nil || r.unfinished == 0 || len(s.workers.serving(name.Queue())) > 0 {
		return
	}
	if r.row.PinnedTo == "" {
		if role = "which holds the run's files"; !r.usedWorker() {
			s.unplace(r)
			return
		}
	}
	since := s.runningSince
	if w := s.workers.byName[name]; w != nil {
		since = later(since, w.ExpiresAt)
	}
	if !s.workers.live(name) && s.reached(r, since.Add(absenceLimit)) {
		s.stopRun(r, models.RunFailed, models.Causef("worker %s, %s, was gone for %s", name, role, timetable.FormatDuration(absenceLimit)))
		s.unplace(r)
	}
}

// unplace lets a run's tasks go to any worker.
func (s *State) unplace(r *run) {
	s.usage.countSticky(r, -1)
	row := s.editRun(r)
	row.Worker, row.PinnedTo = "", ""
	s.markAllForReview(r)
}

// usedWorker reports whether a process of the run has started, or may be about to.
func (r *run) usedWorker() bool {
	for ti := range r.instances() {
		claimable := ti.attempt != nil && (ti.attempt.State == models.AttemptQueued || ti.attempt.StartedAt != nil)
		// The instance has a start time from its claim, even if the worker then handed its first attempt back.
		handedBack := ti.attempt != nil && ti.attempt.Number == 1 && !claimable
		if len(ti.task.Commands) > 0 && ti.row.Items == 0 && (claimable || ti.row.StartedAt != nil && !handedBack) {
			return true
		}
	}
	return false
}
