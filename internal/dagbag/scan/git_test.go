package scan

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Opening a named pipe waits for a writer, which would stop every later scan.
func TestPipeInPlaceOfTheRepositoryIsNotOpened(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	pipe := filepath.Join(dir, ".git")
	require.NoError(t, unix.Mkfifo(pipe, 0o600))
	assert.Equal(t, pipe, gitFolder(dir))
	_, err := readDir(&Entry{Real: pipe}, 1)
	assert.ErrorIs(t, err, unix.ENOTDIR)
}
