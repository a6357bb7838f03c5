package plan

import (
	"github.com/tideway-scheduler/tideway/models"
)

// pendingPlan collects the changes to one run during a pass. It points at the rows, because a pass may change a row
// several times but writes it only once.
type pendingPlan struct {
	RunPlan
	instances        []*instance
	started, updated []*models.Attempt
	attempts         map[*models.Attempt]bool
}

func (s *State) planFor(r *run) *pendingPlan {
	if r.pending == nil {
		r.pending = &pendingPlan{attempts: map[*models.Attempt]bool{}}
		s.changedRuns = append(s.changedRuns, r)
	}
	return r.pending
}

// editRun returns a run's row for changing. The row is written as it stands at the end of the pass.
func (s *State) editRun(r *run) *models.DagRun {
	if out := s.planFor(r); !out.RunChanged {
		out.RunChanged = true
		s.spend(r, rowsPerRun*stepsPerRow)
	}
	return &r.row
}

// edit returns a task instance's row for changing. Its state must be changed with setState, which keeps the counters
// right.
func (s *State) edit(ti *instance) *models.TaskInstance {
	if !ti.edited {
		ti.edited = true
		s.spend(ti.run, stepsPerRow)
		out := s.planFor(ti.run)
		out.instances = append(out.instances, ti)
	}
	return &ti.row
}

func (s *State) beginAttempt(ti *instance, attempt models.Attempt) {
	row := s.edit(ti)
	row.Tries++
	row.Cause = nil
	s.setOutputs(ti, "")
	attempt.AttemptKey = models.AttemptKey{InstanceKey: row.InstanceKey, Number: row.Tries}
	attempt.Version, attempt.Tree, attempt.QueuedAt = ti.run.row.Version, ti.run.row.Tree, s.now
	s.setAttempt(ti, &attempt)
	s.spend(ti.run, stepsPerRow)

	out := s.planFor(ti.run)
	out.attempts[&attempt], out.started = true, append(out.started, &attempt)
}

// editAttempt changes a waiting attempt. An attempt in any other state may be written by a worker, and must not be
// edited.
func (s *State) editAttempt(ti *instance, change func(*models.Attempt)) {
	attempt := ti.attempt
	s.setAttempt(ti, nil)
	change(attempt)
	s.setAttempt(ti, attempt)
	if out := s.planFor(ti.run); !out.attempts[attempt] {
		out.attempts[attempt], out.updated = true, append(out.updated, attempt)
		s.spend(ti.run, stepsPerRow)
	}
}

func (r *run) takePlan() RunPlan {
	out := r.pending
	r.pending, out.Run = nil, r.row
	for _, ti := range out.instances {
		ti.edited = false
		out.Instances = append(out.Instances, ti.row)
	}
	for _, attempt := range out.started {
		out.Start = append(out.Start, *attempt)
	}
	for _, attempt := range out.updated {
		out.Update = append(out.Update, *attempt)
	}
	return out.RunPlan
}
