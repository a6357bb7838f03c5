package scan

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Use says why a Folder is read.
type Use int

const (
	// InPlace is a folder whose DAGs are read where they lie.
	InPlace Use = iota
	// Packing is a folder that is being packed for an upload.
	Packing
	// Unpacked is an upload, whose files were chosen when it was packed.
	Unpacked
)

// StaysLocal reports whether a hidden file, or a file in a hidden folder, should not be shipped because it may hold one
// machine's passwords. That is assumed if git ignores the file. Other users can download an upload, so when a folder is
// packed with no repository or .gitignore to go by, it is assumed of every hidden file.
func (f *Folder) StaysLocal(e *Entry) bool {
	// ignoreScope is called for its side effect: its first call for the top folder fills f.namedOnly.
	if f.ignoreScope(f.Top()); f.namedOnly.match(e.Path, e.IsDir) {
		return true
	}
	if e.zipped != nil || f.Use == Unpacked || !IsHiddenPath(e.PathFrom(f.Top())) {
		return false
	}
	git := f.gitScope(e.Parent.Real)
	if !git.known {
		return f.Use == Packing && !e.IsDir && e.IsHidden()
	}
	return git.match(filepath.Join(e.Parent.Real, e.Name), e.IsDir)
}

// gitScope holds the git ignore rules that apply in one folder, its parents' included. They match absolute paths.
type gitScope struct {
	ignoreRules
	// known is set if the folder lies in a repository, or below a .gitignore.
	known bool
}

// gitScope returns git's ignore rules for a folder. dir is a real path, since git does not follow links.
func (f *Folder) gitScope(dir string) gitScope {
	s, known := f.gitScopes[dir]
	if known {
		return s
	}
	switch {
	case Exists(filepath.Join(dir, ".git")):
		s.known = true
		config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
		f.addGitRules(&s, dir, filepath.Join(config, "git", "ignore"))
		f.addGitRules(&s, dir, filepath.Join(gitFolder(dir), "info", "exclude"))
	case IsBelow(f.Root.Real, dir) && dir != f.Root.Real || len(FoldersUpToRepository(dir)) > 1:
		s = f.gitScope(filepath.Dir(dir))
	}
	f.addGitRules(&s, dir, filepath.Join(dir, ".gitignore"))
	f.gitScopes[dir] = s
	return s
}

// addGitRules reads a file that may lie outside the folder, and makes Changed report any edit of it.
func (f *Folder) addGitRules(s *gitScope, dir, file string) {
	e := Entry{Real: file, Stamp: stampAt(file)}
	f.consulted[file] = e.Stamp
	if content, err := e.Content(dag.MaxFileSize); err == nil {
		s.add(dir, content)
		s.known = true
	}
}

// gitFolder returns the folder with the settings of the repository whose root is dir. In a worktree or a submodule,
// .git is a file that says where that folder is.
func gitFolder(dir string) string {
	at := filepath.Join(dir, ".git")
	follow := func(from, pointer, prefix string) {
		e := Entry{Real: pointer, Stamp: stampAt(pointer)}
		if content, err := e.Content(dag.MaxFileSize); err == nil {
			if at = strings.TrimSpace(strings.TrimPrefix(string(content), prefix)); !filepath.IsAbs(at) {
				at = filepath.Join(from, at)
			}
		}
	}
	follow(dir, at, "gitdir:")
	follow(at, filepath.Join(at, "commondir"), "")
	return at
}

// FoldersUpToRepository lists dir and the folders above it up to the repository's root, or only dir outside a repository.
func FoldersUpToRepository(dir string) []string {
	folders := []string{dir}
	for at := dir; !IsRepository(at); folders = append(folders, at) {
		if at == filepath.Dir(at) {
			return folders[:1]
		}
		at = filepath.Dir(at)
	}
	return folders
}

// IsRepository reports whether dir is the root of a git or Mercurial repository.
func IsRepository(dir string) bool {
	return Exists(filepath.Join(dir, ".git")) || Exists(filepath.Join(dir, ".hg"))
}
