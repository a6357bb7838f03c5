package plan

import (
	"github.com/tideway-scheduler/tideway/models"
)

// output is a RunPlan in the making. It points at rows, since a pass may change one several times and writes it once.
type output struct {
	RunPlan
	instances        []*node
	started, updated []*models.Attempt
	attempts         map[*models.Attempt]bool
}

func (s *State) output(r *run) *output {
	if r.out == nil {
		r.out = &output{attempts: map[*models.Attempt]bool{}}
		s.written = append(s.written, r)
	}
	return r.out
}

// editRun returns a run's row, to be written as it stands at the end of the pass.
func (s *State) editRun(r *run) *models.DagRun {
	s.output(r).RunChanged = true
	return &r.row
}

// edit does the same for a task instance. Change its state only with setState.
func (s *State) edit(n *node) *models.TaskInstance {
	if !n.edited {
		n.edited = true
		out := s.output(n.run)
		out.instances = append(out.instances, n)
	}
	return &n.row
}

// beginAttempt gives an instance its next attempt.
func (s *State) beginAttempt(n *node, attempt models.Attempt) {
	row := s.edit(n)
	row.Tries++
	row.Reason, row.Outputs = "", ""
	attempt.AttemptKey = models.AttemptKey{InstanceKey: row.InstanceKey, Number: row.Tries}
	attempt.Version, attempt.Tree, attempt.QueuedAt = n.run.row.Version, n.run.row.Tree, s.now
	s.setAttempt(n, &attempt)

	out := s.output(n.run)
	out.attempts[&attempt], out.started = true, append(out.started, &attempt)
}

// editAttempt changes an attempt that is waiting.
func (s *State) editAttempt(n *node, change func(*models.Attempt)) {
	attempt := n.attempt
	s.setAttempt(n, nil)
	change(attempt)
	s.setAttempt(n, attempt)
	if out := s.output(n.run); !out.attempts[attempt] {
		out.attempts[attempt], out.updated = true, append(out.updated, attempt)
	}
}

func (r *run) takePlan() RunPlan {
	out := r.out
	r.out, out.Run = nil, r.row
	for _, n := range out.instances {
		n.edited = false
		out.Instances = append(out.Instances, n.row)
	}
	for _, attempt := range out.started {
		out.Start = append(out.Start, *attempt)
	}
	for _, attempt := range out.updated {
		out.Update = append(out.Update, *attempt)
	}
	return out.RunPlan
}
