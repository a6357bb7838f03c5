package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// keptUploads is how many versions of a project are kept.
const keptUploads = 25

// TakenError says that a DAG's id belongs to the DAG folder or to another project.
type TakenError struct{ Dag models.Dag }

func (e TakenError) Error() string {
	return fmt.Sprintf("DAG %s belongs to project %s", e.Dag.ID, e.Dag.Project)
}

// Uploads returns the versions of a project, the newest first.
func (s Projects) Uploads(ctx context.Context, project models.ProjectName) ([]models.Upload, error) {
	return findAll[models.Upload](s.read(ctx).Where("project = ?", project).Order("number DESC"), "list the versions of project %s", project)
}

// CurrentUploads returns the newest upload of each project that takes uploads. For a project with no upload yet, only
// the field Project is set.
func (s Projects) CurrentUploads(ctx context.Context) ([]models.Upload, error) {
	query := s.read(ctx).Raw(`
		SELECT p.name AS project, u.number, u.archive, u.size, u.dags, u.restores, u.created_by, u.created_at
		FROM projects p LEFT JOIN uploads u ON u.project = p.name AND u.number = (SELECT max(number) FROM uploads WHERE project = p.name)
		ORDER BY p.name`)
	return scan[[]models.Upload](query, "list uploaded projects")
}

// Deploy makes an upload the project's current version, in one transaction. It publishes the upload's DAGs, and marks
// the project's other uploaded DAGs as missing. The blobs and trees must be stored already. It fails with ErrExists if
// the upload's number is taken, and with a TakenError if a DAG's id is.
func (s Projects) Deploy(ctx context.Context, upload models.Upload, publications []Publication, grants []models.Grant) error {
	publications = sortedByID(publications)
	rows := uploadedRows(publications, upload.CreatedAt)
	if err := s.putVersions(ctx, publications); err != nil {
		return wrap(err, "store the DAGs of project %s", upload.Project)
	}
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		// This locks the cluster's row, so that deploys and the publishing of the folder take turns.
		if err := s.protectVersions(tx, rows); err != nil {
			return err
		}
		if err := ensureProject(tx, &upload); err != nil {
			return err
		}
		if err := tx.Create(&upload).Error; err != nil {
			return err
		}
		dropped, err := lockUploadedDags(tx, upload.Project, rows)
		if err == nil {
			err = upsertWithOrigins(tx, publications, rows, upload.CreatedAt)
		}
		if err == nil {
			err = dropUploaded(tx, dropped)
		}
		if err == nil {
			err = insertNew(tx, grants)
		}
		if err != nil {
			return err
		}
		return tx.Exec("DELETE FROM uploads WHERE project = ? AND number <= ?", upload.Project, upload.Number-keptUploads).Error
	}), "deploy project %s", upload.Project)
}

// putVersions stores compiled DAGs ahead of their publishing, and protects them from being deleted as unused.
func (s *database) putVersions(ctx context.Context, publications []Publication) error {
	for batch := range inBatches(publications) {
		hashes := mapRows(batch, func(p *Publication) models.Hash { return p.Version.Hash })
		if err := s.store.Files.protect(ctx, hashes); err != nil {
			return err
		}
		if err := insertVersions(s.db.WithContext(ctx), batch); err != nil {
			return err
		}
	}
	return nil
}

// lockUploadedDags locks the DAGs that an upload replaces or drops, in the same order as Commit. It returns the dropped
// ones.
func lockUploadedDags(tx *gorm.DB, project models.ProjectName, rows []models.Dag) (dropped []models.DagID, err error) {
	var ids []models.DagID
	if err := tx.Model(&models.Dag{}).Where("project = ? AND uploaded AND NOT missing", project).Pluck("id", &ids).Error; err != nil {
		return nil, err
	}
	wanted := make(map[models.DagID]bool, len(rows))
	for i := range rows {
		ids, wanted[rows[i].ID] = append(ids, rows[i].ID), true
	}
	slices.Sort(ids)
	existing, err := findIn[models.Dag](tx.Order("id").Clauses(forUpdate), "id", slices.Compact(ids))
	for _, row := range existing {
		if !row.OpenTo(project) {
			return nil, TakenError{row}
		}
		if !wanted[row.ID] {
			dropped = append(dropped, row.ID)
		}
	}
	return dropped, err
}

