package scheduler

import "context"

// runNotifier sends notifications for as long as the term lasts. A failure to send does not end the term.
func (s *scheduler) runNotifier(ctx context.Context) error {
	if s.Notifier != nil {
		s.Notifier.Run(ctx)
	}
	return nil
}

// wakeNotifier is called after each commit. It also wakes the notifier when a run has ended outside the planner, since
// a person's cancel writes notifications too.
func (p *passLoop) wakeNotifier(d decision) {
	if p.Notifier != nil && (d.plan.Notifies() || len(d.changes.Facts.GoneRuns) > 0) {
		p.Notifier.Wake()
	}
}
