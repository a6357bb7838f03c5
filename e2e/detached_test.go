//go:build linux

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

// The daemon inherits the lock that `alone` takes, so the second attempt notes an overlap if the daemon still runs.
func TestDaemonDiesWithItsWorkerButASubmittedJobDoesNot(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.writeDag("detached", `
tasks:
  starts_daemon:
    leftovers: kill
    run: |
      alone
      nohup setsid -f env -i sh -c 'exec sleep 600 >/dev/null 2>&1' | cat
      started
      [ "$TIDEWAY_TRY" = 2 ] || barrier never
  local_job:
    every: 1s
    external:
      submit: |
        nohup setsid bash -c 'note job; barrier open; echo success > "$STATE/job"' >/dev/null 2>&1 &
        echo pid=$! > "$TIDEWAY_OUTPUT"
      poll: cat "$STATE/job" || echo running
`)
	worker := s.start()
	r := s.trigger("detached")
	s.awaitEvents("starts_daemon#1", "job")
	worker.kill()
	worker.again()
	r.awaitTask("starts_daemon", models.TaskSuccess)
	s.openBarrier("open")

	r.ends(models.RunSuccess)
	assert.ElementsMatch(t, []string{"starts_daemon#1", "starts_daemon#2", "job"}, s.events())
	assert.Contains(t, r.log("starts_daemon"), "tideway: stopped what the command had left running: sleep\n")
	assert.True(t, worker.leavesNothing())
}
