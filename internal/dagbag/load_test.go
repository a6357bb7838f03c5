package dagbag

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

// loadFiles loads a new folder from within it.
func loadFiles(t *testing.T, contents files) *Report {
	t.Helper()
	t.Chdir(folderOf(t, contents))
	return mustLoad(t, ".", "")
}

func mustLoad(t *testing.T, path, dagsDir string) *Report {
	t.Helper()
	report, err := load(path, dagsDir, false, startTime(), formats())
	require.NoError(t, err)
	return report
}

func idsOf(entries []Entry) []string {
	var all []string
	for _, e := range entries {
		all = append(all, string(e.DAG.ID))
	}
	return all
}

// assertProblems checks that each problem, as file:line: message, starts with what is wanted.
func assertProblems(t *testing.T, problems []dag.Problem, want ...string) {
	t.Helper()
	var got []string
	for i, p := range problems {
		line := fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
		if i < len(want) && strings.HasPrefix(line, want[i]) {
			line = want[i]
		}
		got = append(got, line)
	}
	assert.Equal(t, want, got)
}

func TestLoadFolder(t *testing.T) {
	dir := folderOf(t, files{
		"a.yaml": "id: etl\nfiles: ['*.sh']\n" + simple, "p/b.yaml": "id: etl\n" + simple, "p/c.yaml": simple, "p/d.yaml": "tasks:\n  a:\n    rn: x\n",
		"p/dbt.yml": "name: shop\n", "_pools.yaml": "db: 2\n", "q/_defaults.yaml": "nope: 1\n",
	})
	t.Chdir(filepath.Dir(dir))
	report := mustLoad(t, "./dags/", "elsewhere")
	assert.Equal(t, dir, report.Root)
	assert.Equal(t, []string{"etl", "p.c"}, idsOf(report.Dags))
	assert.Equal(t, []any{"dags/p/c.yaml", models.ProjectName("p")}, []any{report.Dags[1].File, report.Dags[1].Project})
	assert.Equal(t, []string{"dags/p/dbt.yml"}, report.Ordinary)
	assert.Equal(t, []models.Pool{{Name: "db", Slots: 2, FromFile: true}}, report.Pools)
	assertProblems(t, report.Errors, `dags/p/b.yaml:1: dags/a.yaml has a DAG with the id "etl" too`, "dags/p/d.yaml:3: ", "dags/q/_defaults.yaml:1: ")
	assertProblems(t, report.Warnings, `dags/a.yaml:2: "*.sh" in files matches nothing`)
}

func TestLoadWithinTheDagFolder(t *testing.T) {
	dir := folderOf(t, files{
		"_defaults.yaml": "owner: data\n", "_pools.yaml": "db: 1\n", "p/a.yaml": simple + "    pool: db\n", "broken.yaml": "tasks: [",
		"q/r/b.yaml": simple, "q/_defaults.yaml": "\nnope: 1\n",
	})
	t.Chdir(filepath.Join(dir, "p"))
	for _, typed := range []string{"a.yaml", ".", "../p", filepath.Join(dir, "p/a.yaml")} {
		report := mustLoad(t, typed, "..")
		assertProblems(t, report.Errors)
		require.Equal(t, []string{"p.a"}, idsOf(report.Dags))
		assert.Equal(t, "data", report.Dags[0].DAG.Owner)
		assert.Empty(t, report.Others)
		assert.Equal(t, map[models.DagID]string{"p.a": filepath.Join(dir, "p")}, report.Dirs())
	}
	assertProblems(t, mustLoad(t, "../q/r/b.yaml", dir).Errors, "../q/_defaults.yaml:2: ")
}

func TestLoadStrayFile(t *testing.T) {
	dir := folderOf(t, files{
		"_defaults.yaml": "description: outside\n", "repo/.git/": "", "repo/_defaults.yaml": "owner: data\n",
		"repo/flows/_pools.yaml": "db: 1\n", "repo/flows/p/a.yaml": simple + "    pool: db\n", "loose/b.yaml": simple,
	})
	t.Chdir(dir)
	report := mustLoad(t, "repo/flows/p/a.yaml", "dags")
	assertProblems(t, report.Errors)
	require.Equal(t, []string{"a"}, idsOf(report.Dags))
	assert.Equal(t, []string{"data", ""}, []string{report.Dags[0].DAG.Owner, report.Dags[0].DAG.Description})
	assert.Equal(t, "repo/flows/p/a.yaml", report.Dags[0].File)
	assert.Equal(t, 30_000, report.at.Files.Room, "one file is loaded without listing any folder")

	assert.Empty(t, mustLoad(t, "loose/b.yaml", "").Dags[0].DAG.Description, "outside a repository, only the file's own folder counts")
	assert.Equal(t, []string{"loose.b"}, idsOf(mustLoad(t, "loose/b.yaml", "dags").Dags), "unless it lies in a folder called dags")
	assert.Equal(t, []string{"p.a"}, idsOf(mustLoad(t, "repo/flows/p", "dags").Dags), "a folder is part of the one with the pools file")

	writeFiles(t, dir, startTime(), files{"repo/_defaults.yaml": "nope: 1\n"})
	assertProblems(t, mustLoad(t, "repo/flows/p/a.yaml", "dags").Errors, "repo/_defaults.yaml:1: ")

	// Above a link, .. is not where it seems to be.
	link(t, "repo/flows/p", "short")
	assertProblems(t, mustLoad(t, "short/a.yaml", "dags").Errors, filepath.Join(dir, "repo/_defaults.yaml")+":1: ")
}

