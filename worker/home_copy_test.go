package worker

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

func TestAWorkerOnACopyOfTheDatabaseLeavesTheOriginalsFilesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		original := newRig(t)
		original.start()
		a := original.add(plainTask(), models.PhaseRun)
		a.Graph.Sticky = true
		original.db.change(func() { original.db.sticky = []models.RunKey{a.RunKey} })
		original.send(a)
		p := original.started("work")
		original.db.change(func() { original.db.down = true })
		p.exit(0)
		synctest.Wait()
		original.stop()
		require.True(t, HasResults(original.config.Home))

		staging := newRig(t)
		staging.config.Home, staging.db.location = original.config.Home, "elsewhere"
		staging.start()
		staging.pass(2 * sweepRunsEvery)
		assert.DirExists(t, p.Dir)

		original.db.change(func() { original.db.down = false })
		original.start()
		assert.Equal(t, models.AttemptSuccess, a.State)
	})
}

func TestAHomeThatMovesWithItsDatabaseKeepsItsFolder(t *testing.T) {
	folderOf := func(home, file string) string {
		folder, err := clusterFolder(home, "cluster", filepath.Join(home, file))
		require.NoError(t, err)
		return filepath.Base(folder)
	}
	before, after := filepath.Join(t.TempDir(), "before"), filepath.Join(t.TempDir(), "after")
	assert.Equal(t, "cluster", folderOf(before, "tideway.db"))
	copied := folderOf(before, "copy.db")
	assert.NotEqual(t, "cluster", copied)

	require.NoError(t, os.Rename(before, after))
	assert.Equal(t, copied, folderOf(after, "copy.db"))
	assert.Equal(t, "cluster", folderOf(after, "tideway.db"))
}
