package dagbag

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store/storetest"
)

func TestHundredSwapsDuringScans(t *testing.T) {
	contents := files{}
	for n := range 101 {
		for _, name := range []string{"a.yaml", "p/b.yaml", "p/q/c.yaml", "p/q/a.sh"} {
			contents[fmt.Sprint(n, "/", name)] = simple
		}
	}
	base := folderOf(t, contents)
	current := filepath.Join(base, "current")
	link(t, "0", current)
	r := start(t, storetest.SQLite(t), current)
	before := r.rows()
	require.Len(t, before, 3)
	for n := range 100 {
		swapped := make(chan error)
		go func() {
			swapped <- errors.Join(os.Symlink(fmt.Sprint(n+1), current+".new"), os.Rename(current+".new", current), os.RemoveAll(filepath.Join(base, fmt.Sprint(n))))
		}()
		// Whatever two scans in a row believe is published.
		r.after(time.Hour)
		r.after(time.Hour)
		require.NoError(t, <-swapped)
		require.Equal(t, before, r.rows())
		require.Empty(t, r.errors())
	}
}

func TestSwappedLinkLosesAndDoublesNothing(t *testing.T) {
	layouts := map[string]struct{ link, dags string }{
		"the folder":       {"dags", "dags"},
		"above the folder": {"current", "current/p"},
		"a subfolder":      {"dags/current", "dags"},
	}
	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			base := folderOf(t, nil)
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(base, layout.link)), 0o755))
			deploy := func(n int) {
				release := filepath.Join(base, fmt.Sprint("release", n))
				writeFiles(t, release, time.Unix(1, 0), files{"p/a.yaml": "id: a\n" + simple, "p/b.yaml": "id: b\n" + simple, "p/a.sh": fmt.Sprint("echo ", n%10)})
				link(t, release, filepath.Join(base, layout.link))
				require.NoError(t, os.RemoveAll(filepath.Join(base, fmt.Sprint("release", n-1))))
			}
			deploy(0)
			r := start(t, storetest.SQLite(t), filepath.Join(base, layout.dags))
			first := r.rows()["a"]
			for n := 1; n <= 5; n++ {
				// The swap lands just before the scan ends.
				readings := 0
				r.bag.now = func() time.Time {
					if readings++; readings == 2 {
						deploy(n)
					}
					return r.now
				}
				_, _, err := r.bag.plan(false)
				require.True(t, err == nil || errors.Is(err, errSwapped), err)
				r.settle()
				require.Equal(t, ids{"a", "b"}, r.scheduled())
				require.Empty(t, r.errors())
				require.Equal(t, files{"a.sh": fmt.Sprint("echo ", n%10)}, r.shipped("b"))
			}
			assert.Equal(t, first.Version, r.rows()["a"].Version)
			assert.Equal(t, files{"a.sh": "echo 0"}, treeFiles(t, r.store, first.Tree))
		})
	}
}

func TestConfigMapSwap(t *testing.T) {
	dir := folderOf(t, files{"..1/a.yaml": simple, "..1/a.sh": "one", "..2/a.yaml": simple, "..2/a.sh": "two"})
	link(t, "..1", filepath.Join(dir, "..data"))
	link(t, "..data/a.yaml", filepath.Join(dir, "a.yaml"))
	link(t, "..data/a.sh", filepath.Join(dir, "a.sh"))
	r := start(t, storetest.SQLite(t), dir)
	assert.Equal(t, files{"a.sh": "one"}, r.shipped("a"))

	link(t, "..2", filepath.Join(dir, "..data"))
	r.remove("..1")
	r.settle()
	assert.Equal(t, ids{"a"}, r.scheduled())
	assert.Equal(t, files{"a.sh": "two"}, r.shipped("a"))
}

func TestLinksThatLoopOrRepeatArePassedOver(t *testing.T) {
	dir := folderOf(t, files{"p/a.yaml": simple, "p/sub/": "", "top.yaml": simple, "lib/x.sh": "x"})
	for name, target := range map[string]string{
		"p/sub/up": "..", "p/root": "..", "outside": "..", "self": "self", "gone.yaml": "nowhere", "alias": "p", "p/lib": "../lib",
	} {
		link(t, target, filepath.Join(dir, name))
	}
	r := start(t, storetest.SQLite(t), dir)
	assert.Equal(t, ids{"p.a", "top"}, r.scheduled())
	assert.Empty(t, r.errors())
	assert.Equal(t, files{"sub/": "", "lib/x.sh": "x"}, r.shipped("p.a"))
	assert.Equal(t, files{"lib/x.sh": "x"}, r.shipped("top"))
}
