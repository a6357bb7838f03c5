//go:build linux

package e2e

import (
	"cmp"
	"database/sql"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/libtnb/sqlite"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

// refused requires that a command exits with status 2 and one line of error, and returns that line.
func (s *site) refused(args ...string) string {
	s.t.Helper()
	stdout, stderr, status := s.try(args...)
	require.Equal(s.t, 2, status, "%s: %s", args, stderr)
	require.Equal(s.t, 1, strings.Count(stdout+stderr, "\n"), "%s: %s", args, stderr)
	return stderr
}

func TestSecondStandaloneIsRefused(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.writeDag("one", "tasks: {job: {run: started; barrier done}}")
	first := s.start()
	r := s.trigger("one")
	s.awaitEvents("job#1")
	assert.Contains(t, s.refused(first.args...), "another tideway process is running")
	s.openBarrier("done")
	r.ends(models.RunSuccess)
	assert.Equal(t, "success", r.attempts("job"))
}

func TestSeveralProcessesMigrateAtOnce(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("one", "tasks: {job: {run: started}}")
		var migrations []*process
		for range 6 {
			migrations = append(migrations, s.spawn("db", "migrate"))
		}
		if s.isCluster() {
			s.spawn("worker")
		}
		s.start()
		for _, p := range migrations {
			assert.Zero(t, p.wait())
		}
		s.trigger("one").ends(models.RunSuccess)
	})
}

func TestOneSignalStopsAWorkerThatWaitsForTheSchema(t *testing.T) {
	t.Parallel()
	worker := newCluster(t).spawn("worker")
	worker.awaitLog("waiting for the database")
	worker.signal(syscall.SIGTERM)
	assert.Zero(t, worker.wait())
}

func TestNewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.cli("db", "migrate")
		commands := []string{"standalone", "server", "db migrate", "dags list"}
		driver := sqlite.DriverName
		if s.isCluster() {
			driver, commands = "pgx", append(commands, "scheduler", "worker")
		}
		db, err := sql.Open(driver, cmp.Or(s.db, s.path("home", "tideway.db")))
		require.NoError(t, err)
		defer db.Close()
		_, err = db.Exec("INSERT INTO schema_versions (version_id, is_applied) VALUES (9999, TRUE)")
		require.NoError(t, err)
		for _, command := range commands {
			assert.Contains(t, s.refused(strings.Fields(command)...), "the database is newer than this binary")
		}
	})
}

// deadAddress is a port that the test holds and does not listen on.
func deadAddress(t *testing.T) string {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { syscall.Close(socket) })
	require.NoError(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	address, err := syscall.Getsockname(socket)
	require.NoError(t, err)
	return "127.0.0.1:" + strconv.Itoa(address.(*syscall.SockaddrInet4).Port)
}

func TestUnreachableServerGivesOneLineWithNoPassword(t *testing.T) {
	t.Parallel()
	s := newCluster(t)
	address := deadAddress(t)
	for _, setting := range []struct {
		flag, scheme string
		commands     []string
	}{
		{"--db", "postgres", []string{"scheduler", "worker", "standalone", "server", "db migrate", "runs list"}},
		{"--redis", "redis", []string{"scheduler", "worker", "standalone"}},
	} {
		for _, command := range setting.commands {
			line := s.refused(append(strings.Fields(command), setting.flag, setting.scheme+"://user:dummy-password@"+address+"/0")...)
			assert.Contains(t, line, setting.flag)
			assert.Contains(t, line, address)
			assert.NotContains(t, line, "dummy-password")
		}
	}
}
