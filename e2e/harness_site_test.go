//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

const (
	// waitTimeout limits every wait. It is far longer than any wait takes, even on a loaded machine.
	waitTimeout = 90 * time.Second
	// shortLease is for workers whose loss a test waits for. The other workers get longLease, which never expires in a
	// test, so that a slow machine cannot make them look lost.
	shortLease = 4 * time.Second
	longLease  = "1h"

	// logsShown is how many of its last processes a failed test shows the logs of.
	logsShown = 12

	activeLine        = "this scheduler is active"
	standbyLine       = "standing by"
	workerStartedLine = "worker started"
)

// taskLibrary holds shell functions for every task. note appends an event to a file that the test reads, and barrier
// blocks until the test calls openBarrier.
const taskLibrary = `
note() { echo "$*" >> "$STATE/events"; }
started() { note "$TIDEWAY_TASK_ID#$TIDEWAY_TRY"; }
barrier() { until [ -e "$STATE/barrier-$1" ]; do [ -d "$STATE" ] || exit 1; sleep 0.1; done; }
# Every child inherits the lock, so it is free only when all processes of an earlier attempt are gone.
alone() { exec 8> "$STATE/lock-$TIDEWAY_TASK_ID"; flock -n 8 || note overlap; }
`

// site is one installation of Tideway, with a DAG folder and the processes that a test has started.
type site struct {
	t         testing.TB
	root      string
	env       []string
	processes []*process
	// user, if set, is who runs the commands.
	user *syscall.Credential

	// db and redis are set in a cluster. postgres is set only if the site has a server of its own.
	db       string
	redis    *testenv.RedisServer
	postgres *testenv.Server
}

func newEmbedded(tb testing.TB) *site {
	tb.Helper()
	s := &site{t: tb, root: tb.TempDir()}
	for _, dir := range []string{"dags", "state", "logs", "empty"} {
		require.NoError(tb, os.Mkdir(s.path(dir), 0o755))
	}
	s.write("library.sh", taskLibrary)
	s.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.path("empty"), "BASH_ENV=" + s.path("library.sh"), "STATE=" + s.path("state"),
		"TIDEWAY_HOME=" + s.path("home"), "TIDEWAY_LEASE=" + longLease, "TIDEWAY_KILL_GRACE=1s", "TIDEWAY_LISTEN=127.0.0.1:0",
	}
	tb.Cleanup(s.tearDown)
	return s
}

func newCluster(tb testing.TB) *site {
	tb.Helper()
	return newClusterOn(tb, testenv.Postgres(tb))
}

// newClusterWithOwnPostgres is for tests that stop the database.
func newClusterWithOwnPostgres(tb testing.TB) *site {
	tb.Helper()
	postgres := testenv.StartPostgres(tb)
	s := newClusterOn(tb, postgres.URL)
	s.postgres = postgres
	return s
}

func newClusterOn(tb testing.TB, db string) *site {
	tb.Helper()
	redis := testenv.StartRedis(tb)
	s := newEmbedded(tb)
	s.db, s.redis = db, redis
	s.env = append(s.env, "TIDEWAY_DB="+db, "TIDEWAY_REDIS="+redis.URL)
	return s
}

func inBothModes(t *testing.T, test func(t *testing.T, s *site)) {
	t.Helper()
	for name, create := range map[string]func(testing.TB) *site{"cluster": newCluster, "embedded": newEmbedded} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, create(t))
		})
	}
}

func (s *site) isCluster() bool { return s.db != "" }

func (s *site) tearDown() {
	for _, p := range s.processes {
		p.kill()
	}
	for _, p := range s.processes {
		assert.True(s.t, p.leavesNothing(), "%s left a process behind", p)
		p.tracer.Close()
		assert.NotContains(s.t, p.log(), "\ngoroutine ", "%s panicked", p)
	}
	if !s.t.Failed() {
		return
	}
	s.t.Logf("events: %.3000q", strings.Join(s.events(), ", "))
	for _, p := range s.processes[max(0, len(s.processes)-logsShown):] {
		log := p.log()
		s.t.Logf("%s:\n%s", p, log[max(0, len(log)-4000):])
	}
}

func (s *site) path(parts ...string) string { return filepath.Join(s.root, filepath.Join(parts...)) }

// write creates an executable file. It is backdated, since a scheduler waits for a new file to stop changing.
func (s *site) write(path, content string) {
	s.t.Helper()
	path, past := s.path(path), time.Now().Add(-time.Minute)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s.t, os.WriteFile(path, []byte(content), 0o755))
	require.NoError(s.t, os.Chtimes(path, past, past))
}

func (s *site) writeDag(id, content string) { s.write("dags/"+id+".yaml", content) }

// command returns a tideway command. It runs in an empty folder, so a process finds the DAGs only through --dags.
func (s *site) command(args ...string) *exec.Cmd { return s.commandOf(binary, args...) }

func (s *site) commandOf(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.path("empty"), s.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL, Credential: s.user}
	return cmd
}

// start brings up a scheduler and a worker, and returns the process that runs the tasks.
func (s *site) start(workerFlags ...string) *process {
	s.t.Helper()
	if s.isCluster() {
		s.startScheduler(activeLine)
		return s.startWorker("first", workerFlags...)
	}
	p := s.spawn(append([]string{"standalone", "--dags", s.path("dags")}, workerFlags...)...)
	p.awaitLog(activeLine)
	p.awaitLog(workerStartedLine)
	return p
}

// startScheduler starts a scheduler, and waits until it has logged line.
func (s *site) startScheduler(line string) *process {
	s.t.Helper()
	p := s.spawn("scheduler", "--dags", s.path("dags"))
	p.awaitLog(line)
	return p
}

// startWorker gives the worker a home of its own, as if on another host.
func (s *site) startWorker(name string, flags ...string) *process {
	s.t.Helper()
	p := s.spawn(append([]string{"worker", "--name", name, "--home", s.path("home", name)}, flags...)...)
	p.awaitLog(workerStartedLine)
	return p
}

// await waits for a condition. It polls more and more slowly, since checking the condition may start a process.
func (s *site) await(what string, condition func() bool) {
	s.t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for pause := 10 * time.Millisecond; !condition(); pause = min(pause*3/2, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(pause)
	}
}

func (s *site) openBarrier(name string) { s.write("state/barrier-"+name, "") }

// state returns what a task has written to a file in $STATE.
func (s *site) state(name string) string {
	text, _ := os.ReadFile(s.path("state", name))
	return string(text)
}

func (s *site) events() []string {
	return strings.FieldsFunc(s.state("events"), func(r rune) bool { return r == '\n' })
}

func (s *site) count(event string) int {
	return len(slices.DeleteFunc(s.events(), func(other string) bool { return other != event }))
}

func (s *site) awaitEvents(events ...string) {
	s.t.Helper()
	for _, event := range events {
		s.await("the event "+event, func() bool { return s.count(event) > 0 })
	}
}

// find returns the paths below the site's folder that end in suffix.
func (s *site) find(dir, suffix string) (paths []string) {
	_ = filepath.WalkDir(s.path(dir), func(path string, _ os.DirEntry, _ error) error {
		if strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
