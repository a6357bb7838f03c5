package files

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tideway-scheduler/tideway/internal/filesys"
)

// Fetch returns a local path for each target. The caller must not change the files, which may be the originals. Files
// on a cluster are copied to one new folder in scratch, so their names must differ. A missing file is an
// fs.ErrNotExist.
func Fetch(ctx context.Context, scratch string, targets ...Path) ([]string, error) {
	var paths []string
	var remote []filesys.Location
	var folder string
	for _, resolved := range targets {
		var err error
		if resolved.local != "" {
			_, err = os.Stat(resolved.local)
			paths = append(paths, resolved.local)
		} else {
			if folder == "" {
				folder, err = os.MkdirTemp(scratch, "fetched-")
			}
			paths, remote = append(paths, filepath.Join(folder, resolved.Name())), append(remote, resolved.location())
		}
		if filesys.IsAbsent(err) {
			return nil, fmt.Errorf("%s: %w", resolved.local, fs.ErrNotExist)
		} else if err != nil {
			return nil, err
		}
	}
	return paths, runHDFS(ctx, []string{"-get"}, remote, filesys.Location{Path: folder})
}

// CopyFrom copies the content of a local folder into p, replacing what has the same name there.
func (p Path) CopyFrom(ctx context.Context, folder string) error {
	entries, err := os.ReadDir(folder)
	if err == nil {
		err = p.Mkdir(ctx)
	}
	if err != nil {
		return err
	}
	if p.local != "" {
		return merge(ctx, folder, p.local)
	}
	var sources []filesys.Location
	for _, entry := range entries {
		sources = append(sources, filesys.Location{Path: filepath.Join(folder, entry.Name())})
	}
	return runHDFS(ctx, []string{"-put", "-f"}, sources, p.location())
}

// merge copies a local tree over another. A link that stands where a folder belongs is replaced, so that nothing is
// written through it.
func merge(ctx context.Context, from, to string) error {
	return filepath.WalkDir(from, func(source string, entry fs.DirEntry, err error) error {
		if err != nil || source == from {
			return err
		}
		target := filepath.Join(to, source[len(from):])
		if old, err := os.Lstat(target); err == nil {
			if old.IsDir() && entry.IsDir() {
				return nil
			}
			if err := os.Remove(target); err != nil {
				return err
			}
		}
		if entry.IsDir() {
			return os.Mkdir(target, 0o777)
		}
		return filesys.CopyTree(ctx, source, target)
	})
}
