package dagbag

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
)

func TestWhatIsShipped(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		dir := folderOf(t, files{
			"a.yaml": simple, "b.yaml": simple, "broken.yaml": "tasks: [", "_defaults.yaml": "owner: me\n", "_pools.yaml": "db: 1\n",
			"a.sh": "date", ".env": "A=1", "empty.txt": "", "data/b.bin": "\x00\xff", "out/": "", "config.yaml": "a: 1\n",
			".tidewayignore": "ansible/\n", "ansible/play.yml": simple, ".venv/python": "", "sales/x.yaml": simple, "sales/x.sql": "select 1",
			"home/tideway.db": "", "home/work/a.sh": "", "live.db": "", "live.db-wal": "", "live.db-shm": "", "fixture.db": "rows",
		})
		require.NoError(t, os.Chmod(filepath.Join(dir, "a.sh"), 0o700))
		require.NoError(t, unix.Mkfifo(filepath.Join(dir, "pipe.yaml"), 0o644))
		r := start(t, s, dir)
		assert.Equal(t, files{
			"a.sh*": "date", ".env": "A=1", "empty.txt": "", "data/b.bin": "\x00\xff", "out/": "", "config.yaml": "a: 1\n",
			"ansible/play.yml": simple, "home/": "", "fixture.db": "rows",
		}, r.shipped("a"))
		assert.Equal(t, r.rows()["a"].Tree, r.rows()["b"].Tree)
		assert.Equal(t, files{"x.sql": "select 1"}, r.shipped("sales.x"))
	})
}

func TestTidewayHomeIsNeitherSearchedNorShipped(t *testing.T) {
	dir := folderOf(t, files{"a.yaml": simple, "state/work/b.yaml": simple})
	t.Setenv("TIDEWAY_HOME", filepath.Join(dir, "state"))
	r := start(t, storetest.SQLite(t), dir)
	assert.Equal(t, ids{"a"}, r.scheduled())
	assert.Equal(t, files{"state/": ""}, r.shipped("a"))
}

func TestNoPatternReachesAnotherProject(t *testing.T) {
	r := startWith(t, files{
		"p/x.yaml": "files: [../q/secret]\n" + simple, "q/y.yaml": simple, "q/secret": "", "top.yaml": "files: [q/secret, '**']\n" + simple,
	})
	assert.Contains(t, r.onlyError(), `p/x.yaml:1: files holds "../q/secret", which leaves the DAG's project`)
	assert.Empty(t, r.shipped("top"))

	r.remove("q/y.yaml")
	r.settle()
	assert.Empty(t, r.shipped("top"), "q is a project until its DAGs are missing")
}

func TestChangedScriptMakesANewTreeAndNoNewVersion(t *testing.T) {
	r := startWith(t, files{
		"a.yaml": simple, "a.sh": "one", "fixed.yaml": simple + "    cwd: /srv/app\n", "idle.yaml": "tasks:\n  w:\n    wait: {delay: 1m}\n",
	})
	before := r.rows()
	assert.Empty(t, before["fixed"].Tree)
	assert.Empty(t, before["idle"].Tree)

	r.edit(files{"a.sh": "two"})
	after := r.rows()
	assert.Equal(t, files{"a.sh": "two"}, r.shipped("a"))
	assert.Equal(t, before["a"].Version, after["a"].Version)
	assert.Equal(t, before["a"].ScheduledSince, after["a"].ScheduledSince)
	assert.Equal(t, before["a"].Revision+1, after["a"].Revision)
	assert.Equal(t, before["fixed"], after["fixed"])

	r.remove("a.sh")
	r.after(time.Minute)
	assert.Equal(t, after, r.rows(), "a removal has to last too")
	r.after(time.Second)
	assert.Empty(t, r.shipped("a"))
}

func TestDagWaitsForTheScriptsThatArriveWithIt(t *testing.T) {
	r := startWith(t, nil)
	r.write(files{"a.yaml": simple})
	r.after(0)
	r.write(files{"a.sh": "date"})
	r.after(500 * time.Millisecond)
	r.after(500 * time.Millisecond)
	assert.Empty(t, r.scheduled())
	r.after(500 * time.Millisecond)
	assert.Equal(t, files{"a.sh": "date"}, r.shipped("a"))
}

func TestDagDoesNotWaitForOtherDagFiles(t *testing.T) {
	r := startWith(t, files{"a.sh": "date"})
	for i := range 3 {
		r.write(files{fmt.Sprint("d", i, ".yaml"): simple})
		r.after(0)
		r.after(600 * time.Millisecond)
	}
	assert.Equal(t, ids{"d0", "d1"}, r.scheduled())
}

func TestFileThatKeepsChangingHoldsNothingUpForLong(t *testing.T) {
	r := startWith(t, files{"a.yaml": simple, "a.sh": "one", "old.log": "0"})
	r.write(files{"a.sh": "two"})
	for i := range 30 {
		r.write(files{"old.log": fmt.Sprint(i + 1), "new.log": fmt.Sprint(i)})
		r.after(500 * time.Millisecond)
	}
	assert.Equal(t, files{"a.sh": "two", "old.log": "0"}, r.shipped("a"))
	assert.EqualValues(t, 2, r.rows()["a"].Revision)
	warnings := r.logs.FilterMessageSnippet("keep changing").All()
	require.Len(t, warnings, 1)
	assert.Equal(t, "new.log, old.log", warnings[0].ContextMap()["files"])

	r.after(time.Second)
	assert.Equal(t, files{"a.sh": "two", "old.log": "30", "new.log": "29"}, r.shipped("a"))
}

func TestFileThatChangesBeforeItIsStoredIsNotShippedTorn(t *testing.T) {
	r := startWith(t, files{"a.yaml": simple, "a.sh": "one"})
	r.write(files{"a.sh": "two"})
	r.after(0)
	r.now = r.now.Add(scan.SettleTime)
	plan, _, err := r.bag.plan(false)
	require.NoError(t, err)
	require.Len(t, plan.Describe(), 1)
	r.write(files{"a.sh": "thr"})
	require.NoError(t, r.bag.publisher.Apply(t.Context(), r.term, plan))
	assert.Equal(t, files{"a.sh": "one"}, r.shipped("a"))
	r.settle()
	assert.Equal(t, files{"a.sh": "thr"}, r.shipped("a"))
}

// growSparse makes a file of some size that takes no room.
func growSparse(t *testing.T, file string, size int64) {
	t.Helper()
	require.NoError(t, os.WriteFile(file, nil, 0o644))
	require.NoError(t, os.Truncate(file, size))
}

func TestTooManyBytes(t *testing.T) {
	r := startWith(t, files{"a.yaml": simple, "a.sh": "date", "data/": ""})
	before := r.rows()
	growSparse(t, filepath.Join(r.dir, "data/dump.csv"), 1<<30)
	r.settle()
	assert.Equal(t, before, r.rows())
	assert.Equal(t, "a.yaml:1: the files that go with the DAG are too large to copy for each task (1.0 GiB, where the limit is 256 MiB; "+
		`the largest: data/dump.csv with 1.0 GiB, a.sh with 4 B): leave some out, as in files: ["!data"], or give the tasks an absolute cwd`, r.onlyError())

	r.edit(files{"a.yaml": "files: ['!data']\n" + simple})
	assert.Empty(t, r.errors())
	assert.Equal(t, files{"a.sh": "date"}, r.shipped("a"))
}
