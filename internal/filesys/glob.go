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

const globCharacters = `*?[]{}\`

// HasGlob reports whether a path could be read as a glob.
func HasGlob(path string) bool { return strings.ContainsAny(path, globCharacters) }

// MatchLocal lists what has the name, or else what matches it as a glob, in order. It stops at one more than limit.
func MatchLocal(ctx context.Context, pattern string, limit int) ([]string, error) {
	if _, err := os.Stat(pattern); err == nil {
		return []string{pattern}, nil
	} else if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w: give the worker's user access, or set run_as", err)
	}
	base, glob := splitGlob(pattern)
	// A name such as "a[1.csv" is no glob, but may still appear.
	if !HasGlob(glob) || !doublestar.ValidatePattern(glob) {
		return nil, nil
	}
	options := []doublestar.GlobOption{doublestar.WithNoHidden()}
	if strings.Contains(glob, "**") {
		// Links may form a loop.
		options = append(options, doublestar.WithNoFollow())
	}
	var matches []string
	errEnough := errors.New("enough matches")
	err := doublestar.GlobWalk(os.DirFS(base+"."), glob, func(match string, _ fs.DirEntry) error {
		// With ** the folder itself would match, although nothing has arrived in it.
		if match != "." {
			matches = append(matches, base+match)
		}
		if len(matches) > limit {
			return errEnough
		}
		return ctx.Err()
	}, options...)
	if err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	if len(matches) == 0 {
		if _, err := os.ReadDir(base + "."); errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w: give the worker's user access, or set run_as", err)
		}
	}
	slices.Sort(matches)
	return slices.Compact(matches), nil
}

// splitGlob cuts a pattern after the last folder that exists as it is written.
func splitGlob(pattern string) (base, glob string) {
	for base = pattern; base != ""; {
		base, _ = filepath.Split(strings.TrimSuffix(base, "/"))
		if _, err := os.Stat(base); err == nil {
			break
		}
	}
	return base, pattern[len(base):]
}
