package step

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

type localFiles struct{ *job }

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (l localFiles) remove(_ context.Context, at location) error {
	if _, err := os.Lstat(at.path); !isAbsent(err) {
		return os.RemoveAll(at.path)
	}
	if hasGlob(at.path) {
		l.logf("  nothing has this name; fs does not expand globs")
	}
	return nil
}

func (localFiles) mkdir(_ context.Context, at location) error { return os.MkdirAll(at.path, 0o777) }

func (localFiles) touch(_ context.Context, at location) error {
	// Unlike a given time, "now" may be set by anyone who may write the file.
	if err := unix.Utimes(at.path, nil); !isAbsent(err) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(at.path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(at.path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	return file.Close()
}

func (localFiles) move(ctx context.Context, from, to location) error {
	if _, err := os.Lstat(from.path); isAbsent(err) {
		return fmt.Errorf("%s does not exist: correct from", from)
	}
	target := to.path
	if info, err := os.Stat(target); err == nil && info.IsDir() || strings.HasSuffix(target, "/") {
		target = filepath.Join(target, filepath.Base(from.path))
	}
	parent, name := filepath.Split(from.path)
	if strings.HasPrefix(resolve(filepath.Dir(target))+"/", filepath.Join(resolve(parent), name)+"/") {
		return errors.New("a folder cannot be moved into itself: correct to")
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	if err := os.Rename(from.path, target); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	return moveByCopy(ctx, from.path, target)
}

// moveByCopy makes the target appear at once, and removes the source only then.
func moveByCopy(ctx context.Context, source, target string) error {
	temporary := temporarySibling(target)
	defer os.RemoveAll(temporary)
	if err := copyTree(ctx, source, temporary); err != nil {
		return err
	}
	if err := os.Rename(temporary, target); err != nil {
		return err
	}
	return os.RemoveAll(source)
}

func temporarySibling(path string) string {
	return filepath.Join(filepath.Dir(path), ".tideway-"+rand.Text())
}

// copyTree keeps links, permissions and times, which os.CopyFS does not.
func copyTree(ctx context.Context, source, target string) error {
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
				return copyTree(ctx, filepath.Join(source, entry.Name()), filepath.Join(target, entry.Name()))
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
			_, err = io.CopyN(out, in, 16*mebibyte)
		}
	}
	if errors.Is(err, io.EOF) {
		// The source is about to be deleted.
		err = out.Sync()
	}
	return errors.Join(err, out.Close())
}

func eachEntry(ctx context.Context, folder string, visit func(fs.DirEntry) error) error {
	entries, err := os.ReadDir(folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		if err = ctx.Err(); err == nil {
			err = visit(entries[i])
		}
	}
	return err
}

// chmod follows no link below the path.
func (l localFiles) chmod(ctx context.Context, at location, mode uint32, recursive bool) error {
	info, err := os.Stat(at.path)
	if err != nil {
		return err
	}
	if recursive && info.IsDir() {
		// The folder must let us in, whatever its mode was and is to be.
		if err := setMode(at.path, mode|0o500); err != nil {
			return err
		}
		err = eachEntry(ctx, at.path, func(entry fs.DirEntry) error {
			if entry.Type()&fs.ModeSymlink != 0 {
				return nil
			}
			return l.chmod(ctx, location{path: at.path + "/" + entry.Name()}, mode, true)
		})
	}
	return errors.Join(err, setMode(at.path, mode))
}

// setMode takes the bits as chmod(1) does; os.Chmod keeps the fourth digit elsewhere.
func setMode(path string, mode uint32) error {
	if err := syscall.Chmod(path, mode); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
