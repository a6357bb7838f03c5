package action

import (
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func fsOf(operations string) string {
	return `<fs><name-node>hdfs://nn</name-node>` + operations + `</fs>`
}

// withData makes files that hold their own names.
func withData(t *testing.T, names ...string) *app {
	t.Helper()
	a := newApp(t)
	for _, name := range names {
		put(t, a.data+"/"+name, name)
	}
	return a
}

func (a *app) stat(name string) fs.FileInfo {
	info, err := os.Stat(a.data + "/" + name)
	require.NoError(a, err)
	return info
}

func TestFS(t *testing.T) {
	a := withData(t, "old/a", "in/a.csv", "in/.b.csv", "in/c.txt", "tmp/part", "file")
	a.succeeds(fsOf(`<delete path="hdfs://nn/old/"/><delete path="/absent/*" skip-trash="false"/><mkdir path="/out/all/"/><mkdir path="/out"/><mkdir path="/file"/>
		<move source="/in/*.csv" target="/out/all"/><move source="hdfs://nn/tmp/" target="hdfs://nn/out/day"/><move source="/in/c.txt" target="/in"/>
		<touchz path="/new/_SUCCESS"/><touchz path="/new/_SUCCESS"/><setrep path="/file" replication-factor="2"/>`))
	var left []string
	require.NoError(t, fs.WalkDir(os.DirFS(a.data), ".", func(path string, _ fs.DirEntry, err error) error {
		left = append(left, path)
		return err
	}))
	assert.Equal(t, []string{".", "file", "in", "in/c.txt", "new", "new/_SUCCESS", "out", "out/all", "out/all/.b.csv", "out/all/a.csv", "out/day", "out/day/part"}, left)
	assert.Contains(t, a.log.String(), "fs move '/in/*.csv' /out/all")
}

func TestDeleteTakesALinkAndNotItsTarget(t *testing.T) {
	a := withData(t, "kept/file", "out/file")
	require.NoError(t, os.Symlink(a.data+"/kept", a.data+"/out/link"))
	require.NoError(t, os.Symlink("absent", a.data+"/out/broken"))
	a.succeeds(fsOf(`<delete path="/out/*"/>`))
	left, err := os.ReadDir(a.data + "/out")
	require.NoError(t, err)
	assert.Empty(t, left)
	assert.FileExists(t, a.data+"/kept/file")
}

func TestTheReachOfChmodAndChgrp(t *testing.T) {
	names := []string{"d/top", "d/top/sub", "d/top/sub/file"}
	for rest, reached := range map[string]int{`dir-files="false">`: 1, `dir-files="false"><recursive/>`: 1, `>`: 2, `><recursive/>`: 3} {
		t.Run("chmod "+rest, func(t *testing.T) {
			a := withData(t, names[2], "outside")
			require.NoError(t, os.Symlink(a.data+"/outside", a.data+"/d/top/link"))
			a.succeeds(fsOf(`<chmod path="/d/t*" permissions="710" ` + rest + `</chmod>`))
			for i, name := range append(names, "outside") {
				assert.Equal(t, i < reached, a.stat(name).Mode().Perm() == 0o710, name)
			}
		})
		t.Run("chgrp "+rest, func(t *testing.T) {
			a, group := withData(t, names[2]), otherGroup(t)
			a.succeeds(fsOf(`<chgrp path="/d/t*" group="` + group.Name + `" ` + rest + `</chgrp>`))
			for i, name := range names {
				assert.Equal(t, i < reached, strconv.Itoa(int(a.stat(name).Sys().(*syscall.Stat_t).Gid)) == group.Gid, name)
			}
		})
	}
	a := withData(t, "d/file")
	a.succeeds(fsOf(`<chmod path="/d" permissions="-rwxr-x--t" dir-files="false"/>`))
	assert.Equal(t, fs.ModeDir|fs.ModeSticky|0o751, a.stat("d").Mode())
}

func otherGroup(t *testing.T) *user.Group {
	t.Helper()
	ids, _ := os.Getgroups()
	if os.Geteuid() == 0 {
		ids = []int{1}
	}
	for _, id := range ids {
		if group, err := user.LookupGroupId(strconv.Itoa(id)); err == nil && id != os.Getegid() {
			return group
		}
	}
	t.Skip("the user has only one group")
	return nil
}

func TestFSFailures(t *testing.T) {
	a := withData(t, "d/a", "d/b", "e/a", "user/ann/file")
	a.fails(`<fs><mkdir path="/d/new"/></fs>`, "FS001", "has no scheme")
	for _, c := range []struct {
		operation string
		code      job.ErrorCode
		reason    string
	}{
		{`<mkdir path="d/new"/>`, "FS011", "is relative"},
		{`<mkdir path="/d/a/below"/>`, "FS004", "not a directory"},
		{`<delete path="/user/*/"/>`, "FS005", "is a home folder"},
		{`<delete path="/"/>`, "FS005", "is the root"},
		{`<move source="/d/x*" target="/e"/>`, "FS006", "nothing matches"},
		{`<move source="/d/a" target="hdfs://far/e"/>`, "FS007", "another file system"},
		{`<move source="/d/a" target="/d/b"/>`, "FS008", "hdfs://nn/d/b exists"},
		{`<move source="/d/*" target="/e"/>`, "FS008", "hdfs://nn/e/a exists"},
		{`<move source="/d/a" target="/absent/a"/>`, "FS008", "does not exist"},
		{`<move source="/d" target="/d/below"/>`, "FS008", "into itself"},
		{`<move source="/user/ann" target="/e"/>`, "FS008", "is a home folder"},
		{`<move source="/d/*" target="/absent"/>`, "FS012", "2 paths match"},
		{`<chmod path="/absent" permissions="755"/>`, "FS009", "<chmod>: nothing matches"},
		{`<chgrp path="/absent" group="g"/>`, "FS009", "<chgrp>: nothing matches"},
		{`<chmod path="/d" permissions="0755"/>`, "FS010", "write it as 750"},
		{`<chmod path="/d" permissions="rwxr-xr-x"/>`, "FS010", "write it as 750"},
		{`<chgrp path="/d" group="no-such-group"/>`, "JA009", "unknown group"},
		{`<touchz path="/d"/>`, "Exception", "delete it first"},
		{`<touchz path="/d/a"/>`, "Exception", "delete it first"},
		{`<setrep path="/d/a" replication-factor="0"/>`, "JA009", "give a whole number"},
	} {
		a.fails(fsOf(`<mkdir path="/before"/>`+c.operation+`<mkdir path="/after"/>`), c.code, c.reason)
	}
	assert.DirExists(t, a.data+"/before")
	assert.NoDirExists(t, a.data+"/after")
	for _, name := range []string{"d/a", "d/b", "e/a", "user/ann/file"} {
		assert.Equal(t, name, contentOf(t, a.data+"/"+name))
	}
}

func TestFSOnACluster(t *testing.T) {
	const script = `entry() { echo "$1rwxr-xr-x   - ann ann 0 2026-01-02 03:04 hdfs://far:8020$2"; }
case "$*" in
*denied*) echo "${2#-}: Permission denied: user=ann" >&2; exit 1;;
*-ls*/down) echo 'ls: Call From worker to far:8020 failed on connection exception' >&2; exit 1;;
*-ls*/new) echo "ls: 'new': No such file or directory" >&2; exit 1;;
*-ls*/d/'*') entry - '/d/a b'; entry - '/d/c[1]';;
*-ls*/file) entry - /d/file;;
*'-ls -d '*) entry d "${4#hdfs://far}";;
*-ls*) entry - "${3#hdfs://far}/child";;
esac`
	for operation, last := range map[string]string{
		`<delete path="/d/*"/>`:                                   `-rm|-r|-f|-skipTrash|hdfs://far/d/a b|hdfs://far/d/c\[1\]`,
		`<delete path="/d/e/" skip-trash="false"/>`:               "-rm|-r|-f|hdfs://far/d/e",
		`<delete path="/d/new"/>`:                                 "-ls|-d|hdfs://far/d/new",
		`<mkdir path="s3a://bucket/new"/>`:                        "-mkdir|-p|s3a://bucket/new",
		`<touchz path="/d/new"/>`:                                 "-touchz|hdfs://far/d/new",
		`<move source="/d/file" target="/e"/>`:                    "-mv|hdfs://far/d/file|hdfs://far/e/file",
		`<move source="/d/file" target="/e/new"/>`:                "-mv|hdfs://far/d/file|hdfs://far/e/new",
		`<chmod path="/d/e" permissions="-rwxr-x---"/>`:           "-chmod|750|hdfs://far/d/e/child|hdfs://far/d/e",
		`<chgrp path="/d/e" group="etl"><recursive/></chgrp>`:     "-chgrp|-R|etl|hdfs://far/d/e",
		`<setrep path="/d/file" replication-factor="2"></setrep>`: "-setrep|2|hdfs://far/d/file",
	} {
		a, hdfs := newApp(t), testenv.StandIn(t, "hdfs", script)
		a.Global = parse(t, `<global><name-node>hdfs://far</name-node></global>`)
		a.succeeds(`<fs>` + operation + `</fs>`)
		assert.Equal(t, "dfs|"+last, hdfs.Lines()[len(hdfs.Lines())-1])
	}
	a := newApp(t)
	a.fails(`<fs><mkdir path="hdfs://far/denied"/></fs>`, "FS014", "Permission denied")
	a.fails(`<fs><delete path="hdfs://far/d/down"/></fs>`, "FS005", "connection exception")
	a.fails(`<fs><delete path="hdfs://far/d/"/></fs>`, "FS005", "directly in it")
}
