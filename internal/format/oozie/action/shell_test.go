package action

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

// script runs text as a shipped script that has neither #! nor an execute bit.
func (a *app) script(text, elements string) string {
	a.put("bin/run.sh", text)
	return `<shell><exec>run.sh</exec><file>bin/run.sh#run.sh</file>` + elements + `</shell>`
}

func TestShell(t *testing.T) {
	a := newApp(t)
	program := testenv.StandIn(t, "program", "")
	assert.Empty(t, a.succeeds(`<shell><exec>/elsewhere/program</exec><argument>a b</argument><argument>*</argument><env-var>A=b=$HOME</env-var></shell>`))
	call := program.Calls()[0]
	assert.Equal(t, []string{"a b", "*"}, call.Args)
	assert.Equal(t, "b=$HOME", call.Env["A"])
	assert.NotContains(t, call.Dir, a.Files.Root)
	assert.NoDirExists(t, call.Dir)
	assert.Contains(t, a.log.String(), program.Path+" 'a b' '*'")

	a.put("bin/unshipped.sh", "#!/bin/sh\necho from=application")
	assert.Equal(t, dag.Values{"from": "application"}, a.succeeds(`<shell><exec>bin/unshipped.sh</exec><capture-output/></shell>`))
	put(t, a.data+"/installed", "#!/bin/sh\necho from=host")
	require.NoError(t, os.Chmod(a.data+"/installed", 0o755))
	assert.Equal(t, dag.Values{"from": "host"}, a.succeeds(`<shell><exec>`+a.data+`/installed</exec><capture-output/></shell>`))

	var exit *exec.ExitError
	_, err := a.run(a.script("exit 7", ""))
	require.ErrorAs(t, err, &exit)
	assert.Equal(t, 7, exit.ExitCode())
	a.fails(a.script("exit 7", ""), "1", "<shell>")
	a.fails(`<shell><exec>no-such-program</exec></shell>`, "JA018", `<exec>: there is no program "no-such-program"`)
	a.fails(`<shell><exec/></shell>`, "JA018", "the program is empty")
	a.fails(a.script("", `<env-var>A</env-var>`), "JA010", "write NAME=VALUE")
}

func TestCapture(t *testing.T) {
	a := newApp(t)
	assert.Equal(t, dag.Values{"a": "2", "b": "x y", "c": "007", "d": "é"},
		a.succeeds(a.script(`printf 'a=1\na=2\nb : x y\nc 007\nd=\\u00e9'; echo e=1 >&2`, `<capture-output/>`)))
	assert.Contains(t, a.log.String(), "b : x y")
	assert.Len(t, a.succeeds(a.script(`printf 'k=%02046d' 0`, `<capture-output/>`))["k"], 2046)
	a.fails(a.script(`printf 'k=%02047d' 0`, `<capture-output/>`), "JA018", "longer than 2048 bytes")
	assert.Len(t, a.succeeds(a.script(`printf 'k=%0100000d' 0`, configuration("oozie.action.max.output.data=200000")+`<capture-output/>`))["k"], 100000)
	a.fails(a.script("", configuration("oozie.action.max.output.data=lots")+`<capture-output/>`), "JA018", "give a number of bytes")
	outputs, err := a.run(a.script("echo a=1; false", `<capture-output/>`))
	assert.Error(t, err)
	assert.Empty(t, outputs)
}

