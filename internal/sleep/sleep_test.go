package sleep

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestForEndsWithTheDurationOrTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()
		assert.True(t, For(ctx, time.Minute))
		assert.Equal(t, time.Minute, time.Since(began))
		assert.False(t, For(ctx, time.Minute))
		assert.Equal(t, 90*time.Second, time.Since(began))
	})
}
