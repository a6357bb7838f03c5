package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/tideway-scheduler/tideway/internal/confine"
)

// Task describes the task that a Workspace is for.
type Task struct {
	// Dir is a new folder that belongs to the claim. The task must not be able to reach the worker's files in it.
	Dir string
	// User is the name of the user to run as, or nil for the worker's own.
	User *string
	// Untrusted says that the task comes from an upload and runs without --run-as, so it must be confined.
	Untrusted bool
}

// Workspace holds the files that the commands of one claim may use.
type Workspace struct {
	// Scratch is the folder for scripts and other small files. OutputFile lies in it.
	Scratch, OutputFile string
	// Env lists the variables that a command inherits.
	Env []string
	// folders lists the folders of the worker that a confined task may use.
	folders []string
	// user is the user that commands run as, or nil for the worker's user.
	user  *syscall.Credential
	files int
}

// WriteFile makes a file in Scratch that only the task can read and write, and returns its path.
func (w *Workspace) WriteFile(kind string, content []byte) (string, error) {
	w.files++
	path := filepath.Join(w.Scratch, kind+"-"+strconv.Itoa(w.files))
	// An earlier command may have left a link by this name, which must not lead the worker to another file.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	if _, err = file.Write(content); err == nil && w.user != nil {
		err = file.Chown(int(w.user.Uid), int(w.user.Gid))
	}
	return path, errors.Join(err, file.Close())
}

// untouched is the modification time of an output file to which nothing has tried to write.
var untouched = time.Unix(946684800, 0)

// makeOutputFile creates OutputFile. The task's user may not make files in Scratch, and on a disk without inodes a task
// could not tell the worker that it had outputs.
func (w *Workspace) makeOutputFile() (err error) {
	if w.OutputFile, err = w.WriteFile("outputs", nil); err != nil {
		return err
	}
	return os.Chtimes(w.OutputFile, time.Time{}, untouched)
}

// OutputsTouched reports whether a command has tried to write OutputFile. A write that fails for lack of space still
// sets the file's modification time.
func (w *Workspace) OutputsTouched() bool {
	info, err := os.Lstat(w.OutputFile)
	return err != nil || !info.ModTime().Equal(untouched)
}

// Usage returns how much of the disk the task's folders take.
func (w *Workspace) Usage() (bytes, files uint64) {
	const blockSize = 512
	for _, dir := range w.folders {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			var stat syscall.Stat_t
			if syscall.Lstat(path, &stat) == nil {
				bytes, files = bytes+uint64(stat.Blocks)*blockSize, files+1
			}
			return nil
		})
	}
	return bytes, files
}

// AddFolder lets the task use a folder and everything in it. It follows no link out of the folder.
func (w *Workspace) AddFolder(dir string) error {
	if !confine.Within(dir, w.Scratch) {
		w.folders = append(w.folders, dir)
	}
	if w.user == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = root.Lchown(path, int(w.user.Uid), int(w.user.Gid))
		}
		// Another task of a sticky run may be deleting files.
		if os.IsNotExist(err) {
			return nil
		}
		return err
	})
}

// scratchDir is the name of Workspace.Scratch within Task.Dir.
const scratchDir = "task"

// RemoveWorkspace deletes all that a task has written below the Dir of its claim, and leaves the worker's files there.
func RemoveWorkspace(dir string) (err error) {
	if outside, ours := followReachable(dir); ours {
		err = RemoveAll(outside)
	}
	return errors.Join(err, RemoveAll(filepath.Join(dir, scratchDir)))
}

// RemoveAll deletes a folder that tasks have used, whatever they have done to it, and its ReachableDir.
func RemoveAll(dir string) (err error) {
	if outside, ours := followReachable(dir); ours {
		err = RemoveAll(outside)
	}
	if os.RemoveAll(dir) == nil {
		return err
	}
	// Some tools leave folders that are not writable, as Go does with its module cache.
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
			if entry != nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
	}
	return errors.Join(err, os.RemoveAll(dir))
}
