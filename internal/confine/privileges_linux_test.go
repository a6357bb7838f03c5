package confine

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTrialThatHangsHasFailed(t *testing.T) {
	program := filepath.Join(t.TempDir(), "unshare")
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\nexec sleep 600\n"), 0o700))
	assert.False(t, mayMountAfter(program, 50*time.Millisecond))
	assert.True(t, mayMountAfter("true", time.Minute))
}
