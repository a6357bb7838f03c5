package convert

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

const folderMode = fs.ModeDir | 0o755

// Write writes files into dir, which must be new or empty. If it fails, it removes what it created.
func Write(dir string, files Files) error {
	switch entries, err := os.ReadDir(dir); {
	case len(entries) > 0:
		return fmt.Errorf("%s is not empty, and nothing in it is overwritten: name a new folder", dir)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: name a new or empty folder", err)
	}
	w := &writer{}
	err := w.writeAll(dir, files)
	if err != nil {
		for _, made := range slices.Backward(w.made) {
			_ = os.Remove(made) // The first error is the one to report.
		}
	}
	return err
}

// writer records the paths that it has created, in order.
type writer struct{ made []string }

func (w *writer) writeAll(dir string, files Files) error {
	if err := w.makeFolder(filepath.Clean(dir)); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		local, err := filepath.Localize(name)
		if err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
		if file := files[name]; file.Mode.IsDir() {
			err = w.makeFolder(filepath.Join(dir, local))
		} else {
			err = w.makeFile(filepath.Join(dir, local), file.Data, file.Mode.Perm())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) makeFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.makeFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, folderMode.Perm()); err != nil {
		return err
	}
	w.made = append(w.made, dir)
	return nil
}

func (w *writer) makeFile(name string, content []byte, mode fs.FileMode) error {
	if err := w.makeFolder(filepath.Dir(name)); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	w.made = append(w.made, name)
	_, err = file.Write(content)
	// OpenFile applied the umask, so set the mode again.
	return cmp.Or(err, file.Chmod(mode), file.Close())
}
