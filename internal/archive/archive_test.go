package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type file struct {
	name, content string
	mode          fs.FileMode
}

func zipOf(t *testing.T, files ...file) []byte {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name}
		header.SetMode(f.mode | 0o644)
		to, err := w.CreateHeader(header)
		require.NoError(t, err)
		_, err = io.WriteString(to, f.content)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

// listing names what is below dir, with a * after what can be executed.
func listing(t *testing.T, dir string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); name != "." && !entry.IsDir() && info.Mode()&0o100 != 0 {
			names = append(names, name+"*")
		} else if name != "." {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func TestAFolderComesThroughWhole(t *testing.T) {
	from, to := t.TempDir(), filepath.Join(t.TempDir(), "p")
	require.NoError(t, os.CopyFS(from, fstest.MapFS{
		"a.yaml": {}, "bin/run.sh": {Mode: 0o755, Data: []byte("date")}, ".env": {}, ".tidewayignore": {}, ".git/HEAD": {}, "empty": {Mode: fs.ModeDir}, "数据/表.sql": {},
	}))
	for link, target := range map[string]string{"linked.sh": "bin/run.sh", "bin/up": "..", ".#lock": "nowhere"} {
		require.NoError(t, os.Symlink(target, filepath.Join(from, link)))
	}
	packed, hidden, err := Pack(from, Layout{Top: "p"})
	require.NoError(t, err)
	assert.Len(t, hidden, 3)
	require.NoError(t, Unpack(packed, to))
	require.NoError(t, Unwrap(to))
	assert.Equal(t, []string{".tidewayignore", "a.yaml", "bin", "bin/run.sh*", "empty", "linked.sh*", "数据", "数据/表.sql"}, listing(t, to))
}

func TestHiddenFoldersCanBeTaken(t *testing.T) {
	from, to := t.TempDir(), filepath.Join(t.TempDir(), "p")
	require.NoError(t, os.CopyFS(from, fstest.MapFS{"p/.conf/a": {}, "p/.conf/.env": {}, "p/.git/HEAD": {}}))
	packed, hidden, err := Pack(from, Layout{TakesHidden: func(path string) bool { return path != "p/.git" }})
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(from, "p/.conf/.env"), filepath.Join(from, "p/.git")}, hidden)
	require.NoError(t, Unpack(packed, to))
	assert.Equal(t, []string{"p", "p/.conf", "p/.conf/a"}, listing(t, to))
}

func TestZipsAsToolsMakeThem(t *testing.T) {
	for name, files := range map[string][]file{
		"flat":    {{name: "./"}, {name: "./sub/a"}},
		"wrapped": {{name: "p/"}, {name: "p/sub/a"}, {name: "p/sub/"}, {name: "__MACOSX/p/._a"}, {name: ".DS_Store"}},
		"windows": {{name: `p\sub\a`}},
	} {
		dir := filepath.Join(t.TempDir(), "p")
		require.NoError(t, Unpack(zipOf(t, files...), dir), name)
		require.NoError(t, Unwrap(dir), name)
		assert.Equal(t, []string{"sub", "sub/a"}, listing(t, dir), name)
	}
}

func refusal(t *testing.T, content []byte) *Error {
	t.Helper()
	root := t.TempDir()
	var refused *Error
	require.ErrorAs(t, Unpack(content, filepath.Join(root, "p")), &refused)
	assert.Empty(t, slices.DeleteFunc(listing(t, root), func(name string) bool { return name == "p" }))
	return refused
}

func TestEveryUnsafeEntryIsNamed(t *testing.T) {
	files := []file{
		{name: "fine"}, {name: "../out"}, {name: "a/../../out"}, {name: "/abs"}, {name: `..\out`}, {name: `C:\out`}, {name: "fine"}, {name: "fine/below"},
		{name: "link", content: "fine", mode: fs.ModeSymlink}, {name: "nul\x00"}, {name: "\xff"}, {name: strings.Repeat("n", 300)},
	}
	assert.Len(t, refusal(t, zipOf(t, files...)).Problems, len(files)-1)
}

func TestLimits(t *testing.T) {
	many := make([]file, maxEntries+1)
	for i := range many {
		many[i].name = strconv.Itoa(i)
	}
	assert.Equal(t, "the project has more than 20,000 files and folders: leave out data and build products", refusal(t, zipOf(t, many...)).Message)

	claiming := func(size uint64) []byte {
		var out bytes.Buffer
		w := zip.NewWriter(&out)
		to, err := w.CreateRaw(&zip.FileHeader{Name: "a", CompressedSize64: 4, UncompressedSize64: size})
		require.NoError(t, err)
		_, err = io.WriteString(to, "four")
		require.NoError(t, errors.Join(err, w.Close()))
		return out.Bytes()
	}
	assert.True(t, refusal(t, claiming(maxUnpacked+1)).TooLarge)
	assert.True(t, refusal(t, claiming(math.MaxUint64)).TooLarge)
	assert.Equal(t, "the archive is damaged", refusal(t, claiming(1)).Message)
}
