package publish

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/bundle"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// Dag is a DAG to publish, with the text and the files that must be stored before it.
type Dag struct {
	store.Publication
	// Bundle is nil if nothing is shipped.
	Bundle   *bundle.Bundle
	compiled *compile.Dag
}

func NewDag(src *compile.Source, d *compile.Dag, files *bundle.Bundle) Dag {
	return Dag{Bundle: files, compiled: d, Publication: store.Publication{
		Version: d.Version, Project: src.Project, File: src.Path, Tree: files.Hash(), ScheduleHash: d.ScheduleHash, Paused: d.DAG.Paused,
	}}
}

func (d *Dag) id() models.DagID { return d.Version.DagID }

func publicationsOf(dags []Dag) []store.Publication {
	publications := make([]store.Publication, len(dags))
	for i := range dags {
		publications[i] = dags[i].Publication
	}
	return publications
}

// Paused publishes pools and DAGs in an empty database. It pauses every DAG, so that no schedule starts a run.
func Paused(ctx context.Context, term *store.Term, pools []models.Pool, dags []Dag) error {
	for i := range dags {
		dags[i].Paused = true
	}
	if err := term.PublishPools(ctx, pools, nil); err != nil {
		return err
	}
	staged, lost, err := stage(ctx, term.Files, dags)
	if err != nil || lost != nil {
		return cmp.Or(err, lost)
	}
	return term.PublishDags(ctx, publicationsOf(staged), time.Now())
}

// StageUpload stores the archive of an upload and the files of its DAGs. It returns the DAGs for the caller to deploy,
// with an origin for each DAG whose file has been moved since the last deploy.
func StageUpload(ctx context.Context, s *store.Store, project models.ProjectName, archive models.Blob, dags []Dag) ([]store.Publication, error) {
	rows, err := s.Dags.List(ctx, store.DagFilter{Projects: []models.ProjectName{project}})
	if err != nil {
		return nil, err
	}
	published, stays := map[models.DagID]models.Dag{}, map[models.DagID]bool{}
	for _, row := range rows {
		published[row.ID] = row
	}
	for i := range dags {
		stays[dags[i].id()] = true
	}
	departed := slices.DeleteFunc(rows, func(row models.Dag) bool { return stays[row.ID] || !row.Uploaded || !dag.IsYAML(row.File) })
	// The replaced DAGs need no marking, since a deploy marks every DAG that it lacks as missing.
	if _, err := findMoves(ctx, s.Versions, dags, published, departed); err != nil {
		return nil, err
	}
	if _, err := stageBlobs(ctx, s.Files, map[models.Hash][]byte{archive.Hash: archive.Content}, nil); err != nil {
		return nil, err
	}
	staged, lost, err := stage(ctx, s.Files, dags)
	return publicationsOf(staged), cmp.Or(err, lost)
}

// stage stores the texts and the bundles of DAGs, and returns the DAGs that are then complete. It leaves out any DAG
// with a file that has changed or gone since it was hashed, and lost then names one such file.
func stage(ctx context.Context, to store.Files, dags []Dag) (staged []Dag, lost, err error) {
	if len(dags) == 0 {
		return nil, nil, nil
	}
	texts, files, intact := map[models.Hash][]byte{}, map[models.Hash]*scan.Entry{}, map[*bundle.Bundle]bool{}
	for _, d := range dags {
		texts[d.Version.Source] = d.compiled.Text
		if d.Tree != "" && !intact[d.Bundle] {
			intact[d.Bundle] = true
			d.Bundle.AddBlobs(files)
		}
	}
	lostBlobs, err := stageBlobs(ctx, to, texts, files)
	if err != nil {
		return nil, nil, err
	}
	var trees []*models.Tree
	for b := range intact {
		for name, file := range b.Files {
			if lostBlobs[file.Blob] {
				intact[b], lost = false, fmt.Errorf("%s: %w", name, scan.ErrChanged)
				// The next scan must read the file again, and must not fall back on this content if the file keeps changing.
				delete(b.Files, name)
			}
		}
		if intact[b] {
			trees = append(trees, b.Tree)
		}
	}
	staged = slices.DeleteFunc(slices.Clone(dags), func(d Dag) bool { return d.Tree != "" && !intact[d.Bundle] })
	return staged, lost, to.PutTrees(ctx, trees)
}

// stageBlobs stores the contents that the database lacks, a few megabytes at a time. It returns the hashes of the files
// that no longer have the content which was hashed.
func stageBlobs(ctx context.Context, to store.Files, texts map[models.Hash][]byte, files map[models.Hash]*scan.Entry) (lost map[models.Hash]bool, err error) {
	const batchBytes = 4 << 20
	absent, err := to.AbsentBlobs(ctx, slices.AppendSeq(slices.Collect(maps.Keys(texts)), maps.Keys(files)))
	lost = map[models.Hash]bool{}
	for err == nil && len(absent) > 0 {
		var batch []models.Blob
		for size := 0; len(absent) > 0 && size < batchBytes; absent = absent[1:] {
			blob := models.Blob{Hash: absent[0], Content: texts[absent[0]]}
			if file := files[blob.Hash]; blob.Content == nil {
				if blob.Content, err = file.Content(file.Stamp.Size); err != nil || models.HashOf(blob.Content) != blob.Hash {
					lost[blob.Hash] = true
					continue
				}
			}
			batch, size = append(batch, blob), size+len(blob.Content)
		}
		err = to.PutBlobs(ctx, batch)
	}
	return lost, err
}
