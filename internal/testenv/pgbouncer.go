package testenv

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// PoolMode is the pool_mode of PgBouncer.
type PoolMode string

const (
	SessionPooling     PoolMode = "session"
	TransactionPooling PoolMode = "transaction"
)

// StartPgBouncer starts a PgBouncer in front of the one host of a Postgres URL. Its URL is that URL with another port.
// All that the mode does not decide has PgBouncer's defaults, such as 20 server connections, unless settings has a line
// such as "default_pool_size = 50".
func StartPgBouncer(tb testing.TB, databaseURL string, mode PoolMode, settings ...string) *Server {
	tb.Helper()
	program, err := exec.LookPath("/usr/sbin/pgbouncer")
	if err != nil {
		program = findProgram(tb, "pgbouncer", "pgbouncer", "pgbouncer")
	}
	target, err := url.Parse(databaseURL)
	require.NoError(tb, err)
	// PgBouncer refuses to run as root, as Postgres does.
	owner, err := postgresOwner()
	require.NoError(tb, err)
	box, err := newSandbox(owner)
	require.NoError(tb, err)
	srv := &Server{tb: tb, box: box, stopSignal: "KILL", ready: "process up"}
	tb.Cleanup(srv.remove)

	write := func(name, text string) {
		require.NoError(tb, os.WriteFile(filepath.Join(box.dir, name), []byte(text), 0o644)) //nolint:gosec // Another user must read it.
	}
	write("users.txt", fmt.Sprintf("%q \"\"\n", target.User.Username()))
	config := fmt.Sprintf("[databases]\n* = host=%s port=%s\n[pgbouncer]\npool_mode = %s\n", target.Hostname(), target.Port(), mode) +
		"auth_type = trust\nauth_file = users.txt\nunix_socket_dir =\nlisten_addr = " + loopback + "\n" +
		strings.Join(settings, "\n") + "\n"
	require.NoError(tb, srv.startOnFreePort(func(port string) []string {
		write("pgbouncer.ini", config+"listen_port = "+port+"\n")
		return []string{program, "pgbouncer.ini"}
	}))
	target.Host = srv.address()
	srv.URL = target.String()
	return srv
}