func TestLoadRefusesWhatIsNoDag(t *testing.T) {
	t.Chdir(folderOf(t, files{"dbt.yml": "name: shop\n", "empty.yaml": "", "bad.yaml": "a: 1\n b: [\n", "typo.yaml": "task:\n  a:\n    run: date\n"}))
	assertProblems(t, mustLoad(t, "dbt.yml", "").Errors, "dbt.yml:0: this is not a DAG file")
	assertProblems(t, mustLoad(t, "empty.yaml", "").Errors, "empty.yaml:0: this is not a DAG file")
	assertProblems(t, mustLoad(t, "bad.yaml", "").Errors, "bad.yaml:2: ")
	assertProblems(t, mustLoad(t, "typo.yaml", "").Errors, "typo.yaml:1: this is not a DAG")
	_, err := Load("nope.yaml", "", formats()...)
	require.EqualError(t, err, "nope.yaml: it cannot be read (no such file or directory)")
	_, err = Load(os.DevNull, "", formats()...)
	require.ErrorContains(t, err, "neither a file nor a folder")
}

func TestPublishForOneRun(t *testing.T) {
	dir := folderOf(t, files{
		"parent.yaml": "tasks:\n  a:\n    dag: {id: sub.child}\n", "sub/child.yaml": simple + "    pool: db\n", "sub/a.sh": "date",
		"broken.yaml": "tasks: [", "huge/unrelated.yaml": simple,
	})
	growSparse(t, filepath.Join(dir, "huge/dump"), 1<<30)
	report := mustLoad(t, filepath.Join(dir, "parent.yaml"), "")
	assertProblems(t, report.Errors)
	assert.Equal(t, []string{"parent"}, idsOf(report.Dags))
	assert.Equal(t, []string{"huge.unrelated", "sub.child"}, idsOf(report.Others))
	report.ForOneRun()

	s := storetest.SQLite(t)
	require.NoError(t, report.Publish(t.Context(), storetest.Lead(t, s), false))
	rows := rowsOf(t, s)
	require.Len(t, rows, 3)
	assert.True(t, rows["parent"].Paused && rows["sub.child"].Paused)
	assert.Equal(t, files{"a.sh": "date"}, treeFiles(t, s, rows["sub.child"].Tree))
	pools, err := s.Pools.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []models.Pool{{Name: "db", Slots: models.UnlimitedSlots}}, pools)
}

func TestPublishInPlaceWhenTooLarge(t *testing.T) {
	dir := folderOf(t, files{"a.yaml": simple})
	growSparse(t, filepath.Join(dir, "dump"), 1<<30)
	t.Chdir(dir)
	assertProblems(t, mustLoad(t, ".", "").Errors, "a.yaml:1: the files that go with the DAG are too large")
	for _, typed := range []string{".", "a.yaml"} {
		report := mustLoad(t, typed, "")
		report.ForOneRun()
		assertProblems(t, report.Errors)
		s := storetest.SQLite(t)
		term := storetest.Lead(t, s)
		require.ErrorIs(t, report.Publish(t.Context(), term, false), ErrTooLarge)
		assert.Empty(t, rowsOf(t, s))
		require.NoError(t, report.Publish(t.Context(), term, true))
		require.Len(t, rowsOf(t, s), 1)
		assert.Empty(t, rowsOf(t, s)["a"].Tree)
	}
}

func TestStrayFileShipsFromAbove(t *testing.T) {
	dir := folderOf(t, files{"etl/a.yaml": "files: [a.sh, ../lib]\n" + simple, "etl/a.sh": "date", "lib/l.py": "pass"})
	report := mustLoad(t, filepath.Join(dir, "etl/a.yaml"), "")
	assertProblems(t, report.Errors)
	s := storetest.SQLite(t)
	require.NoError(t, report.Publish(t.Context(), storetest.Lead(t, s), false))
	assert.Equal(t, files{"etl/a.sh": "date", "lib/l.py": "pass"}, treeFiles(t, s, rowsOf(t, s)["a"].Tree))
}

func TestForOneRunKeepsWhatWouldStopTheRun(t *testing.T) {
	dags := files{"a.yaml": "schedule: {assets: [orders]}\n" + simple + "    pool: db\n  b:\n    dag: {id: nope}\n"}
	report := loadFiles(t, dags)
	require.Len(t, report.Errors, 3)
	report.ForOneRun()
	assertProblems(t, report.Errors, `a.yaml:7: there is no DAG "nope"`)
	assertProblems(t, report.Warnings, "a.yaml:1: no task produces", "a.yaml:5: there is no pool")

	dags["_pools.yaml"] = "other: 1\n"
	report = loadFiles(t, dags)
	report.ForOneRun()
	assertProblems(t, report.Errors, "a.yaml:5: there is no pool", `a.yaml:7: there is no DAG "nope"`)
}
