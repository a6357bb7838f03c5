package dagbag

import (
	"archive/zip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

func formats() []dag.Format {
	return []dag.Format{yaml.Format{}, azkaban.Format{Site: azkaban.DefaultSite()}}
}

const (
	noop     = "type=noop\n"
	oneFlow  = "nodes:\n- name: a\n  type: noop\n"
	version2 = "azkaban-flow-version: 2.0\n"
)

func after(job string) string { return noop + "dependencies=" + job + "\n" }

// zipOf returns a zip file whose contents are not compressed. The path of an executable ends in a star.
func zipOf(tb testing.TB, contents files) string {
	tb.Helper()
	var out strings.Builder
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		header := &zip.FileHeader{Name: strings.TrimSuffix(name, "*")}
		if header.Name != name {
			header.SetMode(0o755)
		}
		file, err := w.CreateHeader(header)
		require.NoError(tb, err)
		_, err = file.Write([]byte(contents[name]))
		require.NoError(tb, err)
	}
	require.NoError(tb, w.Close())
	return out.String()
}

func (r *rig) text(id models.DagID) string {
	r.t.Helper()
	versions, err := r.store.Versions.List(r.t.Context(), new(r.rows()[id]))
	require.NoError(r.t, err)
	require.Len(r.t, versions, 1)
	text, err := r.store.Files.Blob(r.t.Context(), versions[0].Source)
	require.NoError(r.t, err)
	return string(text)
}

func TestAProjectFolderIsOneSource(t *testing.T) {
	t.Parallel()
	dir := folderOf(t, files{
		"p/a.job": noop, "p/sub/daily.job": "dependencies=a", "p/sub/all.properties": noop, "p/.more/weekly.job": noop,
		"p/run.sh": "date", "p/.env": "a=1", "p/.git/stale.job": noop, "p/..data/x": "", "p/own.yaml": simple, "top.yaml": simple, "a.sh": "",
	})
	require.NoError(t, os.Chmod(filepath.Join(dir, "p/run.sh"), 0o755))
	r := start(t, storetest.SQLite(t), dir)
	assert.Empty(t, r.errors())
	assert.Equal(t, []models.DagID{"p.daily", "p.own", "p.weekly", "top"}, r.scheduled())
	daily := r.rows()["p.daily"]
	assert.Equal(t, "p", daily.File)
	assert.Equal(t, models.ProjectName("p"), daily.Project)
	assert.Equal(t, daily.Tree, r.rows()["p.weekly"].Tree)
	assert.Equal(t, []string{".env", ".more/weekly.job", "a.job", "own.yaml", "run.sh*", "sub/all.properties", "sub/daily.job"},
		slices.Sorted(maps.Keys(r.shipped("p.daily"))))
	assert.Equal(t, files{"a.sh": ""}, r.shipped("top"))
	assert.Equal(t, "# a.job\ntype=noop\n\n# sub/all.properties\ntype=noop\n\n# sub/daily.job\ndependencies=a\n", r.text("p.daily"))
	assert.False(t, r.after(scan.SettleTime), "an unchanged folder is not scanned")
}

func TestAnEditMakesNewVersionsOnlyOfItsFlows(t *testing.T) {
	t.Parallel()
	r := startWith(t, files{"p/a.job": noop, "p/b.job": noop, "p/run.sh": "1"})
	first := r.rows()
	r.edit(files{"p/a.job": noop + "retries=1"})
	second := r.rows()
	assert.NotEqual(t, first["p.a"].Version, second["p.a"].Version)
	assert.Equal(t, first["p.b"].Version, second["p.b"].Version)

	r.edit(files{"p/run.sh": "2"})
	assert.Equal(t, second["p.a"].Version, r.rows()["p.a"].Version)
	assert.Equal(t, "2", r.shipped("p.a")["run.sh"])

	r.edit(files{"p/c.job": after("a")})
	assert.Equal(t, []models.DagID{"p.b", "p.c"}, r.scheduled(), "a job that gains a dependent is no longer a flow")
}

