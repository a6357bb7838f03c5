package files

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tideway-scheduler/tideway/internal/filesys"
)

// Path is a resolved URI, on this host or on a cluster.
type Path struct {
	uri uri
	// local is the path on this host, or "" if only the HDFS client can reach the file.
	local string
}

// Entry is a file or a folder that exists.
type Entry struct {
	Path
	IsDir bool
	// Size is 0 for a folder.
	Size int64
}

// IsLink reports whether the entry is a symbolic link on this host.
func (e Entry) IsLink() bool {
	_, err := os.Readlink(e.local)
	return err == nil
}

func (p Path) String() string { return p.FileSystem() + p.uri.path }

// FileSystem returns the scheme and the host.
func (p Path) FileSystem() string { return p.uri.fileSystem() }

func (p Path) Name() string { return path.Base(p.uri.path) }

// Local returns the path on this host, if there is one.
func (p Path) Local() (string, bool) { return p.local, p.local != "" }

// Join resolves a relative path against p.
func (p Path) Join(relative string) Path {
	p.uri.path = path.Join(p.uri.path, relative)
	if p.local != "" {
		p.local = filepath.Join(p.local, relative)
	}
	return p
}

func (p Path) location() filesys.Location {
	if p.local != "" {
		return filesys.Location{Path: p.local}
	}
	return filesys.Location{Cluster: p.FileSystem(), Path: p.uri.path}
}

// hdfsClient returns an HDFS client whose log is discarded. The client's errors already give the cause, and its log
// makes a missing path look like a failure.
func hdfsClient() (filesys.HDFS, error) { return filesys.NewHDFS(io.Discard) }

// runHDFS runs an hdfs dfs command on paths. It needs no client if there are no paths.
func runHDFS(ctx context.Context, command []string, paths []filesys.Location, target ...filesys.Location) error {
	if len(paths) == 0 {
		return nil
	}
	hdfs, err := hdfsClient()
	if err != nil {
		return err
	}
	return hdfs.Each(ctx, command, paths, target...)
}

// Stat returns nil if nothing exists at p.
func (p Path) Stat(ctx context.Context) (*Entry, error) {
	var entries []Entry
	var err error
	if p.local == "" {
		entries, err = p.listRemote(ctx, filesys.HDFS.Stat)
	} else {
		entries, err = p.statLocal(".")
	}
	if len(entries) == 0 {
		return nil, err
	}
	return &entries[0], err
}

// Children lists a folder. A missing folder gives nothing, and a file gives itself.
func (p Path) Children(ctx context.Context) ([]Entry, error) {
	if p.local == "" {
		return p.listRemote(ctx, filesys.HDFS.Children)
	}
	listed, err := os.ReadDir(p.local)
	if filesys.IsAbsent(err) {
		return p.statLocal(".")
	} else if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range listed {
		names = append(names, entry.Name())
	}
	return p.statLocal(names...)
}

// Glob expands the path as a Hadoop glob, in which * also matches hidden names.
func (p Path) Glob(ctx context.Context) ([]Entry, error) {
	if p.local == "" {
		return p.listRemote(ctx, filesys.HDFS.Glob)
	}
	// The local folder that a prefix is mapped to is not part of the pattern, whatever characters its name has.
	base, pattern := p, ""
	for filesys.HasGlob(base.uri.path) && base.Name() == filepath.Base(base.local) {
		base, pattern = base.Join(".."), path.Join(base.Name(), pattern)
	}
	if pattern == "" {
		return p.statLocal(".")
	}
	for strings.Contains(pattern, "**") {
		pattern = strings.ReplaceAll(pattern, "**", "*")
	}
	if info, err := os.Stat(base.local); filesys.IsAbsent(err) || err == nil && !info.IsDir() {
		return nil, nil
	}
	names, err := doublestar.Glob(filesys.GlobFS(base.local), pattern, doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, &fs.PathError{Op: "match", Path: p.String(), Err: err}
	}
	slices.Sort(names)
	return base.statLocal(slices.Compact(names)...)
}

// statLocal returns an entry for each of the names, relative to p, that exists.
func (p Path) statLocal(names ...string) (entries []Entry, err error) {
	for _, name := range names {
		resolved := p.Join(name)
		info, err := os.Stat(resolved.local)
		if filesys.IsAbsent(err) && name != "." {
			// A broken link is still an entry of its folder.
			info, err = os.Lstat(resolved.local)
		}
		switch {
		case filesys.IsAbsent(err):
		case err != nil:
			return nil, err
		case info.IsDir():
			entries = append(entries, Entry{Path: resolved, IsDir: true})
		default:
			entries = append(entries, Entry{Path: resolved, Size: info.Size()})
		}
	}
	return entries, nil
}

func (p Path) listRemote(ctx context.Context, list func(filesys.HDFS, context.Context, filesys.Location) ([]filesys.Entry, error)) (entries []Entry, err error) {
	hdfs, err := hdfsClient()
	if err != nil {
		return nil, err
	}
	listed, err := list(hdfs, ctx, p.location())
	for _, entry := range listed {
		p.uri.path = entry.Path
		entries = append(entries, Entry{p, entry.IsDir, entry.Size})
	}
	return entries, err
}
