package why

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/models"
)

func TestOnlyASnapshotThatIsSlowAndLargeIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		instances int
		took      time.Duration
		kept      bool
	}{
		"quick":          {manyInstances + 1, slowSnapshot, false},
		"slow but small": {manyInstances, time.Second, false},
		"slow and large": {manyInstances + 1, time.Second, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			cache := NewPlannerCache()
			isKept := func() bool {
				synctest.Wait()
				return cache.cached.planner != nil
			}
			cache.keepIfSlow(snapshot{planner: &plan.State{}, open: []plan.RunFacts{{Instances: make([]models.TaskInstance, c.instances)}}}, c.took)
			time.Sleep(keepFactor*c.took - time.Millisecond)
			assert.Equal(t, c.kept, isKept(), name)
			time.Sleep(time.Millisecond)
			assert.False(t, isKept(), name)
		})
	}
}
