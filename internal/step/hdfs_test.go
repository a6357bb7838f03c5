package step

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// standInHDFS puts a client on PATH that records its arguments, and answers by the last of them.
func standInHDFS(t *testing.T) (calls string) {
	t.Helper()
	program := put(t, filepath.Join(t.TempDir(), "hdfs"), `#!/bin/sh
(IFS='|'; printf '%s\n' "$*") >> "$0.calls"
echo 'WARN util.NativeCodeLoader: Unable to load native-hadoop library' >&2
for last; do :; done
case "$2 $3" in
'-ls -R') read -r size < "$0.size"; echo "-rw-r--r--   3 etl etl   $size 2020-01-01 00:00 hdfs://nn/day/part-0"; exit;;
-checksum*) [ -e "$0.closed" ] && exit; echo 'checksum: Fail to get checksum, since file /day/part-0 is under construction.' >&2; exit 1;;
esac
case "$last" in
*/day | */b.csv) echo "$last";;
*denied) echo "${2#-}: Permission denied: user=etl" >&2; echo 'INFO shutting down' >&2; exit 1;;
*down) echo 'ls: Call From worker to nn:8020 failed on connection exception' >&2; exit 1;;
*/in/'*.csv') printf 'INFO a log line\nhdfs://nn/in/b.csv\nhdfs://nn/in/a b.csv\n';;
*/in/'r\[1\]') echo 'hdfs://nn/in/r[1]';;
*/in/*) echo "ls: '$last': No such file or directory" >&2; exit 1;;
esac
`)
	require.NoError(t, os.Chmod(program, 0o755))
	t.Setenv("PATH", filepath.Dir(program))
	return program + ".calls"
}

func TestHDFSOperations(t *testing.T) {
	calls, dir := standInHDFS(t), t.TempDir()
	change(t,
		object{"delete": `hdfs://nn/out/a \*`},
		object{"touch": "hdfs:///out/_SUCCESS"},
		object{"chmod": object{"path": "hdfs://nn/out/a", "mode": "0750", "recursive": "true"}},
		move("hdfs://nn/tmp/a", "hdfs://nn/out/a"),
		move(dir+"/a b", "hdfs://nn/out/"),
		move("hdfs://nn/out/a", dir+"/new/a"),
		move("hdfs://nn/out/b", "hdfs://other/out/b"),
	).succeeded(t)
	assert.Equal(t, `dfs|-rm|-r|-f|hdfs://nn/out/a \*
dfs|-mkdir|-p|hdfs:///out
dfs|-touchz|hdfs:///out/_SUCCESS
dfs|-chmod|-R|750|hdfs://nn/out/a
dfs|-mkdir|-p|hdfs://nn/out
dfs|-mv|hdfs://nn/tmp/a|hdfs://nn/out/a
dfs|-mkdir|-p|hdfs://nn/out
dfs|-moveFromLocal|file://`+dir+`/a%20b|hdfs://nn/out/
dfs|-get|hdfs://nn/out/a|file://`+dir+`/new/a
dfs|-rm|-r|-f|hdfs://nn/out/a
dfs|-mkdir|-p|hdfs://other/out
dfs|-cp|hdfs://nn/out/b|hdfs://other/out/b
dfs|-rm|-r|-f|hdfs://nn/out/b
`, contentOf(t, calls))

	change(t, move("hdfs://nn/out/c", "hdfs://other/denied")).ended(t, Failed, "cp: Permission denied")
	assert.NotContains(t, contentOf(t, calls), "-f|hdfs://nn/out/c")
}

func TestHDFSGlobs(t *testing.T) {
	calls := standInHDFS(t)
	const glob, matches = "hdfs://nn/in/*.csv", "hdfs://nn/in/a b.csv|hdfs://nn/in/b.csv"
	change(t,
		object{"delete": list{glob, "hdfs://nn/in/*.none"}}, object{"touch": glob},
		object{"chmod": object{"path": glob, "mode": "640"}}, move(glob, "hdfs://nn/out/"),
	).succeeded(t)
	for _, call := range []string{"-rm|-r|-f|" + matches, "-touch|-c|" + matches, "-chmod|640|" + matches, "-mv|" + matches + "|hdfs://nn/out/"} {
		assert.Contains(t, contentOf(t, calls), "dfs|"+call+"\n")
	}
	change(t, move(glob, "hdfs://nn/in/file")).ended(t, Failed, "is no folder")
	change(t, object{"delete": "hdfs://nn/in/*down"}).ended(t, Failed, "connection exception")
	change(t, object{"delete": "hdfs://nn/in/**/*.csv"}).ended(t, Failed, "Hadoop reads as *")
}

func TestAFolderOnHDFSMustSettle(t *testing.T) {
	program := strings.TrimSuffix(standInHDFS(t), ".calls")
	const day = "hdfs://nn/day"
	put(t, program+".size", "1\n")
	check := checkAfter(t, 0, outcome{}, day)
	put(t, program+".size", "2\n")
	check = checkAfter(t, time.Hour, check, day)
	check.ended(t, NotYet, "waiting until hdfs://nn/day/part-0 has been unchanged for 1h")
	check = checkAfter(t, time.Hour, check, day)
	check.ended(t, NotYet, "waiting until the writer of hdfs://nn/day/part-0 has closed it")
	put(t, program+".closed", "")
	checkAfter(t, 0, check, day).succeeded(t)
}

func TestHDFSSensor(t *testing.T) {
	standInHDFS(t)
	wait := func(path string) outcome {
		return sensor(t, dag.FileStep, object{"path": "hdfs://nn" + path, "settle": "0s"})
	}
	assert.Equal(t, list{"hdfs://nn/in/a b.csv", "hdfs://nn/in/b.csv"}, wait("/in/*.csv").succeeded(t)["files"])
	assert.Equal(t, "hdfs://nn/in/r[1]", wait("/in/r[1]").succeeded(t)["path"])
	wait("/in/_SUCCESS").ended(t, NotYet, "hdfs://nn/in/_SUCCESS does not exist")
	wait("/down").ended(t, NotYet, "connection exception")
	wait("/denied").ended(t, Failed, "Permission denied")
}
