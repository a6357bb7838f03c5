package dagbag

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// absenceTime is how long a file must be gone before its DAGs are missing.
const absenceTime = 5 * time.Minute

// simple is the tasks of a DAG that needs its files.
const simple = "tasks:\n  a:\n    run: ./a.sh\n"

func startTime() time.Time { return time.Date(2026, 1, 5, 10, 30, 0, 0, time.UTC) }

// files maps paths to contents. A path that ends in a slash is a folder.
type files map[string]string

// writeFiles writes files that were last modified at a given time.
func writeFiles(tb testing.TB, dir string, modified time.Time, contents files) {
	tb.Helper()
	for name, content := range contents {
		file := filepath.Join(dir, name)
		if name[len(name)-1] == '/' {
			require.NoError(tb, os.MkdirAll(file, 0o755))
			continue
		}
		require.NoError(tb, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(tb, os.WriteFile(file, []byte(content), 0o644))
		require.NoError(tb, os.Chtimes(file, modified, modified))
	}
}

// folderOf returns a new folder with files from long ago.
func folderOf(tb testing.TB, contents files) string {
	tb.Helper()
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	require.NoError(tb, err)
	dir = filepath.Join(dir, "dags")
	require.NoError(tb, os.Mkdir(dir, 0o755))
	writeFiles(tb, dir, startTime().Add(-time.Hour), contents)
	return dir
}

// link points a link at target in one step, as deploy tools do.
func link(tb testing.TB, target, name string) {
	tb.Helper()
	require.NoError(tb, os.Symlink(target, name+".new"))
	require.NoError(tb, os.Rename(name+".new", name))
}

// rig is a Bag with a clock that moves only when told to.
type rig struct {
	t     *testing.T
	dir   string
	store *store.Store
	term  *store.Term
	bag   *Bag
	now   time.Time
	logs  *observer.ObservedLogs
	edits time.Duration
}

// start begins a term on a folder.
func start(t *testing.T, s *store.Store, dir string) *rig {
	t.Helper()
	r := &rig{t: t, dir: dir, store: s, now: startTime()}
	r.restart()
	return r
}

// startWith is start on SQLite and a new folder.
func startWith(t *testing.T, contents files) *rig {
	t.Helper()
	return start(t, storetest.SQLite(t), folderOf(t, contents))
}

// restart replaces the Bag with one that remembers nothing.
func (r *rig) restart() {
	r.t.Helper()
	core, logs := observer.New(zap.InfoLevel)
	r.bag, r.logs, r.term = New(r.dir, r.store, zap.New(core), formats()...), logs, storetest.Lead(r.t, r.store)
	r.bag.now = func() time.Time { return r.now }
	require.NoError(r.t, r.bag.Sync(r.t.Context(), r.term))
}

func (r *rig) write(contents files) {
	r.t.Helper()
	// The kernel's clock may not tick between two writes.
	r.edits += time.Microsecond
	writeFiles(r.t, r.dir, r.now.Add(-time.Millisecond+r.edits), contents)
}

func (r *rig) remove(names ...string) {
	r.t.Helper()
	for _, name := range names {
		require.NoError(r.t, os.RemoveAll(filepath.Join(r.dir, name)))
	}
}

// after moves the clock and looks at the folder. It reports whether that took a scan.
func (r *rig) after(pause time.Duration) bool {
	r.t.Helper()
	r.now = r.now.Add(pause)
	scanned, _, err := r.bag.refresh(r.t.Context(), r.term)
	require.NoError(r.t, err)
	return scanned
}

// settle lets the Bag see the changes so far, and then see them last.
func (r *rig) settle() {
	r.t.Helper()
	r.after(0)
	r.after(scan.SettleTime)
}

func (r *rig) edit(contents files) {
	r.t.Helper()
	r.write(contents)
	r.settle()
}

func (r *rig) rows() map[models.DagID]models.Dag {
	r.t.Helper()
	return rowsOf(r.t, r.store)
}

func rowsOf(t *testing.T, s *store.Store) map[models.DagID]models.Dag {
	t.Helper()
	dags, _, err := s.Dags.Published(t.Context())
	require.NoError(t, err)
	rows := map[models.DagID]models.Dag{}
	for _, row := range dags {
		rows[row.ID] = row
	}
	return rows
}

// scheduled returns the ids of the DAGs that are not missing, sorted.
func (r *rig) scheduled() []models.DagID {
	r.t.Helper()
	dags, _, err := r.store.Dags.Published(r.t.Context())
	require.NoError(r.t, err)
	var ids []models.DagID
	for _, row := range dags {
		if !row.Missing {
			ids = append(ids, row.ID)
		}
	}
	return ids
}

// errors returns the recorded errors as file:line: message.
func (r *rig) errors() []string {
	r.t.Helper()
	_, faults, err := r.store.Dags.Published(r.t.Context())
	require.NoError(r.t, err)
	var lines []string
	for _, fault := range faults {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", fault.File, fault.Line, fault.Message))
	}
	return lines
}

func (r *rig) onlyError() string {
	r.t.Helper()
	require.Len(r.t, r.errors(), 1)
	return r.errors()[0]
}

func (r *rig) shipped(id models.DagID) files {
	r.t.Helper()
	require.Contains(r.t, r.rows(), id, "errors: %v", r.errors())
	return treeFiles(r.t, r.store, r.rows()[id].Tree)
}

// treeFiles returns the files of a tree. The path of an executable ends in a star.
func treeFiles(t *testing.T, s *store.Store, hash models.Hash) files {
	t.Helper()
	contents := files{}
	if hash == "" {
		return contents
	}
	tree, err := s.Files.Tree(t.Context(), hash)
	require.NoError(t, err)
	for _, file := range tree.Files {
		if file.Mode == fs.ModeDir|0o755 {
			contents[file.Path+"/"] = ""
			continue
		}
		content, err := s.Files.Blob(t.Context(), file.Blob)
		require.NoError(t, err)
		suffix, known := map[fs.FileMode]string{0o644: "", 0o755: "*"}[file.Mode]
		require.True(t, known, "%s has mode %v", file.Path, file.Mode)
		contents[file.Path+suffix] = string(content)
	}
	return contents
}

func (r *rig) pools() []models.Pool {
	r.t.Helper()
	pools, err := r.store.Pools.List(r.t.Context())
	require.NoError(r.t, err)
	return pools
}
