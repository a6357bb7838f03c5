package step

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func change(t *testing.T, operations ...dag.Value) outcome {
	t.Helper()
	return task(t, dag.FSStep, object{"operations": operations})
}

func move(from, to string) object { return object{"move": object{"from": from, "to": to}} }

func stat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	return info
}

func TestLocalOperations(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	past := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	put(t, "old/deep/x", "")
	put(t, "tmp/part/data", "rows")
	require.NoError(t, os.Chtimes(put(t, "kept/file", "kept"), past, past))
	require.NoError(t, os.Symlink(filepath.Join(dir, "kept"), "tmp/link"))
	require.NoError(t, os.Symlink("kept", "shortcut"))

	change(t,
		object{"delete": list{"old", "absent", "kept/file/below", "shortcut", "kept/*"}},
		object{"mkdir": "file://" + dir + "/a b/c"}, object{"mkdir": "a b/c/"}, object{"mkdir": 2026},
		move("tmp", "out/day"),
		object{"chmod": object{"path": "out", "mode": 750, "recursive": true}},
		object{"chmod": object{"path": "2026", "mode": "1700"}},
		object{"touch": "new/_SUCCESS"}, object{"touch": "kept/file"},
		move("new/_SUCCESS", "a b"), move("new", "archive/"),
	).succeeded(t)

	assert.NoDirExists(t, "old")
	assert.NoFileExists(t, "shortcut")
	assert.DirExists(t, "a b/c")
	assert.DirExists(t, "archive/new")
	assert.FileExists(t, "a b/_SUCCESS")
	assert.Equal(t, "rows", contentOf(t, "out/day/part/data"))
	assert.Equal(t, fs.FileMode(0o750), stat(t, "out/day/part/data").Mode())
	assert.Equal(t, fs.ModeDir|fs.ModeSticky|0o700, stat(t, "2026").Mode())
	assert.Equal(t, "kept", contentOf(t, "kept/file"))
	assert.Zero(t, stat(t, "kept/file").Mode()&0o100, "links are not followed")
	assert.True(t, stat(t, "kept/file").ModTime().After(past))

	change(t, move("absent", "x")).ended(t, 1, "absent does not exist")
	change(t, move("out", "out/a/b")).ended(t, 1, "into itself")
}

func TestNothingIsDoneUnlessAllIsValid(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", t.TempDir())
	for reason, operation := range map[string]object{
		"the path is empty":     {"delete": ""},
		"empty name after a /":  {"delete": "out/"},
		"to: the path is empty": move("a", " "),
		"octal digits":          {"chmod": object{"path": "a", "mode": "rwx"}},
		"s3:// paths":           {"mkdir": "s3://bucket/a"},
		"three slashes":         {"touch": "file://data/a"},
		"line break":            {"touch": "a\n"},
		"needs the hdfs":        {"mkdir": "hdfs:///a"},
		`did you mean "mkdir"`:  {"mkdri": "a"},
	} {
		change(t, object{"mkdir": "first"}, operation).ended(t, 1, reason)
	}
	assert.NoDirExists(t, "first")
}

func TestMoveAcrossFileSystems(t *testing.T) {
	other, err := os.MkdirTemp("/dev/shm", "tideway-test-") //nolint:usetesting // It must be on another file system.
	if err != nil {
		t.Skip("there is no second file system to write to")
	}
	defer os.RemoveAll(other)
	from := put(t, filepath.Join(t.TempDir(), "data"), "rows")
	change(t, move(from, other)).succeeded(t)
	assert.Equal(t, "rows", contentOf(t, filepath.Join(other, "data")))
	assert.NoFileExists(t, from)
}
