package testenv

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// SSHServer is an sshd on loopback that lets the current user in.
type SSHServer struct {
	Host, Port string
	// Identity is the path of the client's private key, and KnownHosts the path of a file with the server's key.
	Identity, KnownHosts string
}

// StartSSH starts a server, and removes it when the test ends. Commands run in sh, whatever the user's login shell is.
func StartSSH(tb testing.TB) SSHServer {
	tb.Helper()
	program, srv := findProgram(tb, "/usr/sbin/sshd", "openssh-server", "openssh"), newServer(tb, "server listening on")
	if os.Geteuid() == 0 {
		// As root, sshd needs this empty folder, which exists only if the system's own sshd has been started.
		require.NoError(tb, os.MkdirAll("/run/sshd", 0o755))
	}
	key, knownHosts := filepath.Join(srv.box.dir, "key"), filepath.Join(srv.box.dir, "known_hosts")
	require.NoError(tb, srv.box.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key))
	public, err := os.ReadFile(key + ".pub")
	require.NoError(tb, err)
	require.NoError(tb, os.WriteFile(knownHosts, append([]byte("* "), public...), 0o600))
	require.NoError(tb, srv.startOnFreePort(func(port string) []string {
		return []string{
			program, "-D", "-e", "-f", "/dev/null", "-h", key, "-o", "ListenAddress=" + loopback + ":" + port,
			"-o", "AuthorizedKeysFile=" + key + ".pub", "-o", "StrictModes=no", "-o", "PidFile=none", "-o", "PasswordAuthentication=no",
			// The user's own start-up files stay out of the tests.
			"-o", "SetEnv=HOME=" + srv.box.dir,
			"-o", "KexAlgorithms=curve25519-sha256", "-o", `ForceCommand=exec sh -c "$SSH_ORIGINAL_COMMAND"`,
		}
	}))
	return SSHServer{Host: loopback, Port: srv.port, Identity: key, KnownHosts: knownHosts}
}
