package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// library is the value of shippedFile.element for a file from lib or oozie.libpath, which no XML element names.
const library = "lib"

// shippedFile is a file, a folder or an archive that appears in the action's working directory.
type shippedFile struct {
	// element is the XML element that names the file, and name is its name in the working directory.
	element, name string
	path          files.Path
}

func (f shippedFile) isArchive() bool { return f.element == "archive" }

func (f shippedFile) isJar() bool { return !f.isArchive() && strings.HasSuffix(f.name, ".jar") }

// uri returns the file's URI, with any alias as the fragment, for a tool that ships files itself.
func (f shippedFile) uri() string {
	at := url.URL{Scheme: "file"}
	var isLocal bool
	if at.Path, isLocal = f.path.Local(); !isLocal {
		at.Scheme, at.Host, _ = strings.Cut(f.path.FileSystem(), "://")
		at.Path = strings.TrimPrefix(f.path.String(), f.path.FileSystem())
	}
	if f.name != f.path.Name() {
		at.Fragment = f.name
	}
	return at.String()
}

// shippedURIs returns the URIs of the jars, the other files and the archives, without the file that except names.
func (a *action) shippedURIs(except string) (jars, others, archives []string) {
	for _, s := range a.shipped {
		switch {
		case s.uri() == except || a.dir+"/"+s.name == except:
		case s.isArchive():
			archives = append(archives, s.uri())
		case s.isJar() && s.name == s.path.Name():
			jars = append(jars, s.uri())
		default:
			others = append(others, s.uri())
		}
	}
	return jars, others, archives
}

func (a *action) findShipped(name string) (shippedFile, bool) {
	at := slices.IndexFunc(a.shipped, func(f shippedFile) bool { return f.name == name })
	if at < 0 {
		return shippedFile{}, false
	}
	return a.shipped[at], true
}

func (a *action) locate(reference string) (files.Path, error) {
	if a.preview {
		return a.Files.ExpectedPath(reference)
	}
	return a.Files.ShippedPath(reference)
}

// addShipped adds a reference of the form PATH or PATH#ALIAS to the shipped files.
func (a *action) addShipped(element, reference string) (shippedFile, error) {
	path, alias, _ := strings.Cut(reference, "#")
	resolved, err := a.locate(path)
	if err != nil {
		return shippedFile{}, fileError(element, reference, err)
	}
	s := shippedFile{element, cmp.Or(alias, resolved.Name()), resolved}
	if strings.Contains(s.name, "/") || s.name == "." || s.name == ".." {
		return s, job.Errorf(codeIO, "<%s> %s: %q cannot be a name in the working directory: write PATH#NAME, with no / in NAME", element, reference, s.name)
	}
	switch other, taken := a.findShipped(s.name); {
	case !taken || other.element == library:
		a.shipped = append(slices.DeleteFunc(a.shipped, func(old shippedFile) bool { return old.name == s.name }), s)
	case other.path != resolved:
		return s, job.Errorf(codeIO, "<%s> %s: %s is also called %s: give one of them an alias, as in PATH#NAME", element, reference, other.path, s.name)
	}
	return s, nil
}

func (a *action) listShipped() error {
	for _, element := range a.Body.All("file", "archive") {
		for _, reference := range java.SplitList(element.Text) {
			if _, err := a.addShipped(element.Name, reference); err != nil {
				return err
			}
		}
	}
	return nil
}

// listLibraries adds the files in lib and in the oozie.libpath folders to a.shipped. If names clash, the first wins.
func (a *action) listLibraries(ctx context.Context, log io.Writer) error {
	if a.Body.Name == "git" {
		return nil
	}
	folders := slices.Concat([]string{library}, java.SplitList(a.configuration.Get("oozie.launcher.oozie.libpath")), java.SplitList(a.Properties.Get("oozie.libpath")))
	for _, folder := range folders {
		resolved, err := a.Files.ShippedPath(folder)
		if err != nil {
			return fileError(library, folder, err)
		}
		if _, isLocal := resolved.Local(); !isLocal {
			// Without an HDFS client, skip the folder: it mostly holds Oozie's own jars, which a script does not need.
			if _, err := filesys.FindProgram(tool.HDFSProgram); err != nil {
				fmt.Fprintf(log, "tideway: the library folder %s is left out: %v\n", folder, err)
				continue
			}
		}
		entries, err := resolved.Children(ctx)
		if err != nil {
			return fileError(library, folder, err)
		}
		for _, entry := range entries {
			if _, taken := a.findShipped(entry.Name()); !taken && !entry.IsDir {
				a.shipped = append(a.shipped, shippedFile{library, entry.Name(), entry.Path})
			}
		}
	}
	return nil
}

// ship fills the working directory.
func (a *action) ship(ctx context.Context) error {
	var libraries []files.Path
	for _, s := range a.shipped {
		// The tasks of a MapReduce job fetch remote files themselves, and its client needs only the jars.
		if _, isLocal := s.path.Local(); a.Body.Name == "map-reduce" && !isLocal && !s.isJar() {
			continue
		}
		if s.element == library {
			libraries = append(libraries, s.path)
			continue
		}
		paths, err := files.Fetch(ctx, a.scratch, s.path)
		if err == nil {
			err = a.install(ctx, s, paths[0])
		}
		if err != nil {
			return fileError(s.element, s.name, err)
		}
	}
	paths, err := files.Fetch(ctx, a.scratch, libraries...)
	for i := 0; i < len(paths) && err == nil; i++ {
		err = a.install(ctx, shippedFile{library, libraries[i].Name(), libraries[i]}, paths[i])
	}
	return withCode(codeIO, library, err)
}

// install puts a file into the working directory. It makes an executable copy, since YARN makes shipped files
// executable. A jar is only linked, because it may be large and is never executed.
func (a *action) install(ctx context.Context, f shippedFile, source string) error {
	target := filepath.Join(a.dir, f.name)
	if f.isJar() {
		return os.Symlink(source, target)
	}
	if unpack := unpackerOf(f.path.Name()); unpack != nil && f.isArchive() {
		return unpackInto(ctx, unpack, source, target)
	}
	source, err := filepath.EvalSymlinks(source)
	if err == nil {
		err = filesys.CopyTree(ctx, source, target)
	}
	if err != nil {
		return err
	}
	return filesys.Local{}.Chmod(ctx, shippedMode, true, filesys.Location{Path: target})
}

// extendClasspath puts the shipped jars first in a classpath variable that a tool's start script reads.
func (a *action) extendClasspath(variable string) {
	if slices.ContainsFunc(a.shipped, shippedFile.isJar) {
		a.env[variable] = strings.TrimSuffix(a.dir+"/*:"+os.Getenv(variable), ":")
	}
}

// fileError describes why a file that an element names cannot be read.
func fileError(element, name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return job.Errorf(codeNotFound, "<%s> %s: %w: add it to the application, or correct the path", element, name, err)
	}
	return job.Errorf(codeIO, "<%s> %s: %w", element, name, err)
}

// fetch returns a local path from which a file of the application can be read.
func (a *action) fetch(ctx context.Context, reference string) (string, error) {
	resolved, err := a.Files.ShippedPath(reference)
	if err != nil {
		return "", err
	}
	paths, err := files.Fetch(ctx, a.scratch, resolved)
	if err != nil {
		return "", err
	}
	return paths[0], nil
}