func TestAProjectSettlesAsAWhole(t *testing.T) {
	t.Parallel()
	r := startWith(t, files{"other.yaml": simple})
	for _, arriving := range []files{{"p/c.job": after("b")}, {"p/a.job": noop}, {"p/b.job": after("a")}, {"p/run.sh": "date"}} {
		r.write(arriving)
		r.after(0)
		r.after(scan.SettleTime * 2 / 3)
		assert.Equal(t, []models.DagID{"other"}, r.scheduled())
		assert.Empty(t, r.errors())
	}
	r.after(scan.SettleTime)
	assert.Equal(t, []models.DagID{"other", "p.c"}, r.scheduled())
	assert.Contains(t, r.shipped("p.c"), "run.sh")
}

func TestABrokenProjectKeepsAllItsDags(t *testing.T) {
	t.Parallel()
	r := startWith(t, files{"p/a.job": noop, "p/sub/b.job": noop, "p/own.yaml": simple})
	good := r.rows()
	r.edit(files{"p/a.job": noop + "retries=1", "p/sub/b.job": after("nothing"), "p/own.yaml": "owner: me\n" + simple})
	for range 2 {
		assert.Contains(t, r.onlyError(), `p/sub/b.job:2: "b" depends on "nothing"`)
		assert.Equal(t, good["p.a"], r.rows()["p.a"])
		assert.Equal(t, good["p.b"], r.rows()["p.b"])
		r.restart()
		r.after(absenceTime)
	}
	assert.NotEqual(t, good["p.own"].Version, r.rows()["p.own"].Version, "a DAG file stands alone")

	faults, err := r.store.Dags.Errors(t.Context())
	require.NoError(t, err)
	assert.Equal(t, faults, ErrorsOf(faults, good["p.a"].File))
	assert.Empty(t, ErrorsOf(faults, good["p.own"].File))
	assert.Equal(t, "p", BrokenFile(faults, "p.new"))
	assert.Empty(t, BrokenFile(faults, "pq.new"))

	r.edit(files{"p/sub/b.job": noop})
	assert.Empty(t, r.errors())
	assert.NotEqual(t, good["p.a"].Version, r.rows()["p.a"].Version)
}

func TestARemovedProjectGoesMissingAfterAWhile(t *testing.T) {
	t.Parallel()
	r := startWith(t, files{"p/a.job": noop, "q.zip": zipOf(t, files{"a.job": noop}), "other.yaml": simple})
	r.remove("p", "q.zip")
	r.settle()
	assert.Equal(t, []models.DagID{"other", "p.a", "q.a"}, r.scheduled())
	r.after(absenceTime)
	assert.Equal(t, []models.DagID{"other"}, r.scheduled())
	r.edit(files{"p/a.job": noop})
	assert.Equal(t, []models.DagID{"other", "p.a"}, r.scheduled())
}

func TestAZipIsReadInPlace(t *testing.T) {
	t.Parallel()
	data := zipOf(t, files{"rows.csv": "1", "__MACOSX/a.job": ""})
	r := startWith(t, files{"top.yaml": simple, "data.zip": data, "p.zip": zipOf(t, files{
		"p/a.job": noop, "p/run.sh*": "date", `p\sub\b.job`: after("a"), "empty/": "", "__MACOSX/p/._a.job": "\x00", "__MACOSX/p/b.job": "",
	})})
	assert.Empty(t, r.errors())
	assert.Equal(t, []models.DagID{"p.b", "top"}, r.scheduled())
	assert.Equal(t, "p.zip", r.rows()["p.b"].File)
	assert.Equal(t, models.ProjectName("p"), r.rows()["p.b"].Project)
	assert.Equal(t, files{"p/a.job": noop, "p/run.sh*": "date", "p/sub/b.job": after("a"), "empty/": ""}, r.shipped("p.b"))
	assert.Equal(t, files{"data.zip": data}, r.shipped("top"), "a zip file without marks is an ordinary file")

	r.edit(files{"p.zip": zipOf(t, files{"c.job": noop, "one": "1", "two": "2"})})
	assert.Equal(t, []models.DagID{"p.c", "top"}, r.scheduled())
	assert.Equal(t, files{"c.job": noop, "one": "1", "two": "2"}, r.shipped("p.c"))
}