func TestShippedFiles(t *testing.T) {
	a := newApp(t)
	hdfs := testenv.StandIn(t, "hdfs", `case "$*" in
*absent*) echo "get: 'absent': No such file or directory" >&2; exit 1;;
*-ls*) for name in far.jar both.jar; do echo "-rw-r--r--   3 ann ann 3 2026-01-02 03:04 $3/$name"; done;;
*) shift 2; for last; do :; done; for path; do [ "$path" = "$last" ] || echo far > "${last#file://}/${path##*/}"; done;;
esac`)
	for name, content := range map[string]string{
		"a.txt": "a", "conf/b.txt": "b", "lib/both.jar": "lib", "lib/helper": "#!/bin/sh\necho helped", "lib/a.txt": "lib", "lib/deep/x": "", "../common/c": "c",
	} {
		a.put(name, content)
	}
	put(t, a.data+"/share/mapped.jar", "mapped")
	a.Properties["oozie.libpath"] = "/share, hdfs://far/share/,/nothing"
	assert.Equal(t, dag.Values{
		"names": "a.txt alias both.jar c conf far.jar helper mapped.jar remote run.sh", "contents": "abbclibmappedfar far", "helper": "helped",
	}, a.succeeds(a.script(`echo names=$(LC_ALL=C ls); echo contents=$(cat a.txt alias conf/b.txt c both.jar mapped.jar far.jar remote); echo helper=$(helper); echo changed > a.txt`,
		`<file>a.txt, conf/b.txt#alias</file><file>conf/</file><file>hdfs://nn/apps/common/c</file><file>hdfs://far/x/y#remote</file><file>./a.txt</file><capture-output/>`)))
	assert.Equal(t, "a", contentOf(t, a.dir+"/a.txt"))
	assert.Len(t, hdfs.Calls(), 3)

	put(t, a.data+"/out/part", "")
	const prepare = `<prepare><delete path="hdfs://nn/out"/></prepare>`
	a.fails(a.script("", prepare+`<file>absent</file>`), "JA008", "<file> absent")
	a.fails(a.script("", prepare+`<file>hdfs://far/absent</file>`), "JA008", "<file> absent")
	a.fails(a.script("", prepare+`<file>a.txt#../a</file>`), "JA009", "no / in NAME")
	a.fails(a.script("", prepare+`<file>a.txt#run.sh</file>`), "JA009", "is also called run.sh")
	assert.FileExists(t, a.data+"/out/part", "a faulty action prepares nothing")

	t.Setenv("TIDEWAY_TOOLS", "hdfs="+a.data+"/absent")
	a.succeeds(a.script("", ""))
	assert.Contains(t, a.log.String(), "the library folder hdfs://far/share/ is left out")
}

// tarOf takes NAME for a file, NAME>TARGET for a symbolic link and NAME=TARGET for a hard one.
func tarOf(t *testing.T, entries ...string) string {
	t.Helper()
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for _, entry := range entries {
		header, text := tar.Header{Name: entry, Mode: 0o400}, ""
		if name, target, found := strings.Cut(entry, ">"); found {
			header = tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
		} else if name, target, found := strings.Cut(entry, "="); found {
			header = tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
		} else if !strings.HasSuffix(entry, "/") {
			text = "echo ran=$0"
		}
		header.Size = int64(len(text))
		require.NoError(t, archive.WriteHeader(&header))
		_, _ = io.WriteString(archive, text)
	}
	require.NoError(t, archive.Close())
	return content.String()
}

func zipOf(t *testing.T, name string) string {
	t.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	file, err := archive.Create(name)
	require.NoError(t, err)
	_, _ = io.WriteString(file, "echo ran=$0")
	require.NoError(t, archive.Close())
	return content.String()
}

func TestArchives(t *testing.T) {
	a := newApp(t)
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(writer, tarOf(t, "./", "./real", "bin/tideway-job>../real"))
	require.NoError(t, writer.Close())
	for name, content := range map[string]string{
		"a.zip": zipOf(t, "bin/tideway-job"), "a.jar": zipOf(t, "bin/tideway-job"), "a.tar": tarOf(t, "real", "bin/tideway-job=real"),
		"a.tgz": zipped.String(), "a.TAR.GZ": zipped.String(),
	} {
		a.put(name, content)
		assert.Contains(t, a.succeeds(`<shell><exec>env/bin/tideway-job</exec><archive>` + name + `#env</archive><capture-output/></shell>`)["ran"], "/env/bin/tideway-job")
	}
	a.succeeds(a.script("test -x a.zip/bin/tideway-job", `<archive>a.zip</archive>`))

	put(t, a.data+"/kept", "kept")
	for name, content := range map[string]string{
		"up.zip": zipOf(t, "../escaped"), "absolute.tar": tarOf(t, a.data+"/escaped"), "link.tar": tarOf(t, "out>"+a.data, "out/escaped"),
		"over.tar": tarOf(t, "f>"+a.data+"/kept", "f"), "hard.tar": tarOf(t, "f="+a.data+"/kept", "f"), "broken.zip": "text",
	} {
		a.put(name, content)
		a.fails(a.script("", `<archive>`+name+`</archive>`), "JA009", "<archive> "+name+": it cannot be unpacked")
	}
	assert.NoFileExists(t, a.data+"/escaped")
	assert.Equal(t, "kept", contentOf(t, a.data+"/kept"))
}

