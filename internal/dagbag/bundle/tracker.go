package bundle

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/compile"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
)

// Tracker builds the bundles of one scan. It reads a bundle only once it has settled, which means that no file has been
// added, removed or changed for scan.SettleTime. A DAG is thus not published before the scripts that arrive with it.
type Tracker struct {
	// Errors are about shipped files that cannot be read or stored.
	Errors []dag.Problem
	// NeverSettled lists the files that have kept changing for so long that this scan has stopped waiting for them.
	NeverSettled []string

	folder           *compile.Folder
	settler          *scan.Settler
	hashes           Hashes
	bundles, earlier Cache
}

// Cache carries the state of the bundles from one scan to the next. It may be nil.
type Cache map[Key]*Tracked

// Tracked is the state of one bundle in one scan.
type Tracked struct {
	// Ready is set once the files have stopped changing, or DAGs have waited long enough for them to stop.
	Ready bool
	// Err is set if the files could not be selected. The DAGs that use the bundle are then not published.
	Err error
	// Bundle is the newest reading of the files. Unless Ready is set, it comes from an earlier scan.
	Bundle *Bundle
	// EditedAt is when the first of the files that are still waited for began to change, or zero if there is none.
	EditedAt time.Time

	// signature covers the stamps of the files that were read. It is zero if any file was left unread.
	signature scan.Signature
	// gaveUp is set while the bundle is read without waiting for the files that never stop changing.
	gaveUp bool
}

func NewTracker(f *compile.Folder, settler *scan.Settler, earlier Cache) *Tracker {
	return &Tracker{folder: f, settler: settler, hashes: Hashes{}, bundles: Cache{}, earlier: earlier}
}

func (t *Tracker) Cache() Cache { return t.bundles }

// Of returns the bundle of a DAG. The first call in a scan shows its files to the Settler, which times their changes.
func (t *Tracker) Of(src *compile.Source, d *dag.DAG) Tracked {
	key, ships := KeyOf(src, d)
	if !ships {
		return Tracked{Ready: true}
	}
	if t.bundles[key] == nil {
		t.bundles[key] = t.track(key, Select(t.folder, src, d))
	}
	return *t.bundles[key]
}

func (t *Tracker) track(key Key, selected *Selection) *Tracked {
	earlier := t.earlier[key]
	if earlier == nil {
		earlier = &Tracked{Bundle: &Bundle{}}
	}
	b := &Tracked{Ready: true, Err: selected.Err, Bundle: earlier.Bundle}
	if b.Err != nil {
		return b
	}
	t.Errors = append(t.Errors, t.settler.Retry(selected.Unusable)...)
	signature, modified, changing := t.timeFiles(b, selected.Entries)
	subject := scan.Subject{Kind: scan.Bundle, Name: key.Dir + "\x00" + key.patterns}
	if key.project {
		subject.Name = key.Dir
	}
	if !t.settler.Settled(subject, signature, modified) {
		_, b.gaveUp = t.settler.Changing(subject)
		if b.Ready = b.gaveUp; !b.Ready {
			return b
		}
	}
	if earlier.signature == signature && len(b.Bundle.Files) == len(selected.Entries) {
		b.signature = signature
		return b
	}
	if b.gaveUp && !earlier.gaveUp {
		t.NeverSettled = slices.AppendSeq(t.NeverSettled, maps.Keys(changing))
	}
	var unreadable scan.Unusable
	b.Bundle, unreadable = selected.reread(b.Bundle.Files, changing, t.hashes)
	t.Errors = append(t.Errors, t.settler.Retry(unreadable)...)
	for _, err := range unreadable {
		b.Ready = b.Ready && (b.gaveUp || !errors.Is(err, scan.ErrChanged))
	}
	if len(changing)+len(unreadable) == 0 {
		b.signature = signature
	}
	return b
}

// timeFiles finds the files of a bundle that are still being written, and sets b.EditedAt to when that began. It also
// returns a signature of all entries, which changes with any of them, and their newest modification time.
func (t *Tracker) timeFiles(b *Tracked, entries []*scan.Entry) (all scan.Signature, modified int64, changing map[string]bool) {
	changing = map[string]bool{}
	for _, e := range entries {
		own, file := scan.Sign(0, e.Stamp), scan.Subject{Kind: scan.ShippedFile, Name: e.Path}
		all, modified = scan.Sign(scan.Sign(all, e.Path), own), max(modified, e.Stamp.Modified)
		if e.IsDir || t.settler.Settled(file, own, e.Stamp.Modified) {
			continue
		}
		changing[e.Path] = true
		if since, tooLong := t.settler.Changing(file); !tooLong && (b.EditedAt.IsZero() || since.Before(b.EditedAt)) {
			b.EditedAt = since
		}
	}
	return scan.Sign(all, len(entries)), modified, changing
}
