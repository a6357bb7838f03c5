package dagbag

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

// release is a DAG to publish, with what must be stored before it.
type release struct {
	store.Publication
	// text is the DAG file's.
	text []byte
	// files is nil if nothing is shipped.
	files *packed
}

func newRelease(s *source, i int, files *packed) release {
	r := release{Publication: s.publications[i], text: s.text, files: files}
	r.Tree = files.hash()
	return r
}

// upload publishes releases, and returns those that it did. It leaves out any with a file that has changed or
// gone since it was hashed, and returns those files too.
func upload(ctx context.Context, term *store.Term, releases []release, at func() time.Time) (done []release, lost []string, err error) {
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
	lostBlobs, err := uploadBlobs(ctx, term, texts, files)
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
	if err := term.PutTrees(ctx, trees); err != nil {
		return nil, nil, err
	}
	var publications []store.Publication
	for _, r := range releases {
		if r.Tree == "" || intact[r.files] {
			done, publications = append(done, r), append(publications, r.Publication)
		}
	}
	return done, lost, term.PublishDags(ctx, publications, at())
}

// uploadBlobs stores the contents that the database lacks, a few megabytes at a time.
func uploadBlobs(ctx context.Context, term *store.Term, texts map[models.Hash][]byte, files map[models.Hash]*entry) (lost map[models.Hash]bool, err error) {
	const batchBytes = 4 << 20
	absent, err := term.AbsentBlobs(ctx, slices.AppendSeq(slices.Collect(maps.Keys(texts)), maps.Keys(files)))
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
		if err := term.PutBlobs(ctx, batch); err != nil {
			return nil, err
		}
	}
	return lost, nil
}
