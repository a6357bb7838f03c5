package scan

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/archive"
)

func put(t *testing.T, file, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(file, []byte(content), 0o644))
}

// matching returns the paths of the entries for which a method of the folder holds.
func matching(t *testing.T, dir string, holds func(*Folder, *Entry) bool, paths []string) []string {
	t.Helper()
	f, err := Open(dir)
	require.NoError(t, err)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !holds(f, f.Find(path)) })
}

func TestPatternsMatchAsInGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := tempDir(t)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", dir)
	paths := []string{".env", ".X1", ".k ", ".{a,b}", "a/.env", "a/.key", "a/b/.env", "b/a/.env", ".conf/x"}
	write(t, dir, paths...)
	require.NoError(t, exec.CommandContext(t.Context(), "git", "init", "--quiet", dir).Run())
	for _, rules := range [][2]string{
		{".env"}, {"/.env"}, {"\uFEFF.env  \r\n"}, {"a/**"}, {"**/a/"}, {"a/**/.env"}, {".[[:upper:]]*"}, {".[!e]*"}, {`.k\ `}, {".{a,b}"}, {"[\n.conf/"},
		{".*\n!a/*"}, {"a/\n!.env"}, {".env", "!/.env"}, {"b/", "!b/"}, {"a/", "!.key"},
	} {
		for _, name := range []string{".gitignore", IgnoreFile} {
			put(t, filepath.Join(dir, name), rules[0])
			put(t, filepath.Join(dir, "a", name), rules[1])
		}
		git := exec.CommandContext(t.Context(), "git", "check-ignore", "-z", "--stdin")
		git.Dir, git.Stdin = dir, strings.NewReader(strings.Join(paths, "\x00"))
		out, err := git.Output()
		require.NoError(t, err, "git ignores nothing for %q", rules)
		want := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
		assert.Equal(t, want, matching(t, dir, (*Folder).StaysLocal, paths), "%q", rules)
		assert.Equal(t, want, matching(t, dir, (*Folder).Ignores, paths), "%q", rules)
	}
}

func TestSlipsInAPatternAreForgiven(t *testing.T) {
	dir, paths := tempDir(t), []string{"a.yaml", "b.yaml", "p/a.yaml"}
	write(t, dir, paths...)
	for rules, want := range map[string][]string{
		"./a.yaml": {"a.yaml"}, "\uFEFF./a.yaml": {"a.yaml"}, "*.yaml\n!./a.yaml": {"b.yaml", "p/a.yaml"}, "b.yaml \t\r\n": {"b.yaml"},
	} {
		put(t, filepath.Join(dir, IgnoreFile), rules)
		assert.Equal(t, want, matching(t, dir, (*Folder).Ignores, paths), "%q", rules)
	}
}

func TestPatternForFoldersSparesAZipFile(t *testing.T) {
	dir := tempDir(t)
	empty := func() ([]byte, error) { return nil, nil }
	zipped, err := archive.Pack([]archive.File{{Path: "a.job", Content: empty}, {Path: "old/b.job", Content: empty}})
	require.NoError(t, err)
	put(t, filepath.Join(dir, "old.zip"), string(zipped))
	put(t, filepath.Join(dir, IgnoreFile), "old*/")
	f, err := Open(dir)
	require.NoError(t, err)
	top, err := f.Find("old.zip").OpenZip(func(archive.Entry) bool { return true })
	require.NoError(t, err)
	assert.False(t, f.Ignores(f.Child(top, "a.job")))
	assert.True(t, f.Ignores(f.Child(top, "old")))
}
