//go:build linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

// BenchmarkSaturation finds the rate at which one scheduler has no time left. Real workers would use up the machine
// first, so 100 are only registered, and two statements claim and finish all that is queued. Nobody reads the messages.
func BenchmarkSaturation(b *testing.B) {
	const workers, tasks = 100, 50_000
	inBothModes(b, func(b *testing.B, setup Setup) {
		b.Helper()
		if setup.Redis == "" {
			b.Skip("an embedded scheduler has one worker")
		}
		setup.Workers = 0
		onRig(b, setup, func(r *rig) {
			require.NoError(b, r.write("each.yaml", Each(tasks).dags[0]))
			_, err := r.start(b.Context())
			require.NoError(b, err)
			for i := range workers {
				require.NoError(b, r.store.Workers.Register(b.Context(), &models.Worker{
					Name: models.WorkerName(fmt.Sprint("w", i)), Slots: 16, Queues: []models.QueueName{models.DefaultQueue}, Lease: time.Hour,
				}, ""))
			}
			db := storetest.Connect(b, r.url)
			update := func(statement string) int {
				result, err := db.Exec(statement)
				require.NoError(b, err)
				rows, _ := result.RowsAffected()
				_, err = db.Exec("SELECT pg_notify('tideway_changes' || current_schema(), '')")
				require.NoError(b, err)
				time.Sleep(20 * time.Millisecond)
				return int(rows)
			}
			began := time.Now()
			err = r.trigger(b.Context(), "each")
			require.NoError(b, err)
			for done := 0; done < tasks; {
				update(fmt.Sprintf("UPDATE attempts SET state = 'running', worker = 'w' || map_index %% %d, token = 't', started_at = now() WHERE state = 'queued'", workers))
				done += update("UPDATE attempts SET state = 'success', ended_at = now() WHERE state = 'running'")
				require.Less(b, time.Since(began), 5*time.Minute)
			}
			ended, err := r.awaitSuccess(b.Context(), "each")
			require.NoError(b, err)
			used, err := usageOf(b.Context(), false, r.services...)
			require.NoError(b, err)
			b.ReportMetric(tasks/ended.Sub(began).Seconds(), "tasks/s")
			b.ReportMetric(milliseconds(used.cpu)/tasks, "scheduler-cpu-ms/task")
		})
	})
}
