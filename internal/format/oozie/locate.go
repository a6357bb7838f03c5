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

// ownScheme begins the application path of a folder that was given none.
const ownScheme = "app://"

// locator finds the definitions that the URIs in one application name. It does no I/O.
type locator struct {
	site     Site
	project  models.ProjectName
	uploaded bool
	has      func(file string) bool
	// dir is the application's folder within the project, and uri is what it calls that.
	dir, uri string
}

// location is where a URI leads. Any of its fields may be empty.
type location struct {
	// file is one that the project has.
	file string
	// sibling is a file of another project of the DAG folder, from this one's folder. It may not exist.
	sibling string
	// disk is an absolute path, in the DAG folder or a mapped one. It may not exist.
	disk string
	// mapped is set if a setting has said where in the DAG folder it is.
	mapped bool
}

// find takes a URI that names a file, or with a kind, perhaps the folder of one.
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
		relative, _ := filepath.Rel(path.Join("/", own), wanted) // Both are absolute.
		near = l.inDagFolder(path.Join(l.dir, relative))
	}
	if near.disk = cmp.Or(found.disk, near.disk); near.file == "" {
		near.file = l.bySuffix(wanted, k)
	}
	return near
}

// onDisk returns the path on this host of a URI. An upload may read only what a setting maps.
func (l locator) onDisk(uri string) (string, bool) {
	resolved, err := files.Resolver{Mapping: l.site.Paths}.DataPath(uri)
	if err != nil || l.uploaded && strings.HasPrefix(resolved.FileSystem(), "file:") {
		return "", false
	}
	return resolved.Local()
}

// inDagFolder takes a path from the project's folder.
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

// bySuffix returns the file of the project that the longest end of a path names, or "". The usual name of a definition
// says nothing by itself.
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

// findOrOwn is find for which a path that nothing maps means the application's own folder.
func (l locator) findOrOwn(uri string, k *definitionKind) location {
	found := l.find(uri, k)
	if own := path.Join(l.dir, path.Base(fileOf(uri, k))); found.file == "" && l.has(own) && !found.mapped {
		found.file = own
	}
	return found
}

// workflow returns the file that an application path names, from the project's folder. A path that nothing maps is the
// application's own folder, unless a workflow that knows its own path names another: it would call itself by mistake.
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

// splitURI cuts off the scheme and the host. Unlike url.Parse it takes a path as it is written, as Hadoop does.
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
