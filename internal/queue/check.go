package queue

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/outage"
)

// Check returns nil if messages can be carried, and else an *outage.Error with the cause and its fix.
func (r *Redis) Check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if err := r.client.Ping(ctx).Err(); err != nil {
		return &outage.Error{Cause: "Redis cannot be reached: check that it runs, and " + setting, Err: err}
	}
	return nil
}
