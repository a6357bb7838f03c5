package dagbag

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

type ids = []models.DagID

// withSQL returns a store, and a way to change its rows as an operator or the planner would.
func withSQL(t *testing.T) (*store.Store, func(statement string, args ...any)) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "tideway.db")
	s := storetest.Open(t, store.Options{URL: file, Throwaway: true})
	db, err := sql.Open("sqlite", "file:"+file+"?_pragma=busy_timeout(10000)")
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return s, func(statement string, args ...any) {
		_, err := db.ExecContext(t.Context(), statement, args...)
		require.NoError(t, err)
	}
}

func TestSyncPublishesTheFolder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := start(t, s, folderOf(t, files{
			"top.yaml": "paused: true\n" + simple, "sales/eu/daily load.yml": simple, "_pools.yaml": "warehouse: 4\n",
			"_defaults.yaml": "owner: data\n", "dbt/dbt_project.yml": "name: shop\n", ".hidden.yaml": simple, ".git/x.yaml": simple,
			".tidewayignore": "Taskfile.yml\n", "Taskfile.yml": "tasks: {build: {cmds: [make]}}\n",
		}))
		assert.Equal(t, ids{"sales.eu.daily_load", "top"}, r.scheduled())
		assert.Empty(t, r.errors())
		assert.Equal(t, []models.Pool{{Name: "warehouse", Slots: 4, FromFile: true}}, r.pools())

		top, daily := r.rows()["top"], r.rows()["sales.eu.daily_load"]
		assert.Equal(t, []any{models.DefaultProject, "top.yaml", true}, []any{top.Project, top.File, top.Paused})
		assert.Equal(t, []any{models.ProjectName("sales"), "sales/eu/daily load.yml", false}, []any{daily.Project, daily.File, daily.Paused})
		assert.True(t, daily.ScheduledSince.Equal(startTime()))
		graph, err := s.Versions.Graph(t.Context(), daily.Version)
		require.NoError(t, err)
		assert.Equal(t, "data", graph.Owner)
		source, err := s.Files.Blob(t.Context(), models.HashOf([]byte(simple)))
		require.NoError(t, err)
		assert.Equal(t, simple, string(source))

		before := r.rows()
		assert.False(t, r.after(time.Minute), "nothing changed, so nothing is scanned")
		r.restart()
		assert.Equal(t, before, r.rows())
	})
}

func TestSyncLeavesFreshFilesForLater(t *testing.T) {
	dir := folderOf(t, files{"old/a.yaml": simple})
	writeFiles(t, dir, startTime().Add(-300*time.Millisecond), files{"fresh/a.yaml": simple})
	writeFiles(t, dir, startTime().Add(time.Hour), files{"skewed/a.yaml": simple})
	r := start(t, storetest.SQLite(t), dir)
	assert.Equal(t, ids{"old.a"}, r.scheduled())
	r.after(700 * time.Millisecond)
	assert.Equal(t, ids{"fresh.a", "old.a"}, r.scheduled())
	r.after(300 * time.Millisecond)
	assert.Equal(t, ids{"fresh.a", "old.a", "skewed.a"}, r.scheduled())
}

func TestEditedDefaultsChangeOnlyTheDagsBelowThem(t *testing.T) {
	r := startWith(t, files{"a/x.yaml": simple, "a/y.yaml": simple, "b/z.yaml": simple})
	rows := r.rows()
	r.edit(files{"a/_defaults.yaml": "tags: [new]\n"})
	assert.NotEqual(t, rows["a.y"].Version, r.rows()["a.y"].Version)
	assert.Equal(t, rows["b.z"], r.rows()["b.z"])
}

func TestEditingTheScheduleStartsNoPastRun(t *testing.T) {
	s, exec := withSQL(t)
	r := start(t, s, folderOf(t, files{"a.yaml": "schedule: '@daily'\n" + simple}))
	midnight := startTime().Truncate(24 * time.Hour)
	exec("UPDATE dags SET last_tick = ?, scheduled_since = ?", "2026-01-05 00:00:00+00:00", "2026-01-01 00:00:00+00:00")
	since := r.rows()["a"].ScheduledSince

	r.edit(files{"a.yaml": "schedule: '@daily'\nowner: me\n" + simple})
	assert.Equal(t, since, r.rows()["a"].ScheduledSince, "the schedule is the same")

	r.edit(files{"a.yaml": "schedule: '@hourly'\n" + simple})
	row := r.rows()["a"]
	assert.True(t, row.LastTick.Equal(midnight))
	graph, err := s.Versions.Graph(t.Context(), row.Version)
	require.NoError(t, err)
	table, err := timetable.New(graph.Schedule)
	require.NoError(t, err)
	due := table.Due(timetable.Cursor{Last: *row.LastTick, Since: row.ScheduledSince, Awake: since}, midnight.Add(11*time.Hour), 100)
	require.Len(t, due.Ticks, 1)
	assert.Equal(t, midnight.Add(11*time.Hour), due.Ticks[0].Fire)
}

