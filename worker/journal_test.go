package worker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
