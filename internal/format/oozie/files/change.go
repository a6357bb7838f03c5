package files

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/filesys"
)

// CheckExpendable returns an error for a path that must not be deleted or moved: a root, a folder directly in a root,
// or a home folder.
func (p Path) CheckExpendable() error {
	// Also check the URI of a mapped path, unless it is just below the root: /data may map to an ordinary local folder.
	if atTop := p.uri.path != "/" && strings.Count(p.uri.path, "/") == 1; p.local != "" && p.uri.scheme != "file" && !atTop {
		if err := (Path{uri: p.uri}).location().CheckExpendable(); err != nil {
			return err
		}
	}
	return p.location().CheckExpendable()
}

// fileSystemOf returns the local file system if all paths are local, and the HDFS client otherwise.
func fileSystemOf(targets ...Path) (filesys.System, error) {
	if slices.ContainsFunc(targets, func(p Path) bool { return p.local == "" }) {
		return hdfsClient()
	}
	return filesys.Local{}, nil
}

// Mkdir creates a folder and its parents.
func (p Path) Mkdir(ctx context.Context) error {
	files, err := fileSystemOf(p)
	if err != nil {
		return err
	}
	return files.Mkdir(ctx, p.location())
}

// Touch creates an empty file and its parent folders.
func (p Path) Touch(ctx context.Context) error {
	files, err := fileSystemOf(p)
	if err != nil {
		return err
	}
	return files.Touch(ctx, p.location())
}

func (p Path) Move(ctx context.Context, target Path) error {
	files, err := fileSystemOf(p, target)
	if err != nil {
		return err
	}
	return files.Move(ctx, []filesys.Location{p.location()}, target.location())
}

// applyAll calls change for each local entry, and runs one hdfs command for all the others.
func applyAll(ctx context.Context, entries []Entry, command []string, change func(filesys.Location) error) error {
	var remote []filesys.Location
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if entry.local == "" {
			remote = append(remote, entry.location())
		} else if err := change(entry.location()); err != nil {
			return err
		}
	}
	return runHDFS(ctx, command, remote)
}

// Delete removes whole trees. It removes nothing if any entry fails CheckExpendable. Only a cluster has a trash.
func Delete(ctx context.Context, entries []Entry, skipTrash bool) error {
	for _, entry := range entries {
		if err := entry.CheckExpendable(); err != nil {
			return err
		}
	}
	command := []string{"-rm", "-r", "-f"}
	if skipTrash {
		command = append(command, "-skipTrash")
	}
	return applyAll(ctx, entries, command, func(at filesys.Location) error { return filesys.Local{}.Remove(ctx, at) })
}

func Chmod(ctx context.Context, entries []Entry, mode uint32, recursive bool) error {
	return applyAll(ctx, entries, withRecursive("-chmod", recursive, fmt.Sprintf("%03o", mode)), func(at filesys.Location) error {
		return filesys.Local{}.Chmod(ctx, mode, recursive, at)
	})
}

// Chgrp sets the group of the entries. It follows no symbolic link.
func Chgrp(ctx context.Context, entries []Entry, group string, recursive bool) error {
	if group == "" || strings.HasPrefix(group, "-") {
		return fmt.Errorf("%q is not the name of a group", group)
	}
	return applyAll(ctx, entries, withRecursive("-chgrp", recursive, group), func(at filesys.Location) error {
		known, err := user.LookupGroup(group)
		if err != nil {
			return fmt.Errorf("%w: add it on the worker, or name another", err)
		}
		id, err := strconv.Atoi(known.Gid)
		if err != nil {
			return err
		}
		if !recursive {
			return os.Lchown(at.Path, -1, id)
		}
		return filepath.WalkDir(at.Path, func(path string, _ fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			return os.Lchown(path, -1, id)
		})
	})
}

func withRecursive(command string, recursive bool, operand string) []string {
	if recursive {
		return []string{command, "-R", operand}
	}
	return []string{command, operand}
}

// SetReplication sets the replication factor of files on a cluster, and ignores local files.
func SetReplication(ctx context.Context, entries []Entry, factor int) error {
	return applyAll(ctx, entries, []string{"-setrep", strconv.Itoa(factor)}, func(filesys.Location) error { return nil })
}
