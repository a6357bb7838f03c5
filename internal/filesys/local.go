package filesys

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type Local struct{}

// IsAbsent reports whether an error says that a path does not exist.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// IsFolder reports whether the path is a folder or a symbolic link to a folder.
func (Local) IsFolder(_ context.Context, at Location) (bool, error) {
	info, err := os.Stat(at.Path)
	if IsAbsent(err) {
		return false, nil
	}
	return err == nil && info.IsDir(), err
}

func (Local) Remove(ctx context.Context, paths ...Location) error {
	return each(ctx, paths, func(at Location) error {
		if _, err := os.Lstat(at.Path); !IsAbsent(err) {
			return os.RemoveAll(at.Path)
		}
		return nil
	})
}

func (Local) Mkdir(_ context.Context, at Location) error { return os.MkdirAll(at.Path, 0o777) }

func (Local) Touch(_ context.Context, at Location) error {
	// Passing nil means "now", which needs only write permission. Only the file's owner may set an explicit time.
	if err := unix.Utimes(at.Path, nil); !IsAbsent(err) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(at.Path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(at.Path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}

func (Local) Refresh(ctx context.Context, paths ...Location) error {
	return each(ctx, paths, func(at Location) error {
		return withPath(at.Path, unix.Utimes(at.Path, nil))
	})
}

// Move puts each source inside to if to is a folder. If to is a file, the source replaces it.
func (Local) Move(ctx context.Context, from []Location, to Location) error {
	return each(ctx, from, func(source Location) error { return move(ctx, source, to) })
}

func move(ctx context.Context, from, to Location) error {
	if _, err := os.Lstat(from.Path); IsAbsent(err) {
		return fmt.Errorf("%s does not exist: correct from", from)
	}
	target := to.Path
	if info, err := os.Stat(target); err == nil && info.IsDir() || strings.HasSuffix(target, "/") {
		target = filepath.Join(target, filepath.Base(from.Path))
	}
	parent, name := filepath.Split(from.Path)
	if strings.HasPrefix(resolve(filepath.Dir(target))+"/", filepath.Join(resolve(parent), name)+"/") {
		return errors.New("a folder cannot be moved into itself: correct to")
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	if err := os.Rename(from.Path, target); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	return moveByCopy(ctx, from.Path, target)
}

// moveByCopy moves between file systems. The target appears whole, and the source is removed only after that.
func moveByCopy(ctx context.Context, source, target string) error {
	temporary := TemporarySibling(target)
	defer os.RemoveAll(temporary)
	if err := CopyTree(ctx, source, temporary); err != nil {
		return err
	}
	if err := os.Rename(temporary, target); err != nil {
		return err
	}
	return os.RemoveAll(source)
}

// TemporarySibling returns an unused name from which a rename to path is atomic.
func TemporarySibling(path string) string {
	return filepath.Join(filepath.Dir(path), ".tideway-"+rand.Text())
}

// CopyTree copies a file or a folder recursively. Unlike os.CopyFS, it keeps links, permissions and times.
func CopyTree(ctx context.Context, source, target string) error {
	info, err := os.Lstat(source)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	case info.IsDir():
		if err = os.Mkdir(target, 0o700); err == nil {
			err = eachEntry(ctx, source, func(entry fs.DirEntry) error {
				return CopyTree(ctx, filepath.Join(source, entry.Name()), filepath.Join(target, entry.Name()))
			})
		}
	case info.Mode().IsRegular():
		err = copyFile(ctx, source, target)
	default:
		err = fmt.Errorf("%s is not a file, a folder or a link, and cannot go to another file system", source)
	}
	if err != nil {
		return err
	}
	return errors.Join(os.Chtimes(target, time.Time{}, info.ModTime()), os.Chmod(target, info.Mode().Perm()))
}

func copyFile(ctx context.Context, source, target string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	for err == nil {
		if err = ctx.Err(); err == nil {
			_, err = io.CopyN(out, in, 16<<20)
		}
	}
	if errors.Is(err, io.EOF) {
		// The copy must be on disk, since the source is about to be deleted.
		err = out.Sync()
	}
	return errors.Join(err, out.Close())
}

func eachEntry(ctx context.Context, folder string, visit func(fs.DirEntry) error) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	return each(ctx, entries, visit)
}

// Chmod does not follow the links that it finds below the paths.
func (Local) Chmod(ctx context.Context, mode uint32, recursive bool, paths ...Location) error {
	return each(ctx, paths, func(at Location) error { return chmod(ctx, at, mode, recursive) })
}

func chmod(ctx context.Context, at Location, mode uint32, recursive bool) error {
	info, err := os.Stat(at.Path)
	if err != nil {
		return err
	}
	if recursive && info.IsDir() {
		// The folder must be readable while its entries are changed, whatever its old and new modes are.
		if err := withPath(at.Path, syscall.Chmod(at.Path, mode|0o500)); err != nil {
			return err
		}
		err = eachEntry(ctx, at.Path, func(entry fs.DirEntry) error {
			if entry.Type()&fs.ModeSymlink != 0 {
				return nil
			}
			return chmod(ctx, Location{Path: at.Path + "/" + entry.Name()}, mode, true)
		})
	}
	// Unlike os.Chmod, the system call takes the fourth octal digit as chmod(1) does.
	return errors.Join(err, withPath(at.Path, syscall.Chmod(at.Path, mode)))
}

func withPath(path string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
