package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tideway-scheduler/tideway/internal/bench"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dburl"
)

const benchIdle = 10 * time.Second

// benchSizes lists the workloads with their default sizes.
var benchSizes = map[string]int{"chain": 100, "fan": 1000, "many": 100, "files": 1000, "layers": 1000, "each": 1000}

var benchShapes = map[string]func(size int) bench.Workload{
	"chain": bench.Chain, "fan": bench.Fan, "many": bench.Many, "layers": bench.Layers, "each": bench.Each,
}

type benchReport struct {
	Mode      string        `json:"mode"`
	Slots     int           `json:"slots"`
	Workloads []bench.Tasks `json:"workloads"`
	Files     *bench.Files  `json:"files,omitempty"`
}

func (a *app) benchCommand() *cobra.Command {
	var size, rounds, workers int
	command := spec{
		use: "bench [WORKLOAD]", short: "Measure Tideway on this machine, beside no scheduler at all",
		long: "It starts its own scheduler and workers, on a throwaway schema in --db with --redis, or else embedded, and touches\n" +
			"none of your DAGs or history. WORKLOAD is one of these, and by default the first four:\n\n" +
			"  chain   100 tasks in a line\n  fan     1,000 parallel tasks\n  many    100 DAGs of 10 tasks at once\n" +
			"  files   a folder of 1,000 DAGs that do not run\n  layers  1,000 tasks in ten layers\n  each    a for_each of 1,000 items",
		example: "tideway bench\ntideway bench fan --size 10000 --db postgres://tideway@db/tideway --redis redis://cache",
	}.command(func(ctx context.Context, args []string) error {
		names := []string{"chain", "fan", "many", "files"}
		if len(args) > 0 && benchSizes[args[0]] == 0 {
			return usagef("there is no workload %q: %s", args[0], dag.Suggest(args[0], slices.Sorted(maps.Keys(benchSizes))))
		}
		if size > 0 && len(args) == 0 || size == 1 {
			return usagef("--size needs a WORKLOAD, and is at least 2")
		}
		if len(args) > 0 {
			names = args
		}
		return a.bench(ctx, names, size, rounds, workers)
	})
	command.Flags().Var(newCount(&size, 0), "size", "the number of tasks, or for many and files of DAGs")
	command.Flags().Var(newCount(&rounds, 5), "rounds", "how often each workload runs; the median round is shown")
	command.Flags().Var(newCount(&workers, 1), "workers", "how many worker processes share the slots, with Redis")
	a.declare(command.Flags(), "slots")
	return command
}

func (a *app) bench(ctx context.Context, names []string, size, rounds, workers int) error {
	ctx, _, release := onSignals(ctx)
	defer release()
	home, homeErr := a.homeDir()
	binary, err := os.Executable()
	if err := cmp.Or(homeErr, err); err != nil {
		return err
	}
	setup := bench.Setup{Binary: binary, Dir: home, Slots: a.slots, Workers: workers, Env: a.taskEnvironment()}
	if dburl.IsPostgres(a.db) {
		setup.DB, setup.Redis = a.db, a.redis
	}
	report := benchReport{Mode: setup.Mode(), Slots: setup.Slots, Workloads: []bench.Tasks{}}
	for _, name := range names {
		a.note("Measuring %s ...", name)
		count := cmp.Or(size, benchSizes[name])
		if workload := benchShapes[name]; workload != nil {
			var tasks bench.Tasks
			tasks, err = bench.MeasureTasks(ctx, setup, workload(count), rounds)
			report.Workloads = append(report.Workloads, tasks)
		} else {
			report.Files = &bench.Files{}
			*report.Files, err = bench.MeasureFiles(ctx, setup, count, benchIdle)
		}
		if err != nil {
			return err
		}
	}
	return a.show(report, report.print)
}

func (r *benchReport) print(w io.Writer) {
	fmt.Fprintf(w, "%s, %s\n", strings.ToUpper(r.Mode[:1])+r.Mode[1:], dag.Count(r.Slots, "slot"))
	rows := table{{}, {"WORKLOAD", "TASKS", "TIDEWAY", "NO SCHEDULER", "RATIO", "GAP P50", "GAP P99", "TRIGGER TO END"}}
	for _, t := range r.Workloads {
		ours, floor, ratio := fmt.Sprintf("%.0f/s", t.TasksPerSecond), fmt.Sprintf("%.0f/s", t.Floor.TasksPerSecond), fmt.Sprintf("%.0f%%", 100*t.Ratio)
		if t.Serial {
			ours, floor, ratio = fmt.Sprintf("%.1f ms", t.GapP50), fmt.Sprintf("%.1f ms", t.Floor.GapP50), fmt.Sprintf("%.1fx", t.Ratio)
		}
		rows.add(t.Workload, fmt.Sprint(t.Tasks), ours, floor, ratio,
			fmt.Sprintf("%.1f ms", t.GapP50), fmt.Sprintf("%.1f ms", t.GapP99), fmt.Sprintf("%.2f s", t.Total/1000))
	}
	if len(r.Workloads) > 0 {
		rows.print(w)
	}
	if f := r.Files; f != nil {
		rows = table{
			{},
			{dag.Count(f.Files, "file") + " known after", fmt.Sprintf("%.2f s, or %.2f s when unchanged", f.FirstStart/1000, f.Restart/1000)},
			{"A new file known after", fmt.Sprintf("%.2f s", f.NewFile/1000)},
			{"Idle", fmt.Sprintf("%.1f%% of a core, %.0f MiB (%.0f MiB of RSS, which counts the binary for each process)", f.IdleCPU, f.IdleMemory, f.IdleRSS)},
		}
		rows.print(w)
	}
}
