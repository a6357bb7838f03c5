package filesys

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

var (
	// listedEntry matches a line of -ls, and gives its type, size, time and path. The owner and the group in the line may
	// be empty, or hold spaces.
	listedEntry = lazy.Regexp(`(?m)^([-d])[-rwxtT]{9}.*? (\d+) (\d{4}-\d\d-\d\d \d\d:\d\d) (?:\w[\w+.-]*:(?://[^/]*)?)?(/[^\r\n]*)`)
	listedPath  = lazy.Regexp(`(?m)^(\w[\w+.-]*:)?/`)
	absentPath  = lazy.Regexp("^ls: [`'](.*)': No such file or directory")
)

// Entry is a file or a folder in a listing of the cluster.
type Entry struct {
	Path  string
	IsDir bool
	Size  int64
}

func arguments(paths []Location) (args []string) {
	for _, at := range paths {
		args = append(args, argument(at))
	}
	return args
}

// Exist reports for each path whether it exists. A path counts as missing only if the cluster says so.
func (h HDFS) Exist(ctx context.Context, paths []Location) ([]bool, error) {
	args, missing := arguments(paths), map[string]bool{}
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(args))), maxPaths) {
		listing, absent, err := h.list(ctx, slices.Concat([]string{"-d", "-C"}, some)...)
		if err != nil {
			return nil, err
		}
		answered := len(listedPath().FindAllString(listing, -1))
		for _, path := range some {
			if missing[path] = slices.Contains(absent, path); missing[path] {
				answered++
			}
		}
		if answered != len(some) {
			return nil, fmt.Errorf("hdfs dfs -ls answered for %d of %d paths: try it on the worker with %s", answered, len(some), some[0])
		}
	}
	found := make([]bool, len(args))
	for i, path := range args {
		found[i] = !missing[path]
	}
	return found, nil
}

// list runs -ls. Paths that do not exist are no error, and are returned as absent.
func (h HDFS) list(ctx context.Context, args ...string) (listing string, absent []string, err error) {
	listing, err = h.dfs(ctx, append([]string{"-ls"}, args...)...)
	failed, ok := errors.AsType[*clientError](err)
	if !ok {
		return listing, nil, err
	}
	for _, line := range failed.stderr {
		if match := absentPath().FindStringSubmatch(line); match != nil {
			absent = append(absent, match[1])
		} else if strings.HasPrefix(strings.TrimPrefix(line, "-"), "ls: ") {
			if strings.Contains(err.Error(), line) {
				return "", nil, err
			}
			return "", nil, errors.New("hdfs dfs -ls: " + line)
		}
	}
	if absent == nil {
		return "", nil, err
	}
	return failed.stdout, absent, nil
}

// Stat returns the entry of a path, or no entry if the path does not exist.
func (h HDFS) Stat(ctx context.Context, at Location) ([]Entry, error) {
	return h.entries(ctx, "-d", argument(at))
}

// Glob returns the entries that match a pattern, which is passed unescaped to Hadoop's client.
func (h HDFS) Glob(ctx context.Context, pattern Location) ([]Entry, error) {
	return h.entries(ctx, "-d", pattern.String())
}

// Children returns what is directly in a folder. For a file it returns that file.
func (h HDFS) Children(ctx context.Context, at Location) ([]Entry, error) {
	return h.entries(ctx, argument(at))
}

func (h HDFS) entries(ctx context.Context, args ...string) (entries []Entry, err error) {
	listing, _, err := h.list(ctx, args...)
	for _, match := range listedEntry().FindAllStringSubmatch(listing, -1) {
		size, _ := strconv.ParseInt(match[2], 10, 64)
		entries = append(entries, Entry{Path: match[4], IsDir: match[1] == "d", Size: size})
	}
	return entries, err
}

// BlockSize returns the block size of a file that exists.
func (h HDFS) BlockSize(ctx context.Context, at Location) (int64, error) {
	printed, err := h.dfs(ctx, "-stat", "%o", argument(at))
	if err != nil {
		return 0, err
	}
	// Some set-ups log to standard output.
	for line := range strings.Lines(printed) {
		if size, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64); err == nil {
			return size, nil
		}
	}
	return 0, fmt.Errorf("hdfs dfs -stat printed no block size for %s", at)
}
