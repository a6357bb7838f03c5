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

// ownScheme begins the application path that Tideway makes up for a definition whose properties set no path.
const ownScheme = "app://"

func isMadeUp(uri string) bool { return strings.HasPrefix(uri, ownScheme) }

// locator finds the definitions that the URIs in one application name. It does no I/O.
type locator struct {
	site     Site
	project  models.ProjectName
	uploaded bool
	has      func(file string) bool
	// dir is the application's folder within the project, and uri is the URI of that folder.
	dir, uri string
}

func (p *projectCompiler) locator(dir, uri string) locator {
	return locator{site: p.Site, project: p.files.Name, uploaded: p.files.Upload != nil, has: p.has, dir: dir, uri: uri}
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
//
// An absolute URI says where the file was on the cluster, so its place here must be inferred. In order of precedence:
// --oozie-paths maps it into the DAG folder; it lies in the same place relative to the application as on the cluster;
// or the project has a file whose path ends in the same way.
func (l locator) find(uri string, k *definitionKind) location {
	uri = fileOf(uri, k)
	authority, wanted := splitURI(uri)
	if authority == "" && !path.IsAbs(wanted) {
		return l.inDagFolder(path.Join(l.dir, wanted))
	}
	mapping := l.byMapping(uri)
	if mapping.mapped {
		return mapping
	}
	var found location
	// A made-up URI and a real URI say nothing about each other's place.
	if isMadeUp(l.uri) == isMadeUp(uri) {
		_, own := splitURI(l.uri)
		relative, _ := filepath.Rel(path.Join("/", own), wanted) // Both paths are absolute.
		found = l.inDagFolder(path.Join(l.dir, relative))
	}
	found.file, found.disk = cmp.Or(found.file, l.bySuffix(wanted, k)), cmp.Or(mapping.disk, found.disk)
	return found
}

// byMapping locates a file: URI, or a URI that --oozie-paths maps. For an uploaded project it ignores file: URIs, which
// an upload may not read, and sets only disk, since an upload is not in the DAG folder.
func (l locator) byMapping(uri string) (found location) {
	resolved, err := files.Resolver{Mapping: l.site.Paths}.DataPath(uri)
	disk, isLocal := resolved.Local()
	if err != nil || !isLocal || l.uploaded && strings.HasPrefix(resolved.FileSystem(), "file:") {
		return location{}
	}
	if within, err := filepath.Rel(filepath.Join(l.site.DagFolder, string(l.project)), disk); err == nil && !l.uploaded {
		found = l.inDagFolder(within)
	}
	found.disk, found.mapped = disk, found.file != "" || found.sibling != ""
	return found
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
		for _, file := range []string{path.Join(l.dir, rest), rest, strings.TrimPrefix(rest, string(l.project)+"/")} {
			if l.has(file) {
				return file
			}
		}
	}
	return ""
}

// findOrOwn is like find, but falls back to the file of the same name in the application's own folder.
func (l locator) findOrOwn(uri string, k *definitionKind) location {
	found := l.find(uri, k)
	if own := path.Join(l.dir, path.Base(fileOf(uri, k))); found.file == "" && l.has(own) && !found.mapped {
		found.file = own
	}
	return found
}

// workflow returns the workflow file that uri names, relative to the project's folder. If none is found, it tries the
// caller's own folder, but only for a coordinator or for a workflow whose real URI is unknown and so may be uri. For
// any other workflow, that fallback would make the workflow call itself by mistake.
func (l locator) workflow(uri string, fromCoordinator bool) (string, error) {
	find := l.find
	if fromCoordinator || isMadeUp(l.uri) && !isMadeUp(uri) {
		find = l.findOrOwn
	}
	found := find(uri, workflowKind)
	if file := cmp.Or(found.file, found.sibling); file != "" {
		return file, nil
	}
	return "", fmt.Errorf("there is no workflow for %.300s: put it into the project, or map its path into the DAG folder with --oozie-paths", fileOf(uri, workflowKind))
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
