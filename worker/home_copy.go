package worker

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tideway-scheduler/tideway/models"
)

// ownerLink is a symbolic link in a cluster's folder. Its target is no file, but the location of the database that used
// the folder first. A link is used because it is made together with its content, and only if it does not exist.
const ownerLink = "database"

// clusterFolder returns the folder under home that holds the folders of a database's workers.
//
// A copy of a database has the original's cluster id, but gets another folder. Otherwise its worker could take over the
// folder of a stopped worker, report the kept results to the copy, and delete the directories of sticky runs.
func clusterFolder(home, cluster, location string) (string, error) {
	home, err := filepath.Abs(home)
	if err != nil {
		return "", err
	}
	// A SQLite file within the home stays the same database when the home is moved.
	location = strings.TrimPrefix(location, home+string(filepath.Separator))
	folder := filepath.Join(home, "workers", cluster)
	link := filepath.Join(folder, ownerLink)
	// If the disk refuses these two, the folder has no owner yet. openHome reports the fault.
	_ = os.MkdirAll(folder, 0o700)
	_ = os.Symlink(location, link)
	if owner, err := os.Readlink(link); err == nil && owner != location {
		folder += "-" + string(models.HashOf([]byte(location))[:8])
	}
	return folder, nil
}
