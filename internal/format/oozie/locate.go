package oozie

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/models"
)

// ownScheme starts the made-up application path of a folder whose properties give none.
const ownScheme = "app://"

// locator finds the definitions that the URIs in one application name. It does no I/O.
type locator struct {
	site     Site
	project  models.ProjectName
	uploaded bool
	has      func(file string) bool
	// dir is the application's folder within the project, and uri is the URI of that folder.
	dir, uri string
}

// location is where a URI leads. Any of its fields may be empty.
type location struct {
	// file is the path of an existing file of the project.
	file string
	// sibling is a file in another project of the DAG folder, relative to this project's folder. It may not exist.
	sibling string
	// disk is an absolute path in the DAG folder or in a mapped folder. It may not exist.
	disk string
	// mapped is set if --oozie-paths maps the URI into the DAG folder.
	mapped bool
}

// find locates the file that uri names. If k is not nil, uri may also name the folder of a definition of that kind.
func (l locator) find(uri string, k *definitionKind) (found location) {
	uri = fileOf(uri, k)
	authority, wanted := splitURI(uri)
	if authority == "" && !path.IsAbs(wanted) {
		return l.inDagFolder(path.Join(l.dir, wanted))
	}
	if disk, reachable := l.onDisk(uri); reachable {
		within, err := filepath.Rel(filepath.Join(l.site.DagFolder, string(l.project)), disk)
		if err == nil && !l.uploaded {
			found = l.inDagFolder(within)
		}
		if found.disk, found.mapped = disk, found.file != "" || found.sibling != ""; found.mapped {
			return found
		}
	}
	near := location{}
	if _, own := splitURI(l.uri); strings.HasPrefix(l.uri, ownScheme) == strings.HasPrefix(uri, ownScheme) {
		relative, _ := filepath.Rel(path.Join("/", own), wanted) // Both paths are absolute.
		near = l.inDagFolder(path.Join(l.dir, relative))
	}
	if near.disk = cmp.Or(found.disk, near.disk); near.file == "" {
		near.file = l.bySuffix(wanted, k)
	}
	return near
}

// onDisk returns the local path of a URI. An uploaded project may read only what --oozie-paths maps, and no file: URI.
func (l locator) onDisk(uri string) (string, bool) {
	resolved, err := files.Resolver{Mapping: l.site.Paths}.DataPath(uri)
	if err != nil || l.uploaded && strings.HasPrefix(resolved.FileSystem(), "file:") {
		return "", false
	}
	return resolved.Local()
}

// inDagFolder locates a path that is relative to the project's folder.
func (l locator) inDagFolder(file string) location {
	project, rest, _ := strings.Cut(path.Join(string(l.project), file), "/")
	switch {
	case project == string(l.project) && l.has(rest):
		return location{file: rest}
	case project != string(l.project) && project != ".." && rest != "" && !l.uploaded:
		return location{sibling: file, disk: filepath.Join(l.site.DagFolder, project, rest)}
	default:
		return location{}
	}
}

// bySuffix returns the project's file that matches the longest suffix of wanted, or "". A default name such as
// workflow.xml is too common to count as a match by itself.
func (l locator) bySuffix(wanted string, k *definitionKind) string {
	for rest, more := strings.TrimPrefix(wanted, "/"), true; more && (k == nil || rest != k.file); _, rest, more = strings.Cut(rest, "/") {
		inProject, _ := strings.CutPrefix(rest, string(l.project)+"/")
		for _, file := range []string{path.Join(l.dir, rest), rest, inProject} {
			if l.has(file) {
				return file
			}
		}
	}
	return ""
}

// findOrOwn is like find, but falls back to the application's own folder for a path that nothing maps.
func (l locator) findOrOwn(uri string, k *definitionKind) location {
	found := l.find(uri, k)
	if own := path.Join(l.dir, path.Base(fileOf(uri, k))); found.file == "" && l.has(own) && !found.mapped {
		found.file = own
	}
	return found
}

// workflow returns the file that an application path names, relative to the project's folder. An unmapped path falls
// back to the application's own folder, except for a workflow that has a real application path: that workflow would
// call itself by mistake.
func (l locator) workflow(uri string, fromCoordinator bool) (string, error) {
	found := l.find(uri, workflowKind)
	if fromCoordinator || strings.HasPrefix(l.uri, ownScheme) && !strings.HasPrefix(uri, ownScheme) {
		found = l.findOrOwn(uri, workflowKind)
	}
	switch {
	case found.file != "":
		return found.file, nil
	case found.sibling != "":
		return found.sibling, nil
	default:
		return "", fmt.Errorf("there is no workflow for %.300s: put it into the project, or map its path into the DAG folder with --oozie-paths", fileOf(uri, workflowKind))
	}
}

// fileOf returns the URI of the file that an application path stands for.
func fileOf(uri string, k *definitionKind) string {
	if k == nil || strings.HasSuffix(uri, ".xml") {
		return uri
	}
	return strings.TrimSuffix(uri, "/") + "/" + k.file
}

// folderOf returns the URI of the folder that an application path stands for.
func folderOf(uri string) string {
	if strings.HasSuffix(uri, ".xml") {
		return joinURI(uri, "..")
	}
	return joinURI(uri, ".")
}

// splitURI splits off the scheme and the host. Like Hadoop, and unlike url.Parse, it takes the path as it is written.
func splitURI(uri string) (authority, rest string) {
	scheme, after, isURI := strings.Cut(uri, "://")
	if !isURI {
		rest, _ = strings.CutPrefix(uri, "file:")
		return uri[:len(uri)-len(rest)], path.Clean(rest)
	}
	host, rest, _ := strings.Cut(after, "/")
	return scheme + "://" + host, path.Clean("/" + rest)
}

func joinURI(uri, relative string) string {
	authority, rest := splitURI(uri)
	return authority + path.Join(rest, relative)
}
