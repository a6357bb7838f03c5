package plan

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// maxBackoff caps a retry delay that grows, unless the task names its own cap.
	maxBackoff = 24 * time.Hour
	// After quickRetries failures the delay is at least slowRetry, so that a task cannot fill the database with attempts.
	quickRetries = 100
	slowRetry    = time.Second
)

func (s *State) retryOrFail(ti *instance, a *models.Attempt, retry bool, delay time.Duration) {
	if !retry {
		s.finish(ti, models.TaskFailed, a.Cause)
		return
	}
	s.setState(ti, models.TaskUpForRetry)
	// The delay counts from the attempt's end, or from now if that is earlier, since the worker's clock may be ahead.
	from := s.now
	if a.EndedAt != nil && a.EndedAt.Before(from) {
		from = *a.EndedAt
	}
	row := s.edit(ti)
	row.Cause, row.WakeAt, row.EndedAt = a.Cause, new(stored(from.Add(delay))), nil
	s.notifyOfRetry(ti)
}

// retryOf returns the retry settings of an instance. If they cannot be evaluated there is no retry, and the error is
// added to the failed attempt's reason.
func (s *State) retryOf(ti *instance, failed *models.Attempt) dag.Retry {
	if ti.task.RetryExpr.IsZero() {
		return ti.task.Retry
	}
	value, err := evaluate(s, ti, ti.task.RetryExpr, dag.Languages.Value)
	if err != nil {
		failed.Cause = failed.Cause.And(models.Causef("it is not retried").Because(s.causeOf(ti.run, err)))
	}
	retry, _ := value.(dag.Retry)
	return retry
}

// tryAgain makes an instance pending, so that it waits again for max_parallel and for any upstream task that was
// cleared meanwhile.
func (s *State) tryAgain(ti *instance) {
	s.setState(ti, models.TaskPending)
	s.edit(ti).WakeAt = nil
	ti.markForReview(s)
}

// retryDelay returns how long to wait after the instance's latest failure. With backoff, the delay is multiplied by a
// jitter between 1 and 2, so that tasks that failed together are not retried together.
func retryDelay(ti *instance, retry dag.Retry) time.Duration {
	delay := backOff(retry, ti.row.Failures, fmt.Sprint(ti.run.row.DagID, ti.name(), ti.run.row.LogicalDate.Unix()))
	if ti.row.Failures > quickRetries {
		return max(delay, slowRetry)
	}
	return delay
}

func backOff(retry dag.Retry, failures int, seed string) time.Duration {
	if retry.Backoff == 0 {
		return retry.Delay
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, failures, seed)
	const steps = 1000
	spread := 1 + float64(hash.Sum64()%steps)/steps
	// Backoff starts from one second if no delay is set, since multiplying zero would never increase it.
	base := cmp.Or(retry.Delay, time.Second)
	if retry.NoJitter {
		base, spread = retry.Delay, 1
	}
	grown := float64(base) * math.Pow(retry.Backoff, float64(failures-1)) * spread
	return time.Duration(min(grown, float64(cmp.Or(retry.MaxDelay, maxBackoff))))
}
