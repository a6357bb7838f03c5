package dagbag

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// release is a DAG to publish, with what must be stored before it.
type release struct {
	store.Publication
	dag *dag.DAG
	// text is what the DAG was read from.
	text []byte
	// files is nil if nothing is shipped.
	files *packed
}

func newRelease(s *source, i int, files *packed) release {
	r := release{Publication: s.publications[i], dag: s.Definitions[i].DAG, text: s.texts[i], files: files}
	r.Tree = files.hash()
	return r
}

// publishReleases returns the releases that it has published, and the files for which it has left out the others.
func publishReleases(ctx context.Context, term *store.Term, releases []release, at func() time.Time) (done []release, lost []string, err error) {
	if done, lost, err = stageReleases(ctx, term.Files, releases); err != nil {
		return nil, nil, err
	}
	return done, lost, term.PublishDags(ctx, publicationsOf(done), at())
}

func publicationsOf(releases []release) []store.Publication {
	publications := make([]store.Publication, len(releases))
	for i := range releases {
		publications[i] = releases[i].Publication
	}
	return publications
}

func errLost(lost []string) error {
	if len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", lost[0], errChanged)
}

// stageReleases stores the files of releases, and returns those releases that are then whole. It leaves out any with
// a file that has changed or gone since it was hashed, and returns those files too.
func stageReleases(ctx context.Context, stage store.Files, releases []release) (staged []release, lost []string, err error) {
	if len(releases) == 0 {
		return nil, nil, nil
	}
	texts, files := map[models.Hash][]byte{}, map[models.Hash]*entry{}
	intact := map[*packed]bool{}
	for _, r := range releases {
		texts[r.Version.Source] = r.text
		if r.Tree != "" && !intact[r.files] {
			intact[r.files] = true
			r.files.addBlobs(files)
		}
	}
	lostBlobs, err := stageBlobs(ctx, stage, texts, files)
	if err != nil {
		return nil, nil, err
	}
	var trees []*models.Tree
	for p := range intact {
		for name, file := range p.files {
			if lostBlobs[file.blob] {
				intact[p], lost = false, append(lost, name)
				// It must not stand in for a restless file, or spare the next scan from reading it.
				delete(p.files, name)
			}
		}
		if intact[p] {
			trees = append(trees, p.tree)
		}
	}
	if err := stage.PutTrees(ctx, trees); err != nil {
		return nil, nil, err
	}
	for _, r := range releases {
		if r.Tree == "" || intact[r.files] {
			staged = append(staged, r)
		}
	}
	return staged, lost, nil
}

// stageBlobs stores the contents that the database lacks, a few megabytes at a time.
func stageBlobs(ctx context.Context, stage store.Files, texts map[models.Hash][]byte, files map[models.Hash]*entry) (lost map[models.Hash]bool, err error) {
	const batchBytes = 4 << 20
	absent, err := stage.AbsentBlobs(ctx, slices.AppendSeq(slices.Collect(maps.Keys(texts)), maps.Keys(files)))
	if err != nil {
		return nil, err
	}
	lost = map[models.Hash]bool{}
	for len(absent) > 0 {
		var batch []models.Blob
		for size := 0; len(absent) > 0 && size < batchBytes; absent = absent[1:] {
			blob := models.Blob{Hash: absent[0], Content: texts[absent[0]]}
			if blob.Content == nil {
				blob.Content, err = files[blob.Hash].content(maxShippedBytes)
				if err != nil || models.HashOf(blob.Content) != blob.Hash {
					lost[blob.Hash] = true
					continue
				}
			}
			batch, size = append(batch, blob), size+len(blob.Content)
		}
		if err := stage.PutBlobs(ctx, batch); err != nil {
			return nil, err
		}
	}
	return lost, nil
}
