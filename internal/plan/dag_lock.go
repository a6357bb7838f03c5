package plan

import (
	"fmt"

	"github.com/tideway-scheduler/tideway/models"
)

// LockedError refuses a run or a schedule of a DAG that is locked.
type LockedError struct {
	Dag  models.DagID
	Lock models.Lock
}

func (e LockedError) Error() string {
	return fmt.Sprintf("DAG %s is %s: an admin of its project can lift that with `tideway dags unlock %[1]s`", e.Dag, e.Lock)
}

// CheckUnlocked returns a LockedError, or nil.
func CheckUnlocked(d *models.Dag) error {
	if d.Lock == nil {
		return nil
	}
	return LockedError{Dag: d.ID, Lock: *d.Lock}
}
