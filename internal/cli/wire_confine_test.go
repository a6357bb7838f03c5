package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKeysAreHiddenWhereverTheyAreFound(t *testing.T) {
	userHome := t.TempDir()
	t.Setenv("HOME", userHome)
	services, clientKey := filepath.Join(userHome, "services"), filepath.Join(userHome, ".postgresql", "postgresql.key")
	t.Setenv("PGSERVICEFILE", services)
	require.NoError(t, os.WriteFile(services, []byte("[tideway]\nhost=127.0.0.1\npassword=s3cret\n"), 0o600))
	require.NoError(t, os.Mkdir(filepath.Dir(clientKey), 0o700))
	require.NoError(t, os.WriteFile(clientKey, nil, 0o600))

	a := newApp()
	// A worker has no --tls-key, but may share its settings with a server.
	a.db, a.keyFiles = "service=tideway sslmode=disable", []string{"/etc/tls.key"}
	assert.Subset(t, a.hiddenPaths(t.TempDir()), []string{services, clientKey, "/etc/tls.key"})
}
