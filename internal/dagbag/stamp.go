package dagbag

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/models"
)

// errChanged says that a file is no longer what was listed.
var errChanged = errors.New("the file changed while it was read: try again")

type fileID struct{ device, inode uint64 }

// stamp changes whenever a file does. A folder's has only the id.
type stamp struct {
	id   fileID
	size int64
	// Both times are Unix nanoseconds. Tools can set the first, but not the second.
	modified, touched int64
	executable        bool
	// member tells apart the files of a zip file, which have its id and times. It counts from 1.
	member int
}

func stampOf(status *unix.Stat_t) stamp {
	return stamp{
		id:   fileID{uint64(status.Dev), status.Ino}, //nolint:unconvert // Dev is narrower on macOS.
		size: status.Size, modified: status.Mtim.Nano(), touched: status.Ctim.Nano(), executable: status.Mode&0o111 != 0,
	}
}

func idOf(file string) (fileID, error) {
	var status unix.Stat_t
	err := unix.Stat(file, &status)
	return stampOf(&status).id, err
}

// signature stands for a series of values, within one process.
type signature uint64

var signatureSeed = maphash.MakeSeed()

func sign[T comparable](before signature, value T) signature {
	return signature(maphash.Comparable(signatureSeed, struct {
		before signature
		value  T
	}{before, value}))
}

// content returns up to limit bytes of the file as it was listed.
func (e *entry) content(limit int64) ([]byte, error) {
	limit = min(limit, e.stamp.size)
	buffer := bytes.NewBuffer(make([]byte, 0, limit+bytes.MinRead))
	err := e.copyTo(buffer, limit)
	return buffer.Bytes(), err
}

// digest returns the hash of the file as it was listed.
func (e *entry) digest() (models.Hash, error) {
	sum := sha256.New()
	err := e.copyTo(sum, e.stamp.size)
	return models.Hash(hex.EncodeToString(sum.Sum(nil))), err
}

func (e *entry) copyTo(to io.Writer, limit int64) error {
	if e.zipped != nil {
		return e.zipped.copyTo(to, limit)
	}
	return e.use(func(file *os.File) error {
		_, err := io.Copy(to, io.LimitReader(file, limit))
		return err
	})
}

// ReadAt reads a part of the file as it was listed, and keeps nothing open.
func (e *entry) ReadAt(into []byte, offset int64) (int, error) {
	var count int
	err := e.use(func(file *os.File) (err error) {
		if count, err = file.ReadAt(into, offset); errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	switch {
	case err != nil:
		return 0, err
	case count < len(into):
		return count, io.EOF
	default:
		return count, nil
	}
}

// use opens the file for read, and fails if it is then no longer what was listed.
func (e *entry) use(read func(*os.File) error) error {
	if e.err != nil {
		return e.err
	}
	// Without O_NONBLOCK, a pipe that has taken the file's place would block for ever.
	file, err := os.OpenFile(e.real, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return errChanged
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
	if stampOf(&status) != e.stamp {
		return errChanged
	}
	return nil
}

// describe words an error of the file system for a message that already names the file.
func describe(err error) string {
	var number unix.Errno
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "it cannot be read (permission denied): let the user that runs tideway read it"
	case errors.As(err, &number):
		return "it cannot be read (" + number.Error() + ")"
	default:
		return err.Error()
	}
}