func TestFileRewrittenInPlaceIsNeverPublishedInPart(t *testing.T) {
	r := startWith(t, files{"a.yaml": simple, "b.yaml": simple})
	before := r.rows()
	var text strings.Builder
	for _, part := range []string{"", "schedule: 1h\n", "tasks:\n  one:\n    run: date\n", "  two:\n    run: date\n"} {
		text.WriteString(part)
		r.write(files{"a.yaml": text.String()})
		r.after(0)
		r.after(900 * time.Millisecond)
		require.Equal(t, before, r.rows())
		require.Empty(t, r.errors())
	}
	r.after(100 * time.Millisecond)
	graph, err := r.store.Versions.Graph(t.Context(), r.rows()["a"].Version)
	require.NoError(t, err)
	assert.Len(t, graph.Tasks, 2)
	assert.Equal(t, before["b"], r.rows()["b"])
}

func TestDefaultsThatAreBrieflyGoneChangeNothing(t *testing.T) {
	r := startWith(t, files{"a.yaml": simple, "_defaults.yaml": "owner: me\n"})
	before := r.rows()
	r.remove("_defaults.yaml")
	r.after(time.Minute)
	r.after(900 * time.Millisecond)
	r.edit(files{"_defaults.yaml": "owner: me\n"})
	assert.Equal(t, before, r.rows())
}

func TestOneBadFileHarmsNoOther(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		contents := files{"a.sh": "date"}
		for i := range 100 {
			contents[fmt.Sprintf("d%02d.yaml", i)] = simple
		}
		r := start(t, s, folderOf(t, contents))
		before := r.rows()
		require.Len(t, before, 100)
		for broken, place := range map[string]string{
			"tasks:\n  a:\n    rn: date\n":   "d42.yaml:3: ",
			"owner: me\ntasks: [\x00\n":      "d42.yaml:2: ",
			"owner: me\n}}} not YAML at all": "d42.yaml:2: ",
			"task:\n  a:\n    run: date\n":   "d42.yaml:1: ",
		} {
			r.edit(files{"d42.yaml": broken})
			r.after(time.Hour)
			assert.Equal(t, before, r.rows(), broken)
			require.NotEmpty(t, r.errors(), broken)
			assert.Contains(t, r.errors()[0], place, broken)
		}
		recorded := r.errors()
		r.restart()
		r.after(time.Hour)
		assert.Equal(t, before, r.rows())
		assert.Equal(t, recorded, r.errors())

		r.edit(files{"d42.yaml": simple})
		assert.Equal(t, before, r.rows())
		assert.Empty(t, r.errors())
	})
}

func TestBrokenDefaultsKeepTheLastGoodVersions(t *testing.T) {
	r := startWith(t, files{"p/a.yaml": simple, "p/b.yaml": simple})
	before := r.rows()
	r.edit(files{"p/_defaults.yaml": "owner: me\nshedule: 1h\n"})
	assert.Equal(t, before, r.rows())
	assert.Contains(t, r.onlyError(), "p/_defaults.yaml:2: ")
	r.remove("p/_defaults.yaml")
	r.settle()
	assert.Empty(t, r.errors())
}

func TestEmptyFolderChangesNothing(t *testing.T) {
	s, exec := withSQL(t)
	contents := files{"a.yaml": simple, "a.sh": "date", "p/b.yaml": simple, "_pools.yaml": "db: 1\n"}
	r := start(t, s, folderOf(t, contents))
	exec("UPDATE dags SET paused = true WHERE id = 'a'")
	before, pools := r.rows(), r.pools()

	r.remove("a.yaml", "a.sh", "p/b.yaml", "_pools.yaml")
	r.write(files{".git/HEAD": "", ".gitkeep": ""})
	r.restart()
	r.after(time.Hour)
	r.after(time.Hour)
	r.remove(".")
	r.after(time.Hour)
	r.after(time.Hour)
	assert.Equal(t, 1, r.logs.FilterMessageSnippet("cannot be read").Len())

	// The time that the folder was empty does not count against files that come back late.
	r.edit(files{"p/b.yaml": simple})
	r.after(time.Minute)
	r.edit(contents)
	assert.Equal(t, before, r.rows())
	assert.Equal(t, pools, r.pools())
}

