package ops

import (
	"context"
	"errors"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Callback has the external job that was given this token polled now. The token is all the permission that it takes.
func (o Tasks) Callback(ctx context.Context, token models.Token) error {
	err := o.store.Attempts.UseCallback(ctx, models.HashOf([]byte(token)))
	if errors.Is(err, store.ErrNotFound) {
		return refuse(NotFound, "no task waits for this callback: it has been used, or the task has ended")
	}
	return err
}
