package step

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tideway-scheduler/tideway/internal/filesys"
)

// saveFile shows no half-written file under path, for which another task may be waiting.
func saveFile(path string, content io.Reader) (int64, error) {
	// A link stays, and the file that it leads to is replaced.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := fs.FileMode(0o666)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		// A pipe or a device is written to, not replaced.
		return writeFile(path, mode, content)
	} else if err == nil {
		// A private file stays private.
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return 0, err
	}
	temporary := filesys.TemporarySibling(path)
	defer os.Remove(temporary)
	size, err := writeFile(temporary, mode, content)
	if err != nil {
		return 0, err
	}
	return size, os.Rename(temporary, path)
}

func writeFile(path string, mode fs.FileMode, content io.Reader) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return 0, err
	}
	size, err := io.Copy(file, content)
	return size, errors.Join(err, file.Close())
}