func TestAbsentFileMakesItsDagMissing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := start(t, s, folderOf(t, files{"a.yaml": simple, "b.yaml": simple, "emptied.yaml": simple}))
		r.remove("a.yaml")
		r.edit(files{"emptied.yaml": ""})
		r.after(absenceTime - 2*time.Second)
		assert.Equal(t, ids{"a", "b", "emptied"}, r.scheduled())
		r.after(2 * time.Second)
		assert.Equal(t, ids{"b"}, r.scheduled())

		r.edit(files{"a.yaml": simple})
		assert.Equal(t, ids{"a", "b"}, r.scheduled())
		assert.True(t, r.rows()["a"].ScheduledSince.Equal(r.now))
		assert.EqualValues(t, 3, r.rows()["a"].Revision)
	})
}

func TestDagTakenOutOfItsFileIsMissingAtOnce(t *testing.T) {
	r := startWith(t, files{"a.yaml": "id: one\n" + simple + "---\nid: two\n" + simple, "b.yaml": simple, "c.yaml": simple})
	r.edit(files{"a.yaml": "id: uno\n" + simple, "b.yaml": "# tasks: {}\n", "c.yaml": "name: something else\n"})
	assert.Equal(t, ids{"uno"}, r.scheduled())
	assert.Empty(t, r.errors())
}

func TestMovedFileKeepsItsDag(t *testing.T) {
	r := startWith(t, files{"z.yaml": "id: etl\n" + simple, "other.yaml": simple})
	r.remove("z.yaml")
	r.edit(files{"p/a.yaml": "id: etl\n" + simple})
	r.after(time.Hour)
	row := r.rows()["etl"]
	assert.Equal(t, []any{"p/a.yaml", models.ProjectName("p"), false}, []any{row.File, row.Project, row.Missing})
	assert.True(t, row.ScheduledSince.Equal(startTime()))
	assert.Empty(t, r.errors())
}

func TestSecondDagWithAnIDIsTheNewcomersError(t *testing.T) {
	r := startWith(t, files{"z.yaml": "id: etl\n" + simple})
	before := r.rows()
	r.edit(files{"a.yaml": "owner: me\nid: etl\n" + simple})
	const expected = `a.yaml:2: z.yaml has a DAG with the id "etl" too: give this one another id`
	assert.Equal(t, expected, r.onlyError())
	r.restart()
	assert.Equal(t, expected, r.onlyError())

	r.edit(files{"z.yaml": "tasks: ["})
	assert.Equal(t, before, r.rows(), "a broken file keeps its id")

	r.remove("z.yaml")
	r.settle()
	assert.Equal(t, "a.yaml", r.rows()["etl"].File)
	assert.Empty(t, r.errors())
}

func TestDeletedDagComesBack(t *testing.T) {
	s, exec := withSQL(t)
	r := start(t, s, folderOf(t, files{"a.yaml": simple, "a.sh": "date"}))
	for _, table := range []string{"dags", "dag_versions", "tree_files", "trees", "blobs"} {
		exec("DELETE FROM " + table)
	}
	r.after(time.Second)
	assert.Equal(t, files{"a.sh": "date"}, r.shipped("a"))
}

func TestNameThatIsNotUTF8IsAnErrorOfThatFile(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		dir := folderOf(t, files{"a.yaml": simple, "a.sh": "date"})
		if err := os.WriteFile(filepath.Join(dir, "caf\xe9.csv"), nil, 0o644); err != nil {
			t.Skip("this file system refuses such names")
		}
		writeFiles(t, dir, time.Unix(1, 0), files{"caf\xe9.yaml": simple, "d\xe9/b.yaml": simple})
		r := start(t, s, dir)
		assert.Equal(t, ids{"a"}, r.scheduled())
		assert.Equal(t, files{"a.sh": "date"}, r.shipped("a"))
		const cause = ":0: the name is not UTF-8: rename it"
		assert.Equal(t, []string{"caf\uFFFD.csv" + cause, "caf\uFFFD.yaml" + cause, "d\uFFFD" + cause}, r.errors())
		r.remove("caf\xe9.csv", "caf\xe9.yaml", "d\xe9")
		r.settle()
		assert.Empty(t, r.errors())
	})
}