func TestABadZipKeepsTheLastGoodVersion(t *testing.T) {
	t.Parallel()
	sound := zipOf(t, files{"a.job": noop, "run.sh": "echo new"})
	for want, content := range map[string]string{
		"p.zip:0: it is not a whole zip file":                  sound[:len(sound)/2],
		`p.zip:0: the entry "run.sh": it cannot be unpacked`:   strings.Replace(sound, "echo new", "echo bad", 1),
		`p.zip:0: the entry "../run.sh": the path leads out`:   zipOf(t, files{"a.job": noop, "../run.sh": ""}),
		`p.zip/sub/b.job:2: "b" depends on "nothing", which i`: zipOf(t, files{"a.job": noop, "sub/b.job": after("nothing")}),
	} {
		r := startWith(t, files{"p.zip": zipOf(t, files{"a.job": noop, "run.sh": "echo old"})})
		good := r.rows()
		r.write(files{"p.zip": content})
		r.after(0)
		assert.Empty(t, r.errors(), "it may still be arriving")
		r.after(absenceTime)
		assert.Contains(t, r.onlyError(), want)
		assert.Equal(t, good, r.rows())
		file, _, _ := strings.Cut(want, ":")
		assert.Equal(t, models.ProjectName("p"), ProjectOf(file))
		assert.Equal(t, "p.zip", dag.SourceOf(file))

		r.edit(files{"p.zip": sound})
		assert.Empty(t, r.errors())
		assert.Equal(t, "echo new", r.shipped("p.a")["run.sh"])
	}
}

func TestAFolderAndAZipCannotShareAName(t *testing.T) {
	t.Parallel()
	r := startWith(t, files{"p/a.job": noop})
	r.edit(files{"p.zip": zipOf(t, files{"a.job": noop, "b.job": noop})})
	assert.ElementsMatch(t, []string{
		"p.zip:0: p/ is the project p too: remove or rename one of the two",
		"p/:0: p.zip is the project p too: remove or rename one of the two",
	}, r.errors())
	assert.Equal(t, []models.DagID{"p.a"}, r.scheduled())

	r.remove("p")
	r.settle()
	assert.Empty(t, r.errors())
	assert.Equal(t, []models.DagID{"p.a", "p.b"}, r.scheduled())
	assert.Equal(t, "p.zip", r.rows()["p.a"].File)
}

func TestAFolderCannotBeNamedLikeAZip(t *testing.T) {
	t.Parallel()
	r := startWith(t, files{"p/a.job": noop, "p.zip/b.job": after("private"), "p.zip/c.yaml": simple, "p/data.zip/d.yaml": simple})
	assert.Contains(t, r.onlyError(), "p.zip:0: a folder at the top cannot be named like a zip file")
	assert.Equal(t, []models.DagID{"p.a", "p.data.zip.d"}, r.scheduled())
}

func TestIgnoreFilesApplyToProjects(t *testing.T) {
	t.Parallel()
	r := startWith(t, files{
		scan.IgnoreFile: "batch/\nbad.zip\ntop.job\n", "batch/slurm.job": "#!/bin/sh", "bad.zip": "no zip", "top.job": "",
		"p/" + scan.IgnoreFile: "old/", "p/a.job": noop, "p/old/a.job": noop,
		"q.zip": zipOf(t, files{scan.IgnoreFile: "old/", "a.job": noop, "old/a.job": noop}),
	})
	assert.Empty(t, r.errors())
	assert.Empty(t, r.logs.FilterLevelExact(zap.WarnLevel).All())
	assert.Equal(t, []models.DagID{"p.a", "q.a"}, r.scheduled())
	assert.Contains(t, r.shipped("p.a"), "old/a.job")
}

func TestFilesThatGiveNoDagAreLoggedOnce(t *testing.T) {
	t.Parallel()
	r := startWith(t, files{"a.job": noop, "b.job": noop, "p/p.project": version2})
	r.edit(files{"other.yaml": simple})
	assert.Empty(t, r.errors())
	var logged []string
	for _, line := range r.logs.FilterLevelExact(zap.WarnLevel).All() {
		logged = append(logged, fmt.Sprint(line.ContextMap()["file"], ": ", line.ContextMap()["why"]))
	}
	require.Len(t, logged, 2)
	assert.Contains(t, logged[0], "a.job: the top of the DAG folder is not read as a project: move this file and the 1 more like it into a folder")
	assert.Contains(t, logged[1], "p/p.project: the project has no flows")
}
