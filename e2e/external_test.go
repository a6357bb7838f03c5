//go:build linux

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

// A job is a file in $STATE that holds its state.
const jobDag = `
x-job: &job
  submit: |
    echo running > "$STATE/job-$TIDEWAY_TASK_ID"
    echo "$TIDEWAY_CALLBACK_URL" > "$STATE/url-$TIDEWAY_TASK_ID"
    echo "id=job-$TIDEWAY_TASK_ID" > "$TIDEWAY_OUTPUT"
    started
  poll: cat "$STATE"/{{ outputs.id }}; note polled {{ outputs.id }}
  cancel: note cancelled {{ outputs.id }}
`

func TestJobIsNotSubmittedTwiceWhenTheWorkerDiesDuringSubmit(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("jobs", `
defaults: {retries: 3, retry_delay: 0s, every: 1s}
tasks:
  with_id:
    external:
      submit: echo success > "$STATE/job-7"; echo id=job-7 > "$TIDEWAY_OUTPUT"; started; barrier never
      poll: cat "$STATE"/{{ outputs.id }}
  found_by_key:
    external:
      submit: echo success > "$STATE/$TIDEWAY_SUBMIT_KEY"; started; barrier never
      poll: cat "$STATE/$TIDEWAY_SUBMIT_KEY"
  not_found:
    external:
      submit: started; barrier never
      poll: cat "$STATE/$TIDEWAY_SUBMIT_KEY"
`)
		worker := s.start()
		r := s.trigger("jobs")
		submits := []string{"with_id#1", "found_by_key#1", "not_found#1"}
		s.awaitEvents(submits...)
		s.await("the id to be stored", func() bool { return strings.Contains(string(r.task("with_id").Attempts[0].Outputs), "job-7") })
		worker.kill()
		worker.again()

		r.ends(models.RunFailed)
		assert.Equal(t, "success", r.attempts("with_id"))
		assert.Equal(t, "success", r.attempts("found_by_key"))
		assert.Equal(t, "failed", r.attempts("not_found"))
		assert.Contains(t, r.task("not_found").Reason, "outcome unknown")
		assert.ElementsMatch(t, submits, s.events())
	})
}

func TestJobIsPolledAgainAfterARestart(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("jobs", jobDag+"tasks: {a: {external: *job, every: 1s}}")
		s.start()
		r := s.trigger("jobs")
		s.awaitEvents("polled job-a")
		for _, p := range s.processes {
			p.kill()
		}
		s.write("state/job-a", "success")
		for _, p := range s.processes {
			p.again()
		}
		r.ends(models.RunSuccess)
		assert.Equal(t, "success", r.attempts("a"))
		assert.Equal(t, 1, s.count("a#1"))
	})
}

func TestJobIsCancelledOnTimeoutAndOnCancel(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("jobs", jobDag+"tasks: {slow: {external: *job, every: 1h, timeout: 5s}, unwanted: {external: *job, every: 1h}}")
		s.start("--slots", "1")
		r := s.trigger("jobs")
		s.awaitEvents("polled job-unwanted")
		r.awaitTask("slow", models.TaskFailed)
		assert.Equal(t, "timed out after 5s", r.task("slow").Reason)
		r.cancel()
		r.ends(models.RunCancelled)
		assert.Equal(t, []int{1, 1}, []int{s.count("cancelled job-slow"), s.count("cancelled job-unwanted")})
	})
}

func TestCallbackEndsTheWaitEarlyAndWorksOnce(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("jobs", jobDag+"tasks: {done: {external: *job, every: 1h}, busy: {external: *job, every: 1h}}")
		if s.start(); s.isCluster() {
			s.spawn("server").awaitLog("listening")
		}
		call := func(task string) int {
			response, err := http.Post(strings.TrimSpace(s.state("url-"+task)), "", nil)
			require.NoError(t, err)
			response.Body.Close()
			return response.StatusCode
		}
		r := s.trigger("jobs")
		s.awaitEvents("polled job-done", "polled job-busy")

		s.write("state/job-done", "success")
		assert.Equal(t, http.StatusOK, call("done"))
		r.awaitTask("done", models.TaskSuccess)

		assert.Equal(t, http.StatusOK, call("busy"))
		s.await("another poll", func() bool { return s.count("polled job-busy") == 2 })
		assert.Equal(t, http.StatusNotFound, call("busy"))
	})
}

func TestJobIsNotSubmittedTwiceWhenSubmitsChildIsKilled(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.writeDag("jobs", `
tasks:
  a:
    retries: 3
    retry_delay: 0s
    external:
      submit: started; echo success > "$STATE/$TIDEWAY_SUBMIT_KEY"; sh -c 'kill -KILL $$'; exit $?
      poll: cat "$STATE/$TIDEWAY_SUBMIT_KEY"
`)
	s.start()
	s.trigger("jobs").ends(models.RunSuccess)
	assert.Equal(t, []string{"a#1"}, s.events())
}
