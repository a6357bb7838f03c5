//go:build linux

package e2e

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/bench"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

type benchReport struct {
	Mode      string
	Workloads []bench.Tasks
}

func TestBenchLeavesTheInstallationAsItWas(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("own", "tasks: {job: {run: started}}")
		s.start()
		s.trigger("own").ends("success")

		report := query[benchReport](s, "bench", "many", "--size", "3", "--rounds", "1")
		assert.Equal(t, map[bool]string{true: "cluster", false: "embedded"}[s.isCluster()], report.Mode)
		require.Len(t, report.Workloads, 1)
		assert.Equal(t, 30, report.Workloads[0].Tasks)
		assert.InEpsilon(t, report.Workloads[0].TasksPerSecond/report.Workloads[0].Floor.TasksPerSecond, report.Workloads[0].Ratio, 0.001)

		assert.Len(t, query[[]ops.Dag](s, "dags", "list"), 1)
		assert.Len(t, query[[]ops.Run](s, "runs", "list"), 1)
		assert.Len(t, query[[]ops.Worker](s, "workers"), 1)
		assert.Empty(t, s.find("home", "stamps"))
		assert.Empty(t, s.find("home", "many0.yaml"))
		if s.isCluster() {
			assertOnlyOwnKeys(s)
		}
	})
}

func assertOnlyOwnKeys(s *site) {
	var cluster string
	require.NoError(s.t, s.connect().QueryRow(s.t.Context(), "SELECT id FROM cluster").Scan(&cluster))
	options, err := redis.ParseURL(s.redis.URL)
	require.NoError(s.t, err)
	client := redis.NewClient(options)
	defer client.Close()
	names := append(client.Keys(s.t.Context(), "*tideway:*").Val(), client.SMembers(s.t.Context(), "asynq:queues").Val()...)
	require.NotEmpty(s.t, names)
	for _, name := range names {
		assert.Contains(s.t, name, cluster)
	}
}
