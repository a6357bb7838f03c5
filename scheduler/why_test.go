package scheduler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// why takes a DAG, and may take a run and a task.
func (w *world) why(names ...string) ops.Why {
	w.Helper()
	names = append(names, "", "")
	return got(w.ops.Explanations.Why(w.ctx, ops.WhyQuery{DagID: models.DagID(names[0]), RunID: models.RunID(names[1]), TaskID: models.TaskID(names[2])})).must(w)
}

// reasons returns the texts, each after its task if it has one.
func reasons(why ops.Why) (texts []string) {
	for _, reason := range why.Reasons {
		if reason.Task != nil {
			reason.Text = reason.Task.String() + ": " + reason.Text
		}
		texts = append(texts, reason.Text)
	}
	return texts
}

// BenchmarkWhy asks about a run whose 100,000 items wait for one pool.
func BenchmarkWhy(b *testing.B) {
	w := newWorld(b, sqliteURL(b))
	w.startScheduler()
	w.addWorker("w1", 4)
	require.NoError(b, w.store.Pools.Set(w.ctx, "p", 1))
	w.publish(`tasks: {each: {for_each: "{{ 1..100000 }}", pool: p, run: until go}}`)
	w.start("d")
	var times [2]float64
	// The second asking shares the reading of the first.
	for i := range times {
		began := time.Now()
		require.Len(b, w.why("d", "latest").Reasons, 2)
		times[i] = time.Since(began).Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[0], "first-s")
	b.ReportMetric(times[1], "again-s")
}
