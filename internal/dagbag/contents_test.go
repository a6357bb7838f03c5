package dagbag_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
)

func TestContentsOfAFolderAndOfItsZip(t *testing.T) {
	job := []byte("type=noop\n")
	files := fstest.MapFS{
		"a.job": {Data: job, Mode: 0o644}, "bin/run.sh": {Data: []byte("true\n"), Mode: 0o750},
		".conf/key": {Data: []byte("k"), Mode: 0o600}, "empty": {Mode: fs.ModeDir | 0o755},
	}
	dir := filepath.Join(t.TempDir(), "sales")
	require.NoError(t, os.CopyFS(dir, files))
	for name, file := range files {
		require.NoError(t, os.Chmod(filepath.Join(dir, name), file.Mode))
	}
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	require.NoError(t, writer.AddFS(os.DirFS(dir)))
	require.NoError(t, writer.Close())
	require.NoError(t, os.WriteFile(dir+".zip", packed.Bytes(), 0o600))

	for _, path := range []string{dir, dir + ".zip"} {
		report, err := dagbag.LoadProject(path, "", yaml.Format{}, azkaban.Format{Site: azkaban.DefaultSite()})
		require.NoError(t, err)
		require.Empty(t, report.Errors)
		contents, err := report.Contents()
		require.NoError(t, err)
		assert.Equal(t, files, contents.Files, path)
		assert.Equal(t, dag.FileSet{Name: "sales", Files: []dag.File{{Path: "a.job", Content: job}}}, contents.Definitions)
		assert.Equal(t, path+"/a.job", contents.Openable("a.job"))
	}
}
