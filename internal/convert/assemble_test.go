package convert

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/template"
)

func assemble(project Files, dags ...*DAG) (Files, *Report) {
	return Assemble(Translation{Dags: dags, Replaces: func(path string) bool { return strings.HasSuffix(path, ".job") }}, project)
}

func TestAnyTextArrivesAsItIs(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"a", "é", " ", "\t", "\n", "\r", "'", `"`, `\`, "$HOME", "`", "{", "{{", "}}", "{% if x %}", " #", ": ", "*", "~", "!", "-", "null", "010", "\u2028", "\x1b",
		"$", "$(", "~/", "/", ":~/",
	})
	literal := rapid.Custom(func(t *rapid.T) string { return strings.Join(rapid.SliceOfN(pieces, 0, 5).Draw(t, "pieces"), "") })
	rapid.Check(t, func(t *rapid.T) {
		before, value, after := literal.Draw(t, "before"), literal.Draw(t, "value"), literal.Draw(t, "after")
		middle := Literal(value)
		if rapid.Bool().Draw(t, "templated") {
			middle = Expression("params.p")
		}
		text := Concat(Literal(before), middle, Literal(after))
		files, report := assemble(nil, &DAG{Name: "d", Comment: before, Params: map[string]Param{"p": {Name: "p", Required: true}}, Tasks: []*Task{{
			ID: "t", Comment: after, Env: map[string]Text{"V": text, "CLASSPATH": text}, Cwd: text,
			Run: Command(Literal("printf"), Literal("[%s]"), text, Concat(Variable("V"), text)),
		}}})
		require.Empty(t, report.Errors)
		require.Empty(t, report.Notes)
		d := yaml.Parse("d.yaml", files["d.yaml"].Data, nil).Definitions[0].DAG
		scope := &dag.Scope{Params: dag.Values{"p": value}}
		rendered, err := template.Languages().Command(&d.Tasks[0].Commands[0], scope)
		require.NoError(t, err)
		env, err := template.Languages().Env(d, &d.Tasks[0], scope)
		require.NoError(t, err)
		cwd, err := template.Languages().Text(d.Tasks[0].Cwd, scope)
		require.NoError(t, err)
		assert.Equal(t, []string{env["V"], env["V"]}, []string{env["CLASSPATH"], cwd})
		shell := exec.Command("sh", "-c", rendered.Script)
		shell.Env = []string{"V=" + env["V"]}
		printed, err := shell.Output()
		require.NoError(t, err)
		want := before + value + after
		assert.Equal(t, "["+want+"]["+want+want+"]", string(printed), string(files["d.yaml"].Data))
	})
}

func TestAProgramIsNeverAWordOfTheShell(t *testing.T) {
	for program, want := range map[string]string{"cd": "env cd x", "time": "'time' x", "A=b": "'A=b' x", "./a b": "'./a b' x", "echo": "echo x"} {
		assert.Equal(t, want, Command(Literal(program), Literal("x")).Template())
	}
}

func TestWhatAllCommandsShareIsWrittenOnce(t *testing.T) {
	retry := Retry{Limit: 2}
	files, _ := assemble(nil, &DAG{Name: "d", Params: map[string]Param{"n": {Name: "n", Default: "010"}}, Tasks: []*Task{
		{ID: "a", Retry: retry, Env: map[string]Text{"LANG": Literal("C"), "N": Literal("1")}, Run: Literal("./a")},
		{ID: "b", Retry: retry, Env: map[string]Text{"LANG": Literal("C"), "N": Literal("2")}, Run: Literal("./b {{x}}")},
		{ID: "end"},
	}})
	assert.Equal(t, `params:
  n: '010'
env:
  LANG: C
defaults:
  retries: 2
  retry_delay: 0s
tasks:
  a:
    env:
      N: '1'
    run: ./a
  b:
    template: false
    env:
      N: '2'
    run: ./b {{x}}
  end: {}
`, string(files["d.yaml"].Data))
}

func TestADAGFileTakesNoNameOfTheProject(t *testing.T) {
	own := Files{"a.yaml": {Data: []byte("mine")}, "b.yaml/x": {}, "b.yml": {}, "jobs/a.job": {}, "lib/.x[1]/y": {}}
	tasks := []*Task{{ID: "t"}}
	files, report := assemble(own, &DAG{Name: "a", Tasks: tasks}, &DAG{Name: "b", Tasks: tasks}, &DAG{Name: "_pools", Tasks: tasks})
	assert.Equal(t, []Written{{"a.yml", 1}, {"b_2.yaml", 1}, {"_pools.yml", 1}}, report.Dags)
	assert.Equal(t, "mine", string(files["a.yaml"].Data))
	assert.Equal(t, []string{"jobs/a.job"}, report.Replaced)
	assert.True(t, files["jobs"].Mode.IsDir())
	assert.Equal(t, []string{".", `lib/.x\[1\]`}, yaml.Parse("a.yml", files["a.yml"].Data, nil).Definitions[0].DAG.Files)
}

func TestAnInvalidDAGGivesNoFiles(t *testing.T) {
	at := dag.Position{File: "a.job", Line: 1}
	files, report := assemble(Files{"x": {}}, &DAG{Name: "a", At: at, Tasks: []*Task{{ID: "t", If: "params.absent"}}})
	assert.Nil(t, files)
	assert.Empty(t, report.Copied)
	require.Len(t, report.Errors, 1)
	assert.Equal(t, at, report.Errors[0].Position)
}

func TestWriteKeepsModesAndOverwritesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "out")
	files := Files{"bin/run": {Data: []byte("1"), Mode: 0o775}, "key": {Mode: 0o400}, "empty": {Mode: folderMode}}
	require.NoError(t, Write(dir, files))
	for name, mode := range map[string]fs.FileMode{"bin/run": 0o775, "key": 0o400} {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode())
	}
	assert.DirExists(t, filepath.Join(dir, "empty"))
	assert.ErrorContains(t, Write(dir, Files{"other": {}}), "is not empty")
	assert.NoFileExists(t, filepath.Join(dir, "other"))
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	for _, bad := range []string{"a/b/c", "z/../../outside"} {
		parent := t.TempDir()
		require.Error(t, Write(filepath.Join(parent, "new", "out"), Files{"a/b": {Mode: 0o644}, bad: {}}))
		left, err := os.ReadDir(parent)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}
