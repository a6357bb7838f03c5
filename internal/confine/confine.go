// Package confine stops a task from reaching the files and processes of the worker and of other tasks. It needs no
// privileges, and the task can still use everything else that its user can.
//
// Each task starts from a thread that has restricted itself with Landlock, which keeps the task from looking into any
// process outside it and from changing mounts. Files are hidden in one of two ways:
//
//   - Where the thread may make a mount namespace, it mounts something empty over each hidden path.
//   - Elsewhere Landlock hides them. Landlock can only allow, so it allows all that lies beside the hidden paths and
//     beside their parent folders. The price is that a task cannot make new files directly in those parent folders.
package confine

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

func resolveAll(paths []string) []string {
	resolved := make([]string, len(paths))
	for i, path := range paths {
		resolved[i] = Resolve(path)
	}
	return resolved
}

// outermost returns the paths that do not lie within any of the other paths.
func outermost(paths []string) []string {
	var kept []string
	for _, path := range slices.Sorted(slices.Values(paths)) {
		if !withinAny(path, kept) {
			kept = append(kept, path)
		}
	}
	return kept
}

// Resolve returns an absolute path without links, as far as the path exists.
func Resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

// Within reports whether path is dir or lies below it. Both must be absolute and clean.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// parents returns the folders above the paths, up to the root.
func parents(paths []string) []string {
	var dirs []string
	for _, path := range paths {
		for path != filepath.Dir(path) {
			path = filepath.Dir(path)
			dirs = append(dirs, path)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// writableParents returns the folders above the hidden paths in which our user may make files. A task that is confined
// without a mount namespace cannot make files there.
func writableParents(hidden []string) []string {
	return slices.DeleteFunc(parents(hidden), func(dir string) bool { return unix.Access(dir, unix.W_OK) != nil })
}
