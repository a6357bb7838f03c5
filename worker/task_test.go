package worker

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/internal/step"
	"github.com/tideway-scheduler/tideway/models"
)

func TestTheExitOfACommandDecidesTheResult(t *testing.T) {
	leftWork, broken := exited(0), exited(127)
	leftWork.LeftWork, broken.Broken = true, true
	for name, test := range map[string]struct {
		exit       runner.Exit
		outputs    string
		run, check models.AttemptState
	}{
		"success":           {exited(0), "", models.AttemptSuccess, models.AttemptSuccess},
		"skip":              {exited(dag.SkipExitCode), "", models.AttemptSkipped, models.AttemptSkipped},
		"failure":           {exited(75), "", models.AttemptFailed, models.AttemptWaiting},
		"a kill":            {killed, "", models.AttemptFailed, models.AttemptWaiting},
		"a broken script":   {broken, "", models.AttemptFailed, models.AttemptFailed},
		"work was cut off":  {leftWork, "", models.AttemptFailed, models.AttemptFailed},
		"malformed outputs": {exited(0), "{", models.AttemptFailed, models.AttemptFailed},
	} {
		withWorker(t, func(r *rig) {
			for phase, want := range map[models.Phase]models.AttemptState{models.PhaseRun: test.run, models.PhaseCheck: test.check} {
				a := r.offer(plainTask(), phase)
				r.setOutputs(r.started("work"), test.outputs).end(test.exit, nil)
				assert.Equal(r, want, a.State, "%s in phase %s", name, phase)
			}
		})
	}
}

func TestATaskIsStoppedAtItsTimeout(t *testing.T) {
	withWorker(t, func(r *rig) {
		task := plainTask()
		task.Timeout = time.Hour
		a := r.offer(task, models.PhaseRun)
		r.pass(time.Hour - time.Second)
		require.Equal(r, models.AttemptRunning, a.State)
		r.pass(time.Second)
		assert.Equal(r, models.AttemptFailed, a.State)
		assert.Equal(r, "timed out after 1h", a.result.Cause.String())
	})
}

func TestATaskWhoseFilesAreGoneFails(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.add(plainTask(), models.PhaseRun)
		a.Tree = "gone"
		assert.Equal(r, "worker w cannot prepare the task's directory: no such row", r.send(a).result.Cause.String())
	})
}

func TestATaskWhoseDagIsCorruptFailsAndItsResultIsKept(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.add(plainTask(), models.PhaseRun)
		a.Graph, a.GraphError = nil, errors.New("decode DAG")
		r.db.change(func() { r.db.finishDown = true })
		r.send(a)
		assert.True(r, HasResults(r.config.Home))
		r.db.change(func() { r.db.finishDown = false })
		r.pass(longestRetryPause)
		assert.Equal(r, models.AttemptFailed, a.State)
		assert.Equal(r, "decode DAG", a.result.Cause.String())
	})
}

func TestTheChecksOfASensorShareOneLog(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(plainTask(), models.PhaseCheck)
		r.started("work").print("no\n").exit(1)
		r.send(a)
		r.started("work").print("yes\n").exit(0)
		assert.Equal(r, "no\nyes\n", a.log())
	})
}

func stepTask() dag.Task {
	return dag.Task{ID: "a", Commands: []dag.Command{{Step: &dag.Step{Name: dag.FileStep}}}, Wait: &dag.Wait{Every: time.Minute}}
}

// endStep ends the built-in step that has started, with this text in its result file.
func (r *rig) endStep(result string, exit runner.Exit) {
	r.Helper()
	p := r.started(step.Subcommand)
	require.NoError(r, os.WriteFile(p.Args[2], []byte(result), 0o600))
	p.print("success\n").end(exit, nil)
}

func TestAStepSucceedsOnlyIfItsResultAndItsExitAgree(t *testing.T) {
	const succeeded, noResult = `{"state": "succeeded"}`, "and no result: see its log"
	for _, test := range []struct {
		result string
		exit   runner.Exit
		state  models.AttemptState
		reason string
	}{
		{succeeded, exited(0), models.AttemptSuccess, ""},
		{`{"state": "failed", "reason": "no table", "exit_code": 1}`, exited(1), models.AttemptFailed, "no table"},
		{`{"state": "failed", "reason": "the tool gave up", "exit_code": 99}`, exited(1), models.AttemptFailed, "the tool gave up"},
		{"", exited(0), models.AttemptFailed, "the file step ended with exit status 0 " + noResult},
		{"", exited(dag.SkipExitCode), models.AttemptFailed, "the file step ended with exit status 99 " + noResult},
		{succeeded, exited(2), models.AttemptFailed, "the file step ended with exit status 2 " + noResult},
		{succeeded, killed, models.AttemptFailed, "killed"},
	} {
		withWorker(t, func(r *rig) {
			for _, phase := range []models.Phase{models.PhaseRun, models.PhaseCheck} {
				a := r.offer(stepTask(), phase)
				r.endStep(test.result, test.exit)
				assert.Equal(r, test.state, a.State, test.result)
				assert.Equal(r, test.reason, a.result.Cause.String())
			}
		})
	}
}

func TestAStepCanAskForAnEarlyCheckOrForNoRetry(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(stepTask(), models.PhaseCheck)
		r.endStep(`{"state": "not_yet", "reason": "settling", "recheck_in": 2000000000}`, exited(1))
		assert.Equal(r, models.AttemptWaiting, a.State)
		assert.Equal(r, 2*time.Second, a.result.DueIn)

		r.send(a)
		r.endStep(`{"state": "failed", "reason": "bad expression", "fatal": true}`, exited(1))
		assert.Equal(r, models.AttemptFailed, a.State)
		assert.True(r, a.result.Fatal)
	})
}
