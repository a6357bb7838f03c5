package scheduler

import "context"

// runNotifier sends notifications for as long as the term lasts. Nothing that goes wrong there ends it.
func (s *scheduler) runNotifier(ctx context.Context) error {
	if s.Notifier != nil {
		s.Notifier.Run(ctx)
	}
	return nil
}

// wakeNotifier follows a commit. An operator who ends a run may have written notices too.
func (p *passes) wakeNotifier(d decision) {
	if p.Notifier != nil && (d.plan.Notifies() || len(d.news.Facts.GoneRuns) > 0) {
		p.Notifier.Wake()
	}
}