func TestUnreadableFilesHarmNoOthers(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read everything")
	}
	r := startWith(t, files{"a.yaml": simple, "b.yaml": simple, "a.sh": "one", "p/c.yaml": simple})
	before := r.rows()
	chmod := func(mode os.FileMode, names ...string) {
		for _, name := range names {
			require.NoError(t, os.Chmod(filepath.Join(r.dir, name), mode))
		}
	}
	r.write(files{"b.yaml": simple, "a.sh": "two"})
	chmod(0, "b.yaml", "a.sh", "p")
	r.settle()
	r.after(time.Hour)
	assert.Equal(t, before, r.rows())
	const cause = ":0: it cannot be read (permission denied): let the user that runs tideway read it"
	assert.Equal(t, []string{"a.sh" + cause, "b.yaml" + cause, "p" + cause}, r.errors())

	chmod(0o644, "b.yaml", "a.sh")
	chmod(0o755, "p")
	r.after(scan.RetryTime)
	r.settle()
	assert.Empty(t, r.errors())
	assert.Equal(t, files{"a.sh": "two"}, r.shipped("b"))
}

func TestDeposedTermPublishesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		old := storetest.Lead(t, s)
		storetest.Lead(t, s)
		err := New(folderOf(t, files{"a.yaml": simple}), s, zap.NewNop(), formats()...).Sync(t.Context(), old)
		require.ErrorIs(t, err, store.ErrLeaseLost)
		assert.Empty(t, rowsOf(t, s))
	})
}

func TestStandbyComparesAndTakesOver(t *testing.T) {
	same := files{"a/x.yaml": simple, "b/x.yaml": simple, "c/x.yaml": simple, "c/a.sh": "one", "d/x.yaml": simple, "_pools.yaml": "db: 1\n"}
	active := startWith(t, same)
	dir := folderOf(t, same)
	standby := New(dir, active.store, zap.NewNop(), formats()...)
	compare := func() []string {
		lines, err := standby.Compare(t.Context())
		require.NoError(t, err)
		return lines
	}
	assert.Empty(t, compare())

	before := active.rows()
	require.NoError(t, os.RemoveAll(filepath.Join(dir, "a")))
	writeFiles(t, dir, startTime(), files{"b/x.yaml": "owner: me\n" + simple, "c/a.sh": "two", "d/x.yaml": "tasks: [", "e/x.yaml": simple, "_pools.yaml": "db: 2\n"})
	assert.Equal(t, []string{
		"_pools.yaml: the pool db is not published with 2 slots",
		"a/x.yaml: the DAG a.x is published, but is not in this folder",
		"b/x.yaml: the DAG b.x differs from the published version",
		"c/x.yaml: the DAG c.x goes with other files than the published ones",
		"d/x.yaml: the file has errors only in this folder",
		"e/x.yaml: the DAG e.x is not published",
	}, compare())
	assert.Equal(t, before, active.rows())

	require.NoError(t, standby.Sync(t.Context(), storetest.Lead(t, active.store)))
	assert.Equal(t, files{"a.sh": "two"}, active.shipped("c.x"))
	require.NoError(t, active.bag.Sync(t.Context(), storetest.Lead(t, active.store)))
	assert.Equal(t, files{"a.sh": "one"}, active.shipped("c.x"), "a new term reads what the other has published")
}

func TestRunAskedForWithoutASchedulerGetsTheSavedVersion(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		const params = "params: {given: a, left: %s}\n"
		r := start(t, s, folderOf(t, files{"a.yaml": fmt.Sprintf(params, "old") + simple, "b.yaml": simple}))
		for id, resolved := range map[models.DagID]models.JSON{"a": `{"given":"b","left":"old"}`, "b": "{}"} {
			d, err := s.Dags.Get(t.Context(), id)
			require.NoError(t, err)
			run := plan.NewRun(&d.Dag, models.ManualRun, timetable.Tick{Logical: r.now}, resolved, r.now)
			require.NoError(t, s.Runs.Create(t.Context(), &run, d.Graph, 1))
			require.NoError(t, s.Scans.Request(t.Context(), &models.ScanRequest{DagID: id, RunID: run.RunID, Params: `{"given":"b"}`}))
		}
		r.write(files{"a.yaml": fmt.Sprintf(params, "new") + simple, "b.yaml": "tasks: ["})
		r.now = r.now.Add(time.Minute)
		r.restart()
		require.NoError(t, r.bag.AnswerBacklog(t.Context(), r.term))

		run, err := s.Runs.Newest(t.Context(), store.RunFilter{Dag: "a"})
		require.NoError(t, err)
		assert.Equal(t, r.rows()["a"].Version, run.Version)
		assert.JSONEq(t, `{"given":"b","left":"new"}`, string(run.Params))
		run, err = s.Runs.Newest(t.Context(), store.RunFilter{Dag: "b"})
		require.NoError(t, err)
		assert.Equal(t, models.RunCancelled, run.State)
		assert.Contains(t, run.Reason, "is broken")
	})
}
