package worker

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/runner"
	"github.com/tideway-scheduler/tideway/models"
)

func jobTask() dag.Task {
	return dag.Task{ID: "a", Commands: []dag.Command{program("submit")}, External: &dag.External{Poll: program("poll"), Cancel: new(program("cancel"))}}
}

func TestAJobIsSubmittedOnceAndPolledUntilItEnds(t *testing.T) {
	withWorker(t, func(r *rig) {
		a := r.offer(jobTask(), models.PhaseSubmit)
		submit := r.setOutputs(r.started("submit"), "id=7")
		r.pass(outputPoll)
		assert.JSONEq(r, `{"id": "7"}`, string(a.Outputs), "the id is stored while submit runs")
		submit.exit(1)
		require.Equal(r, models.PhasePoll, a.Phase)

		r.send(a)
		r.started("poll").end(runner.Exit{}, errors.New("no such program"))
		assert.Equal(r, "its poll could not start: no such program", a.result.Cause.String())
		for output, code := range map[string]int{"running\n": 0, "what?\n": 0, "failed\n": 1} {
			r.send(a)
			r.started("poll").print(output).exit(code)
			require.Equal(r, models.AttemptWaiting, a.State, output)
		}
		r.send(a)
		r.started("poll").print("success\na warning\n").exit(0)
		assert.Equal(r, models.AttemptSuccess, a.State)
		assert.JSONEq(r, `{"id": "7"}`, string(a.Outputs))
	})
}

func TestAJobIsLookedForWhenItsSubmitIsKilled(t *testing.T) {
	for output, want := range map[string]models.AttemptState{"running": models.AttemptWaiting, "no such job": models.AttemptFailed} {
		withWorker(t, func(r *rig) {
			a := r.offer(jobTask(), models.PhaseSubmit)
			submit := r.started("submit")
			submit.end(killed, nil)
			require.Equal(r, models.PhaseFind, a.Phase)

			r.send(a)
			poll := r.started("poll")
			key, _, _ := getenvOf(submit.Env)("TIDEWAY_SUBMIT_KEY")
			assert.Contains(r, poll.Env, "TIDEWAY_SUBMIT_KEY="+key)
			poll.print(output).exit(0)
			assert.Equal(r, want, a.State)
			assert.Equal(r, models.PhasePoll, a.Phase)
			assert.Equal(r, want == models.AttemptFailed, a.result.Final, "a retry could run the job twice")
		})
	}
}

func TestAStepThatDiesInASubmitIsNotRetriedAndOnlyItsResultAnswersAPoll(t *testing.T) {
	withWorker(t, func(r *rig) {
		task := stepTask()
		task.Wait, task.External = nil, &dag.External{Poll: task.Commands[0], JobKey: "application_id"}
		a := r.offer(task, models.PhaseSubmit)
		r.endStep("", exited(2))
		require.Equal(r, models.PhaseFind, a.Phase)

		r.send(a)
		r.endStep(`{"state": "succeeded", "job": {"State": "running"}}`, exited(0))
		assert.Equal(r, models.AttemptWaiting, a.State, "its log says success")
	})
}

func TestTheReasonOfAFailedPollIsMaskedInTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.config.Private = []string{"hunter2"}
		r.start()
		task := stepTask()
		task.Wait, task.External = nil, &dag.External{Poll: task.Commands[0]}
		a := r.offer(task, models.PhasePoll)
		r.endStep(`{"state": "failed", "reason": "hunter2 was refused", "exit_code": 1}`, exited(1))
		assert.Equal(t, "success\ntideway: its poll ended with *** was refused\n", a.log())
		assert.Equal(t, "its poll ended with *** was refused", a.result.Cause.String())
	})
}

func TestARequestToStopCancelsTheJob(t *testing.T) {
	for code, final := range map[int]bool{0: false, 1: true} {
		withWorker(t, func(r *rig) {
			a := r.add(jobTask(), models.PhasePoll)
			a.StopCause = models.Causef("cancelled by ann")
			r.send(a)
			r.started("cancel").exit(code)
			assert.Equal(r, models.AttemptCancelled, a.State)
			assert.Equal(r, final, a.result.Final, "there is no retry while the job may be running")
		})
	}
}

func TestRunsOfACopiedDatabaseGetOtherSubmitKeys(t *testing.T) {
	keyOf := func(run models.DagRun) string {
		key := models.AttemptKey{InstanceKey: models.InstanceKey{RunKey: 7, TaskID: "a", MapIndex: models.NoIndex}, Number: 1}
		a := attempt{worker: &worker{home: &home{cluster: "c"}}, Assignment: &claim.Assignment{Attempt: models.Attempt{AttemptKey: key}, Run: &run}}
		return a.submitKey()
	}
	created := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	assert.Equal(t, keyOf(models.DagRun{CreatedAt: created}), keyOf(models.DagRun{CreatedAt: created.Local()}))
	assert.NotEqual(t, keyOf(models.DagRun{CreatedAt: created}), keyOf(models.DagRun{CreatedAt: created.Add(time.Microsecond)}))
	assert.Equal(t, "tideway-f019b47d376387519b680abae162fb7d", keyOf(models.DagRun{CreatedAt: created, UntimedJobKeys: true}), "the key that the first release gives")
}
