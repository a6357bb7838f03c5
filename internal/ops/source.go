package ops

import (
	"context"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/models"
)

// DagVersion is one form that a DAG has had.
type DagVersion struct {
	Hash models.Hash
	// At is when it was first published.
	At     time.Time
	source models.Hash
}

// Versions returns the current version of a DAG, and then those that its runs still use, the newest first.
func (o Dags) Versions(ctx context.Context, id models.DagID) ([]DagVersion, error) {
	d, err := o.findDag(ctx, id, models.RoleRead)
	if err != nil {
		return nil, err
	}
	rows, err := o.store.Versions.List(ctx, &d.Dag)
	versions := views(rows, func(v *models.DagVersion) DagVersion {
		return DagVersion{Hash: v.Hash, At: v.CreatedAt, source: v.Source}
	})
	// After an edit has been undone, the current one is not the newest.
	if at := slices.IndexFunc(versions, func(v DagVersion) bool { return v.Hash == d.Dag.Version }); at > 0 {
		versions = slices.Concat(versions[at:at+1], versions[:at], versions[at+1:])
	}
	return versions, err
}

// Source returns the text of the file that a version of a DAG came from.
func (o Dags) Source(ctx context.Context, id models.DagID, version models.Hash) (string, error) {
	versions, err := o.Versions(ctx, id)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(versions, func(v DagVersion) bool { return v.Hash == version })
	if at < 0 {
		return "", refuse(NotFound, "DAG %s has no version %.12q: only those that a run uses are kept", id, version)
	}
	text, err := o.store.Files.Blob(ctx, versions[at].source)
	return string(text), gone(err)
}
