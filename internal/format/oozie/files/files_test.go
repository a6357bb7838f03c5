package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func put(t *testing.T, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

// where is the local path of a Path, or else its URI, or else the error.
func where(resolved Path, err error) string {
	if err != nil {
		return err.Error()
	}
	if local, ok := resolved.Local(); ok {
		return local
	}
	return resolved.String()
}

func TestData(t *testing.T) {
	s := Resolver{Root: "/copy", NameNode: "hdfs://nn:8020", User: "ann", Mapping: map[string]string{
		"hdfs://nn:8020/data/": "/srv/data", "hdfs://nn:8020/data/hot": "/ssd", "/user": "/srv/homes", "s3a://bucket": "bucket", "file:///old": "/new",
	}}
	for uri, want := range map[string]string{
		"hdfs://nn:8020/data":           "/srv/data",
		"hdfs://nn:8020/data/a/":        "/srv/data/a",
		"hdfs://nn:8020//data//a":       "/srv/data/a",
		"hdfs://nn:8020/data/hot/a":     "/ssd/a",
		"hdfs://nn:8020/data/hotter":    "/srv/data/hotter",
		"hdfs://nn:8020/data/hot/../a":  "/srv/data/a",
		"hdfs://nn:8020/data/a%20b?#":   "/srv/data/a%20b?#",
		"hdfs://nn:8020/database":       "hdfs://nn:8020/database",
		"hdfs://other/data/a":           "hdfs://other/data/a",
		"hdfs:///data/a":                "/srv/data/a",
		"HDFS:/data/a":                  "/srv/data/a",
		"out/a":                         "/srv/homes/ann/out/a",
		"s3a://bucket/../../etc/passwd": "/copy/bucket/etc/passwd",
		"s3a://bucket2/a":               "s3a://bucket2/a",
		"file:///tmp/a/":                "/tmp/a",
		"file:/old/a":                   "/new/a",
	} {
		assert.Equal(t, want, where(s.DataPath(uri)), uri)
	}
	for uri, reason := range map[string]string{
		"/data/../etc": "leaves its mapped folder", "file:///old/../etc": "leaves its mapped folder", " ": "is empty", "/a\nb": "line break",
		"hcat://h/db/t/k=v": "HCatalog", "file://data/a": "three slashes",
	} {
		assert.Contains(t, where(s.DataPath(uri)), reason, uri)
		_, isLocal := s.Local(uri)
		assert.False(t, isLocal, uri)
	}
	assert.Equal(t, "/srv/data/a", where(s.DataPath(" /data/a\n")))
	assert.Contains(t, where(Resolver{}.DataPath("out")), "is relative")
	assert.Equal(t, "hdfs:///a", where(Resolver{}.DataPath("/a")))
	assert.Equal(t, "/a", where(Resolver{NameNode: "file:///"}.DataPath("/a")))
	assert.Equal(t, "hdfs://nn:1/a", where(Resolver{NameNode: "nn:1"}.DataPath("/a")))
	assert.Equal(t, "hdfs://app/a", where(Resolver{AppURI: "hdfs://app/wf"}.DataPath("/a")))
}

func TestShipped(t *testing.T) {
	root := t.TempDir()
	put(t, root+"/wf/run.sh", "")
	put(t, root+"/common/site.xml", "")
	s := Resolver{Root: root, AppDir: "wf", AppURI: "hdfs://nn/apps/etl/wf/", NameNode: "hdfs://data", Mapping: map[string]string{"hdfs://nn/apps": "/srv/apps"}}
	for reference, want := range map[string]string{
		"run.sh":                             root + "/wf/run.sh",
		"absent.sh":                          root + "/wf/absent.sh",
		"../common/site.xml":                 root + "/common/site.xml",
		"hdfs://nn/apps/etl/wf/run.sh":       root + "/wf/run.sh",
		"hdfs://nn/apps/etl/common/site.xml": root + "/common/site.xml",
		"/apps/etl/wf/../common/site.xml":    root + "/common/site.xml",
		"hdfs://nn/apps/etl/wf/big.jar":      "/srv/apps/etl/wf/big.jar",
		"../../other/a":                      "/srv/apps/other/a",
		"/share/a":                           "hdfs://nn/share/a",
		"hdfs://data/apps/etl/wf/run.sh":     "hdfs://data/apps/etl/wf/run.sh",
	} {
		assert.Equal(t, want, where(s.ShippedPath(reference)), reference)
	}
	assert.Equal(t, "/srv/apps/etl/wf/run.sh", where(s.DataPath("hdfs://nn/apps/etl/wf/run.sh")), "data is never in the copy")
	assert.Equal(t, root+"/wf/big.jar", where(s.ExpectedPath("hdfs://nn/apps/etl/wf/big.jar")))
	s.AppURI = ""
	assert.Contains(t, where(s.ShippedPath("../../a")), "out of the project")
}

// cluster answers as Hadoop's client does, by the last part of each path.
const cluster = `echo 'WARN util.NativeCodeLoader: Unable to load native-hadoop library' >&2
echo 'INFO a line of the log'
status=0 options=
for arg; do
  entry() { echo "$1rwxr-x---+  3 ann Domain Users $2 2026-01-02 03:04 $3"; }
  case "$options:$arg" in
  *:dfs|*:%o) ;;
  *:-*) options="$options$arg";;
  */down) echo 'ls: Call From worker to nn:8020 failed on connection exception' >&2; status=1;;
  */denied) echo 'ls: Permission denied: user=ann' >&2; status=1;;
  */crash) exit 1;;
  */silent) ;;
  */absent*) printf 'ls: ` + "`" + `%s'"'"': No such file or directory\n' "$arg" >&2; status=1;;
  -ls-d-C:*) printf '%s\n' "$arg";;
  -stat:*) echo 268435456;;
  -ls:*/dir) echo 'Found 3 items'; entry - 5 "$arg/a b"; entry - 7 "$arg/c"; entry d 0 "$arg/d";;
  */dir) entry d 0 "$arg";;
  *) entry - 42 "$arg";;
  esac
done
exit $status`

func TestExists(t *testing.T) {
	hdfs, dir := testenv.StandIn(t, "hdfs", cluster), t.TempDir()
	put(t, dir+"/file", "")
	s := Resolver{Mapping: map[string]string{"hdfs://nn/local": dir}}

	found, err := s.Exists(t.Context(), []string{"hdfs://nn/local/file", "hdfs://nn/local/f*", "hdfs://nn/local/file/below"})
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false, false}, found)
	assert.Empty(t, hdfs.Calls())

	found, err = s.Exists(t.Context(), []string{"hdfs://nn/absent*", "hdfs://nn/b/", "file://" + dir, "s3a://bucket/a", "hdfs://nn/b"})
	require.NoError(t, err)
	assert.Equal(t, []bool{false, true, true, true, true}, found)
	assert.Equal(t, []string{`dfs|-ls|-d|-C|hdfs://nn/absent\*|hdfs://nn/b|s3a://bucket/a`}, hdfs.Lines())

	for name, reason := range map[string]string{"down": "connection exception", "denied": "Permission denied", "crash": "answered for 1 of 2", "silent": "answered for 1 of 2"} {
		for _, missing := range []string{"hdfs://a/absent", "hdfs://z/absent"} {
			_, err := s.Exists(t.Context(), []string{missing, "hdfs://nn/" + name})
			if assert.Error(t, err, name); name != "crash" {
				assert.ErrorContains(t, err, reason)
			}
		}
	}
}

