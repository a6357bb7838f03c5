package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLabelsAreBounded(t *testing.T) {
	snapshot := &Snapshot{Cluster: &Cluster{}}
	for i := range 500 {
		snapshot.Cluster.PoolSlots = append(snapshot.Cluster.PoolSlots, Sample{Name: fmt.Sprintf("p%03d", i), Count: 2})
	}
	out := httptest.NewRecorder()
	New().Serve(out, httptest.NewRequest(http.MethodGet, "/metrics", nil), snapshot)
	assert.Equal(t, maxLabelValues+1, strings.Count(out.Body.String(), "\ntideway_pool_slots{"))
	assert.Contains(t, out.Body.String(), `tideway_pool_slots{pool="(other)"} 800`)
}
