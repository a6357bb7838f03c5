package dagbag

import (
	"os"
	"slices"
	"strings"
)

// homeDatabase is the name of the SQLite file in a Tideway home.
const homeDatabase = "tideway.db"

// isHome reports whether a folder with these sorted names is a Tideway home. Its work folders hold copies
// of shipped files, which would be shipped again without end.
func isHome(dir *entry, names []string) bool {
	if home := os.Getenv("TIDEWAY_HOME"); home != "" {
		if id, err := idOf(home); err == nil && id == dir.stamp.id {
			return true
		}
	}
	_, hasDatabase := slices.BinarySearch(names, homeDatabase)
	return hasDatabase && !slices.ContainsFunc(names, isYAML)
}

// withoutDatabases drops from sorted names Tideway's database and any other SQLite database that is open,
// with the files that accompany them. A copy would be torn, and each write would make a new tree.
func withoutDatabases(names []string) []string {
	var databases []string
	for _, name := range names {
		database, isLog := strings.CutSuffix(name, "-wal")
		if _, exists := slices.BinarySearch(names, database); exists && (isLog || name == homeDatabase) {
			databases = append(databases, database)
		}
	}
	for _, database := range databases {
		names = slices.DeleteFunc(names, func(name string) bool {
			suffix, found := strings.CutPrefix(name, database)
			return found && slices.Contains([]string{"", "-wal", "-shm", "-journal", ".lock", "-setup.lock", ".key", ".key.lock", ".key.new"}, suffix)
		})
	}
	return names
}
