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
	return task(t, dag.FSStep, object{"operations": operations, "globs": true})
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
		object{"delete": list{"old", "absent", "kept/file/below", "shortcut", `kept/\*`}},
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

	change(t, move("absent", "x")).ended(t, Failed, "absent does not exist")
	change(t, move("out", "out/a/b")).ended(t, Failed, "into itself")
}

// filesBelow lists the working directory's files and links.
func filesBelow(t *testing.T) (paths []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestGlobs(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{
		"x/a.tmp", "x/*.tmp", "x/.hidden.tmp", "x/deep/b.tmp", "x/r[1]", "x/r1", "in/a.csv", "in/sub/b.csv", "in/done/old.csv", "kept/c.tmp",
	} {
		put(t, path, path)
	}
	require.NoError(t, os.Symlink("../kept", "x/link"))
	past := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	require.NoError(t, os.Chtimes("in/a.csv", past, past))

	change(t,
		object{"touch": "x/new.tmp"},
		object{"delete": list{"x/*.tmp", "x/*/*.tmp", "x/r[1]", "x/*.none", "none/*.tmp"}},
		object{"chmod": object{"path": "x/*", "mode": "710"}},
		object{"touch": "in/*.csv"},
		move("in/**", "in/done"),
		move("in/done/o*.csv", "in/renamed.csv"),
	).succeeded(t)
	assert.Equal(t, []string{"in/done/a.csv", "in/done/sub/b.csv", "in/renamed.csv", "kept/c.tmp", "x/.hidden.tmp", "x/link", "x/r1"}, filesBelow(t))
	assert.Equal(t, fs.FileMode(0o710), stat(t, "x/r1").Mode())
	assert.NotEqual(t, fs.FileMode(0o710), stat(t, "kept").Mode().Perm(), "a link that matches is left alone")
	assert.True(t, stat(t, "in/done/a.csv").ModTime().After(past))
}

func TestGlobsThatCannotBeCarriedOut(t *testing.T) {
	t.Chdir(t.TempDir())
	files := []string{put(t, "in/eu/a.csv", ""), put(t, "in/eu/b.csv", ""), put(t, "in/us/a.csv", "")}
	for _, test := range []struct {
		operation object
		reason    string
	}{
		{object{"touch": "in/*.txt"}, "nothing matches"},
		{object{"chmod": object{"path": "in/*.txt", "mode": "600"}}, "nothing matches"},
		{move("in/*.txt", "out/"), "nothing matches"},
		{move("in/*/*.csv", "out/"), "in/eu/a.csv and in/us/a.csv have the same name"},
		{move("in/eu/*.csv", "out"), "2 paths match, but out is no folder"},
		{move("in/eu/*.csv", "in/us/a.csv"), "is no folder"},
		{move("in/e*", "in/eu/"), "nothing but the target"},
		{object{"delete": "../*1"}, "holds the working folder"},
	} {
		change(t, test.operation).ended(t, Failed, test.reason)
	}
	assert.Equal(t, files, filesBelow(t))
}

func TestThePathsOfFormat1AreNoGlobs(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "x/a.tmp", "")
	put(t, "x/*.tmp", "")
	task(t, dag.FSStep, object{"operations": list{object{"delete": "x/*.tmp"}, object{"touch": `x/\*`}}}).succeeded(t)
	assert.Equal(t, []string{`x/\*`, "x/a.tmp"}, filesBelow(t))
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
		"out/* is a glob":       {"mkdir": "out/*"},
		"to: {a,b} is a glob":   move("a", "{a,b}"),
		"not a valid glob":      {"delete": "out/*[a"},
		"has a range":           {"delete": "out/{1..3}"},
		"all of the working":    {"delete": "*"},
		`did you mean "mkdir"`:  {"mkdri": "a"},
	} {
		change(t, object{"mkdir": "first"}, operation).ended(t, Failed, reason)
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
