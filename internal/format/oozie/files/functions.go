package files

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
)

const (
	// localBlockSize is what fs:blockSize gives for a local file: the default of HDFS.
	localBlockSize int64 = 128 << 20
	noSize         int64 = -1
)

// Exists reports for each URI whether a file or a folder has that name. It expands no globs, and runs the HDFS client
// once for all remote URIs. A file system that does not answer is an error.
func (r Resolver) Exists(ctx context.Context, uris []string) ([]bool, error) {
	found := make([]bool, len(uris))
	var remote []filesys.Location
	var positions []int
	for i, uri := range uris {
		resolved, err := r.DataPath(uri)
		if err != nil {
			return nil, err
		}
		if resolved.local == "" {
			remote, positions = append(remote, resolved.location()), append(positions, i)
			continue
		}
		entry, err := resolved.Stat(ctx)
		if err != nil {
			return nil, err
		}
		found[i] = entry != nil
	}
	if remote == nil {
		return found, nil
	}
	hdfs, err := hdfsClient()
	if err != nil {
		return nil, err
	}
	answers, err := hdfs.Exist(ctx, remote)
	if err != nil {
		return nil, err
	}
	for i, answer := range answers {
		found[positions[i]] = answer
	}
	return found, nil
}

// Functions returns the fs: functions of the expression language.
func (r Resolver) Functions(ctx context.Context) el.Functions {
	ofPath := func(call func(Path) (el.Value, error)) el.Function {
		return el.OfText(func(uri string) (el.Value, error) {
			resolved, err := r.DataPath(uri)
			if err != nil {
				return nil, err
			}
			return call(resolved)
		})
	}
	ofEntry := func(missing el.Value, call func(*Entry) (el.Value, error)) el.Function {
		return ofPath(func(resolved Path) (el.Value, error) {
			entry, err := resolved.Stat(ctx)
			if entry == nil {
				return missing, err
			}
			return call(entry)
		})
	}
	return el.Functions{
		"fs:exists": ofPath(func(resolved Path) (el.Value, error) {
			matches, err := resolved.Glob(ctx)
			return len(matches) > 0, err
		}),
		"fs:isDir":     ofEntry(false, func(entry *Entry) (el.Value, error) { return entry.IsDir, nil }),
		"fs:fileSize":  ofEntry(noSize, func(entry *Entry) (el.Value, error) { return entry.Size, nil }),
		"fs:blockSize": ofEntry(noSize, func(entry *Entry) (el.Value, error) { return entry.blockSize(ctx) }),
		"fs:dirSize":   ofEntry(noSize, func(entry *Entry) (el.Value, error) { return entry.dirSize(ctx) }),
	}
}

func (e *Entry) blockSize(ctx context.Context) (int64, error) {
	if e.IsDir {
		return 0, nil
	}
	if e.local != "" {
		return localBlockSize, nil
	}
	hdfs, err := hdfsClient()
	if err != nil {
		return 0, err
	}
	return hdfs.BlockSize(ctx, e.location())
}

func (e *Entry) dirSize(ctx context.Context) (total int64, err error) {
	if !e.IsDir {
		return noSize, nil
	}
	children, err := e.Children(ctx)
	for _, child := range children {
		total += child.Size
	}
	return total, err
}
