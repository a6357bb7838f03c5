//go:build linux

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The first task ends with the disk full of its own files, which nobody but the worker can remove. The second one ends
// while the test keeps the disk full.
const fillingDag = `
tasks:
  fills: {run: 'started; cat /dev/zero > junk || barrier seen'}
  waits: {depends_on: fills, run: 'started; barrier full; echo said without room; note ended'}
  last: {depends_on: waits, run: started}
`

// newSiteOnSmallDisk returns an embedded site whose home is a small disk. onDisk starts a command that sees that disk.
func newSiteOnSmallDisk(t *testing.T) (s *site, disk *smallDisk, onDisk func(args ...string) *process) {
	t.Helper()
	s = newEmbedded(t)
	disk, err := newSmallDisk(t, s.path("home"))
	if err != nil {
		t.Skipf("no tmpfs can be mounted here: %v", err)
	}
	return s, disk, func(args ...string) *process {
		line := slices.Concat(disk.enter, []string{binary}, args)
		return s.spawnCommand(s.commandOf(line[0], line[1:]...), args)
	}
}

func TestStandaloneStartsAgainAfterAKillWhileATaskFilledItsDisk(t *testing.T) {
	t.Parallel()
	s, _, onDisk := newSiteOnSmallDisk(t)
	s.writeDag("filling", `
tasks:
  fills: {run: 'started; if [ {{ try_number }} = 1 ]; then cat /dev/zero > junk || note full; barrier never; fi'}
  last: {depends_on: fills, run: started}
`)
	standalone := onDisk("standalone", "--dags", s.path("dags"))
	standalone.awaitLog(activeLine)
	onDisk("dags", "trigger", "filling").wait()
	s.awaitEvents("full")
	standalone.kill()
	s.await("the task has died", standalone.leavesNothing)

	onDisk("standalone", "--dags", s.path("dags"))
	s.awaitEvents("fills#2", "last#1")
}

func TestStandaloneGoesOnByItselfAfterItsDiskWasFull(t *testing.T) {
	t.Parallel()
	s, disk, onDisk := newSiteOnSmallDisk(t)
	ask := func(args ...string) string {
		command := onDisk(args...)
		command.wait()
		return command.log()
	}
	s.writeDag("filling", fillingDag)
	standalone := onDisk("standalone", "--dags", s.path("dags"))
	standalone.awaitLog(activeLine)
	url := "http://" + standalone.logged("address")
	awaitFull := func() {
		s.await("/readyz names the database's disk", func() bool {
			status, body := s.fetch(url+"/readyz", "")
			return status == http.StatusServiceUnavailable && strings.Contains(body, "the database's disk is full")
		})
	}

	ask("dags", "trigger", "filling")
	awaitFull()
	assert.Contains(t, ask("why", "filling"), "the database's disk is full")
	status, _ := s.fetch(url+"/healthz", "")
	assert.Equal(t, http.StatusOK, status)
	s.openBarrier("seen")
	s.awaitEvents("waits#1")

	disk.fill()
	s.openBarrier("full")
	s.awaitEvents("ended")
	awaitFull()
	disk.free()
	s.await("the run succeeds", func() bool { return strings.Contains(ask("runs", "list"), "success") })
	assert.Equal(t, []string{"fills#1", "waits#1", "ended", "last#1"}, s.events())
	assert.Contains(t, ask("tasks", "logs", "filling", "latest", "waits"), "said without room")
	s.await("/readyz succeeds", func() bool {
		status, _ := s.fetch(url+"/readyz", "")
		return status == http.StatusOK
	})
}
