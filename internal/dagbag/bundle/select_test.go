package bundle

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/models"
)

const simple = "tasks:\n  a:\n    run: ./a.sh\n"

// files maps paths to contents.
type files map[string]string

func write(t *testing.T, dir string, contents files) string {
	t.Helper()
	for name, content := range contents {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

// selectIn selects the files of the only DAG in a folder.
func selectIn(t *testing.T, dir string) *Selection {
	t.Helper()
	at, err := compile.LocateRoot(dir, ".", []dag.Format{yaml.Format{}})
	require.NoError(t, err)
	r, err := at.Compile()
	require.NoError(t, err)
	require.Empty(t, r.Errors)
	require.Len(t, r.Sources, 1)
	return Select(at.Folder, r.Sources[0], r.Sources[0].Dags[0].DAG)
}

// pathsOf lists the tree of a bundle. The path of a folder ends in a slash.
func pathsOf(b *Bundle) (paths []string) {
	for i := 0; b.Tree != nil && i < len(b.Tree.Files); i++ {
		if file := b.Tree.Files[i]; file.Mode.IsDir() {
			paths = append(paths, file.Path+"/")
		} else {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

func TestPatterns(t *testing.T) {
	for patterns, want := range map[string][]string{
		`[]`:                                  nil,
		`a.sh`:                                {"a.sh"},
		`["*.sql"]`:                           {"q.sql"},
		`["**/*.sql"]`:                        {"q.sql", "sql/r.sql"},
		`[./sql/]`:                            {"sql/r.sql", "sql/r.txt"},
		`[sql, "!**/*.txt"]`:                  {"sql/r.sql"},
		`["!sql"]`:                            {"a.sh", "q.sql"},
		`["!sql", sql/r.txt]`:                 {"a.sh", "q.sql", "sql/r.txt"},
		`["{a.sh,sql/r.txt}"]`:                {"a.sh", "sql/r.txt"},
		`[.config/*]`:                         {".config/c"},
		`[../lib]`:                            {"[etl]/", "lib/l.py"},
		`[a.sh, ../lib/*.py]`:                 {"[etl]/a.sh", "lib/l.py"},
		`["..", "!sql", "!*.sql", "!../lib"]`: {"[etl]/a.sh"},
	} {
		selected := selectIn(t, write(t, t.TempDir(), files{
			"p/[etl]/x.yaml": "id: x\nfiles: " + patterns + "\n" + simple, "p/[etl]/a.sh": "", "p/[etl]/q.sql": "",
			"p/[etl]/sql/r.sql": "", "p/[etl]/sql/r.txt": "", "p/[etl]/.config/c": "", "p/lib/l.py": "",
		}))
		require.NoError(t, selected.Err)
		assert.Equal(t, want, pathsOf(selected.Read(Hashes{})), patterns)
	}
}

func TestTasksStartInTheFolderOfTheDagFile(t *testing.T) {
	dir := write(t, t.TempDir(), files{"p/a/b/x.yaml": "files: [../../lib]\n" + simple, "p/lib/l.py": ""})
	assert.Equal(t, "a/b", selectIn(t, dir).Read(Hashes{}).Tree.Dir)
}

func TestPatternsThatMatchNothingAreNamed(t *testing.T) {
	dir := write(t, t.TempDir(), files{"x.yaml": "files: [a.sh, '*.sql', '!*.log']\n" + simple, "a.sh": "", "sql/q.sql": ""})
	assert.Equal(t, []string{"*.sql"}, selectIn(t, dir).Unmatched())
}

func TestChangingFileIsShippedAsItWasBefore(t *testing.T) {
	dir := write(t, t.TempDir(), files{"x.yaml": simple, "a.sh": "one", "old.log": "0"})
	before := selectIn(t, dir).Read(Hashes{})
	write(t, dir, files{"a.sh": "second", "old.log": "10", "new.log": "1"})
	after, unreadable := selectIn(t, dir).reread(before.Files, map[string]bool{"old.log": true, "new.log": true}, Hashes{})
	assert.Empty(t, unreadable)
	assert.Equal(t, []string{"a.sh", "old.log"}, pathsOf(after))
	assert.Equal(t, models.HashOf([]byte("second")), after.Files["a.sh"].Blob)
	assert.Equal(t, models.HashOf([]byte("0")), after.Files["old.log"].Blob)
}

func TestTooManyFiles(t *testing.T) {
	// Links make many files out of few.
	contents := files{"a.yaml": simple, "venv/python": ""}
	for i := range 150 {
		contents[fmt.Sprint(".lib/", i)] = ""
	}
	dir := write(t, t.TempDir(), contents)
	for i := range 150 {
		require.NoError(t, os.Symlink("../.lib", filepath.Join(dir, "venv", fmt.Sprint(i))))
	}
	err := selectIn(t, dir).Err
	require.ErrorIs(t, err, ErrTooLarge)
	assert.ErrorContains(t, err, "(more than 20,000 files; most are in venv)")
}
