package dagbag

import (
	"maps"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/models"
)

// poolsFile is the folder's pools file.
type poolsFile struct {
	// entry is nil if there is none.
	*entry
	pools  []models.Pool
	errors []dag.Problem
	// err is set if it could not be read.
	err error
}

func (f *folder) readPools() poolsFile {
	file := f.child(f.root, yaml.PoolsFile)
	if file == nil || file.isDir {
		return poolsFile{}
	}
	content, err := file.content(yaml.MaxFileSize + 1)
	if err != nil {
		return poolsFile{entry: file, errors: []dag.Problem{faultOf(file.path, err)}, err: err}
	}
	pools, faults := yaml.ParsePools(file.path, content)
	return poolsFile{entry: file, pools: pools, errors: faults}
}

// surveyPools sets the pools of the pools file, and removes those that are no longer in it. It removes none while
// the file is broken, or has only just gone.
func (s *survey) surveyPools() {
	file := s.folder.readPools()
	stale := map[models.PoolName]models.Pool{}
	for _, pool := range s.published.pools {
		if pool.FromFile {
			stale[pool.Name] = pool
		}
	}
	if file.entry == nil {
		if len(stale) > 0 && s.found.occupied && s.longAbsent(yaml.PoolsFile) {
			s.removePools = slices.Sorted(maps.Keys(stale))
		} else {
			s.absentPools = slices.Sorted(maps.Keys(stale))
		}
		return
	}
	if !s.settled(subject{kind: parsedFile, name: file.path}, sign(0, file.stamp), file.stamp.modified) {
		s.undecided[file.path] = true
		return
	}
	if file.err != nil {
		s.reportUnusable(map[string]error{file.path: file.err})
		return
	}
	s.problems = append(s.problems, file.errors...)
	for _, pool := range file.pools {
		if stale[pool.Name] != pool {
			s.setPools = append(s.setPools, pool)
		}
		delete(stale, pool.Name)
	}
	if len(file.errors) == 0 {
		s.removePools = slices.Sorted(maps.Keys(stale))
	}
}
