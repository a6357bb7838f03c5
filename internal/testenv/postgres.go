package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

const (
	superuser     = "tideway"
	adminDatabase = "postgres"
)

// Postgres returns the URL of a new, empty database, which is dropped when the test ends. All such databases are on
// one server, which starts on first use and does not sync to disk. Parallel tests may call it.
func Postgres(tb testing.TB) string {
	tb.Helper()
	binDir := postgresPrograms(tb)
	shared.once.Do(func() {
		shared.server, shared.err = newPostgres(binDir, "--fsync=off", "--synchronous_commit=off", "--full_page_writes=off")
	})
	require.NoError(tb, shared.err)
	srv := shared.server
	name := fmt.Sprintf("test_%d", shared.databases.Add(1))
	require.NoError(tb, administer(srv, "CREATE DATABASE "+name))
	tb.Cleanup(func() { require.NoError(tb, administer(srv, "DROP DATABASE "+name+" WITH (FORCE)")) })
	return postgresURL(srv, name)
}

// shared is the one server on which the function Postgres creates its databases.
var shared struct {
	once      sync.Once
	server    *Server
	err       error
	databases atomic.Int64
}

// StartPostgres starts a server that one test has to itself, with an empty database and the default durability.
func StartPostgres(tb testing.TB) *Server {
	tb.Helper()
	srv, err := newPostgres(postgresPrograms(tb))
	require.NoError(tb, err)
	tb.Cleanup(srv.remove)
	srv.URL, srv.tb = postgresURL(srv, adminDatabase), tb
	return srv
}

func newPostgres(binDir string, settings ...string) (*Server, error) {
	owner, err := postgresOwner()
	if err != nil {
		return nil, err
	}
	box, err := newSandbox(owner)
	if err != nil {
		return nil, err
	}
	// QUIT is an immediate shutdown. KILL would leave shared memory and backends behind.
	srv := &Server{box: box, stopSignal: "QUIT", ready: readyLine}
	err = box.run(filepath.Join(binDir, "initdb"), "-D", "data", "--username="+superuser, "--auth=trust",
		"--encoding=UTF8", "--no-locale", "--no-sync")
	if err == nil {
		err = srv.startOnFreePort(func(port string) []string {
			return append([]string{
				filepath.Join(binDir, "postgres"), "-D", "data", "--listen_addresses=" + loopback, "--port=" + port,
				"--unix_socket_directories=", "--max_connections=500",
			}, settings...)
		})
	}
	if err != nil {
		srv.remove()
		return nil, err
	}
	return srv, nil
}

func postgresURL(srv *Server, database string) string {
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", superuser, srv.address(), database)
}

func administer(srv *Server, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, postgresURL(srv, adminDatabase))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

// postgresPrograms returns the folder that holds initdb and postgres.
func postgresPrograms(tb testing.TB) string {
	tb.Helper()
	if initdb, err := exec.LookPath("initdb"); err == nil {
		// The folder of a link may lack the other programs.
		initdb, err = filepath.EvalSymlinks(initdb)
		require.NoError(tb, err)
		return filepath.Dir(initdb)
	}
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(slices.Max(debian))
	}
	if out, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		// Check for initdb, since pg_config may be installed without the server.
		if initdb, err := exec.LookPath(filepath.Join(strings.TrimSpace(string(out)), "initdb")); err == nil {
			return filepath.Dir(initdb)
		}
	}
	Missing(tb, "the PostgreSQL server", "postgresql", "postgresql")
	return ""
}

// postgresOwner returns the user to run Postgres as, or nil for the current user. Postgres refuses to run as root.
func postgresOwner() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("find a user to run Postgres as: %w", err)
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}
