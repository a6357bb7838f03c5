package store

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/claim"
)

// Fail fails an attempt whose claim or result has met a permanent error. It writes as little as it can: of the result
// only Cause, Final and Fatal. The attempt may still be queued, since a refused claim may not have taken effect. An
// attempt that may have an external job is not retried, as that would submit the job again.
func (s Attempts) Fail(ctx context.Context, result claim.Result) error {
	now := s.Now()
	err := s.db.WithContext(ctx).Exec(`
		UPDATE attempts SET state = 'failed', cause = ?, reason = ?, fatal = ?, started_at = coalesce(started_at, ?), ended_at = ?,
			final = (? OR phase IN ('poll', 'find') OR phase = 'submit' AND state = 'running')
		WHERE ? AND (state = 'queued' OR state = 'running' AND token = ?)`,
		result.Cause, sentence(result.Cause), result.Fatal, now, now, result.Final, isAttempt(result.Attempt), result.Token).Error
	if err == nil {
		s.waker.wake()
	}
	return wrap(err, "fail attempt %s", result.Attempt)
}
