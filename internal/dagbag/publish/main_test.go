package publish

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/bundle"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

const simple = "tasks:\n  a:\n    run: ./a.sh\n"

type (
	// files maps paths to contents.
	files map[string]string
	ids   = []models.DagID
)

// rig runs the stages on a folder, with a clock that moves only when told to.
type rig struct {
	t     *testing.T
	dir   string
	store *store.Store
	term  *store.Term
	now   time.Time
	edits time.Duration

	publisher *Publisher
	// These are of the last scan.
	folder  *compile.Folder
	settler *scan.Settler
	bundles bundle.Cache
}

// start publishes a new folder whose files are an hour old.
func start(t *testing.T, s *store.Store, contents files) *rig {
	t.Helper()
	r := &rig{t: t, dir: t.TempDir(), store: s, now: time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC)}
	r.write(contents)
	r.now = r.now.Add(time.Hour)
	r.restart()
	return r
}

func startWith(t *testing.T, contents files) *rig {
	t.Helper()
	return start(t, storetest.SQLite(t), contents)
}

// restart begins a term with a Publisher that remembers nothing.
func (r *rig) restart() {
	r.t.Helper()
	r.term, r.publisher = storetest.Lead(r.t, r.store), New(r.store, zap.NewNop(), func() time.Time { return r.now })
	require.NoError(r.t, r.term.OfferScans(r.t.Context()))
	r.folder, r.bundles = nil, nil
	r.after(0)
}

// after moves the clock. It then scans and publishes, but only if something has changed or has asked for a scan.
func (r *rig) after(pause time.Duration) {
	r.t.Helper()
	r.now = r.now.Add(pause)
	edited, err := r.publisher.Refresh(r.t.Context())
	require.NoError(r.t, err)
	var cache compile.Cache
	switch {
	case r.folder == nil:
		r.settler = scan.NewSettler(r.now, true, nil)
	case edited || !r.now.Before(r.settler.Wake) || r.folder.Files.Changed():
		r.settler, cache = scan.NewSettler(r.now, false, r.settler.History()), r.folder.Cache()
	default:
		return
	}
	r.folder, err = compile.Open(r.dir, []dag.Format{yaml.Format{}}, cache)
	require.NoError(r.t, err)
	bundles := bundle.NewTracker(r.folder, r.settler, r.bundles)
	changes := r.publisher.Plan(r.folder.Snapshot(r.settler, r.publisher.Dags()), bundles, r.settler)
	require.NoError(r.t, r.publisher.Apply(r.t.Context(), r.term, changes))
	r.bundles = bundles.Cache()
}

func (r *rig) write(contents files) {
	r.t.Helper()
	// The kernel's clock may not tick between two writes.
	r.edits += time.Microsecond
	modified := r.now.Add(r.edits - time.Millisecond)
	for name, content := range contents {
		file := filepath.Join(r.dir, name)
		require.NoError(r.t, os.MkdirAll(filepath.Dir(file), 0o755))
		require.NoError(r.t, os.WriteFile(file, []byte(content), 0o644))
		require.NoError(r.t, os.Chtimes(file, modified, modified))
	}
}

func (r *rig) remove(names ...string) {
	r.t.Helper()
	for _, name := range names {
		require.NoError(r.t, os.RemoveAll(filepath.Join(r.dir, name)))
	}
}

// settle lets the stages see the changes so far, and then see them last.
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
	dags, _, err := r.store.Dags.Published(r.t.Context())
	require.NoError(r.t, err)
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

func (r *rig) pools() []models.Pool {
	r.t.Helper()
	pools, err := r.store.Pools.List(r.t.Context())
	require.NoError(r.t, err)
	return pools
}
