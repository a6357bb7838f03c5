// Package archive packs a project's folder into a zip file, and unpacks one that cannot be trusted.
package archive

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// The limits of an archive.
const (
	MaxSize     = 100 << 20
	MaxUnpacked = 256 << 20
	MaxEntries  = 20_000
	// maxName and maxPath are in bytes.
	maxName, maxPath = 255, 1000
	// maxProblems bounds the entries that one refusal names.
	maxProblems = 100
)

// Error says why an archive is refused. Problems name the entries that are at fault.
type Error struct {
	Message  string
	Problems []dag.Problem
	// TooLarge is set when it is past a limit.
	TooLarge bool
}

func (e *Error) Error() string { return e.Message }

func tooLarge(what, limit string) error {
	return &Error{TooLarge: true, Message: fmt.Sprintf("%s more than %s: leave out data and build products", what, limit)}
}

func errTooBig() error { return tooLarge("the archive is", humanize.IBytes(MaxSize)) }

func checkTotals(entries int, unpacked uint64) error {
	switch {
	case entries > MaxEntries:
		return tooLarge("the project has", humanize.Comma(MaxEntries)+" files and folders")
	case unpacked > MaxUnpacked:
		return tooLarge("the project unpacks to", humanize.IBytes(MaxUnpacked))
	default:
		return nil
	}
}

// Read returns all of an archive, unless it is past MaxSize.
func Read(from io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(from, MaxSize+1))
	if len(content) > MaxSize {
		return nil, errTooBig()
	}
	return content, err
}

// Receive copies as much of an archive as Read needs to a file, which is gone once it is closed.
func Receive(from io.Reader) (*os.File, error) {
	file, err := os.CreateTemp("", "tideway-upload-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		_, err = io.Copy(struct{ io.Writer }{file}, io.LimitReader(from, MaxSize+1))
	}
	if _, ours := errors.AsType[*fs.PathError](err); err != nil && !ours {
		err = &Error{Message: fmt.Sprintf("the archive did not arrive whole: %v", err)}
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// entry is a file or a folder of an archive, at a path that is safe.
type entry struct {
	*zip.File
	path  string
	isDir bool
}

// Unpack writes a zip file into the new folder dir. If all that it holds is a folder with the name of dir, that one
// is taken for dir. It writes nothing unless every path is safe and the totals are within the limits.
func Unpack(content []byte, dir string) error {
	reader, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return &Error{Message: fmt.Sprintf("the archive cannot be read (%v): send a zip file", err)}
	}
	entries, err := list(reader)
	if err != nil {
		return err
	}
	top := filepath.Base(dir)
	wrapped := !slices.ContainsFunc(entries, func(e entry) bool { return !strings.HasPrefix(e.path, top+"/") && (e.path != top || !e.isDir) })
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for _, e := range entries {
		if wrapped {
			e.path = "." + strings.TrimPrefix(e.path, top)
		}
		if err := e.write(filepath.Join(dir, e.path)); err != nil {
			return err
		}
	}
	return nil
}

func list(reader *zip.Reader) (entries []entry, err error) {
	var problems []dag.Problem
	var unpacked uint64
	// isDir holds every path that is taken, with the folders that are only implied.
	isDir := map[string]bool{".": true}
	for i, file := range reader.File {
		// The library fails an entry that is longer than it says.
		unpacked += min(file.UncompressedSize64, MaxUnpacked+1)
		if err := checkTotals(max(i+1, len(isDir)-1), unpacked); err != nil {
			return nil, err
		}
		// Some Windows tools write backslashes.
		name := strings.ReplaceAll(file.Name, `\`, "/")
		e := entry{File: file, path: path.Clean(name), isDir: strings.HasSuffix(name, "/") || file.Mode().IsDir()}
		if first, _, _ := strings.Cut(e.path, "/"); first == "__MACOSX" || path.Base(e.path) == ".DS_Store" || e.path == "." && e.isDir {
			continue
		}
		fault := e.fault()
		if fault == "" {
			fault = e.take(isDir)
		}
		if fault == "" {
			entries = append(entries, e)
		} else if len(problems) < maxProblems {
			problems = append(problems, problemAt(file.Name, fault))
		}
	}
	if len(problems) > 0 {
		return nil, &Error{Message: "the archive has entries that are refused", Problems: problems}
	}
	return entries, nil
}

func problemAt(name, message string) dag.Problem {
	return dag.Problem{Position: dag.Position{File: strings.ToValidUTF8(fmt.Sprintf("%.200s", name), "\uFFFD")}, Message: message}
}

func (e entry) fault() string {
	steps := strings.Split(e.path, "/")
	switch {
	case !filepath.IsLocal(e.path) || len(steps[0]) == len("C:") && steps[0][1] == ':':
		return "the path leads out of the archive: pack the project with paths from its own folder"
	case !utf8.ValidString(e.path) || strings.ContainsRune(e.path, 0):
		return "the name is not UTF-8 text: rename it, or have the zip tool write UTF-8"
	case len(e.path) > maxPath || slices.ContainsFunc(steps, func(step string) bool { return len(step) > maxName }):
		return fmt.Sprintf("the path is too long: use up to %d bytes, and %d for one name", maxPath, maxName)
	case !e.isDir && !e.Mode().IsRegular():
		return "it is a link or a special file: pack what it points to, as `tideway deploy DIR` does"
	case e.Flags&1 != 0:
		return "it is encrypted: pack the project without a password"
	default:
		return ""
	}
}

// take adds the entry's path to those that are taken, or says why it cannot have it.
func (e entry) take(isDir map[string]bool) string {
	for at, wantsDir := e.path, e.isDir; ; at, wantsDir = path.Dir(at), true {
		if wasDir, taken := isDir[at]; taken && wasDir && wantsDir {
			return ""
		} else if taken {
			return fmt.Sprintf("the archive holds %.200q twice: pack it afresh", at)
		}
		isDir[at] = wantsDir
	}
}

func (e entry) write(target string) error {
	if e.isDir {
		return os.MkdirAll(target, 0o700)
	}
	source, err := e.Open()
	var content []byte
	if err == nil {
		defer source.Close()
		content, err = io.ReadAll(source)
	}
	if err != nil {
		return &Error{Message: "the archive is damaged", Problems: []dag.Problem{problemAt(e.Name, fmt.Sprintf("it cannot be unpacked (%v): pack it afresh", err))}}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		return err
	}
	mode := fs.FileMode(0o600)
	if e.Mode()&0o111 != 0 {
		mode = 0o700
	}
	return os.WriteFile(target, content, mode)
}
