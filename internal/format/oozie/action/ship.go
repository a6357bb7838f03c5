package action

import (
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
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// library stands for the element of a shipment that comes from lib or oozie.libpath.
const library = "lib"

// shipment is something that appears in the working directory.
type shipment struct {
	// element is the one that asks for it, and name what it is called there.
	element, name string
	place         files.Place
}

func (s shipment) isArchive() bool { return s.element == "archive" }

func (s shipment) isJar() bool { return !s.isArchive() && strings.HasSuffix(s.name, ".jar") }

// uri is how a tool that ships files itself is told of it.
func (s shipment) uri() string {
	at := url.URL{Scheme: "file"}
	var isLocal bool
	if at.Path, isLocal = s.place.Local(); !isLocal {
		at.Scheme, at.Host, _ = strings.Cut(s.place.FileSystem(), "://")
		at.Path = strings.TrimPrefix(s.place.String(), s.place.FileSystem())
	}
	if s.name != s.place.Name() {
		at.Fragment = s.name
	}
	return at.String()
}

// uris returns those of the jars, of the other files, and of the archives.
func (a *action) uris() (jars, others, archives []string) {
	for _, s := range a.shipments {
		switch {
		case s.isArchive():
			archives = append(archives, s.uri())
		case s.isJar() && s.name == s.place.Name():
			jars = append(jars, s.uri())
		default:
			others = append(others, s.uri())
		}
	}
	return jars, others, archives
}

func (a *action) shipment(name string) (shipment, bool) {
	at := slices.IndexFunc(a.shipments, func(s shipment) bool { return s.name == name })
	if at < 0 {
		return shipment{}, false
	}
	return a.shipments[at], true
}

func (a *action) locate(reference string) (files.Place, error) {
	if a.preview {
		return a.Files.Expected(reference)
	}
	return a.Files.Shipped(reference)
}

// add ships PATH or PATH#ALIAS.
func (a *action) add(element, reference string) (shipment, error) {
	path, alias, _ := strings.Cut(reference, "#")
	place, err := a.locate(path)
	if err != nil {
		return shipment{}, fileFault(element, reference, err)
	}
	s := shipment{element, alias, place}
	if alias == "" {
		s.name = place.Name()
	}
	if strings.Contains(s.name, "/") || s.name == "." || s.name == ".." {
		return s, job.Errorf(codeIO, "<%s> %s: %q cannot be a name in the working directory: write PATH#NAME, with no / in NAME", element, reference, s.name)
	}
	switch other, taken := a.shipment(s.name); {
	case !taken || other.element == library:
		a.shipments = append(slices.DeleteFunc(a.shipments, func(old shipment) bool { return old.name == s.name }), s)
	case other.place != place:
		return s, job.Errorf(codeIO, "<%s> %s: %s is also called %s: give one of them an alias, as in PATH#NAME", element, reference, other.place, s.name)
	}
	return s, nil
}

func (a *action) listShipments() error {
	for _, element := range a.Body.All("file", "archive") {
		for _, reference := range SplitList(element.Text) {
			if _, err := a.add(element.Name, reference); err != nil {
				return err
			}
		}
	}
	return nil
}

// listLibraries adds the files directly in lib and in the folders of oozie.libpath. The first of a name wins.
func (a *action) listLibraries(ctx context.Context, log io.Writer) error {
	if a.Body.Name == "git" {
		return nil
	}
	folders := slices.Concat([]string{library}, SplitList(a.configuration.Get("oozie.launcher.oozie.libpath")), SplitList(a.Properties.Get("oozie.libpath")))
	for _, folder := range folders {
		place, err := a.Files.Shipped(folder)
		if err != nil {
			return fileFault(library, folder, err)
		}
		if _, isLocal := place.Local(); !isLocal {
			// The property is the whole job's, and most often names Oozie's own jars, which a script does not need.
			if _, err := filesys.FindProgram(tool.HDFSProgram); err != nil {
				fmt.Fprintf(log, "tideway: the library folder %s is left out: %v\n", folder, err)
				continue
			}
		}
		entries, err := place.Children(ctx)
		if err != nil {
			return fileFault(library, folder, err)
		}
		for _, entry := range entries {
			if _, taken := a.shipment(entry.Name()); !taken && !entry.IsDir {
				a.shipments = append(a.shipments, shipment{library, entry.Name(), entry.Place})
			}
		}
	}
	return nil
}

// ship fills the working directory.
func (a *action) ship(ctx context.Context) error {
	var libraries []files.Place
	for _, s := range a.shipments {
		// The tasks of a MapReduce job fetch their own, and its client needs only classes.
		if _, isLocal := s.place.Local(); a.Body.Name == "map-reduce" && !isLocal && !s.isJar() {
			continue
		}
		if s.element == library {
			libraries = append(libraries, s.place)
			continue
		}
		paths, err := files.Fetch(ctx, a.scratch, s.place)
		if err == nil {
			err = a.install(ctx, s, paths[0])
		}
		if err != nil {
			return fileFault(s.element, s.name, err)
		}
	}
	paths, err := files.Fetch(ctx, a.scratch, libraries...)
	for i := 0; i < len(paths) && err == nil; i++ {
		err = a.install(ctx, shipment{library, libraries[i].Name(), libraries[i]}, paths[i])
	}
	return coded(codeIO, library, err)
}

// install makes all executable, as YARN does. So it copies, except a jar, which may be large and needs no such thing.
func (a *action) install(ctx context.Context, s shipment, source string) error {
	target := filepath.Join(a.dir, s.name)
	if s.isJar() {
		return os.Symlink(source, target)
	}
	if unpack := unpackerOf(s.place.Name()); unpack != nil && s.isArchive() {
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

// extendClasspath puts the shipped jars before those in a variable that a tool's script reads.
func (a *action) extendClasspath(variable string) {
	if slices.ContainsFunc(a.shipments, shipment.isJar) {
		a.env[variable] = strings.TrimSuffix(a.dir+"/*:"+os.Getenv(variable), ":")
	}
}

// fileFault words why a file that an element names cannot be had.
func fileFault(element, name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return job.Errorf(codeNotFound, "<%s> %s: %w: add it to the application, or correct the path", element, name, err)
	}
	return job.Errorf(codeIO, "<%s> %s: %w", element, name, err)
}

// fetch returns a path on this host from which a file of the application can be read.
func (a *action) fetch(ctx context.Context, reference string) (string, error) {
	place, err := a.Files.Shipped(reference)
	if err != nil {
		return "", err
	}
	paths, err := files.Fetch(ctx, a.scratch, place)
	if err != nil {
		return "", err
	}
	return paths[0], nil
}
