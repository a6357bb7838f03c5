package plan

import (
	"github.com/tideway-scheduler/tideway/models"
)

// pendingPlan is a RunPlan in the making. It points at rows, since a pass may change one several times and writes it once.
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

// editRun returns a run's row, to be written as it stands at the end of the pass.
func (s *State) editRun(r *run) *models.DagRun {
	s.planFor(r).RunChanged = true
	return &r.row
}

// edit does the same for a task instance. Change its state only with setState.
func (s *State) edit(ti *instance) *models.TaskInstance {
	if !ti.edited {
		ti.edited = true
		out := s.planFor(ti.run)
		out.instances = append(out.instances, ti)
	}
	return &ti.row
}

// beginAttempt gives an instance its next attempt.
func (s *State) beginAttempt(ti *instance, attempt models.Attempt) {
	row := s.edit(ti)
	row.Tries++
	row.Reason, row.Outputs = "", ""
	attempt.AttemptKey = models.AttemptKey{InstanceKey: row.InstanceKey, Number: row.Tries}
	attempt.Version, attempt.Tree, attempt.QueuedAt = ti.run.row.Version, ti.run.row.Tree, s.now
	s.setAttempt(ti, &attempt)

	out := s.planFor(ti.run)
	out.attempts[&attempt], out.started = true, append(out.started, &attempt)
}

// editAttempt changes an attempt that is waiting.
func (s *State) editAttempt(ti *instance, change func(*models.Attempt)) {
	attempt := ti.attempt
	s.setAttempt(ti, nil)
	change(attempt)
	s.setAttempt(ti, attempt)
	if out := s.planFor(ti.run); !out.attempts[attempt] {
		out.attempts[attempt], out.updated = true, append(out.updated, attempt)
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
