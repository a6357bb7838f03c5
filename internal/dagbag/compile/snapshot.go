package compile

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/models"
)

// Snapshot is a whole DAG folder, compiled, as one scan of the scheduler saw it.
type Snapshot struct {
	Found
	Pools PoolsFile
	// Unsettled holds the sources, defaults files and pools file that are still changing.
	Unsettled map[string]bool
	// Errors covers the files that have stopped changing, and the folders that could not be searched.
	Errors []dag.Problem
	// Warnings are about the files of a project format that give no DAG.
	Warnings []dag.Problem
}

// Snapshot compiles the whole folder, and asks settler which files have stopped changing. A file that one of the
// published DAGs came from still counts as a DAG file if it is empty or damaged at the moment.
func (f *Folder) Snapshot(settler *scan.Settler, published iter.Seq[models.Dag]) *Snapshot {
	for row := range published {
		if !row.Missing {
			if f.published[row.File] = true; scan.IsBelow(string(row.Project), row.File) {
				f.holdsDags[string(row.Project)] = true
			}
		}
	}
	settled := func(path string, signature scan.Signature, modified int64) bool {
		return settler.Settled(scan.Subject{Kind: scan.ParsedFile, Name: path}, signature, modified)
	}
	s := &Snapshot{Found: f.search(f.Files.Root), Pools: f.Pools(), Unsettled: map[string]bool{}}
	firstLevel, _ := f.Files.List(f.Files.Root)
	s.Errors, s.Warnings = settler.Retry(s.Unsearched), f.misplacedMarks(firstLevel...)
	for _, src := range s.Sources {
		src.Settled = settled(src.Path, src.signature, src.modified)
	}
	// Files that are still changing are compiled too, since bundles must know which files are DAG files.
	f.compile(s.Sources...)
	for _, src := range s.Sources {
		if src.torn {
			src.Settled = false
			settler.WakeAfter(scan.SettleTime)
		} else if src.retry {
			settler.WakeAfter(scan.RetryTime)
		}
		if s.add(src.Path, src.Settled, src.Errors); src.Settled && src.project != nil && len(src.Definitions)+len(src.Errors) == 0 {
			s.Warnings = append(s.Warnings, src.Warnings...)
		}
	}
	for path, defaults := range f.cache.defaults {
		s.add(path, settled(path, defaults.signature, defaults.modified), defaults.errors)
	}
	if file := s.Pools.File; file != nil {
		s.add(file.Path, settled(file.Path, scan.Sign(0, file.Stamp), file.Stamp.Modified), append(settler.Retry(s.Pools.Unreadable), s.Pools.Errors...))
	}
	return s
}

func (s *Snapshot) add(path string, settled bool, errors []dag.Problem) {
	if settled {
		s.Errors = append(s.Errors, errors...)
	} else {
		s.Unsettled[path] = true
	}
}

// Source returns the source with a path, or nil.
func (s *Snapshot) Source(path string) *Source {
	if i, found := slices.BinarySearchFunc(s.Sources, path, func(src *Source, path string) int { return cmp.Compare(src.Path, path) }); found {
		return s.Sources[i]
	}
	return nil
}
