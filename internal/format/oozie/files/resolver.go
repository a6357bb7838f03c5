// Package files resolves the URIs of an Oozie application, and reads and changes what they name: in the project's copy,
// in a local folder that a prefix is mapped to, or on a cluster.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Resolver turns an application's URIs into Paths.
type Resolver struct {
	// Mapping maps URI prefixes to local folders. A relative folder is relative to Root.
	Mapping map[string]string `json:"mapping,omitempty"`
	// Root is the absolute path of the worker's copy of the project. AppDir is the application's folder within it.
	Root   string `json:"root,omitempty"`
	AppDir string `json:"app_dir,omitempty"`
	// AppURI is the URI of the application's folder as it was submitted, or "".
	AppURI string `json:"app_uri,omitempty"`
	// NameNode is the file system of a path without a scheme. It defaults to the file system of AppURI.
	NameNode string `json:"name_node,omitempty"`
	// User owns the home folder that a relative data path starts from. Without a User, a relative path is an error.
	User string `json:"user,omitempty"`
}

// Local returns the local path of a data URI, if it has one. It does no I/O.
func (r Resolver) Local(uri string) (string, bool) {
	resolved, err := r.DataPath(uri)
	return resolved.local, err == nil && resolved.local != ""
}

// DataPath resolves, without I/O, a URI that an action reads or writes. It does not look in the project's copy.
func (r Resolver) DataPath(uri string) (Path, error) {
	written := parse(uri)
	switch {
	case strings.TrimSpace(uri) == "":
		return Path{}, errors.New("the path is empty: check the expression that gives it")
	case strings.ContainsAny(strings.TrimSpace(uri), "\x00\r\n"):
		return Path{}, fmt.Errorf("the path %q holds a line break or a NUL byte: remove it", uri)
	case written.scheme == "hcat":
		return Path{}, fmt.Errorf("%s names a partition of HCatalog, which is not supported: use the partition's folder, or a hive2 action", uri)
	case written.scheme == "file" && written.host != "" && written.host != "localhost":
		return Path{}, fmt.Errorf("%s names the host %q: write three slashes, as in file:///folder/name", uri, written.host)
	case !path.IsAbs(written.path) && r.User == "":
		return Path{}, fmt.Errorf("the path %s is relative: start it with / or with the name node", uri)
	case !path.IsAbs(written.path):
		written.path = "/user/" + r.User + "/" + written.path
	}
	written = r.qualify(written)
	resolved := Path{uri: written.clean()}
	resolved.local = r.mapped(resolved.uri)
	if resolved.local == "" && r.mapped(written) != "" {
		return Path{}, fmt.Errorf("%s leaves its mapped folder through ..: name the path itself, or map a shorter prefix", uri)
	}
	if resolved.local == "" && written.scheme == "file" {
		resolved.local = resolved.uri.path
	}
	return resolved, nil
}

// ShippedPath resolves a file that an action ships, such as a script or a jar. It prefers the project's copy.
func (r Resolver) ShippedPath(reference string) (Path, error) {
	return r.shipped(reference, func(local string) bool {
		_, err := os.Stat(local)
		return err == nil
	})
}

// ExpectedPath is ShippedPath without I/O. It assumes that every path in the application's folder exists in the
// project's copy.
func (r Resolver) ExpectedPath(reference string) (Path, error) {
	return r.shipped(reference, func(local string) bool { return strings.HasPrefix(local, filepath.Join(r.Root, r.AppDir)+"/") })
}

func (r Resolver) shipped(reference string, exists func(local string) bool) (Path, error) {
	written, app := parse(reference), r.qualify(parse(r.AppURI))
	if local, ok := r.InProject(reference); ok && (!path.IsAbs(written.path) || exists(local)) {
		return Path{uri: uri{scheme: "file", path: local}, local: local}, nil
	}
	if written.scheme != "" || written.path == "" {
		return r.DataPath(reference)
	}
	if r.AppURI != "" {
		if !path.IsAbs(written.path) {
			written.path = path.Join(app.path, written.path)
		}
		return r.DataPath(app.fileSystem() + written.path)
	}
	if !path.IsAbs(written.path) {
		return Path{}, fmt.Errorf("%s leads out of the project: move the file into it, or give a URI", reference)
	}
	return r.DataPath(reference)
}

// InProject returns the path that a reference would have in the project's copy, and whether that lies inside the
// project. It does no I/O.
func (r Resolver) InProject(reference string) (string, bool) {
	written := parse(reference)
	relative := written.path
	if path.IsAbs(relative) {
		app := r.qualify(parse(r.AppURI))
		if r.AppURI == "" || written.scheme != "" && r.qualify(written).fileSystem() != app.fileSystem() {
			return "", false
		}
		relative, _ = filepath.Rel(app.path, written.path)
	}
	inside := filepath.Join(r.AppDir, relative)
	return filepath.Join(r.Root, inside), relative != "" && filepath.IsLocal(inside)
}

// qualify fills in a missing scheme or host from the default file system.
func (r Resolver) qualify(u uri) uri {
	fallback := parse(cmp.Or(r.NameNode, r.AppURI))
	if fallback.scheme == "" && r.NameNode != "" && !path.IsAbs(fallback.path) {
		// Hadoop accepts a bare host:port as a name node.
		fallback = parse("hdfs://" + r.NameNode)
	}
	u.scheme = cmp.Or(u.scheme, fallback.scheme, "hdfs")
	if u.host == "" && u.scheme == fallback.scheme {
		u.host = fallback.host
	}
	return u
}

// mapped returns the local path of u under the longest matching prefix of Mapping, or "".
func (r Resolver) mapped(u uri) (local string) {
	longest := -1
	for _, written := range slices.Sorted(maps.Keys(r.Mapping)) {
		prefix := r.qualify(parse(written)).clean()
		rest, found := strings.CutPrefix(u.path+"/", strings.TrimSuffix(prefix.path, "/")+"/")
		if !found || prefix.fileSystem() != u.fileSystem() || len(prefix.path) <= longest {
			continue
		}
		folder := r.Mapping[written]
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(r.Root, folder)
		}
		longest, local = len(prefix.path), filepath.Join(folder, rest)
	}
	return local
}

var uriStart = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*)|/)`)

// uri keeps its path as written, as Hadoop does. url.Parse would interpret the % and ? in a name or a glob.
type uri struct{ scheme, host, path string }

func parse(text string) uri {
	text = strings.TrimSpace(text)
	match := uriStart.FindStringSubmatch(text)
	if match == nil {
		return uri{path: text}
	}
	return uri{strings.ToLower(match[1]), match[2], "/" + strings.TrimLeft(text[len(match[0]):], "/")}
}

func (u uri) clean() uri {
	u.path = path.Clean(cmp.Or(u.path, "/"))
	return u
}

func (u uri) fileSystem() string { return u.scheme + "://" + u.host }

// HasScheme reports whether a path names its file system.
func HasScheme(text string) bool { return parse(text).scheme != "" }
