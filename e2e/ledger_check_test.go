//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// moment returns the time that lies some seconds into a made-up test.
func moment(seconds float64) time.Time {
	return time.Unix(1000, 0).Add(time.Duration(seconds * float64(time.Second)))
}

// ledgerOf reads lines that lack their times, and dates them all at second 100.
func ledgerOf(text string) *ledger {
	l := newLedger()
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "; "), "; ") {
		l.read(fmt.Sprint(line, " ", moment(100).UnixMicro()))
	}
	return l
}

func strikeOf(p part, h harm, from, to float64) *strike {
	return &strike{kind: "fault", target: string(p), harm: h, parts: []part{p}, from: moment(from), to: moment(to)}
}

func TestCheckerFindsEachFaultInABadLedger(t *testing.T) {
	promised := rules{
		pools: map[string]int{"p": 1},
		dags: map[string]dagRules{
			"d": {maxRuns: 1, maxTasks: 2, tasks: map[string]taskRules{"a": {}, "b": {after: []string{"a"}, items: 3}}},
			"e": {tasks: map[string]taskRules{"x": {pool: "p"}}},
		},
	}
	const (
		a    = "start d r a 0 1; start d r a 0 2; alive d r a 0 2; done d r a 0 2; "
		b01  = "start d r b 0 1; start d r b 1 1; done d r b 0 1; done d r b 1 1; "
		b2   = "start d r b 2 1; done d r b 2 1; "
		good = a + b01 + b2
	)
	check := func(text string, state models.RunState) []string {
		return ledgerOf(text).check(promised, []ops.Run{{DagID: "d", RunID: "r", State: state}})
	}
	require.Empty(t, check(good, models.RunSuccess))
	assert.Equal(t, []string{"unfinished: run r of d is running "}, check(good, models.RunRunning))
	slow := ops.Run{DagID: "d", RunID: "r", State: models.RunSuccess, StartedAt: new(moment(0)), EndedAt: new(moment(600))}
	assert.Equal(t, []string{"stuck: run r of d took 10m0s"}, ledgerOf(good).check(promised, []ops.Run{slow}))

	for _, bad := range []struct{ fault, ledger string }{
		{"started twice", "start d r a 0 1; " + good},
		{"overlap", "start d r a 0 2; alive d r a 0 1; done d r a 0 2; " + b01 + b2},
		{"overlap", "overlap d r a 0 1; " + good},
		{"order", b2 + a + b01},
		{"order", a + b01 + "start d r a 0 3; done d r a 0 3; " + b2},
		{"limit: max_active_tasks", a + "start d r b 2 1; " + b01 + "done d r b 2 1"},
		{"limit: max_active_runs", a + "start d other a 0 1; " + b01 + b2},
		{"limit: pool p", good + "start e 1 x 0 1; start e 2 x 0 1; alive e 1 x 0 1"},
		{"unfinished: task b", a + b01},
		{"unfinished: task b", a + b01 + "start d r b 2 1"},
		{"unreadable", good + "start d r"},
	} {
		faults := check(bad.ledger, models.RunSuccess)
		require.NotEmpty(t, faults, bad.ledger)
		assert.Empty(t, slices.DeleteFunc(faults, func(f string) bool { return strings.HasPrefix(f, bad.fault) }), bad.ledger)
	}
}

func TestCheckerFindsMissingAndDoubledTicks(t *testing.T) {
	first := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
	check := func(seconds ...int) []string {
		var runs []ops.Run
		for _, second := range seconds {
			runs = append(runs, ops.Run{LogicalDate: first.Add(time.Duration(second) * time.Second)})
		}
		return checkTicks(runs, first, first.Add(4*time.Second))
	}
	assert.Empty(t, check(0, 2, 4))
	assert.Equal(t, []string{"tick: 10:00:02 has -1 runs"}, check(0, 4))
	assert.Equal(t, []string{"tick: 10:00:04 has +1 runs"}, check(0, 2, 4, 4))
	assert.Equal(t, []string{"tick: 10:00:03 has +1 runs"}, check(0, 2, 3, 4))
}

func TestCheckerDemandsProgressOfThePartThatWasStruck(t *testing.T) {
	const worker, other, scheduler part = "worker-1", "worker-2", "scheduler-1"
	at := func(begun, seen float64) []sighting { return []sighting{{moment(begun), moment(seen)}} }
	soon, late := at(11, 12), at(50, 51)
	struck := strikeOf(worker, harmCutOff, 0, 10)

	for name, test := range map[string]struct {
		strikes []*strike
		seen    sightings
		worst   time.Duration
		fault   string
	}{
		"in time":                       {[]*strike{struck}, sightings{worker: soon, anyWorker: soon}, 2 * time.Second, ""},
		"only others work in time":      {[]*strike{struck}, sightings{worker: late, anyWorker: soon}, 41 * time.Second, "worker-1 took 41s"},
		"only older work ends":          {[]*strike{struck}, sightings{worker: at(9, 12), anyWorker: soon}, 2 * time.Second, "worker-1 never worked"},
		"ready, but no task ends":       {[]*strike{strikeOf(scheduler, harmKilled, 0, 10)}, sightings{scheduler: soon, anyWorker: late}, 41 * time.Second, "any worker took 41s"},
		"tasks end, but it isn't ready": {[]*strike{strikeOf(scheduler, harmKilled, 0, 10)}, sightings{anyWorker: soon}, 2 * time.Second, "scheduler-1 never worked"},
		"struck again": {
			[]*strike{struck, strikeOf(worker, harmFrozen, 20, 30)}, sightings{worker: late, anyWorker: at(31, 32)}, 22 * time.Second, "",
		},
		"struck again when it was too late": {
			[]*strike{struck, strikeOf(worker, harmFrozen, 45, 49)}, sightings{worker: late, anyWorker: append(at(11, 12), late...)}, 35 * time.Second, "worker-1 took 35s",
		},
		"a scheduler is struck meanwhile": {
			[]*strike{struck, strikeOf(scheduler, harmKilled, 20, 30)}, sightings{worker: late, scheduler: late, anyWorker: late}, 21 * time.Second, "",
		},
		"another worker is struck meanwhile": {
			[]*strike{struck, strikeOf(other, harmKilled, 20, 30)}, sightings{worker: late, other: at(31, 32), anyWorker: at(31, 32)}, 41 * time.Second, "worker-1 took 41s",
		},
	} {
		recoveries, faults := checkProgress(test.strikes, test.seen)
		assert.Equal(t, test.worst, recoveries[0].took, name)
		assertFault(t, name, test.fault, faults)
	}
}

