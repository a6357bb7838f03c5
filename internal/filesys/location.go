package filesys

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Location is a path on this host or on HDFS.
type Location struct {
	// Cluster is a scheme such as "hdfs://", and the name node if one is named. It is empty for a local path.
	Cluster string
	Path    string
}

func (l Location) OnHDFS() bool { return l.Cluster != "" }

func (l Location) String() string { return l.Cluster + l.Path }

// Parse reads a path or a URL. Like Hadoop, it does not decode percent escapes.
func Parse(text string) (Location, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return Location{}, errors.New("the path is empty: check the template that gives it")
	case strings.ContainsAny(text, "\x00\r\n"):
		return Location{}, fmt.Errorf("the path %q holds a line break or a NUL byte: remove it, as with trim()", text)
	case text == "~" || strings.HasPrefix(text, "~/"):
		return Location{}, fmt.Errorf("~ is not expanded in %s: write the full path", text)
	}
	scheme, rest, _ := strings.Cut(text, ":")
	host, path := "", rest
	after, isURL := strings.CutPrefix(rest, "//")
	if isURL {
		end := strings.Index(after+"/", "/")
		host, path = after[:end], after[end:]
	}
	switch scheme = strings.ToLower(scheme); {
	case !strings.HasPrefix(rest, "/") || strings.Contains(scheme, "/"):
		return Location{Path: text}, nil
	case (scheme == "hdfs" || scheme == "file") && path == "":
		return Location{}, fmt.Errorf("%s has no path: write it as %s:///folder/name", text, scheme)
	case scheme == "hdfs":
		return Location{Cluster: "hdfs://" + host, Path: path}, nil
	case scheme == "file" && host != "" && host != "localhost":
		return Location{}, fmt.Errorf("%s names the host %q: write three slashes, as in file:///folder/name", text, host)
	case scheme == "file":
		return Location{Path: path}, nil
	case isURL:
		return Location{}, fmt.Errorf("%s:// paths are not supported: use a local or an hdfs:// path, or that store's client in a run task", scheme)
	default:
		return Location{Path: text}, nil
	}
}

// LocalPath is Parse for a path that must be on this host.
func LocalPath(text string) (string, error) {
	l, err := Parse(text)
	if l.OnHDFS() {
		return "", fmt.Errorf("%s is on HDFS: give a local path", l)
	}
	return l.Path, err
}

// IsWithin reports whether the path is folder, or lies below it. It follows links on this host.
func (l Location) IsWithin(folder Location) bool {
	canonical := resolve
	if l.OnHDFS() {
		canonical = filepath.Clean
	}
	return l.Cluster == folder.Cluster && strings.HasPrefix(canonical(l.Path)+"/", strings.TrimSuffix(canonical(folder.Path), "/")+"/")
}

// Outermost takes the matches of a pattern, and leaves out those that lie below another.
func Outermost(matches []Location) []Location {
	matched := make(map[string]bool, len(matches))
	for _, match := range matches {
		matched[match.Path] = true
	}
	return slices.DeleteFunc(matches, func(match Location) bool {
		for i, c := range match.Path {
			if c == '/' && matched[match.Path[:i]] {
				return true
			}
		}
		return false
	})
}

// CheckExpendableName makes those checks of CheckExpendable that look only at the path's text, not at the disk.
func (l Location) CheckExpendableName() error {
	names := strings.Split(strings.TrimPrefix(l.Path, "/"), "/")
	for len(names) > 1 && !filepath.IsAbs(l.Path) && (names[0] == "." || names[0] == "..") {
		names = names[1:]
	}
	switch {
	case filepath.IsAbs(l.Path) && strings.Count(filepath.Clean(l.Path), "/") == 1:
		return fmt.Errorf("%s is the root or directly in it: name something further down", l)
	case slices.ContainsFunc(names, func(name string) bool { return strings.TrimSpace(name) == "" }):
		return fmt.Errorf("%q has an empty name after a /, as when a template gives nothing: check the template, or remove the extra /", l)
	case slices.Contains(names, "..") || names[len(names)-1] == ".":
		return fmt.Errorf("%s leads back to a folder through . or ..: name that folder itself", l)
	case l.OnHDFS() && len(names) == 2 && names[0] == "user":
		return fmt.Errorf("%s is a home folder: name something in it", l)
	default:
		return nil
	}
}

// CheckExpendable returns an error for a path that is too dangerous to delete, move or change recursively, such as / or
// a home folder. A path like that usually comes from a template that evaluated to empty text.
func (l Location) CheckExpendable() error {
	if err := l.CheckExpendableName(); err != nil || l.OnHDFS() {
		return err
	}
	// Only the parent is resolved, since removing a link does not touch what it leads to.
	parent, name := filepath.Split(l.Path)
	target := filepath.Join(resolve(parent), name)
	home, _ := os.UserHomeDir()
	for _, kept := range []string{resolve("."), resolve(home)} {
		if strings.HasPrefix(kept+"/", target+"/") {
			return fmt.Errorf("%s holds the working folder or the home folder: name something in it", l)
		}
	}
	if filepath.Dir(target) == "/" {
		return fmt.Errorf("%s is %s, directly in the root: name something further down", l, target)
	}
	return nil
}

// resolve makes path absolute, and follows its links if it exists.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		// filepath.Join is not used, since it would remove ".." before the links are followed.
		dir, _ := os.Getwd()
		path = dir + "/" + path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}
