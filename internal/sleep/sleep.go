// Package sleep provides a sleep that ends early when a context does. To retry a failing call, use go-retry.
package sleep

import (
	"context"
	"time"
)

// For waits for a duration. It returns false as soon as ctx ends.
func For(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
