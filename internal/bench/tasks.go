package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// stampsFile has a folder of its own, since a confined task may be unable to make files beside the home folder.
const stampsFile = "stamps/times"

// Pace says how fast tasks ran. A gap is the time between the timestamps that two consecutive tasks wrote.
type Pace struct {
	TasksPerSecond float64 `json:"tasks_per_s"`
	GapP50         float64 `json:"gap_p50_ms"`
	GapP99         float64 `json:"gap_p99_ms"`
}

// Tasks is the measurement of a Workload.
type Tasks struct {
	Workload string `json:"workload"`
	Tasks    int    `json:"tasks"`
	Serial   bool   `json:"serial"`
	Pace
	// Floor is the pace of the same commands run by xargs in as many slots, with no scheduler.
	Floor Pace `json:"floor"`
	// Ratio is Pace divided by Floor. It compares GapP50 for a serial workload, and otherwise TasksPerSecond.
	Ratio float64 `json:"ratio"`
	// Total is the time from the first trigger until the last run had ended.
	Total float64 `json:"trigger_to_end_ms"`
	// SchedulerCPU is per task. In a standalone process it includes the worker's.
	SchedulerCPU float64 `json:"scheduler_cpu_ms_per_task"`
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// MeasureTasks runs a workload with Tideway and with xargs in each round, and returns the round with the median Ratio.
func MeasureTasks(ctx context.Context, setup Setup, w Workload, rounds int) (Tasks, error) {
	return withRig(ctx, setup, func(r *rig) (Tasks, error) {
		if err := r.prepare(ctx, w); err != nil {
			return Tasks{}, err
		}
		return r.medianRound(ctx, w, rounds)
	})
}

// prepare writes a workload's DAGs and starts the services. It runs a small DAG first, so that connections are open and
// caches are filled.
func (r *rig) prepare(ctx context.Context, w Workload) error {
	warmUp := Fan(2 * r.Slots)
	warmUp.Name = "warm-up"
	for _, workload := range []Workload{w, warmUp} {
		for i, text := range workload.dags {
			if err := r.write(string(workload.dagID(i))+".yaml", text); err != nil {
				return err
			}
		}
	}
	if _, err := r.start(ctx); err != nil {
		return err
	}
	_, err := r.runWorkload(ctx, warmUp)
	return err
}

func (w *Workload) dagID(i int) models.DagID { return models.DagID(fmt.Sprint(w.Name, i)) }

func (r *rig) medianRound(ctx context.Context, w Workload, rounds int) (Tasks, error) {
	results := make([]Tasks, rounds)
	for i := range results {
		floor, err := r.measureFloor(ctx, w)
		if err != nil {
			return Tasks{}, err
		}
		if results[i], err = r.runWorkload(ctx, w); err != nil {
			return Tasks{}, err
		}
		results[i].Floor, results[i].Ratio = floor, results[i].TasksPerSecond/floor.TasksPerSecond
		if w.serial {
			results[i].Ratio = results[i].GapP50 / floor.GapP50
		}
	}
	slices.SortFunc(results, func(a, b Tasks) int { return cmp.Compare(a.Ratio, b.Ratio) })
	return results[rounds/2], nil
}

// runWorkload triggers a workload's DAGs, and waits until their runs have succeeded.
func (r *rig) runWorkload(ctx context.Context, w Workload) (Tasks, error) {
	result := Tasks{Workload: w.Name, Tasks: w.tasks, Serial: w.serial}
	before, err := usageOf(ctx, false, r.services[0])
	if err != nil {
		return result, err
	}
	began := time.Now()
	for i := range w.dags {
		if err := r.trigger(ctx, w.dagID(i)); err != nil {
			return result, err
		}
	}
	for i := range slices.Backward(w.dags) {
		ended, err := r.awaitSuccess(ctx, w.dagID(i))
		if err != nil {
			return result, err
		}
		result.Total = max(result.Total, milliseconds(ended.Sub(began)))
	}
	after, err := usageOf(ctx, false, r.services[0])
	if err != nil {
		return result, err
	}
	result.SchedulerCPU = milliseconds(after.cpu-before.cpu) / float64(w.tasks)
	result.Pace, err = r.collectStamps(w.tasks)
	return result, err
}

// awaitSuccess waits until the latest run of a DAG has succeeded, and returns the time at which it ended.
func (r *rig) awaitSuccess(ctx context.Context, id models.DagID) (ended time.Time, err error) {
	var askedAt time.Time
	err = r.await(ctx, func() (bool, error) {
		if time.Since(askedAt) < 50*time.Millisecond {
			return false, nil
		}
		askedAt = time.Now()
		runs, err := r.store.Runs.List(ctx, store.RunFilter{Dag: id, Window: store.Window{Limit: 1}})
		switch {
		case err != nil || len(runs) == 0 || !runs[0].State.Finished():
			return false, err
		case runs[0].State != models.RunSuccess:
			return false, fmt.Errorf("the run of %s did not succeed: %w", id, runs[0].Cause)
		}
		ended = *runs[0].EndedAt
		return true, nil
	})
	return ended, err
}

// measureFloor runs a workload's commands with xargs and no scheduler, as a baseline for Tideway's pace.
func (r *rig) measureFloor(ctx context.Context, w Workload) (Pace, error) {
	slots := r.Slots
	if w.serial {
		slots = 1
	}
	xargs := exec.CommandContext(ctx, "xargs", "-n", "1", "-P", strconv.Itoa(slots), "bash", "-c", stampCommand)
	xargs.Env, xargs.Stdin = append(slices.Clone(r.Env), "STAMPS="+r.path(stampsFile)), strings.NewReader(strings.Repeat("task\n", w.tasks))
	if output, err := xargs.CombinedOutput(); err != nil {
		return Pace{}, cmp.Or(context.Cause(ctx), fmt.Errorf("run the tasks with xargs and bash: %w: %s", err, output))
	}
	return r.collectStamps(w.tasks)
}

// collectStamps reads and removes the stamps, which must be exactly one for each task.
func (r *rig) collectStamps(tasks int) (Pace, error) {
	content, err := os.ReadFile(r.path(stampsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Pace{}, err
	}
	pace, err := paceOf(strings.Fields(string(content)), tasks)
	if err != nil {
		return pace, err
	}
	return pace, os.Remove(r.path(stampsFile))
}

func paceOf(stamps []string, tasks int) (Pace, error) {
	if len(stamps) != tasks {
		return Pace{}, fmt.Errorf("%d tasks left %d stamps", tasks, len(stamps))
	}
	times := make([]time.Duration, tasks)
	for i, stamp := range stamps {
		var err error
		if times[i], err = time.ParseDuration(stamp + "s"); err != nil {
			return Pace{}, fmt.Errorf("`date +%%s.%%N` printed %q: the bench needs a date program that knows %%N, such as GNU's", stamp)
		}
	}
	slices.Sort(times)
	gaps := make([]time.Duration, tasks-1)
	for i := range gaps {
		gaps[i] = times[i+1] - times[i]
	}
	slices.Sort(gaps)
	rank := func(percent int) float64 { return milliseconds(gaps[(len(gaps)*percent+99)/100-1]) }
	return Pace{TasksPerSecond: float64(len(gaps)) / (times[tasks-1] - times[0]).Seconds(), GapP50: rank(50), GapP99: rank(99)}, nil
}