func TestPrepare(t *testing.T) {
	a := newApp(t)
	for _, name := range []string{"out/day=1/part", "out/day=2/part", "out/kept", "user/ann/tmp/part"} {
		put(t, a.data+"/"+name, "")
	}
	assert.Equal(t, dag.Values{"seen": "kept new"}, a.succeeds(a.script(`echo seen=$(ls "$DATA/out")`, `<env-var>DATA=`+a.data+`</env-var><capture-output/>
		<prepare><delete path="hdfs://nn/out/day=*/"/><delete path="/absent/x"/><delete path="tmp"/><mkdir path="/out/new"/></prepare>`)))
	assert.NoDirExists(t, a.data+"/user/ann/tmp")

	a.fails(a.script("echo started", `<prepare><delete path="hcat://host/db/table/day=1"/></prepare>`), "JA018", "<prepare>: <delete>: hcat://host/db/table/day=1 names a partition")
	a.fails(a.script("echo started", `<prepare><mkdir path="/out/kept/below"/></prepare>`), "JA018", "not a directory")
	assert.NotContains(t, a.log.String(), "started")
}

func TestJava(t *testing.T) {
	compiler, err := exec.LookPath("javac")
	if err != nil {
		t.Skip("there is no JDK on PATH")
	}
	a := newApp(t)
	testenv.StandIn(t, "hadoop", "echo /opt/hadoop/conf")
	put(t, a.data+"/Main.java", `public class Main {
	public static void main(String[] args) throws Exception {
		if (args[0].equals("throw")) throw new IllegalStateException("no rows");
		if (args.length > 1) System.exit(Integer.parseInt(args[1]));
		java.util.Properties found = new java.util.Properties();
		found.put("seen", args[0] + "|" + System.getProperty("greeting") + "|" + new java.io.File(System.getProperty("oozie.action.conf.xml")).exists());
		System.out.println("not=captured");
		found.store(new java.io.FileOutputStream(System.getProperty("oozie.action.output.properties")), "");
	}
}`)
	output, err := exec.CommandContext(t.Context(), compiler, a.data+"/Main.java").CombinedOutput()
	require.NoError(t, err, string(output))
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	require.NoError(t, archive.AddFS(os.DirFS(a.data)))
	require.NoError(t, archive.Close())
	a.put("lib/main.jar", jar.String())
	java := func(elements string) string {
		return `<java><main-class>Main</main-class>` + elements + `<capture-output/></java>`
	}

	assert.Equal(t, dag.Values{"seen": "a b|good day|true"}, a.succeeds(java(`<java-opts>-Xmx64m -Dgreeting="good day"</java-opts><arg>a b</arg>`)))
	assert.Contains(t, a.log.String(), ":/opt/hadoop/conf")
	assert.Empty(t, a.succeeds(java(`<java-opts/><arg>exit</arg><arg>0</arg>`)))
	a.fails(java(`<arg>throw</arg>`), "JA018", "java.lang.IllegalStateException: no rows")
	a.fails(java(`<arg>exit</arg><arg>1</arg>`), "1", "<java>")
	a.fails(java(`<arg>exit</arg><arg>-1</arg>`), "JA019", "<java>")
	a.fails(`<java><main-class>Absent</main-class></java>`, "JA018", "main class Absent")
}
