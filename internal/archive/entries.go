package archive

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Zip is the table of contents of a zip file, not yet checked.
type Zip struct {
	reader *zip.Reader
	size   int64
}

// Entry is a file or a folder of an archive.
type Entry struct {
	*zip.File
	// Path is slash-separated and clean.
	Path  string
	IsDir bool
}

// Open reads the table of contents of a zip file. The entries read their content from the same reader later.
func Open(from io.ReaderAt, size int64) (*Zip, error) {
	reader, err := zip.NewReader(from, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, &Error{Message: fmt.Sprintf("the archive cannot be read (%v): send a zip file", err), cause: err}
	}
	return &Zip{reader: reader, size: size}, nil
}

// Holds reports whether matches is true for any file in the archive, even a file whose path Entries would refuse.
func (z *Zip) Holds(matches func(Entry) bool) bool {
	return slices.ContainsFunc(z.reader.File, func(file *zip.File) bool {
		e := entryOf(file)
		return !e.IsDir && !e.isLitter() && matches(e)
	})
}

// Entries returns the files and folders, provided that every path is safe and the totals are within the limits.
func (z *Zip) Entries() (entries []Entry, err error) {
	if z.size > MaxSize {
		return nil, errTooBig()
	}
	var problems []dag.Problem
	var unpacked uint64
	// isDir holds every path that is taken, including folders that have no entry of their own.
	isDir := map[string]bool{".": true}
	for i, file := range z.reader.File {
		// The stated size can be trusted, since archive/zip fails to read an entry that is longer.
		unpacked += min(file.UncompressedSize64, maxUnpacked+1)
		if err := checkTotals(max(i+1, len(isDir)-1), unpacked); err != nil {
			return nil, err
		}
		e := entryOf(file)
		if e.isLitter() {
			continue
		}
		why := e.whyRefused()
		if why == "" {
			why = e.take(isDir)
		}
		if why == "" {
			entries = append(entries, e)
		} else if len(problems) < maxProblems {
			problems = append(problems, problemAt(file.Name, why))
		}
	}
	if len(problems) > 0 {
		return nil, &Error{Message: "the archive has entries that are refused", Problems: problems}
	}
	return entries, nil
}

func entryOf(file *zip.File) Entry {
	// Some Windows tools write backslashes.
	name := strings.ReplaceAll(file.Name, `\`, "/")
	return Entry{File: file, Path: path.Clean(name), IsDir: strings.HasSuffix(name, "/") || file.Mode().IsDir()}
}

// isLitter reports whether the entry is metadata that zip tools add of their own accord.
func (e Entry) isLitter() bool {
	first, _, _ := strings.Cut(e.Path, "/")
	return first == "__MACOSX" || path.Base(e.Path) == ".DS_Store" || e.Path == "." && e.IsDir
}

// IsExecutable reports whether any execute bit is set.
func (e Entry) IsExecutable() bool { return e.Mode()&0o111 != 0 }

// Verify reads the entry to its end, which makes archive/zip check it against its checksum.
func (e Entry) Verify() error { return e.unpackTo(io.Discard) }

func (e Entry) unpackTo(to io.Writer) error {
	source, err := e.Open()
	if err == nil {
		defer source.Close()
		_, err = io.Copy(to, source)
	}
	if err != nil {
		problem := problemAt(e.Name, fmt.Sprintf("it cannot be unpacked (%v): pack it afresh", err))
		return &Error{Message: "the archive is damaged", Problems: []dag.Problem{problem}, cause: err}
	}
	return nil
}

func problemAt(name, message string) dag.Problem {
	return dag.ProblemIn(strings.ToValidUTF8(fmt.Sprintf("%.200s", name), "\uFFFD"), message)
}

// whyRefused returns "" for an entry that is safe to unpack.
func (e Entry) whyRefused() string {
	steps := strings.Split(e.Path, "/")
	switch {
	case !filepath.IsLocal(e.Path) || len(steps[0]) == len("C:") && steps[0][1] == ':':
		return "the path leads out of the archive: pack the project with paths from its own folder"
	case !utf8.ValidString(e.Path) || strings.ContainsRune(e.Path, 0):
		return "the name is not UTF-8 text: rename it, or have the zip tool write UTF-8"
	case len(e.Path) > maxPath || slices.ContainsFunc(steps, func(step string) bool { return len(step) > maxName }):
		return fmt.Sprintf("the path is too long: use up to %d bytes, and %d for one name", maxPath, maxName)
	case !e.IsDir && !e.Mode().IsRegular():
		return "it is a link or a special file: pack what it points to, as `tideway deploy DIR` does"
	case e.Flags&1 != 0:
		return "it is encrypted: pack the project without a password"
	default:
		return ""
	}
}

// take records the entry's path and its parent folders in isDir. It returns a message if an earlier entry already uses
// one of these paths in a conflicting way, and otherwise "".
func (e Entry) take(isDir map[string]bool) string {
	for at, wantsDir := e.Path, e.IsDir; ; at, wantsDir = path.Dir(at), true {
		if wasDir, taken := isDir[at]; taken && wasDir && wantsDir {
			return ""
		} else if taken {
			return fmt.Sprintf("the archive holds %.200q twice: pack it afresh", at)
		}
		isDir[at] = wantsDir
	}
}
