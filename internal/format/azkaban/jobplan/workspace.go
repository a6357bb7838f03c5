package jobplan

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// A workspace is the run's files, seen from a job's working directory.
type workspace struct {
	files fs.FS  // may be nil, for no files
	root  string // where files is on disk
	dir   string // the working directory
}

func newWorkspace(files fs.FS, info RunInfo, workingDir string) (workspace, error) {
	base := info.defaultDir()
	dir := absolute(base, workingDir)
	if _, ok := relativeTo(base, dir); !ok {
		return workspace{}, errorf("working.dir", "it lies outside the job's own folder; "+
			`name a folder inside it, or change directory in the command, as in bash -c "cd /data && ..."`)
	}
	return workspace{files: files, root: info.Root, dir: dir}, nil
}

// jars replaces each item whose last path element has a * with the jars that it matches, in order. URLs and paths
// outside the project are left for the program to expand.
func (w workspace) jars(key string, items ...string) ([]string, error) {
	const maxWildcards = 1000 // Each wildcard reads a folder.
	var jars []string
	seen := map[string]bool{}
	for _, item := range items {
		folder, pattern := path.Split(item)
		inside, ok := relativeTo(w.root, absolute(w.dir, folder))
		if !ok || !strings.Contains(pattern, "*") || strings.ContainsAny(folder, ":*") {
			jars = append(jars, item)
			continue
		}
		if w.files == nil || seen[item] {
			continue
		}
		if seen[item] = true; len(seen) > maxWildcards {
			return nil, errorf(key, "it has more than %d wildcards; gather the jars in fewer folders", maxWildcards)
		}
		entries, err := fs.ReadDir(w.files, inside)
		if err != nil {
			// Do not quote err: it names the folder, whose path may have been expanded from a secret.
			return nil, errorf(key, "a folder that should hold jars is missing or unreadable; check this key and working.dir against the project's files")
		}
		for _, entry := range entries {
			if matched, _ := path.Match(pattern, entry.Name()); matched && !entry.IsDir() && path.Ext(entry.Name()) == ".jar" {
				jars = append(jars, folder+entry.Name())
			}
		}
	}
	return jars, nil
}

func absolute(base, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(base, name)
}

// relativeTo returns name as a slash-separated path from base, and reports whether it lies inside base.
func relativeTo(base, name string) (string, bool) {
	relative, err := filepath.Rel(base, name)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}
