//go:build linux

package e2e

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const releaseCommit = "ecff0fe366ad67198819b642cdab81efb510a44f"

var releaseFlag = flag.String("release", "", "TestChaos: the binary of the last release (default: built from the history)")

// releasedBinary returns the path of the last release, or "" if the repository's history lacks it.
func releasedBinary(t *testing.T) string {
	if *releaseFlag != "" {
		return *releaseFlag
	}
	dir := t.TempDir()
	archive, program := filepath.Join(dir, "source.tar"), filepath.Join(dir, "tideway")
	if output, err := exec.Command("git", "-C", "..", "archive", "--output", archive, releaseCommit).CombinedOutput(); err != nil {
		t.Logf("the upgrade is left out: fetch the whole history, or give -release (git archive: %v: %s)", err, output)
		return ""
	}
	for _, line := range [][]string{{"tar", "-xf", archive}, {"go", "build", "-buildvcs=false", "-o", program, "./cmd/tideway"}} {
		cmd := exec.Command(line[0], line[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s: %s", line, output)
	}
	return program
}

// launchRelease starts a node with the release, which knows neither PgBouncer nor Sentinel.
func (c *chaosCluster) launchRelease(n *node, release string) {
	c.launchProgram(n, release, "--db", c.pair.Primary.URL, "--redis", c.group.Master.URL)
}

// upgrade replaces the release while it works, in the order that docs/operating.md gives.
func (c *chaos) upgrade() {
	c.awaitWork(c.nodes...)
	require.Equal(c.t, 1, c.schemaVersion())
	c.cli("validate", "--dags", c.path("dags"))

	// The standby goes first, so that the database is migrated under an active scheduler of the release.
	schedulers := c.nodesWith(isScheduler)
	c.replace(schedulers[1])
	require.Greater(c.t, c.schemaVersion(), 1)
	c.replace(schedulers[0])
	for few := range slices.Chunk(c.nodesWith(isWorker), 3) {
		c.replace(few...)
	}
}

// replace drains nodes, starts them with the new binary, and waits until they work.
func (c *chaos) replace(nodes ...*node) {
	entry := c.logStrike("upgrade", &target{name: string(nodes[0].name), nodes: nodes}, harmOther)
	for _, n := range nodes {
		n.down = true
		n.process.Load().signal(syscall.SIGTERM)
	}
	c.until("the release to stop", func() bool {
		for _, n := range nodes {
			if p := n.process.Load(); n.down && p.exited() {
				assert.Zero(c.t, p.wait(), "exit status of %s", n.name)
				c.launch(n)
			}
		}
		return !slices.ContainsFunc(nodes, func(n *node) bool { return n.down })
	})
	entry.to = time.Now()
	// Workers of the release get no task of a new run, so the cluster as a whole need not work before one is replaced.
	c.awaitWork(nodes...)
}

func (c *chaos) awaitWork(nodes ...*node) {
	since := time.Now()
	for _, n := range nodes {
		c.until(string(n.name)+" to work", func() bool { return c.observer.resumed(n.name, since) })
	}
}

func (c *chaos) schemaVersion() (version int) {
	require.NoError(c.t, c.connect().QueryRow(c.t.Context(), "SELECT max(version_id) FROM schema_versions").Scan(&version))
	return version
}
