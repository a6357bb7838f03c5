package files

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tideway-scheduler/tideway/internal/filesys"
)

// Fetch returns a path on this host for each place, to be read and not changed. What is on a cluster is copied
// to a new folder in scratch, so the places must differ in name. One that is missing is an fs.ErrNotExist.
func Fetch(ctx context.Context, scratch string, places ...Place) ([]string, error) {
	var paths []string
	var remote []filesys.Location
	var folder string
	for _, place := range places {
		var err error
		if place.local != "" {
			_, err = os.Stat(place.local)
			paths = append(paths, place.local)
		} else {
			if folder == "" {
				folder, err = os.MkdirTemp(scratch, "fetched-")
			}
			paths, remote = append(paths, filepath.Join(folder, place.Name())), append(remote, place.location())
		}
		if filesys.IsAbsent(err) {
			return nil, fmt.Errorf("%s: %w", place.local, fs.ErrNotExist)
		} else if err != nil {
			return nil, err
		}
	}
	if remote == nil {
		return paths, nil
	}
	hdfs, err := client()
	if err != nil {
		return nil, err
	}
	return paths, hdfs.Copy(ctx, []string{"-get"}, remote, filesys.Location{Path: folder})
}

// Fill copies what a local folder holds into the place, over whatever has the same name there.
func (p Place) Fill(ctx context.Context, folder string) error {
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
	hdfs, err := client()
	if err != nil {
		return err
	}
	return hdfs.Copy(ctx, []string{"-put", "-f"}, sources, p.location())
}

// merge replaces a link that stands where a folder is to be, so that nothing is written through it.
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