// Delete removes a project with its uploads, and marks its uploaded DAGs as missing. It also deletes the project's
// secrets and grants, unless the DAG folder has a project of the same name. It fails with ErrNotFound if the project
// does not exist, and with ErrOpenRuns if the project has open runs.
func (s Projects) Delete(ctx context.Context, project models.ProjectName) error {
	return wrap(s.write(ctx, func(tx *gorm.DB) error {
		if err := lockCluster(tx); err != nil {
			return err
		}
		if err := needRows(tx.Exec("DELETE FROM projects WHERE name = ?", project)); err != nil {
			return err
		}
		if err := tx.Exec("DELETE FROM uploads WHERE project = ?", project).Error; err != nil {
			return err
		}
		for _, table := range []string{"secrets", "grants"} {
			err := tx.Exec("DELETE FROM "+table+" WHERE project = ? AND project NOT IN (SELECT project FROM dags WHERE NOT uploaded AND NOT missing)", project).Error
			if err != nil {
				return err
			}
		}
		dropped, err := lockUploadedDags(tx, project, nil)
		if err != nil {
			return err
		}
		// Open runs prevent the deletion, since they would silently get global secrets in place of the project's.
		if err := needNoOpenRun(tx, ofProjects, []models.ProjectName{project}); err != nil {
			return err
		}
		return dropUploaded(tx, dropped)
	}), "delete project %s", project)
}

// OutdatedUploads returns the current uploads with a YAML DAG that was compiled by a release older than format.
func (s Projects) OutdatedUploads(ctx context.Context, format int) ([]models.Upload, error) {
	query := s.read(ctx).Raw(`
		SELECT * FROM uploads u WHERE number = (SELECT max(number) FROM uploads WHERE project = u.project) AND project IN (
			SELECT d.project FROM dags d JOIN dag_versions v ON v.hash = d.version WHERE d.uploaded AND NOT d.missing
				AND v.compiler_format < ? AND (d.file LIKE '%.yaml' OR d.file LIKE '%.yml'))
		ORDER BY project`, format)
	return scan[[]models.Upload](query, "list the uploads of an earlier release")
}

// Republish replaces the compiled DAGs of an upload, unless a later one has been deployed meanwhile. Their trees and
// sources must be stored already.
func (t *Term) Republish(ctx context.Context, upload models.Upload, publications []Publication, at time.Time) error {
	publications = sortedByID(publications)
	if err := t.putVersions(ctx, publications); err != nil {
		return wrap(err, "store the DAGs of project %s", upload.Project)
	}
	return wrap(t.write(ctx, func(tx *gorm.DB) error {
		rows := uploadedRows(publications, at)
		if err := t.protectVersions(tx, rows); err != nil {
			return err
		}
		var newest int
		if err := tx.Raw("SELECT coalesce(max(number), 0) FROM uploads WHERE project = ?", upload.Project).Scan(&newest).Error; err != nil || newest != upload.Number {
			return err
		}
		// A DAG that compiles to the same text as before keeps its version, which must not count as outdated again.
		for _, row := range rows {
			if err := tx.Exec("UPDATE dag_versions SET compiler_format = ? WHERE hash = ?", dag.CurrentFormat, row.Version).Error; err != nil {
				return err
			}
		}
		// A DAG that has been deleted since the upload is not published again.
		var kept []models.DagID
		if err := tx.Model(&models.Dag{}).Where("project = ? AND uploaded AND NOT missing", upload.Project).Pluck("id", &kept).Error; err != nil {
			return err
		}
		return upsertDags(tx, slices.DeleteFunc(rows, func(row models.Dag) bool { return !slices.Contains(kept, row.ID) }))
	}), "publish project %s again", upload.Project)
}

func uploadedRows(publications []Publication, at time.Time) []models.Dag {
	return mapRows(publications, func(p *Publication) models.Dag {
		row := p.row(at)
		row.Uploaded = true
		return row
	})
}
