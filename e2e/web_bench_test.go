//go:build linux

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store/storetest"
)

// manyTasks returns a DAG of tasks that do nothing, in chains of ten.
func manyTasks(count int) string {
	var text strings.Builder
	text.WriteString("tasks:\n")
	for i := range count {
		if i%10 == 0 {
			fmt.Fprintf(&text, "  t%d: {}\n", i)
		} else {
			fmt.Fprintf(&text, "  t%d: {depends_on: t%d}\n", i, i-1)
		}
	}
	return text.String()
}

// BenchmarkPages reports the ms from asking for a page until it is painted with its content and its script is ready.
func BenchmarkPages(b *testing.B) {
	for name, create := range map[string]func(testing.TB) *site{"cluster": newClusterWithOwnPostgres, "embedded": newEmbedded} {
		b.Run(name, func(b *testing.B) {
			s := create(b)
			s.writeDag("large", manyTasks(1000))
			s.writeDag("loud", `tasks: {print: {run: "head -c 100M < <(yes 'a line of an ordinary length, as many programs print them: 0123456789'); echo the end"}}`)
			for i := range 5000 {
				s.writeDag(fmt.Sprint("many/d", i), "{schedule: '@yearly', tags: [a], tasks: {a: {run: 'true'}}}")
			}
			s.env = append(s.env, "TIDEWAY_LOG_LIMIT=128MiB")
			tab := s.browse()
			s.await("all DAGs", func() bool { return s.dagVersion("many.d999") != "" && s.dagVersion("loud") != "" })
			for range 25 {
				s.trigger("large").ends("success")
			}
			s.trigger("loud").ends("success")
			// The copies get keys below zero, as if they were older.
			db := storetest.Connect(b, cmp.Or(s.db, s.path("home", "tideway.db")))
			const played, key = "run_key BETWEEN 1 AND 25", "run_key - 25 * n - 1"
			storetest.CopyRows(b, db, "dag_runs", played, 4000, map[string]string{"run_key": key, "run_id": "run_id || '-' || n"})
			storetest.CopyRows(b, db, "task_instances", played, 40, map[string]string{"run_key": key})

			b.ReportMetric(0, "ns/op")
			for _, page := range []struct{ name, path, ready string }{
				{"home", "", `document.querySelectorAll("#dags tbody tr").length == 50`},
				{"grid", "dags/large", `document.querySelectorAll("#grid a.success[role=gridcell]").length == 25000`},
				{"run", "dags/large/runs/latest", `document.querySelector(".box.success")`},
				{"log", "dags/loud/runs/latest/tasks/print", `document.querySelector(".lines").textContent.includes("the end")`},
			} {
				times := make([]float64, 5)
				for i := range times {
					tab.open("account")
					times[i] = tab.timeOf(page.path, page.ready)
				}
				b.Logf("%s: %.0f", page.name, times)
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2], page.name+"-ms")
				assert.Less(b, times[len(times)/2], 1000.0, page.name)
			}
		})
	}
}

func (b *browser) timeOf(path, ready string) float64 {
	b.open(path)
	// A timer that is set in a frame fires once that is painted.
	script := `new Promise(function look(done) {
		requestAnimationFrame(() => "ready" in document.documentElement.dataset && ` + ready + ` ? setTimeout(() => done(performance.now())) : look(done))
	})`
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	took, err := chromedp.Run(ctx, chromedp.Evaluate[float64](script, chromedp.EvalAwaitPromise))
	require.NoError(b.site.t, err)
	return took
}
