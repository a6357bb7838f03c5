package action

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const shippedMode = 0o755

// unpacker extracts an archive into an os.Root, which no path or link can escape. Package archive does not fit here:
// shipped archives are often whole Python environments, which hold links and exceed its limits.
type unpacker func(ctx context.Context, archive *os.File, into *os.Root) error

// unpackerOf returns nil for a file name that YARN would not unpack.
func unpackerOf(name string) unpacker {
	switch name = strings.ToLower(name); {
	case strings.HasSuffix(name, ".zip"), strings.HasSuffix(name, ".jar"):
		return unzip
	case strings.HasSuffix(name, ".tar"):
		return func(ctx context.Context, archive *os.File, into *os.Root) error { return untar(ctx, archive, into) }
	case strings.HasSuffix(name, ".tgz"), strings.HasSuffix(name, ".tar.gz"):
		return func(ctx context.Context, archive *os.File, into *os.Root) error {
			plain, err := gzip.NewReader(archive)
			if err != nil {
				return err
			}
			return untar(ctx, plain, into)
		}
	default:
		return nil
	}
}

func unpackInto(ctx context.Context, unpack unpacker, source, folder string) error {
	archive, err := os.Open(source)
	if err != nil {
		return err
	}
	defer archive.Close()
	if err := os.Mkdir(folder, shippedMode); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := unpack(ctx, archive, root); err != nil {
		// err is not wrapped: an fs.ErrNotExist about an entry would be reported as a missing archive.
		return fmt.Errorf("it cannot be unpacked (%s): pack it again, with relative paths that stay inside it", err.Error())
	}
	return nil
}

func unzip(ctx context.Context, archive *os.File, into *os.Root) error {
	info, err := archive.Stat()
	if err != nil {
		return err
	}
	contents, err := zip.NewReader(archive, info.Size())
	if err != nil {
		return err
	}
	for _, entry := range contents.File {
		content, err := entry.Open()
		if err != nil {
			return err
		}
		if err := errors.Join(writeEntry(into, entry.Name, entry.Mode(), content), content.Close(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func untar(ctx context.Context, archive io.Reader, into *os.Root) error {
	contents := tar.NewReader(archive)
	for ctx.Err() == nil {
		entry, err := contents.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case entry.Typeflag == tar.TypeXGlobalHeader:
		case entry.Typeflag == tar.TypeLink:
			if err = into.MkdirAll(filepath.Dir(entry.Name), shippedMode); err == nil {
				err = into.Link(entry.Linkname, entry.Name)
			}
		case entry.Typeflag == tar.TypeSymlink:
			err = writeEntry(into, entry.Name, fs.ModeSymlink, strings.NewReader(entry.Linkname))
		default:
			err = writeEntry(into, entry.Name, entry.FileInfo().Mode(), contents)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// writeEntry creates one entry of an archive. For a link, content is its target. Devices and pipes are skipped.
func writeEntry(into *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	const longestTarget = 4096
	if name = filepath.Clean(name); mode.IsDir() {
		return into.MkdirAll(name, shippedMode)
	}
	if err := into.MkdirAll(filepath.Dir(name), shippedMode); err != nil {
		return err
	}
	if mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, longestTarget))
		if err != nil {
			return err
		}
		return into.Symlink(string(target), name)
	}
	if !mode.IsRegular() {
		return nil
	}
	file, err := into.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, shippedMode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
