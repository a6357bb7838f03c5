// Package archive packs a project into a zip file (pack.go), and checks and unpacks a zip file that cannot be trusted
// (entries.go, unpack.go).
package archive

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// The limits of an archive.
const (
	MaxSize     = 100 << 20
	maxUnpacked = 256 << 20
	maxEntries  = 20_000
	// maxName and maxPath are in bytes.
	maxName, maxPath = 255, 1000
	// maxProblems is the most faulty entries that one Error lists.
	maxProblems = 100
)

// Error says why an archive is refused. Problems name the entries that are at fault.
type Error struct {
	Message  string
	Problems []dag.Problem
	// TooLarge is set if the archive is past a limit.
	TooLarge bool
	// cause is the error from reading the archive, if there was one.
	cause error
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

func tooLarge(what, limit string) error {
	return &Error{TooLarge: true, Message: fmt.Sprintf("%s more than %s: leave out data and build products", what, limit)}
}

func errTooBig() error { return tooLarge("the archive is", humanize.IBytes(MaxSize)) }

func checkTotals(entries int, unpacked uint64) error {
	switch {
	case entries > maxEntries:
		return tooLarge("the project has", humanize.Comma(maxEntries)+" files and folders")
	case unpacked > maxUnpacked:
		return tooLarge("the project unpacks to", humanize.IBytes(maxUnpacked))
	default:
		return nil
	}
}

// Read reads a whole archive into memory, and refuses one that is larger than MaxSize.
func Read(from io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(from, MaxSize+1))
	if len(content) > MaxSize {
		return nil, errTooBig()
	}
	return content, err
}

// Receive copies an uploaded archive to a temporary file, which disappears when it is closed. It copies at most one
// byte more than MaxSize, which is enough for Read to refuse an archive that is too large.
func Receive(from io.Reader) (*os.File, error) {
	file, err := os.CreateTemp("", "tideway-upload-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		// The wrapper hides the file's ReadFrom, which would report a broken upload as an error of the file.
		_, err = io.Copy(struct{ io.Writer }{file}, io.LimitReader(from, MaxSize+1))
	}
	if _, ours := errors.AsType[*fs.PathError](err); err != nil && !ours {
		err = &Error{Message: fmt.Sprintf("the archive did not arrive whole: %v", err)}
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Unpack writes a zip file into the new folder dir. It writes nothing unless every path is safe and the totals are
// within the limits.
func Unpack(content []byte, dir string) error {
	zipped, err := Open(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return err
	}
	entries, err := zipped.Entries()
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for _, e := range entries {
		if err := e.write(filepath.Join(dir, e.Path)); err != nil {
			return err
		}
	}
	return nil
}

// Unwrap replaces dir by its only child, if that child is a folder of the same name.
func Unwrap(dir string) error {
	name := filepath.Base(dir)
	children, err := os.ReadDir(dir)
	if err != nil || len(children) != 1 || children[0].Name() != name || !children[0].IsDir() {
		return err
	}
	wrapper := dir + ".wrapper"
	if err := os.Rename(dir, wrapper); err != nil {
		return err
	}
	return cmp.Or(os.Rename(filepath.Join(wrapper, name), dir), os.Remove(wrapper))
}

func (e Entry) write(target string) error {
	if e.IsDir {
		return os.MkdirAll(target, 0o700)
	}
	var content bytes.Buffer
	if err := e.unpackTo(&content); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if e.IsExecutable() {
		mode = 0o700
	}
	return os.WriteFile(target, content.Bytes(), mode)
}
