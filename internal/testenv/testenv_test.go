package testenv

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(t.Context()) })
	return conn
}

func TestParallelTestsGetSeparateDatabases(t *testing.T) {
	for i := range 4 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			_, err := connect(t, Postgres(t)).Exec(t.Context(), "CREATE TABLE only_once (n int)")
			assert.NoError(t, err)
		})
	}
}

func TestPostgresKeepsCommitsAcrossACrash(t *testing.T) {
	t.Parallel()
	pg := StartPostgres(t)
	before := connect(t, pg.URL)
	_, err := before.Exec(t.Context(), "CREATE TABLE kept AS SELECT current_setting('fsync') AS fsync")
	require.NoError(t, err)

	pg.Stop()
	assert.Error(t, before.Ping(t.Context()))
	pg.Start()

	var fsync string
	require.NoError(t, connect(t, pg.URL).QueryRow(t.Context(), "SELECT fsync FROM kept").Scan(&fsync))
	assert.Equal(t, "on", fsync)
	assert.Contains(t, pg.running.output(), "automatic recovery")
}

func TestRedisLosesItsData(t *testing.T) {
	t.Parallel()
	srv := StartRedis(t)
	client := redis.NewClient(&redis.Options{Addr: srv.address()})
	defer client.Close()

	for _, lose := range []func(){srv.Flush, func() { srv.Stop(); srv.Start() }} {
		require.NoError(t, client.Set(t.Context(), "key", "value", 0).Err())
		lose()
		assert.ErrorIs(t, client.Get(t.Context(), "key").Err(), redis.Nil)
	}
}

func TestATakenPortIsRecognised(t *testing.T) {
	t.Parallel()
	for _, srv := range []*Server{StartRedis(t).Server, StartPostgres(t)} {
		srv.Stop()
		squatter, err := net.Listen("tcp", srv.address())
		require.NoError(t, err)
		assert.ErrorIs(t, srv.start(), errPortTaken)
		assert.NoError(t, squatter.Close())
	}
}

// rerun returns a command that runs the calling test again in a new process, where isRerun is true.
func rerun(t *testing.T, env ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), "TESTENV_RERUN=1"), env...)
	return cmd
}

func isRerun() bool { return os.Getenv("TESTENV_RERUN") != "" }

func TestNothingOutlivesAKilledTestBinary(t *testing.T) {
	if isRerun() {
		pg, rd := StartPostgres(t), StartRedis(t)
		fmt.Printf("%s\t%s\t%s\t%s\n", pg.address(), rd.address(), pg.box.dir, rd.box.dir)
		time.Sleep(time.Minute)
		return
	}
	t.Parallel()
	postgresPrograms(t)
	StartRedis(t)

	cmd := rerun(t)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var fields []string
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), loopback) {
			fields = strings.Split(lines.Text(), "\t")
			break
		}
	}
	require.Len(t, fields, 4)
	addresses, dirs := fields[:2], fields[2:]
	require.DirExists(t, dirs[0])

	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoDirExists(c, dirs[0])
		assert.NoDirExists(c, dirs[1])
	}, 30*time.Second, 10*time.Millisecond)
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		require.NoError(t, err, "the port should be free again")
		assert.NoError(t, listener.Close())
	}
}

func TestAMissingProgramSkipsUnlessRequired(t *testing.T) {
	if isRerun() {
		StartRedis(t)
		return
	}
	t.Parallel()
	for required, verdict := range map[string]string{"": "--- SKIP", "1": "--- FAIL"} {
		out, _ := rerun(t, "PATH="+t.TempDir(), requireServers+"="+required).CombinedOutput()
		assert.Contains(t, string(out), verdict)
		assert.Contains(t, string(out), "apt-get install redis-server")
	}
}
