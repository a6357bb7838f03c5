package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// beginWait opens the attempt of a task that waits with no process.
func (s *State) beginWait(ti *instance) (err error) {
	attempt := models.Attempt{State: models.AttemptWaiting, Phase: models.PhaseIdle, StartedAt: new(s.now)}
	switch wait := ti.task.Wait; ti.task.Kind() {
	case dag.ApprovalWait:
		var question string
		question, err = s.message(ti, wait.Approval.Message)
		attempt.Cause = models.Quote(question)
	case dag.TimeWait:
		var end time.Time
		end, err = s.endOfWait(ti)
		attempt.WakeAt = new(stored(end))
	default:
	}
	if err != nil {
		return fmt.Errorf("wait: %w", err)
	}
	s.beginAttempt(ti, attempt)
	s.copyAttemptState(ti)
	if ti.task.Kind() == dag.ApprovalWait {
		s.notifyOfApproval(ti)
	}
	ti.markForReview(s)
	return nil
}

func (s *State) endOfWait(ti *instance) (time.Time, error) {
	if delay := ti.task.Wait.Delay; !delay.IsZero() {
		text, err := evaluate(s, ti, delay, dag.Languages.Text)
		if err != nil {
			return time.Time{}, err
		}
		duration, err := timetable.ParseCalendarDuration(text)
		return duration.AddTo(s.now, ti.run.zone()), err
	}
	text, err := evaluate(s, ti, ti.task.Wait.Until, dag.Languages.Text)
	if err != nil {
		return time.Time{}, err
	}
	if clock, ok := timetable.ParseTimeOfDay(strings.TrimSpace(text)); ok {
		return ti.run.atTimeOfDay(clock)
	}
	end, _, err := timetable.ParseDate(text, ti.run.zone())
	return end, err
}

// atTimeOfDay returns a time of day on the day on which the run's interval ends. If the DAG fires once a day and later
// than that time, the next day is meant, as with 06:00 in a DAG that fires at 22:00.
func (r *run) atTimeOfDay(clock string) (time.Time, error) {
	fire := r.scope.IntervalEnd
	on := func(day time.Time) (time.Time, error) {
		t, _, err := timetable.ParseDate(day.Format(time.DateOnly)+"T"+clock, fire.Location())
		return t, err
	}
	sameDay, err := on(fire)
	if err != nil || !sameDay.Before(fire) || r.dag.Graph == nil || !isOnlyTickOfDay(r.dag.Spec(), fire) {
		return sameDay, err
	}
	return on(timetable.AddDate(fire, 0, 0, 1))
}

func isOnlyTickOfDay(spec timetable.Spec, t time.Time) (found bool) {
	midnight := time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, t.Location())
	for tick := range ticksBetween(spec, midnight, timetable.AddDate(midnight, 0, 0, 1).Add(-time.Microsecond)) {
		if found = tick.Logical.Equal(t); !found {
			break
		}
	}
	return found
}

// followWait takes the next step for a waiting attempt, which no worker holds or has been offered.
func (s *State) followWait(ti *instance) {
	switch a := ti.attempt; {
	case a.Phase == models.PhaseChild:
		s.followChild(ti)
	case a.Phase.FollowsJob():
		s.followJob(ti)
	case a.StopCause != nil:
		s.endAttempt(ti, attemptResult{state: models.AttemptCancelled, cause: a.StopCause})
	case a.Phase == models.PhaseIdle:
		s.followIdle(ti)
	case a.StartedAt != nil:
		s.followSensor(ti)
	case !ti.run.paused():
		s.addToReadyQueue(ti)
	}
}

func (s *State) followIdle(ti *instance) {
	switch wakeAt := ti.attempt.WakeAt; {
	case wakeAt != nil && s.reached(ti, *wakeAt):
		s.endAttempt(ti, attemptResult{state: models.AttemptSuccess})
	case ti.task.Kind() == dag.DagWait:
		// The wait times out only after an answer, so that the other DAG is checked at least once.
		if status, answered := s.checkTarget(ti); answered && status.ended() {
			s.endAttempt(ti, attemptResult(status))
		} else if answered && s.timedOut(ti) {
			s.timeOut(ti)
		}
	case s.timedOut(ti):
		s.timeOut(ti)
	}
}

func (s *State) timeOut(ti *instance) {
	result := attemptResult{state: models.AttemptFailed, cause: timeoutCause(ti), final: true}
	if ti.task.Precondition || ti.task.Kind() == dag.SensorTask {
		// The attempt's last cause is added, because it says what the task was waiting for.
		result.cause = result.cause.Because(ti.attempt.Cause)
	}
	if ti.task.Wait != nil && ti.task.Wait.SkipOnTimeout {
		result.state = models.AttemptSkipped
	}
	s.endAttempt(ti, result)
}

// followSensor makes a sensor ready when its next check is due. The last check is made at the timeout.
func (s *State) followSensor(ti *instance) {
	if ti.attempt.WakeAt == nil {
		if s.timedOut(ti) {
			s.timeOut(ti)
			return
		}
		next := s.now.Add(ti.task.every())
		if deadline := ti.attempt.StartedAt.Add(ti.task.Timeout); ti.task.Timeout > 0 && deadline.Before(next) {
			next = deadline
		}
		s.setWake(ti, next)
	}
	if s.reached(ti, *ti.attempt.WakeAt) {
		s.addToReadyQueue(ti)
	}
}

// followJob makes an external job ready when its next poll is due, or at once if the job is to be cancelled.
func (s *State) followJob(ti *instance) {
	a := ti.attempt
	switch {
	case a.StopCause != nil && (a.WakeAt == nil || a.WakeAt.After(s.now)):
		s.setWake(ti, s.now)
	case a.WakeAt == nil:
		s.setWake(ti, s.now.Add(ti.task.every()))
	}
	if !s.reached(ti, *a.WakeAt) {
		return
	}
	if a.StopCause != nil && !s.hasWorker(ti) && !s.workers.mayServe(ti.queue()) && s.reached(ti, later(*a.WakeAt, s.runningSince).Add(absenceLimit)) {
		s.endAttempt(ti, attemptResult{
			state: models.AttemptCancelled, final: true,
			cause: a.StopCause.And(models.Causef("no worker was there to cancel the job, which may still be running")),
		})
		return
	}
	s.addToReadyQueue(ti)
}

func (s *State) setWake(ti *instance, at time.Time) {
	s.editAttempt(ti, func(a *models.Attempt) { a.WakeAt = new(stored(at)) })
}

// every is the pause between two checks or polls.
func (t *task) every() time.Duration {
	switch {
	case t.External != nil:
		return t.External.Every
	case t.Wait != nil:
		return t.Wait.Every
	default:
		return 0
	}
}
