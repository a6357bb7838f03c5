package step

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
)

func TestFileSensor(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, path := range []string{"in/b.csv", "in/a.csv", "in/deep/c.csv", "in/.d.csv", "[x]/r[1].csv", "[x]/r1.csv", "odd[", "arriving/.part", `odd/a\b/c,d`, "odd/*"} {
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
		`o?d/a\\b/{c\,d,e}`:           {`odd/a\b/c,d`},
		`odd/\*`:                      {"odd/*"},
		"odd/*":                       {"odd/*", `odd/a\b`},
		"odd[":                        {"odd["},
	} {
		assert.Equal(t, object{"path": want[0], "files": want}, sensor(t, dag.FileStep, object{"path": pattern, "settle": "0s"}).outputs, pattern)
	}
	for _, pattern := range []string{"none", "none/*.csv", "in/*.txt", "in/a.csv/x", "even[", "in/a.csv/*", "in/*/x/*", "arriving/*", "arriving/**"} {
		sensor(t, dag.FileStep, object{"path": pattern}).ended(t, NotYet, pattern)
	}
	sensor(t, dag.FileStep, object{"path": ""}).ended(t, Failed, "the path is empty")

	matches, err := filesys.Local{}.Match(t.Context(), filesys.Pattern{Glob: "in/**"}, filesys.Matching{Limit: 1})
	require.NoError(t, err)
	assert.Len(t, matches, 2)
}

// checkAfter checks again, as if a time had passed on this host since the check before.
func checkAfter(t *testing.T, passed time.Duration, before outcome, path string) outcome {
	t.Helper()
	seen := settlingIn(before.outputs)
	for host, since := range seen.Since {
		seen.Since[host] = since.Add(-passed)
	}
	return perform(t.Context(), t, Request{Name: dag.FileStep, Check: true, Input: object{"path": path, "settle": "1h"}, Outputs: object{settlingOutput: seen}})
}

func TestAFileMustSettle(t *testing.T) {
	t.Chdir(t.TempDir())
	past := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	// Each change keeps an old modification time, as cp -p does.
	write := func(path, content string) { require.NoError(t, os.Chtimes(put(t, path, content), past, past)) }
	write("in/day/deep/.part", "1")
	write("in/a.csv", "1")
	require.NoError(t, os.Symlink("in/a.csv", "link"))

	first := sensor(t, dag.FileStep, object{"path": "in/a.csv"})
	first.ended(t, NotYet, "waiting until in/a.csv has been unchanged for 5s")
	assert.LessOrEqual(t, first.RecheckIn, defaultSettle)
	assert.Positive(t, first.RecheckIn)
	sensor(t, dag.FileStep, object{"path": "in/a.csv", "settle": "1us"}).succeeded(t)

	for path, changed := range map[string]string{"in/a.csv": "in/a.csv", "link": "in/a.csv", "in/*.csv": "in/b.csv", "in/day": "in/day/deep/.part"} {
		check := checkAfter(t, 0, outcome{}, path)
		write(changed, "1"+path)
		check = checkAfter(t, time.Hour, check, path)
		check.ended(t, NotYet, "waiting until")
		check = checkAfter(t, 59*time.Minute, check, path)
		assert.InDelta(t, time.Minute, check.RecheckIn, float64(30*time.Second), path)
		assert.NotContains(t, checkAfter(t, time.Minute, check, path).succeeded(t), settlingOutput)
	}
}

func TestSettlingTrustsNoOtherClock(t *testing.T) {
	now := time.Now()
	long := now.Add(-time.Hour)
	assert.True(t, new(settling).observe(filesys.Snapshot{Fingerprint: "f", Changed: long}, now, time.Minute), "this host has stamped it")
	assert.False(t, new(settling).observe(filesys.Snapshot{Fingerprint: "f"}, now, time.Minute), "a server has")
	elsewhere := settling{Fingerprint: "f", Since: map[string]time.Time{"another host": long}}
	assert.False(t, elsewhere.observe(filesys.Snapshot{Fingerprint: "f"}, now, time.Minute))

	setBack, future := settling{}, filesys.Snapshot{Fingerprint: "f", Changed: now.Add(time.Hour)}
	assert.False(t, setBack.observe(future, now, time.Minute))
	assert.True(t, setBack.observe(future, time.Now().Add(time.Minute), time.Minute))
}
