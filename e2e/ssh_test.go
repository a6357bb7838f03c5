//go:build linux

package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestAttemptsOverSSHNeverOverlap(t *testing.T) {
	t.Parallel()
	server, s := testenv.StartSSH(t), newEmbedded(t)
	// The first try ignores SIGTERM, and the two items of a for_each must leave each other alone.
	const tasks = `
x-host: &host {host: %[1]s, port: %[2]s, identity: %[3]s, options: {UserKnownHostsFile: %[4]s}}
x-stubborn: &stubborn
  <<: *host
  command: |
    : $STATE $TIDEWAY_TASK_ID; . %[6]s
    alone; trap '' TERM; started
    [ $TIDEWAY_TRY = 2 ] || barrier never
env: {STATE: %[5]s}
tasks:
`
	host := fmt.Sprintf(tasks, server.Host, server.Port, server.Identity, server.KnownHosts, s.path("state"), s.path("library.sh"))
	s.writeDag("lost", host+`
  lost: {ssh: *stubborn, lost_retries: 1}
`)
	s.writeDag("others", host+`
  cancelled: {ssh: *stubborn}
  items:
    for_each: [a, b]
    leftovers: wait
    ssh:
      <<: *host
      command: cd `+s.path("state")+`; touch {{ item }}; (until [ -e a ] && [ -e b ]; do sleep 0.1; done; sleep 1.5; echo item >> events) &
`)
	worker := s.start()
	r := s.trigger("lost")
	s.awaitEvents("lost#1")
	worker.kill()
	worker.again()
	r.ends(models.RunSuccess)
	assert.Equal(t, "lost success", r.attempts("lost"))

	r = s.trigger("others")
	s.awaitEvents("cancelled#1")
	s.await("both items", func() bool { return s.count("item") == 2 })
	r.cancel()
	r.ends(models.RunCancelled)
	s.await("the cancelled script to end", func() bool { return exec.Command("flock", "-n", s.path("state/lock-cancelled"), "true").Run() == nil })
	assert.Zero(t, s.count("overlap"))
}
