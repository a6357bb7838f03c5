package filesys

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// Snapshot is the state of some paths, and of all that is below them.
type Snapshot struct {
	// Fingerprint is a hash of the names, sizes and times, so it changes when a file does.
	Fingerprint string
	// Changed is the time of the last change. It is zero if any path is on a network file system, since the times of
	// another host's clock cannot be compared with this host's.
	Changed time.Time
	// Newest is the path that appears to have changed last.
	Newest Location
	// files lists the files of a snapshot on HDFS, the newest first.
	files []Location
}

// Snapshot uses the inode's change time, because a program that copies a file can set its modification time.
func (Local) Snapshot(ctx context.Context, paths []Location) (Snapshot, error) {
	s := &localScan{hash: sha256.New(), ownClock: map[uint64]bool{}}
	err := each(ctx, paths, func(at Location) error { return s.visit(ctx, at.Path, true) })
	s.Fingerprint = fmt.Sprintf("%x", s.hash.Sum(nil))
	for _, own := range s.ownClock {
		if !own {
			s.Changed = time.Time{}
		}
	}
	return s.Snapshot, err
}

type localScan struct {
	Snapshot
	hash hash.Hash
	// ownClock records for each device seen so far whether its file times come from this host's clock.
	ownClock map[uint64]bool
}

// visit adds a path to the snapshot. It follows a link, but lists a folder only if descend is set, since links may form
// a loop.
func (s *localScan) visit(ctx context.Context, path string, descend bool) error {
	stat, err := s.stat(path)
	if IsAbsent(err) || errors.Is(err, unix.ELOOP) {
		err = unix.Lstat(path, &stat)
	}
	if IsAbsent(err) {
		s.Changed, s.Newest = time.Now(), Location{Path: path}
		return nil
	} else if err != nil {
		return &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	fmt.Fprintln(s.hash, path, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
	if changed := time.Unix(stat.Ctim.Unix()); !changed.Before(s.Changed) {
		s.Changed, s.Newest = changed, Location{Path: path}
	}
	if !descend || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return nil
	}
	return eachEntry(ctx, path, func(entry fs.DirEntry) error {
		return s.visit(ctx, strings.TrimSuffix(path, "/")+"/"+entry.Name(), entry.IsDir())
	})
}

func (s *localScan) stat(path string) (stat unix.Stat_t, err error) {
	if err := unix.Stat(path, &stat); err != nil {
		return stat, err
	}
	device := uint64(stat.Dev) //nolint:unconvert // Its type differs between systems.
	if _, known := s.ownClock[device]; !known {
		s.ownClock[device] = isOnThisHost(path)
	}
	if kind := stat.Mode & unix.S_IFMT; s.ownClock[device] || kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return stat, nil
	}
	// NFS answers stat from a cache for up to a minute, but asks its server when a file is opened.
	if file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0); err == nil {
		defer file.Close()
		return stat, unix.Fstat(int(file.Fd()), &stat)
	}
	return stat, nil
}

// Snapshot uses the cluster's listing, which may not show that a file is still growing: see BeingWritten.
func (h HDFS) Snapshot(ctx context.Context, paths []Location) (Snapshot, error) {
	var lines [][]string
	for some := range slices.Chunk(paths, maxPaths) {
		listing, _, err := h.list(ctx, append([]string{"-R"}, arguments(some)...)...)
		if err != nil {
			return Snapshot{}, err
		}
		lines = append(lines, listedEntry().FindAllStringSubmatch(listing, -1)...)
	}
	s := Snapshot{Fingerprint: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, paths, lines))), Newest: paths[0]}
	slices.SortStableFunc(lines, func(a, b []string) int { return strings.Compare(b[3], a[3]) }) // the newest first
	for _, line := range lines {
		if line[1] != "d" {
			s.files = append(s.files, Location{Cluster: paths[0].Cluster, Path: line[4]})
		}
	}
	if len(s.files) > 0 {
		s.Newest = s.files[0]
	}
	return s, nil
}

var underConstruction = lazy.Regexp(`since file (.*) is under construction`)

// BeingWritten looks among the newest files of a snapshot for a file that a writer still has open. A listing cannot
// show this, since the name node reports the old size and time until a block is full. So BeingWritten runs -checksum,
// which fails on an open file.
func (h HDFS) BeingWritten(ctx context.Context, s Snapshot) (at Location, found bool) {
	// Only the newest files are checked, since -checksum makes the data nodes read from every file it is given.
	const newest = 100
	if len(s.files) == 0 {
		return at, false
	}
	_, err := h.dfs(ctx, append([]string{"-checksum"}, arguments(s.files[:min(len(s.files), newest)])...)...)
	// Other failures, such as a lack of read permission, do not show that a file is open, and are ignored.
	if failed, ok := errors.AsType[*clientError](err); ok {
		if match := underConstruction().FindStringSubmatch(strings.Join(failed.stderr, "\n")); match != nil {
			return Location{Cluster: s.Newest.Cluster, Path: match[1]}, true
		}
	}
	return at, false
}
