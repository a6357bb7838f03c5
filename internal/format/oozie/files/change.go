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

// CheckExpendable refuses a root, a folder directly in one, and a home folder.
func (p Path) CheckExpendable() error {
	// What is directly in the root of a mapped file system is further down on this host.
	if atTop := p.uri.path != "/" && strings.Count(p.uri.path, "/") == 1; p.local != "" && p.uri.scheme != "file" && !atTop {
		if err := (Path{uri: p.uri}).location().CheckExpendable(); err != nil {
			return err
		}
	}
	return p.location().CheckExpendable()
}

// fileSystemOf returns the one that reaches all the places.
func fileSystemOf(targets ...Path) (filesys.System, error) {
	if slices.ContainsFunc(targets, func(p Path) bool { return p.local == "" }) {
		return hdfsClient()
	}
	return filesys.Local{}, nil
}

// Mkdir also makes the parents.
func (p Path) Mkdir(ctx context.Context) error {
	files, err := fileSystemOf(p)
	if err != nil {
		return err
	}
	return files.Mkdir(ctx, p.location())
}

// Touch makes an empty file, and its parents.
func (p Path) Touch(ctx context.Context) error {
	files, err := fileSystemOf(p)
	if err != nil {
		return err
	}
	return files.Touch(ctx, p.location())
}

// Move gives it the name of target.
func (p Path) Move(ctx context.Context, target Path) error {
	files, err := fileSystemOf(p, target)
	if err != nil {
		return err
	}
	return files.Move(ctx, []filesys.Location{p.location()}, target.location())
}

// applyAll changes local entries one by one, and the others with a command of the client.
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
	if remote == nil {
		return nil
	}
	hdfs, err := hdfsClient()
	if err != nil {
		return err
	}
	return hdfs.Each(ctx, command, remote)
}

// Delete removes whole trees, or none if one is not expendable. Only a cluster has a trash.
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

// Chmod sets the permissions.
func Chmod(ctx context.Context, entries []Entry, mode uint32, recursive bool) error {
	return applyAll(ctx, entries, withRecursive("-chmod", recursive, fmt.Sprintf("%03o", mode)), func(at filesys.Location) error {
		return filesys.Local{}.Chmod(ctx, mode, recursive, at)
	})
}

// Chgrp sets the group. It follows no link.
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

// SetReplication does nothing to a local file.
func SetReplication(ctx context.Context, entries []Entry, factor int) error {
	return applyAll(ctx, entries, []string{"-setrep", strconv.Itoa(factor)}, func(filesys.Location) error { return nil })
}