func TestFunctions(t *testing.T) {
	testenv.StandIn(t, "hdfs", cluster)
	dir := filepath.Join(t.TempDir(), "odd[name")
	for name, content := range map[string]string{"dir/a": "12345", "dir/.b": "1234567", "dir/deep/c": "123"} {
		put(t, filepath.Join(dir, name), content)
	}
	env := &el.Env{Functions: Resolver{NameNode: "hdfs://nn", Mapping: map[string]string{"/local": dir}}.Functions(t.Context())}
	for uri, want := range map[string]string{
		"/local/dir/": "true true 0 0 12", "/local/dir/a": "true false 5 134217728 -1", "/local/absent": "false false -1 -1 -1",
		"/local/d?r/*b": "true false -1 -1 -1", "/local/*/*/c": "true false -1 -1 -1", "/local/dir/{x,a}": "true false -1 -1 -1",
		"/local/**/c": "false false -1 -1 -1", "/local/dir/a/*": "false false -1 -1 -1", "/local/absent/*": "false false -1 -1 -1",
		"/dir": "true true 0 0 12", "/file": "true false 42 268435456 -1", "/absent": "false false -1 -1 -1",
	} {
		env.Variable = func(string) (el.Value, bool) { return uri, true }
		got, err := el.Evaluate("${fs:exists(p)} ${fs:isDir(p)} ${fs:fileSize(p)} ${fs:blockSize(p)} ${fs:dirSize(p)}", env)
		assert.NoError(t, err, uri)
		assert.Equal(t, want, got, uri)
	}
	_, err := el.Evaluate("${fs:exists('/down')}", env)
	assert.ErrorContains(t, err, "connection exception")
	_, err = el.Evaluate("${fs:exists('/local/{..,x}/*')}", env)
	assert.ErrorIs(t, err, fs.ErrInvalid, "a glob cannot leave its mapped folder")
	_, err = el.Evaluate("${fs:dirSize('/denied')}", env)
	assert.ErrorIs(t, err, fs.ErrPermission)
}

// The guard is asked directly, so that a bug in it can delete nothing.
func TestExpendable(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir+"/home")
	s := Resolver{Mapping: map[string]string{"hdfs://mapped": dir + "/hdfs", "hdfs://nn/data/home": dir + "/home"}}
	for uri, expendable := range map[string]bool{
		"hdfs://nn": false, "hdfs://nn/": false, "hdfs://nn/data/": false, "hdfs://nn/user/ann/": false, "hdfs://nn/data/out/..": false,
		"file:///": false, "file:///data": false, "hdfs://nn/data/home": false, "hdfs://mapped/": false, "hdfs://mapped/user/ann": false,
		"hdfs://nn/data/out/": true, "hdfs://nn//user/ann//out": true, "hdfs://mapped/out/": true, "file://" + dir + "/out/": true,
	} {
		resolved, err := s.DataPath(uri)
		require.NoError(t, err)
		assert.Equal(t, expendable, resolved.CheckExpendable() == nil, uri)
	}
}
