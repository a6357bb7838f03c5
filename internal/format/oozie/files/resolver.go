// Package files finds what the URIs of an Oozie application name: in the project's copy, in a folder that a prefix
// is mapped to, or on a cluster.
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

// System resolves URIs.
type System struct {
	// Mapping gives the local folders of prefixes of URIs. A relative folder is in Root.
	Mapping map[string]string `json:"mapping,omitempty"`
	// Root is the absolute path of the project's copy, and AppDir the application's folder within it.
	Root   string `json:"root,omitempty"`
	AppDir string `json:"app_dir,omitempty"`
	// AppURI is that of the application's folder as it was submitted, if it was.
	AppURI string `json:"app_uri,omitempty"`
	// NameNode is the file system of a path that names none. Without it, that is the application's.
	NameNode string `json:"name_node,omitempty"`
	// User is the one in whose home folder a relative path of data lies. Without one, such a path is refused.
	User string `json:"user,omitempty"`
}

// Local returns the path on this host of a URI of data, if it has one. It does no I/O.
func (s System) Local(uri string) (string, bool) {
	place, err := s.Data(uri)
	return place.local, err == nil && place.local != ""
}

// Data resolves the URI of data, which is never in the project's copy. It does no I/O.
func (s System) Data(uri string) (Place, error) {
	written := parse(uri)
	switch {
	case strings.TrimSpace(uri) == "":
		return Place{}, errors.New("the path is empty: check the expression that gives it")
	case strings.ContainsAny(strings.TrimSpace(uri), "\x00\r\n"):
		return Place{}, fmt.Errorf("the path %q holds a line break or a NUL byte: remove it", uri)
	case written.scheme == "hcat":
		return Place{}, fmt.Errorf("%s names a partition of HCatalog, which is not supported: use the partition's folder, or a hive2 action", uri)
	case written.scheme == "file" && written.host != "" && written.host != "localhost":
		return Place{}, fmt.Errorf("%s names the host %q: write three slashes, as in file:///folder/name", uri, written.host)
	case !path.IsAbs(written.path) && s.User == "":
		return Place{}, fmt.Errorf("the path %s is relative: start it with / or with the name node", uri)
	case !path.IsAbs(written.path):
		written.path = "/user/" + s.User + "/" + written.path
	}
	written = s.qualify(written)
	place := Place{uri: written.clean()}
	place.local = s.mapped(place.uri)
	if place.local == "" && s.mapped(written) != "" {
		return Place{}, fmt.Errorf("%s leaves its mapped folder through ..: name the path itself, or map a shorter prefix", uri)
	}
	if place.local == "" && written.scheme == "file" {
		place.local = place.uri.path
	}
	return place, nil
}

// Shipped resolves what an action takes along, such as a script or a jar. The project's copy comes first.
func (s System) Shipped(reference string) (Place, error) {
	return s.shipped(reference, func(local string) bool {
		_, err := os.Stat(local)
		return err == nil
	})
}

// Expected is Shipped without I/O. It takes the project's copy to hold what lies in the application's folder.
func (s System) Expected(reference string) (Place, error) {
	return s.shipped(reference, func(local string) bool { return strings.HasPrefix(local, filepath.Join(s.Root, s.AppDir)+"/") })
}

func (s System) shipped(reference string, exists func(local string) bool) (Place, error) {
	written, app := parse(reference), s.qualify(parse(s.AppURI))
	if local, ok := s.InProject(reference); ok && (!path.IsAbs(written.path) || exists(local)) {
		return Place{uri: uri{scheme: "file", path: local}, local: local}, nil
	}
	if written.scheme != "" || written.path == "" {
		return s.Data(reference)
	}
	if s.AppURI != "" {
		if !path.IsAbs(written.path) {
			written.path = path.Join(app.path, written.path)
		}
		return s.Data(app.fileSystem() + written.path)
	}
	if !path.IsAbs(written.path) {
		return Place{}, fmt.Errorf("%s leads out of the project: move the file into it, or give a URI", reference)
	}
	return s.Data(reference)
}

// InProject returns where the project's copy would hold what is relative to the application, or lies near it.
// It does no I/O.
func (s System) InProject(reference string) (string, bool) {
	written := parse(reference)
	relative := written.path
	if path.IsAbs(relative) {
		app := s.qualify(parse(s.AppURI))
		if s.AppURI == "" || written.scheme != "" && s.qualify(written).fileSystem() != app.fileSystem() {
			return "", false
		}
		relative, _ = filepath.Rel(app.path, written.path)
	}
	inside := filepath.Join(s.AppDir, relative)
	return filepath.Join(s.Root, inside), relative != "" && filepath.IsLocal(inside)
}

// qualify fills in what a URI leaves to the default file system.
func (s System) qualify(u uri) uri {
	fallback := parse(cmp.Or(s.NameNode, s.AppURI))
	if fallback.scheme == "" && s.NameNode != "" && !path.IsAbs(fallback.path) {
		// Hadoop still takes a bare host:port.
		fallback = parse("hdfs://" + s.NameNode)
	}
	u.scheme = cmp.Or(u.scheme, fallback.scheme, "hdfs")
	if u.host == "" && u.scheme == fallback.scheme {
		u.host = fallback.host
	}
	return u
}

// mapped returns the path under the longest prefix, or "".
func (s System) mapped(u uri) (local string) {
	longest := -1
	for _, written := range slices.Sorted(maps.Keys(s.Mapping)) {
		prefix := s.qualify(parse(written)).clean()
		rest, found := strings.CutPrefix(u.path+"/", strings.TrimSuffix(prefix.path, "/")+"/")
		if !found || prefix.fileSystem() != u.fileSystem() || len(prefix.path) <= longest {
			continue
		}
		folder := s.Mapping[written]
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(s.Root, folder)
		}
		longest, local = len(prefix.path), filepath.Join(folder, rest)
	}
	return local
}

var uriStart = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*)|/)`)

// uri has its path as it is written, as in Hadoop: url.Parse would take the % and ? of a name or a glob.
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
