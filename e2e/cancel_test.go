//go:build linux

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

// stubborn ignores SIGTERM, and on its first try leaves a grandchild that does so too and holds stdout.
const stubborn = `
    run: |
      alone
      if [ "$TIDEWAY_TRY" != 1 ]; then started; exit; fi
      trap '' TERM
      ( (started; barrier never) & )
      trap 'note TERM' TERM
      while true; do (trap '' TERM; barrier never) & wait $! || true; done
`

func TestTimeoutSendsTermThenKillAndNoChildOverlapsTheRetry(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("slow", "tasks:\n  job:\n    timeout: 4s\n    retries: 1\n    retry_delay: 0s"+stubborn)
		s.start("--kill-grace", "3s")
		r := s.trigger("slow")
		r.ends(models.RunSuccess)
		assert.Equal(t, []string{"job#1", "TERM", "job#2"}, s.events())
		assert.Equal(t, "timed out after 4s", r.task("job").Attempts[0].Reason)
	})
}

func TestCancelEndsATaskThatIgnoresTermAndNoChildOverlapsTheRetry(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("deaf", "tasks:\n  job:"+stubborn)
		s.start()
		r := s.trigger("deaf")
		s.awaitEvents("job#1")
		r.cancel()
		r.ends(models.RunCancelled)
		s.cli("runs", "retry", r.dag, r.id)
		r.ends(models.RunSuccess)
		assert.Equal(t, "cancelled success", r.attempts("job"))
		assert.Zero(t, s.count("overlap"))
	})
}

func TestCancelWhileQueued(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("one", "tasks: {job: {run: started}}")
		s.writeDag("busy", "tasks: {hog: {for_each: [0, 1], run: 'note hog {{ item }}; barrier free'}}")
		s.start("--slots", "2")
		s.trigger("busy")
		s.awaitEvents("hog 0", "hog 1")
		r := s.trigger("one")
		r.awaitTask("job", models.TaskQueued)
		r.cancel()
		r.ends(models.RunCancelled)

		// The cancelled run's message is still on the queue, ahead of this one's.
		s.openBarrier("free")
		s.trigger("one").ends(models.RunSuccess)
		assert.Equal(t, 1, s.count("job#1"))
	})
}

func TestCancelAfterTheWorkerDied(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("one", "tasks: {job: {run: started; barrier never}}")
		worker := s.start("--lease", shortLease.String())
		r := s.trigger("one")
		s.awaitEvents("job#1")
		worker.kill()
		if r.cancel(); !s.isCluster() {
			worker.again()
		}
		r.ends(models.RunCancelled)
		assert.Equal(t, []string{"job#1"}, s.events())
	})
}
