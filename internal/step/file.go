package step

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

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	globCharacters = `*?[]{}\`
	// maxFiles is as many as a for_each takes.
	maxFiles = 100_000
)

func hasGlob(path string) bool { return strings.ContainsAny(path, globCharacters) }

func (j *job) findFile(ctx context.Context) error {
	pattern, err := parseLocation(j.input.text("path"))
	if err != nil {
		return err
	}
	matches, err := j.match(ctx, pattern)
	switch {
	case err != nil:
		return err
	case len(matches) == 0 && hasGlob(pattern.path):
		return notYetError{fmt.Errorf("nothing matches %s", pattern)}
	case len(matches) == 0:
		return notYetError{fmt.Errorf("%s does not exist", pattern)}
	case len(matches) > maxFiles:
		// A list with some missing would pass for all of them.
		j.logf(`the output "files" is left out: it holds at most %d matches`, maxFiles)
	default:
		j.outputs["files"] = matches
		j.logf("found %s, starting with %s", dag.Count(len(matches), "path"), matches[0])
	}
	j.outputs["path"] = matches[0]
	return nil
}

func (j *job) match(ctx context.Context, pattern location) ([]string, error) {
	if !pattern.onHDFS() {
		return matchLocal(ctx, pattern.path, maxFiles)
	}
	client, err := newHDFS(j)
	if err != nil {
		return nil, err
	}
	return client.match(ctx, pattern)
}

// matchLocal lists what has the name, or else what matches it as a glob, in order. It stops at one more than limit.
func matchLocal(ctx context.Context, pattern string, limit int) ([]string, error) {
	if _, err := os.Stat(pattern); err == nil {
		return []string{pattern}, nil
	} else if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w: give the worker's user access, or set run_as", err)
	}
	base, glob := splitGlob(pattern)
	// A name such as "a[1.csv" is no glob, but may still appear.
	if !hasGlob(glob) || !doublestar.ValidatePattern(glob) {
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