// assertFault requires a single fault that contains want, or none if want is empty.
func assertFault(t *testing.T, name, want string, faults []string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, faults, name)
	} else if assert.Len(t, faults, 1, name) {
		assert.Contains(t, faults[0], want, name)
	}
}

func TestCheckerExcusesRepeatedWorkOnlyOnEvidence(t *testing.T) {
	// The first attempt is done at second 100, and the second is claimed at 104, handed back and claimed again.
	l := ledgerOf("start d r a 0 1; done d r a 0 1; start d r a 0 2; done d r a 0 2")
	lost := storedAttempt{try: 1, state: models.AttemptLost, worker: "w", claimed: moment(99), ended: moment(103)}
	with := func(change func(*storedAttempt)) storedAttempt {
		changed := lost
		change(&changed)
		return changed
	}
	refused := func(seconds float64) storedAttempt {
		return with(func(a *storedAttempt) { a.refused = moment(seconds) })
	}
	cutOff := strikeOf("w", harmCutOff, 99.5, 106)
	failed := with(func(a *storedAttempt) { a.state = models.AttemptFailed })
	promised := rules{dags: map[string]dagRules{"d": {tasks: map[string]taskRules{"a": {outputs: true}}}}}

	for name, test := range map[string]struct {
		first  storedAttempt
		strike *strike
		count  repeats
		fault  string
	}{
		"killed at the exit":         {lost, strikeOf("w", harmKilled, 100.01, 106), repeats{unsynced: 1}, ""},
		"frozen at the exit":         {lost, strikeOf("w", harmFrozen, 99.5, 106), repeats{unsynced: 1}, ""},
		"lease ended at the exit":    {with(func(a *storedAttempt) { a.ended = moment(100.01) }), strikeOf("w", harmCutOff, 97, 106), repeats{unsynced: 1}, ""},
		"cut off past the claim":     {refused(107), cutOff, repeats{late: 1}, ""},
		"outputs on a full disk":     {failed, strikeOf("w", harmDiskFull, 99.5, 106), repeats{outputsInDoubt: 1}, ""},
		"failed with room on disk":   {failed, cutOff, repeats{}, "its state is failed"},
		"killed long after the exit": {lost, strikeOf("w", harmKilled, 102, 106), repeats{}, "dropped its success"},
		"another worker was killed":  {lost, strikeOf("other", harmKilled, 100, 106), repeats{}, "dropped its success"},
		"cut off, and kept nothing":  {lost, cutOff, repeats{}, "dropped its success"},
		"refused before the claim":   {refused(103.5), cutOff, repeats{}, "before the next claim"},
		"late with no fault":         {refused(107), strikeOf("w", harmCutOff, 10, 20), repeats{}, "was connected"},
		"taken, and run again":       {with(func(a *storedAttempt) { a.state = models.AttemptSuccess }), cutOff, repeats{}, "its state is success"},
		"forgotten by the database":  {with(func(a *storedAttempt) { a.try = 0 }), cutOff, repeats{}, "the database lacks"},
	} {
		task := &storedTask{attempts: []storedAttempt{test.first, {try: 2, firstClaimed: moment(104), claimed: moment(110)}}}
		past := history{tasks: map[instanceName]*storedTask{{runName{"d", "r"}, "a", 0}: task}, strikes: []*strike{test.strike}}
		count, faults := past.checkRepeats(l, promised)
		assert.Equal(t, test.count, count, name)
		assertFault(t, name, test.fault, faults)
	}
}

func TestCheckerFindsRetriesThatAFullDiskSpent(t *testing.T) {
	promised := rules{dags: map[string]dagRules{"d": {tasks: map[string]taskRules{"a": {failures: 1}}}}}
	lost := []storedAttempt{{try: 1, state: models.AttemptLost, worker: "w", claimed: moment(100), ended: moment(101)}}
	full, killed := strikeOf("w", harmDiskFull, 99, 105), strikeOf("w", harmKilled, 100.5, 102)

	for name, test := range map[string]struct {
		task    storedTask
		strikes []*strike
		fault   string
	}{
		"its own failure":      {storedTask{failures: 1}, []*strike{full}, ""},
		"a failure too many":   {storedTask{failures: 2}, []*strike{full}, "failed 2 times"},
		"handed back for free": {storedTask{attempts: lost}, []*strike{full}, ""},
		"lost on a full disk":  {storedTask{losses: 1, attempts: lost}, []*strike{full}, "spent 1 lost_retries"},
		"lost in a kill":       {storedTask{losses: 1, attempts: lost}, []*strike{full, killed}, ""},
	} {
		past := history{tasks: map[instanceName]*storedTask{{runName{"d", "r"}, "a", 0}: &test.task}, strikes: test.strikes}
		assertFault(t, name, test.fault, past.checkRetries(promised))
	}
}
