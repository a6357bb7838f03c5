package web

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func TestOnlyAnExternalTaskLinksToItsJob(t *testing.T) {
	t.Parallel()
	page := taskPage{Outputs: fieldsOf([]byte(`{"report": "http://a.invalid/", "tracking_url": "http://rm.invalid/1", "url": "javascript:alert(1)"}`))}
	assert.Empty(t, page.JobURL())
	page.Kind = dag.ExternalTask
	assert.Equal(t, "http://rm.invalid/1", page.JobURL())
}
