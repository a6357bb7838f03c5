package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func hostWith(files map[string]string) *Local {
	root := fstest.MapFS{}
	for path, text := range files {
		root[path] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return &Local{root: root}
}

func TestTheTightestCgroupCounts(t *testing.T) {
	const top = cgroupRoot + "/"
	for name, files := range map[string]map[string]string{
		"version 1 beside version 2, in a container that sees its cgroup at the top": {
			"proc/self/cgroup":                   "8:pids:/docker/a\n4:memory:/docker/a\n0::/",
			top + "memory/memory.limit_in_bytes": "1000",
			top + "memory/memory.usage_in_bytes": "990",
			top + "memory/memory.stat":           "active_anon 1\ntotal_active_anon 500\ntotal_inactive_anon 190\ntotal_unevictable 10\ntotal_active_file 20",
			top + "memory/memory.oom_control":    "oom_kill_disable 0\noom_kill 2",
			top + "pids/pids.max":                "50",
			top + "pids/pids.current":            "45",
			top + "pids/pids.events":             "max 3",
		},
		"version 2 with the limits above": {
			"proc/self/cgroup":            "0::/pod/box",
			top + "pod/box/memory.max":    "max",
			top + "pod/box/memory.events": "max 70\noom 5\noom_kill 2",
			top + "pod/box/pids.max":      "100",
			top + "pod/box/pids.current":  "10",
			top + "pod/box/pids.events":   "max 1",
			top + "pod/memory.max":        "1000",
			top + "pod/memory.current":    "990",
			top + "pod/memory.stat":       "active_anon 500\ninactive_anon 200\ninactive_file 200\nactive_file 80\nslab_reclaimable 10",
			top + "pod/memory.events":     "oom_kill 9",
			top + "pod/pids.max":          "50",
			top + "pod/pids.current":      "45",
			top + "pod/pids.events":       "max 2",
		},
	} {
		host := hostWith(files)
		assert.Equal(t, Supply{Free: 300, Size: 1000}, host.Memory(), name)
		assert.Equal(t, Supply{Free: 5, Size: 50}, host.cgroupProcesses(), name)
		assert.Equal(t, Refusals{Memory: 2, Processes: 3}, host.Refusals(), name)
	}
}

func TestAHostWithoutLimitsLacksNothing(t *testing.T) {
	unlimited := map[string]string{"proc/self/cgroup": "4:memory:/", cgroupRoot + "/memory/memory.limit_in_bytes": "9223372036854771712"}
	for _, files := range []map[string]string{nil, unlimited} {
		assert.False(t, hostWith(files).Memory().Below(1<<60))
		assert.Zero(t, hostWith(files).cgroupProcesses())
	}
}

func TestOnlyTheUsersOwnThreadsCountAgainstItsLimit(t *testing.T) {
	threads := func(uid uint32) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeDir, Sys: &syscall.Stat_t{Uid: uid, Nlink: 2 + 7}}
	}
	host := &Local{root: fstest.MapFS{
		"proc/loadavg": {Data: []byte("0.1 0.2 0.3 2/345 678\n")},
		"proc/1/task":  threads(0), "proc/20/task": threads(1000), "proc/21/task": threads(1000), "proc/self/task": threads(1000),
	}}
	assert.Equal(t, Supply{Free: 6, Size: 20}, host.userProcesses(1000, 20))
}

func TestAFolderIsMeasuredAndTriedWithoutATrace(t *testing.T) {
	host, dir := NewLocal(), t.TempDir()
	disk, err := host.Disk(dir)
	require.NoError(t, err)
	assert.LessOrEqual(t, disk.Bytes.Free, disk.Bytes.Size)
	require.NoError(t, host.TryWrite(dir, 100))
	require.NoError(t, os.Remove(dir), "it is empty")

	_, err = host.Disk(filepath.Join(dir, "gone"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
