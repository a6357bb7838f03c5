//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

// mostGrowth is what ten times the work may cost.
const mostGrowth = 12

// inBothModes runs a benchmark on a Postgres and a Redis of its own, and embedded. It measures once, whatever b.N.
func inBothModes(b *testing.B, measure func(*testing.B, Setup)) {
	b.Helper()
	setup := Setup{Binary: filepath.Join(b.TempDir(), "tideway"), Dir: b.TempDir(), Slots: 16, Workers: 1, Env: []string{"PATH=" + os.Getenv("PATH")}}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", setup.Binary, "../../cmd/tideway")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	output, err := build.CombinedOutput()
	require.NoError(b, err, string(output))

	for _, mode := range []string{"cluster", "embedded"} {
		b.Run(mode, func(b *testing.B) {
			setup := setup
			if mode == "cluster" {
				setup.DB, setup.Redis = testenv.StartPostgres(b).URL, testenv.StartRedis(b).URL
			}
			b.ReportMetric(0, "ns/op")
			measure(b, setup)
		})
	}
}

func onRig(b *testing.B, setup Setup, use func(*rig)) {
	b.Helper()
	_, err := withRig(b.Context(), setup, func(r *rig) (struct{}, error) {
		use(r)
		return struct{}{}, nil
	})
	require.NoError(b, err)
}

// compare reports a figure before and after, and holds the second to a multiple of the first.
func compare(b *testing.B, unit string, before, after, most float64) {
	b.Helper()
	b.Logf("%s: %.4g, then %.4g (%.2fx)", unit, before, after, after/before)
	assert.LessOrEqual(b, after/before, most, unit)
}

// peakMemory returns the most that a service has had resident, in MiB.
func peakMemory(b *testing.B, s *service) float64 {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.command.Process.Pid))
	require.NoError(b, err)
	kib, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1], 64)
	require.NoError(b, err)
	return kib / 1024
}

func BenchmarkOneLargeDag(b *testing.B) {
	for _, shape := range []func(int) Workload{Fan, Layers, Each} {
		b.Run(shape(10).Name, func(b *testing.B) {
			inBothModes(b, func(b *testing.B, setup Setup) {
				b.Helper()
				var floors, memory [2]float64
				for i, size := range []int{1_000, 10_000} {
					onRig(b, setup, func(r *rig) {
						require.NoError(b, r.prepare(b.Context(), shape(size)))
						result, err := r.medianRound(b.Context(), shape(size), []int{5, 3}[i])
						require.NoError(b, err)
						b.Logf("%d tasks: %.1f s from trigger to end", size, result.Total/1000)
						// A shared machine's speed drifts by more than the margin, so the unit is a task of the floor.
						floors[i], memory[i] = result.Total/1000*result.Floor.TasksPerSecond, peakMemory(b, r.services[0])
					})
				}
				compare(b, "time, in tasks with no scheduler", floors[0], floors[1], mostGrowth)
				compare(b, "MiB of the scheduler", memory[0], memory[1], mostGrowth)
			})
		})
	}
}

func BenchmarkManyFiles(b *testing.B) {
	inBothModes(b, func(b *testing.B, setup Setup) {
		b.Helper()
		var results [2]Files
		for i, count := range []int{1_000, 10_000} {
			var err error
			results[i], err = MeasureFiles(b.Context(), setup, count, 30*time.Second)
			require.NoError(b, err)
		}
		few, many := results[0], results[1]
		compare(b, "ms for a first start", few.FirstStart, many.FirstStart, mostGrowth)
		compare(b, "ms for a restart", few.Restart, many.Restart, mostGrowth)
		compare(b, "ms for a new file", few.NewFile, many.NewFile, mostGrowth)
		compare(b, "MiB when idle", few.IdleMemory, many.IdleMemory, mostGrowth)
		compare(b, "% of a core when idle", few.IdleCPU, many.IdleCPU, mostGrowth)
	})
}

// BenchmarkDueAtOnce times from the tick until a tenth of the folder's DAGs have their runs.
func BenchmarkDueAtOnce(b *testing.B) {
	inBothModes(b, func(b *testing.B, setup Setup) {
		b.Helper()
		var took [2]float64
		for i, files := range []int{1_000, 10_000} {
			onRig(b, setup, func(r *rig) {
				tick := time.Now().UTC().Add(5*time.Second + time.Duration(files)*1500*time.Microsecond).Truncate(time.Second)
				for n := range files {
					schedule := "'@yearly'"
					if n%10 == 0 {
						schedule = tick.Format("{quartz: '5 4 15 2 1 ? 2006'}")
					}
					require.NoError(b, r.write(fmt.Sprintf("dag%d.yaml", n), "schedule: "+schedule+"\n"+dagOf(10, previous)))
				}
				_, err := r.start(b.Context())
				require.NoError(b, err)
				require.Positive(b, time.Until(tick), "the start took too long")
				db := storetest.Connect(b, r.url)
				for runs := 0; runs < files/10; time.Sleep(10 * time.Millisecond) {
					require.NoError(b, db.QueryRow("SELECT count(*) FROM dag_runs").Scan(&runs))
					took[i] = time.Since(tick).Seconds()
					require.Less(b, took[i], 60.0)
				}
			})
		}
		compare(b, "seconds until all have their runs", took[0], took[1], mostGrowth)
		assert.Less(b, took[1], 2.0)
	})
}

func BenchmarkLoudTask(b *testing.B) {
	inBothModes(b, func(b *testing.B, setup Setup) {
		b.Helper()
		var memory [2]float64
		for i, size := range []string{"100MB", "1GB"} {
			onRig(b, setup, func(r *rig) {
				require.NoError(b, r.write("loud.yaml", "tasks: {print: {run: 'head -c "+size+" <(yes a line of output)'}}"))
				_, err := r.start(b.Context())
				require.NoError(b, err)
				err = r.trigger(b.Context(), "loud")
				require.NoError(b, err)
				_, err = r.awaitSuccess(b.Context(), "loud")
				require.NoError(b, err)
				memory[i] = peakMemory(b, r.services[len(r.services)-1])
			})
		}
		compare(b, "MiB of the worker", memory[0], memory[1], mostGrowth)
		assert.Less(b, memory[1], 100.0)
	})
}
