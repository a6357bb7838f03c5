//go:build linux

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// tickEvery is the period of the DAGs that the tests schedule.
const tickEvery = 2 * time.Second

// schedule returns the YAML keys that make a DAG run at every tick from first on.
func schedule(first time.Time) string {
	return fmt.Sprintf("schedule: '* * * * * */2'\ncatchup: true\nstart_date: %s\n", first.Format(time.RFC3339))
}

func lastTick() time.Time { return time.Now().UTC().Truncate(tickEvery) }

// writeTicker writes the DAG "ticker", whose first tick lies the given time in the past.
func (s *site) writeTicker(ago time.Duration) (first time.Time) {
	first = lastTick().Add(-ago)
	s.writeDag("ticker", schedule(first)+`
defaults: {lost_retries: 0}
tasks:
  a: {run: 'note "a $TIDEWAY_RUN_ID"'}
  b: {depends_on: a, run: 'note "b $TIDEWAY_RUN_ID"'}
`)
	return first
}

// requireEachTickOnce waits for the ticker's next tick, and checks that every tick up to it has exactly one run.
func (s *site) requireEachTickOnce(first time.Time) {
	s.t.Helper()
	last := lastTick().Add(tickEvery)
	var runs []ops.Run
	s.await("the runs up to the next tick", func() bool {
		runs = slices.DeleteFunc(query[[]ops.Run](s, "runs", "list", "ticker"), func(r ops.Run) bool { return r.LogicalDate.After(last) })
		return len(runs) > 0 && runs[0].LogicalDate.Equal(last) && !slices.ContainsFunc(runs, func(r ops.Run) bool { return !r.State.Finished() })
	})
	require.Empty(s.t, checkTicks(runs, first, last))
	for _, r := range runs {
		own := slices.DeleteFunc(s.events(), func(event string) bool { return event[2:] != string(r.RunID) })
		require.Equal(s.t, []string{"a " + string(r.RunID), "b " + string(r.RunID)}, own)
		require.Equal(s.t, models.RunSuccess, r.State)
	}
}

func TestDroppedFileRunsOnScheduleAndLogsCanBeFollowed(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		if s.start(); s.isCluster() {
			s.startWorker("second")
		}
		first := s.writeTicker(5 * tickEvery)
		s.write("dags/talk.sh", "#!/bin/bash\necho first; barrier more; echo second >&2\n")
		s.writeDag("talk", "tasks: {talk: {run: ./talk.sh}}")
		s.await("the DAGs to be listed", func() bool { return s.dagVersion("ticker") != "" && s.dagVersion("talk") != "" })
		s.requireEachTickOnce(first)

		r := s.trigger("talk")
		follower := s.spawn("tasks", "logs", r.dag, r.id, "talk", "--follow")
		follower.awaitLog("first\n")
		s.openBarrier("more")
		require.Zero(t, follower.wait())
		assert.Equal(t, "first\nsecond\n", follower.log())
		r.ends(models.RunSuccess)
	})
}

func TestRunEndsOnItsOwnVersionAndRerunOffersBoth(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("edited", `
tasks:
  first: {run: started; barrier edit}
  removed: {depends_on: first, run: note removed}
  last: {depends_on: removed, run: note old last}
`)
		s.start()
		r, original := s.trigger("edited"), s.dagVersion("edited")
		s.awaitEvents("first#1")
		s.writeDag("edited", `
tasks:
  first: {run: started}
  last: {depends_on: first, run: note new last}
  added: {depends_on: last, run: note added}
`)
		s.await("the new version", func() bool { return s.dagVersion("edited") != original })
		s.openBarrier("edit")
		assert.Equal(t, original, r.ends(models.RunSuccess).Version)

		for _, version := range []string{"original", "latest"} {
			s.cli("tasks", "clear", r.dag, r.id, "last", "--downstream", "--version", version)
			r.ends(models.RunSuccess)
		}
		assert.Equal(t, []string{"first#1", "removed", "old last", "old last", "new last", "added"}, s.events())
	})
}

func TestOpenRunKeepsItsScriptsWhenTheFolderIsSwapped(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		const swaps = 100
		deploy := func(n int) {
			tree := "tree-" + strconv.Itoa(n)
			s.write(tree+"/say.sh", fmt.Sprintf("#!/bin/bash\nnote \"$1 %d\"\n", n))
			s.write(tree+"/job.yaml", fmt.Sprintf(`
description: deploy %d
tasks:
  running: {run: started; barrier swapped; ./say.sh running}
  later: {depends_on: running, run: ./say.sh later}
`, n/swaps))
			require.NoError(t, os.Symlink(tree, s.path("next")))
			require.NoError(t, os.Rename(s.path("next"), s.path("dags")))
			require.NoError(t, os.RemoveAll(s.path("tree-"+strconv.Itoa(n-1))))
		}
		require.NoError(t, os.Remove(s.path("dags")))
		deploy(0)
		s.start()
		r, original := s.trigger("job"), s.dagVersion("job")
		s.awaitEvents("running#1")
		for n := 1; n <= swaps; n++ {
			if deploy(n); n%10 == 0 {
				dags := query[[]ops.Dag](s, "dags", "list")
				require.Len(t, dags, 1)
				require.False(t, dags[0].Missing)
			}
		}
		s.await("the last deploy", func() bool { return s.dagVersion("job") != original })
		s.openBarrier("swapped")
		r.ends(models.RunSuccess)
		s.trigger("job").ends(models.RunSuccess)
		assert.Equal(t, []string{"running#1", "running 0", "later 0", "running#1", "running 100", "later 100"}, s.events())
	})
}
