package worker

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tideway-scheduler/tideway/models"
)

func TestAPermanentErrorFailsOneAttemptAndIsNotRepeated(t *testing.T) {
	for method, want := range map[string]struct {
		cause    string
		refusals int
	}{
		"Claim":  {"the database refused its claim: Claim is refused", 1},
		"Finish": {"the database refused its log or result: Finish is refused", 1},
		// The log is tried once as the task runs, and once at its end.
		"Append": {"the database refused its log or result: Append is refused", 2},
	} {
		t.Run(method, func(t *testing.T) {
			withWorker(t, func(r *rig) {
				r.db.change(func() { r.db.refused = []string{method} })
				a := r.offer(plainTask(), models.PhaseRun)
				if method != "Claim" {
					p := r.started("work").print("hello\n")
					r.pass(10 * time.Second)
					p.exit(0)
				}
				r.pass(10 * time.Second)
				assert.Equal(r, models.AttemptFailed, a.State)
				assert.Equal(r, want.cause, a.result.Cause.String())
				assert.Equal(r, want.refusals, r.db.refusals)
				assert.False(r, HasResults(r.config.Home))

				r.db.change(func() { r.db.refused = nil })
				next := r.offer(plainTask(), models.PhaseRun)
				r.started("work").exit(0)
				assert.Equal(r, models.AttemptSuccess, next.State)
			})
		})
	}
}

func TestAResultStaysOnDiskIfEvenItsFailureIsRefused(t *testing.T) {
	withWorker(t, func(r *rig) {
		r.db.change(func() { r.db.refused = []string{"Finish", "Fail"} })
		a := r.offer(plainTask(), models.PhaseRun)
		r.started("work").exit(0)
		r.pass(10 * time.Second)
		assert.Equal(r, 2, r.db.refusals)
		assert.Equal(r, models.AttemptLost, a.State)
		assert.True(r, HasResults(r.config.Home))
	})
}

func TestARefusedJournalDoesNotKeepAWorkerFromStarting(t *testing.T) {
	withWorker(t, func(r *rig) {
		r.db.change(func() { r.db.refused = []string{"Finish", "Fail"} })
		a := r.offer(plainTask(), models.PhaseRun)
		r.started("work").exit(0)
		r.stop()

		r.db.change(func() { r.db.refused = []string{"End"} })
		r.start()
		assert.Equal(r, models.WorkerActive, r.db.state)
		assert.Contains(r, a.result.Cause.String(), "End is refused")
		assert.False(r, HasResults(r.config.Home))
	})
}

func TestHeartbeatsDoNotEndAnOutageOfOtherCalls(t *testing.T) {
	withWorker(t, func(r *rig) {
		core, logged := observer.New(zap.InfoLevel)
		r.stop()
		r.config.Log = zap.New(core)
		r.start()
		r.db.change(func() { r.db.finishDown = true })
		r.offer(plainTask(), models.PhaseRun)
		r.started("work").exit(0)
		r.pass(10 * time.Second)
		assert.Zero(r, logged.FilterMessage("the database is back").Len())

		r.db.change(func() { r.db.finishDown = false })
		r.pass(10 * time.Second)
		assert.Equal(r, 1, logged.FilterMessage("the database is back").Len())
	})
}
