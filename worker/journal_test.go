package worker

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/models"
)

func TestNextStartReportsAKeptResultWithItsWholeLog(t *testing.T) {
	for name, test := range map[string]struct {
		before func(*claimFixture)
		want   string
	}{
		"no output": {func(*claimFixture) {}, ""},
		"partly shipped": {func(f *claimFixture) {
			f.print("a", 10)
			f.ship()
			f.print("b", 70)
		}, "a10 b70"},
		"past the limit": {func(f *claimFixture) {
			f.print("a", 500)
			f.print("b", 20)
		}, "a50 _420 a30 b20"},
		"the tail was on its way": {func(f *claimFixture) {
			f.print("a", 50)
			f.ship()
			f.print("b", 20)
			require.Error(f.t, f.log.ship(f.down, false))
			f.print("c", 10)
		}, "a50 b20 c10"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newClaimFixture(t)
			test.before(f)
			f.report(f.down, f.log, f.success)
			require.Equal(t, models.AttemptRunning, f.state())
			require.True(t, HasResults(f.Home))

			require.NoError(t, f.reportJournals(t.Context()))
			assert.Equal(t, models.AttemptSuccess, f.state())
			assert.Equal(t, test.want, f.stored())
			assert.False(t, HasResults(f.Home))
		})
	}
}

func TestNextStartSendsTheLogOfAnAttemptThatWasCutOff(t *testing.T) {
	f := newClaimFixture(t)
	f.print("a", 10)
	f.ship()
	f.print("b", 10)
	assert.False(t, HasResults(f.Home))

	require.NoError(t, f.reportJournals(t.Context()))
	assert.Equal(t, "a10 b10", f.stored())
	assert.Equal(t, models.AttemptRunning, f.state())
	assert.NoDirExists(t, f.log.dir)
}

func TestHalfWrittenJournalIsDropped(t *testing.T) {
	f := newClaimFixture(t)
	require.NoError(t, os.WriteFile(filepath.Join(f.log.dir, journalFile), []byte(`{"attempt":`), 0o600))
	require.NoError(t, f.reportJournals(t.Context()))
	assert.Equal(t, models.AttemptRunning, f.state())
	assert.NoDirExists(t, f.log.dir)
}

func TestAResultThatCannotBeReportedIsSyncedAtOnceWithItsFolders(t *testing.T) {
	f := newClaimFixture(t)
	var synced []string
	f.sync = func(path string) error {
		synced = append(synced, path)
		return nil
	}
	f.print("a", 10)
	f.report(f.down, f.log, f.success)
	dir := f.log.dir
	assert.Equal(t, []string{filepath.Join(dir, journalFile), dir, filepath.Dir(dir), filepath.Join(dir, spoolFile)}, synced)
}

func TestAWorkerReportsASuccessBeforeItClaimsTheRetry(t *testing.T) {
	withWorker(t, func(r *rig) {
		first := r.offer(plainTask(), models.PhaseRun)
		r.db.change(func() { r.db.finishDown = true })
		r.started("work").exit(0)
		retry := new(*first)
		retry.Number, retry.State = 2, models.AttemptQueued
		r.db.change(func() { r.db.attempts[retry.AttemptKey] = retry })
		r.send(retry)
		r.pass(time.Minute)
		assert.Equal(r, models.AttemptQueued, retry.State)

		// The real store withdraws the retry when it takes the success.
		r.db.change(func() { r.db.finishDown, retry.State = false, models.AttemptCancelled })
		r.pass(time.Second)
		assert.Equal(r, models.AttemptSuccess, first.State)
		assert.Empty(r, r.runner.started)
	})
}

// BenchmarkKeepAResult measures the journal of a task that prints nothing, with all of its syncs and its removal.
func BenchmarkKeepAResult(b *testing.B) {
	w := newWorker(Config{})
	dir := filepath.Join(b.TempDir(), "attempt")
	for b.Loop() {
		require.NoError(b, os.Mkdir(dir, 0o700))
		log := newSpool(w, dir, models.AttemptKey{}, 0)
		log.keep(&claim.Result{State: models.AttemptSuccess})
		log.syncer.Wait()
		require.NoError(b, os.RemoveAll(dir))
	}
}

// BenchmarkCheckTheHost measures the look at the host that comes before each task.
func BenchmarkCheckTheHost(b *testing.B) {
	w := newWorker(Config{})
	var err error
	w.home, err = openHome(b.Context(), b.TempDir(), "cluster", "here", "w")
	require.NoError(b, err)
	defer w.home.close()
	for b.Loop() {
		require.Nil(b, w.findShortage(routine))
	}
}
