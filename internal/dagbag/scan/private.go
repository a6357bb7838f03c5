package scan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// homeDatabase is the name of the SQLite file in a Tideway home.
const homeDatabase = "tideway.db"

var (
	// databaseSuffixes give the names of a SQLite database and of the files that accompany it.
	databaseSuffixes = []string{"", "-wal", "-shm", "-journal", ".lock", "-setup.lock", ".key", ".key.lock", ".key.new"}
	// telltaleSuffixes give the names of the files which show that a database is open, or is Tideway's.
	telltaleSuffixes = []string{"-wal", "-setup.lock"}
)

// isHome reports whether a folder with these sorted names in it is a Tideway home. The work folders of a home hold
// copies of shipped files, which would be shipped again without end.
func isHome(dir *Entry, names []string) bool {
	if home := os.Getenv("TIDEWAY_HOME"); home != "" && SameFile(home, dir.Real) {
		return true
	}
	_, hasDatabase := slices.BinarySearch(names, homeDatabase)
	return hasDatabase && !slices.ContainsFunc(names, dag.IsYAML)
}

// withoutDatabases drops SQLite databases, and the files that accompany them, from sorted names. It drops Tideway's
// databases because they hold every secret, and other open databases because a copy would be inconsistent.
func withoutDatabases(names []string) []string {
	databases := []string{homeDatabase}
	for _, name := range names {
		for _, suffix := range telltaleSuffixes {
			if database, found := strings.CutSuffix(name, suffix); found {
				databases = append(databases, database)
			}
		}
	}
	databases = slices.DeleteFunc(databases, func(database string) bool {
		_, exists := slices.BinarySearch(names, database)
		return !exists
	})
	for _, database := range databases {
		names = slices.DeleteFunc(names, func(name string) bool {
			suffix, found := strings.CutPrefix(name, database)
			return found && slices.Contains(databaseSuffixes, suffix)
		})
	}
	return names
}

// isForbiddenTarget reports whether a link leads to a file that withoutDatabases would drop, or into /proc, which shows
// the environment and the command line of the process that reads it.
func isForbiddenTarget(target string) bool {
	return IsBelow("/proc", target) || slices.ContainsFunc(databaseSuffixes, func(suffix string) bool {
		database, found := strings.CutSuffix(target, suffix)
		return found && (filepath.Base(database) == homeDatabase ||
			slices.ContainsFunc(telltaleSuffixes, func(telltale string) bool { return Exists(database + telltale) }))
	})
}

// PrivateFile is a file or a folder of Tideway's own, which no task may read.
type PrivateFile struct {
	id fileID
	// dir is the real path if this is a folder.
	dir string
}

// Withhold marks files and folders as private. A folder that holds the DAG folder is not marked.
func (f *Folder) Withhold(paths []string) {
	for _, file := range paths {
		if dir, err := Open(file); err == nil {
			if !IsBelow(dir.Root.Real, f.Root.Real) {
				f.Private = append(f.Private, PrivateFile{id: dir.Root.Stamp.id, dir: dir.Root.Real})
			}
		} else if id, err := idOf(file); err == nil {
			f.Private = append(f.Private, PrivateFile{id: id})
		}
	}
}

// IsPrivate reports whether the entry is or lies in a path given to Withhold, even under another name or behind a link.
func (f *Folder) IsPrivate(e *Entry) bool {
	return e.zipped == nil && slices.ContainsFunc(f.Private, func(private PrivateFile) bool {
		return private.id == e.Stamp.id || private.dir != "" && IsBelow(private.dir, e.Real)
	})
}

// IsMetadata reports whether the entry belongs to version control, Kubernetes or Tideway, and so to no project.
func (e *Entry) IsMetadata() bool {
	return e.Name == InheritedFolder || e.Name == ".git" || e.Name == ".hg" || e.Name == ".svn" || strings.HasPrefix(e.Name, "..")
}
