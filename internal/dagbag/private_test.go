package dagbag

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

func (r *rig) shippedNames(id models.DagID) []string {
	r.t.Helper()
	return slices.Sorted(maps.Keys(r.shipped(id)))
}

func TestHiddenFilesThatGitIgnoresStayBehind(t *testing.T) {
	r := startWith(t, files{
		"../.git/info/exclude": ".local\n", "../.gitignore": ".env*\n!.env.example\n*.log\n/dags/p/build/\n.aws/\n", "p/sub/.gitignore": ".token\n",
		"p/a.yaml": simple, "p/named.yaml": "files: [.env, sub]\n" + simple,
		"p/.env": "", "p/.env.example": "", "p/.local": "", "p/a.log": "", "p/sub/.token": "", "p/sub/.env": "", "p/build/.key": "", "p/build/x": "",
		"w/a.job": noop, "w/.env": "", "w/.env.properties": "password=x", "w/.aws/credentials": "", "w/.conf/x": "",
	})
	assert.Equal(t, []string{".env.example", "a.log", "build/x", "sub/.gitignore"}, r.shippedNames("p.a"))
	assert.Equal(t, []string{".env", "sub/.gitignore"}, r.shippedNames("p.named"))
	assert.Equal(t, []string{".conf/x", "a.job"}, r.shippedNames("w.a"))

	r.edit(files{"../.git/info/exclude": ".env.example\n"})
	assert.Contains(t, r.shippedNames("p.a"), ".local", "an edit outside the DAG folder is seen")

	report, err := Load(filepath.Join(r.dir, "p/a.yaml"), r.dir, formats()...)
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(r.dir, "p/.env")}, report.LeftBehind())
}

func TestGitWorktreeHasTheExcludesOfItsRepository(t *testing.T) {
	r := startWith(t, files{
		".git": "gitdir: ../main/.git/worktrees/w\n", "../main/.git/worktrees/w/commondir": "../..\n", "../main/.git/info/exclude": ".env\n",
		"p/a.yaml": simple, "p/.env": "", "p/a.sh": "",
	})
	assert.Equal(t, []string{"a.sh"}, r.shippedNames("p.a"))
}

func TestTidewaysOwnFilesAreNeverShipped(t *testing.T) {
	r := startWith(t, files{
		"a.yaml": "files: ['**', settings.yaml]\n" + simple, "a.sh": "", "lookup.db": "", "settings.yaml": "db: x", "closed.db": "", "closed.db-setup.lock": "", "closed.db.key": "",
		"../etc/tls.key": "", "../etc/ca.pem": "", "../home/workers/x": "", "../other/tideway.db.key": "",
	})
	for name, target := range map[string]string{"environ": "/proc/self/environ", "etc": "../etc", "work": "../home/workers", "key": "../other/tideway.db.key", "db": "closed.db"} {
		link(t, target, filepath.Join(r.dir, name))
	}
	require.NoError(t, os.Link(filepath.Join(r.dir, "settings.yaml"), filepath.Join(r.dir, "second-name")))
	r.bag.Private = []string{filepath.Join(r.dir, "settings.yaml"), filepath.Join(r.dir, "../etc/tls.key"), filepath.Join(r.dir, "../home"), filepath.Dir(r.dir)}
	r.settle()
	assert.Equal(t, []string{"a.sh", "etc/ca.pem", "lookup.db"}, r.shippedNames("a"))
}
