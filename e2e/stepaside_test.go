//go:build linux

package e2e

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

func TestAWorkerWithAFullDiskSpendsNoRetry(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	home := s.path("home", "full")
	disk, err := newSmallDisk(t, home)
	if err != nil {
		t.Skipf("no tmpfs can be mounted here: %v", err)
	}
	s.writeDag("careless", `tasks: {job: {run: 'started; barrier full; echo rows=3 >> "$TIDEWAY_OUTPUT" || true'}}`)
	s.writeDag("wide", "tasks: {each: {for_each: '{{ 1..200 }}', retries: 0, run: 'true'}}")
	s.startScheduler(activeLine)
	args := []string{"worker", "--name", "full", "--home", home}
	line := slices.Concat(disk.enter, []string{binary}, args)
	s.spawnCommand(s.commandOf(line[0], line[1:]...), args).awaitLog(workerStartedLine)
	careless := s.trigger("careless")
	s.awaitEvents("job#1")
	s.startWorker("sound")

	disk.fill()
	wide := s.trigger("wide")
	s.openBarrier("full")
	wide.ends(models.RunSuccess)
	careless.ends(models.RunSuccess)
	job := careless.task("job")
	require.Len(t, job.Attempts, 2)
	assert.Contains(t, job.Attempts[0].Reason, "its outputs may be missing or cut short")
	assert.Regexp(t, `full +overloaded .* the disk of the worker's home folder is full`, s.cli("workers"))

	disk.free()
	s.trigger("careless", "--worker", "full").ends(models.RunSuccess)
}
