//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// A ledger is one file that tasks append lines to, so its order is the order in which things happened:
//
//	EVENT DAG RUN TASK INDEX TRY MICROSECONDS
//
// An attempt writes "start" once, "alive" as it goes and "done" if it succeeds. A sensor's check and a job's poll
// write "alive". Any other event is a fault that the task itself has seen, such as "overlap" for a lock that an
// earlier attempt still holds.

// longestRun is far more than a run of some seconds takes with all the faults that it may meet. It exposes a run that
// was stuck until a later fault happened to free it.
const longestRun = 5 * time.Minute

// dagRules are the limits and dependencies that a DAG's runs must respect. A limit of 0 means none.
type dagRules struct {
	maxRuns, maxTasks int
	tasks             map[string]taskRules
}

type taskRules struct {
	after []string
	// items is 0 for a task without for_each.
	items int
	pool  string
	// mayFail is set for an external job, whose outcome is unknown if its submit was interrupted.
	mayFail bool
	// failures is how many attempts may fail by the task's own doing.
	failures int
	// outputs is set for a task that writes to $TIDEWAY_OUTPUT.
	outputs bool
	// uncounted is set for a task that does not count towards max_active_tasks: a sensor, or a task of a sub-DAG.
	uncounted bool
}

type rules struct {
	dags  map[string]dagRules
	pools map[string]int
}

type (
	runName      struct{ dag, run string }
	instanceName struct {
		runName
		task  string
		index int
	}
)

// span is the range of ledger lines during which an attempt or a run is known to have been active.
type span struct{ first, last int }

type attemptSpan struct {
	span
	try     int
	started bool
	// doneAt is zero unless the attempt wrote "done".
	doneAt time.Time
}

type ledger struct {
	attempts map[instanceName][]*attemptSpan
	runs     map[runName]span
	lines    int
	faults   []string
}

func newLedger() *ledger {
	return &ledger{attempts: map[instanceName][]*attemptSpan{}, runs: map[runName]span{}}
}

func (l *ledger) fault(format string, args ...any) {
	l.faults = append(l.faults, fmt.Sprintf(format, args...))
}

// read takes in the ledger's next line.
func (l *ledger) read(line string) {
	var (
		event        string
		name         instanceName
		try          int
		microseconds int64
	)
	if _, err := fmt.Sscan(line, &event, &name.dag, &name.run, &name.task, &name.index, &try, &microseconds); err != nil {
		l.fault("unreadable: %q", line)
		return
	}
	l.add(l.lines, event, name, try, time.UnixMicro(microseconds))
	l.lines++
}

func (l *ledger) add(at int, event string, name instanceName, try int, when time.Time) {
	run, known := l.runs[name.runName]
	if !known {
		run.first = at
	}
	l.runs[name.runName] = span{run.first, at}

	attempts := l.attempts[name]
	if len(attempts) == 0 || attempts[len(attempts)-1].try < try {
		attempts = append(attempts, &attemptSpan{span: span{first: at}, try: try})
		l.attempts[name] = attempts
	}
	attempt := attempts[len(attempts)-1]
	attempt.last = at
	switch {
	case attempt.try > try:
		l.fault("overlap: %v try %d ran after try %d began", name, try, attempt.try)
	case event == "start" && attempt.started:
		l.fault("started twice: %v try %d", name, try)
	case event == "start":
		attempt.started = true
	case event == "done":
		attempt.doneAt = when
	case event != "alive":
		l.fault("%s: %v try %d", event, name, try)
	}
}

// check returns a message for each broken rule. All of runs must have succeeded.
func (l *ledger) check(r rules, runs []ops.Run) []string {
	l.checkOrder(r)
	l.checkLimits(r)
	for _, run := range runs {
		if run.State != models.RunSuccess {
			l.fault("unfinished: run %s of %s is %s %s", run.RunID, run.DagID, run.State, run.Reason)
		}
		if run.StartedAt != nil && run.EndedAt != nil && run.EndedAt.Sub(*run.StartedAt) > longestRun {
			l.fault("stuck: run %s of %s took %s", run.RunID, run.DagID, run.EndedAt.Sub(*run.StartedAt))
		}
		for task, rule := range r.dags[string(run.DagID)].tasks {
			if _, done := l.outcome(runName{string(run.DagID), string(run.RunID)}, task, rule); !done {
				l.fault("unfinished: task %s of run %s of %s", task, run.RunID, run.DagID)
			}
		}
	}
	return l.faults
}

// outcome returns the number of a task's last line, and whether all its items are done.
func (l *ledger) outcome(run runName, task string, rule taskRules) (last int, done bool) {
	last, done = -1, true
	for index := range max(rule.items, 1) {
		attempts := l.attempts[instanceName{run, task, index}]
		if len(attempts) == 0 {
			done = false
			continue
		}
		newest := attempts[len(attempts)-1]
		last, done = max(last, newest.last), done && !newest.doneAt.IsZero()
	}
	return last, done || rule.mayFail
}

func (l *ledger) checkOrder(r rules) {
	for name, attempts := range l.attempts {
		tasks := r.dags[name.dag].tasks
		for _, upstream := range tasks[name.task].after {
			if last, done := l.outcome(name.runName, upstream, tasks[upstream]); !done || last > attempts[0].first {
				l.fault("order: %v began before %s was done", name, upstream)
			}
		}
	}
}

func (l *ledger) checkLimits(r rules) {
	type limit struct {
		name string
		most int
	}
	users := map[limit][]span{}
	use := func(name string, most int, during span) {
		if most > 0 {
			users[limit{name, most}] = append(users[limit{name, most}], during)
		}
	}
	for name, during := range l.runs {
		use("max_active_runs of "+name.dag, r.dags[name.dag].maxRuns, during)
	}
	for name, attempts := range l.attempts {
		rule := r.dags[name.dag].tasks[name.task]
		for _, attempt := range attempts {
			if use("pool "+rule.pool, r.pools[rule.pool], attempt.span); !rule.uncounted {
				use("max_active_tasks of "+name.dag+" "+name.run, r.dags[name.dag].maxTasks, attempt.span)
			}
		}
	}
	for limit, spans := range users {
		if most := peak(spans); most > limit.most {
			l.fault("limit: %s is %d, and %d were active", limit.name, limit.most, most)
		}
	}
}

// peak returns how many spans are open at once.
func peak(spans []span) (most int) {
	steps := map[int]int{}
	for _, s := range spans {
		steps[s.first]++
		steps[s.last+1]--
	}
	open := 0
	for _, at := range slices.Sorted(maps.Keys(steps)) {
		open += steps[at]
		most = max(most, open)
	}
	return most
}

// checkTicks requires exactly one run for each tick from first to last, and no other.
func checkTicks(runs []ops.Run, first, last time.Time) (faults []string) {
	extra := map[time.Time]int{}
	for _, run := range runs {
		extra[run.LogicalDate.UTC()]++
	}
	for tick := first; !tick.After(last); tick = tick.Add(tickEvery) {
		extra[tick.UTC()]--
	}
	for tick, count := range extra {
		if count != 0 {
			faults = append(faults, fmt.Sprintf("tick: %s has %+d runs", tick.Format(time.TimeOnly), count))
		}
	}
	return faults
}
