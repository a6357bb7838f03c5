package scan

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// ErrChanged says that a file is no longer what was listed.
var ErrChanged = errors.New("the file changed while it was read: try again")

// LayoutError reports a bad file name or too many files. Reading again cannot help until the files change.
type LayoutError string

func (e LayoutError) Error() string { return string(e) }

// Entry is a regular file or a folder, or a link to one.
type Entry struct {
	Name string
	// Path is slash-separated and starts at the root, whose own Path is ".".
	Path string
	// Real is the absolute path with all links resolved. It is empty within a zip file.
	Real   string
	Parent *Entry
	IsDir  bool
	Stamp  Stamp
	// Err says why the entry cannot be used.
	Err    error
	zipped *zipMember
	// OnAccess may be set on the root. It is called before each file below the root is looked up or read.
	OnAccess func()
}

func (e *Entry) noteAccess() {
	if e.Parent != nil {
		e.Parent.noteAccess()
	} else if e.OnAccess != nil {
		e.OnAccess()
	}
}

// Stamp is the metadata by which a scan detects that a file has changed. The stamp of a folder has only the id.
type Stamp struct {
	id   fileID
	Size int64
	// Modified is the mtime and changed the ctime, in Unix nanoseconds. Tools can set the first, but not the second.
	Modified, changed int64
	Executable        bool
	// member tells apart the files of a zip file, which share its id and times. It counts from 1.
	member int
}

type fileID struct{ device, inode uint64 }

func stampOf(status *unix.Stat_t) Stamp {
	return Stamp{
		id:   fileID{uint64(status.Dev), status.Ino}, //nolint:unconvert // Dev is narrower on macOS.
		Size: status.Size, Modified: status.Mtim.Nano(), changed: status.Ctim.Nano(), Executable: status.Mode&0o111 != 0,
	}
}

// stampAt returns the stamp of the regular file at a path, or a zero stamp if there is none.
func stampAt(file string) Stamp {
	var status unix.Stat_t
	if unix.Stat(file, &status) != nil || status.Mode&unix.S_IFMT != unix.S_IFREG {
		return Stamp{}
	}
	return stampOf(&status)
}

func idOf(file string) (fileID, error) {
	var status unix.Stat_t
	err := unix.Stat(file, &status)
	return stampOf(&status).id, err
}

// SameFile reports whether two paths lead to the same file, or both to none.
func SameFile(a, b string) bool {
	idA, _ := idOf(a)
	idB, _ := idOf(b)
	return idA == idB
}

// Same reports whether two scans have seen the entry in the same state.
func (e *Entry) Same(other *Entry) bool {
	return e.Name == other.Name && e.Real == other.Real && e.Stamp == other.Stamp && (e.Err == nil) == (other.Err == nil)
}

func (e *Entry) IsHidden() bool { return strings.HasPrefix(e.Name, ".") }

// FirstLevel returns the child of the root that is or holds the entry. For the root it returns the root.
func (e *Entry) FirstLevel() *Entry {
	for e.Parent != nil && e.Parent.Parent != nil {
		e = e.Parent
	}
	return e
}

// PathFrom returns the path of the entry from a folder above it.
func (e *Entry) PathFrom(dir *Entry) string { return strings.TrimPrefix(e.Path, dir.Path+"/") }

// Content returns up to limit bytes of the file as it was listed, or else ErrChanged.
func (e *Entry) Content(limit int64) ([]byte, error) {
	limit = min(limit, e.Stamp.Size)
	buffer := bytes.NewBuffer(make([]byte, 0, limit+bytes.MinRead))
	err := e.copyTo(buffer, limit)
	return buffer.Bytes(), err
}

// Hash returns the hash of the file as it was listed, or else ErrChanged.
func (e *Entry) Hash() (models.Hash, error) {
	sum := sha256.New()
	err := e.copyTo(sum, e.Stamp.Size)
	return models.Hash(hex.EncodeToString(sum.Sum(nil))), err
}

func (e *Entry) Permissions() (fs.FileMode, error) {
	if e.zipped != nil {
		// A zip file that was not made on Unix says that anyone may write, or that no one may read.
		return e.zipped.file.Mode().Perm()&^0o022 | 0o600, nil
	}
	info, err := os.Stat(e.Real)
	if err != nil {
		return 0, err
	}
	return info.Mode().Perm(), nil
}

func (e *Entry) copyTo(to io.Writer, limit int64) error {
	if e.zipped != nil {
		return e.zipped.copyTo(to, limit)
	}
	return e.withFile(func(file *os.File) error {
		_, err := io.Copy(to, io.LimitReader(file, limit))
		return err
	})
}

// ReadAt reads a part of the file as it was listed. It keeps nothing open, so a zip file can be read in later scans too.
func (e *Entry) ReadAt(into []byte, offset int64) (count int, err error) {
	var readErr error
	if err := e.withFile(func(file *os.File) error {
		count, readErr = file.ReadAt(into, offset)
		return nil
	}); err != nil {
		return 0, err
	}
	return count, readErr
}

// withFile calls read with the open file, and then fails if the file is no longer what was listed.
func (e *Entry) withFile(read func(*os.File) error) error {
	if e.Err != nil {
		return e.Err
	}
	e.noteAccess()
	// Without O_NONBLOCK, a pipe that has taken the file's place would block for ever.
	file, err := os.OpenFile(e.Real, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if err := read(file); err != nil {
		return err
	}
	var status unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &status); err != nil {
		return err
	}
	if stampOf(&status) != e.Stamp {
		return ErrChanged
	}
	return nil
}

// Describe returns the text of a file system error, for a message that already names the file.
func Describe(err error) string {
	number, fromSystem := errors.AsType[unix.Errno](err)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "it cannot be read (permission denied): let the user that runs tideway read it"
	case fromSystem:
		return "it cannot be read (" + number.Error() + ")"
	default:
		return err.Error()
	}
}

// FileError tells the user that a file or a folder cannot be used.
func FileError(file string, err error) error { return errors.New(file + ": " + Describe(err)) }

// Unusable holds the files and folders that cannot be read or stored, by path.
type Unusable map[string]error

func (u Unusable) Problems() (problems []dag.Problem) {
	for file, err := range u {
		problems = append(problems, dag.ProblemIn(file, Describe(err)))
	}
	return problems
}
