package filesys

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// HasGlob reports whether a path could be read as a glob.
func HasGlob(path string) bool { return strings.ContainsAny(path, `*?[]{}\`) }

// Match skips names that begin with a dot, unless the pattern has that dot too. It fails if it may not read a folder,
// since that folder could hold matches.
func (Local) Match(ctx context.Context, pattern Pattern, how Matching) ([]Location, error) {
	paths, err := matchLocal(ctx, pattern, how)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%s: %w: give the worker's user access, or set run_as", pattern, err)
	}
	slices.Sort(paths)
	var matches []Location
	for _, path := range slices.Compact(paths) {
		matches = append(matches, Location{Path: path})
	}
	return matches, err
}

func matchLocal(ctx context.Context, pattern Pattern, how Matching) (matches []string, err error) {
	if name := pattern.Name().Path; !pattern.hasStar() {
		if _, err := os.Stat(name); err == nil {
			return []string{name}, nil
		} else if !IsAbsent(err) {
			return nil, err
		}
	}
	if !pattern.IsGlob() {
		return nil, nil
	}
	base, glob := splitGlob(pattern.Glob)
	options := []doublestar.GlobOption{doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors()}
	// Links are never followed under **, since a loop of links would make the walk endless.
	if !how.FollowLinks || strings.Contains(glob, "**") {
		options = append(options, doublestar.WithNoFollow())
	}
	// doublestar does not unescape \\ and \, in a name without wildcards, so both become character classes.
	glob = strings.NewReplacer(`\\`, `[\\]`, `\,`, `[\,]`).Replace(glob)
	errEnough := errors.New("enough matches")
	err = doublestar.GlobWalk(GlobFS(base+"."), glob, func(match string, _ fs.DirEntry) error {
		// ** also matches the base folder itself. That match is dropped, or an empty folder would satisfy a sensor.
		if match != "." {
			matches = append(matches, base+match)
		}
		if how.Limit > 0 && len(matches) > how.Limit {
			return errEnough
		}
		return ctx.Err()
	}, options...)
	if errors.Is(err, errEnough) {
		err = nil
	}
	return matches, err
}

// splitGlob cuts a pattern after the last folder that exists as it is written, or that has no wildcard.
func splitGlob(pattern string) (base, glob string) {
	for folder := (Pattern{Glob: pattern}); ; {
		folder.Glob, _ = filepath.Split(strings.TrimSuffix(folder.Glob, "/"))
		if folder.hasStar() {
			continue
		}
		base = folder.Name().Path
		if _, err := os.Stat(base); err == nil || !HasGlob(folder.Glob) {
			return base, pattern[len(folder.Glob):]
		}
	}
}

// GlobFS is os.DirFS for doublestar. It reports a path that leads through a file as missing, and not as an error.
func GlobFS(folder string) fs.FS { return onlyFolders{os.DirFS(folder)} }

type onlyFolders struct{ fs.FS }

func (f onlyFolders) ReadDir(name string) ([]fs.DirEntry, error) {
	return orNotExist(fs.ReadDir(f.FS, name))
}

func (f onlyFolders) Stat(name string) (fs.FileInfo, error) { return orNotExist(fs.Stat(f.FS, name)) }

func orNotExist[T any](result T, err error) (T, error) {
	if IsAbsent(err) {
		err = fs.ErrNotExist
	}
	return result, err
}
