package step

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
)

func TestFileSensor(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, path := range []string{"in/b.csv", "in/a.csv", "in/deep/c.csv", "in/.d.csv", "[x]/r[1].csv", "[x]/r1.csv", "odd[", "arriving/.part"} {
		put(t, path, "")
	}
	require.NoError(t, os.Symlink("in", "linked"))
	require.NoError(t, os.Symlink("..", "in/deep/loop"))
	for pattern, want := range map[string]list{
		"in":                          {"in"},
		"in/*.csv":                    {"in/a.csv", "in/b.csv"},
		"linked/{b,z}.csv":            {"linked/b.csv"},
		"link*/a.csv":                 {"linked/a.csv"},
		"in/**/*.csv":                 {"in/a.csv", "in/b.csv", "in/deep/c.csv"},
		"./in/../in/.*.csv":           {"./in/../in/.d.csv"},
		"file://" + dir + "/i?/a.csv": {dir + "/in/a.csv"},
		"[x]/r[1].csv":                {"[x]/r[1].csv"},
		"[x]/r?.csv":                  {"[x]/r1.csv"},
		"odd[":                        {"odd["},
	} {
		assert.Equal(t, object{"path": want[0], "files": want}, sensor(t, dag.FileStep, object{"path": pattern}).outputs, pattern)
	}
	for _, pattern := range []string{"none", "none/*.csv", "in/*.txt", "in/a.csv/x", "even[", "arriving/*", "arriving/**"} {
		sensor(t, dag.FileStep, object{"path": pattern}).ended(t, NotYet, pattern)
	}
	sensor(t, dag.FileStep, object{"path": ""}).ended(t, 1, "the path is empty")

	matches, err := filesys.MatchLocal(t.Context(), "in/**", 1)
	require.NoError(t, err)
	assert.Len(t, matches, 2)
}
