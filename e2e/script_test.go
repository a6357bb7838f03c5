//go:build linux

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestWorkThatIsCutOffOrCannotRunIsNotGreen(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.write("dags/a.sh", "#!/bin/sh\nsleep 600\n")
	s.writeDag("scripts", `
tasks:
  cut_off: {run: ./a.sh &}
  killed: {run: ./a.sh &, leftovers: kill}
  awaited: {run: '(barrier open; note finished) &', leftovers: wait}
  in_submit: {retries: 1, external: {submit: ./a.sh &, poll: echo success}}
  mistyped: {wait: {command: psqll -c 'select 1'}, on_timeout: skip}
  mistyped_in_pipe: {wait: {command: psqll -c 'select 1' | grep -q 1}, on_timeout: skip}
  found_early: {wait: {command: seq 1000000 | grep -q 7}}
  closed_pipe: {run: seq 1000000 | head -1}
  opener: {depends_on: killed, run: 'touch "$STATE/barrier-open"'}
`)
	s.start()
	reasons := map[models.TaskID]string{
		"cut_off": "sh ./a.sh", "in_submit": "sh ./a.sh", "mistyped": "127", "mistyped_in_pipe": "psqll: command not found", "closed_pipe": "pipefail",
	}
	for _, task := range s.trigger("scripts").ends(models.RunFailed).Tasks {
		reason, fails := reasons[task.TaskID]
		assert.Equal(t, fails, task.State == models.TaskFailed, task.TaskID)
		assert.Contains(t, task.Reason, reason)
	}
	assert.Equal(t, []string{"finished"}, s.events())
}

func TestPythonImportsWhatIsBesideTheDagAndLosesNoPrint(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t)
	s := newEmbedded(t)
	s.write("dags/beside.py", "word = 'imported'\n")
	s.writeDag("python", `
tasks:
  slow:
    shell: `+python+`
    run: |
      import beside, os, time
      print(beside.word)
      open(os.environ["STATE"] + "/events", "w").write("printed")
      time.sleep(600)
`)
	s.start()
	r := s.trigger("python")
	s.awaitEvents("printed")
	r.cancel()
	r.ends(models.RunCancelled)
	assert.Contains(t, r.log("slow"), "imported\n")
}
