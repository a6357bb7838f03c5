package scan

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

const (
	// IgnoreFile names, in gitignore syntax, the files in its folder and below that are not parsed.
	IgnoreFile = ".tidewayignore"
	// InheritedFolder lies at the top of an upload. It holds the defaults files from above the folder that was packed,
	// each under the path that it had in its DAG folder.
	InheritedFolder = ".tideway-inherited"
	// NamedOnlyFile lies in the InheritedFolder. It lists, in gitignore syntax, the hidden files that git ignored where
	// the upload was packed. They are shipped only with the DAGs that name them.
	NamedOnlyFile = "named-only"
)

// ignoreScope is what the ignore files of a folder, and of the folders above it, say.
type ignoreScope struct {
	rules ignoreRules
	// unreadable is about the folder's own files only.
	unreadable Unusable
}

// Ignores reports whether an IgnoreFile names the entry. It does not check the folders above the entry.
func (f *Folder) Ignores(e *Entry) bool { return f.ignoreScope(e.Parent).rules.match(e.Path, e.IsDir) }

// IgnoresWithin is Ignores for only the ignore files in and below dir.
func (f *Folder) IgnoresWithin(dir, e *Entry) bool {
	outside := func(rule ignoreRule) bool { return !IsBelow(dir.Path, rule.dir) }
	return slices.DeleteFunc(slices.Clone(f.ignoreScope(e.Parent).rules), outside).match(e.Path, e.IsDir)
}

// UnreadableIgnoreFiles returns the ignore files of dir that Ignores has had to do without.
func (f *Folder) UnreadableIgnoreFiles(dir *Entry) Unusable { return f.ignoreScope(dir).unreadable }

func (f *Folder) ignoreScope(dir *Entry) ignoreScope {
	s, known := f.ignoreFiles[dir.Path]
	if known || !dir.IsDir {
		return s
	}
	if dir.Parent != nil {
		s.rules = f.ignoreScope(dir.Parent).rules
	}
	s.rules = append(slices.Clip(s.rules), s.read(dir, f.File(dir, IgnoreFile))...)
	if dir == f.Top() {
		if inherited := f.Child(dir, InheritedFolder); inherited != nil {
			f.namedOnly = s.read(dir, f.File(inherited, NamedOnlyFile))
		}
	}
	f.ignoreFiles[dir.Path] = s
	return s
}

// read returns the rules that a file, which may be nil, gives for dir.
func (s *ignoreScope) read(dir, file *Entry) ignoreRules {
	if file == nil {
		return nil
	}
	content, err := file.Content(dag.MaxFileSize)
	if err != nil {
		s.unreadable = Unusable{file.Path: err}
		return nil
	}
	return parseIgnore(dir.Path, content)
}

// ignoreRule is one line of an ignore file, be that Tideway's or git's.
type ignoreRule struct {
	// dir is the folder of the ignore file, and is also the start of glob.
	dir, glob        string
	negated, onlyDir bool
}

type ignoreRules []ignoreRule

// escapeBraces makes braces plain text, since git has no {a,b}.
var escapeBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

// parseIgnore translates the lines of the ignore file of dir into globs.
func parseIgnore(dir string, content []byte) (rules ignoreRules) {
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		line = strings.TrimRight(line, "\r\n")
		glob := strings.TrimRight(line, " \t")
		if strings.HasSuffix(glob, `\`) && glob != line {
			glob += " "
		}
		if glob == "" || glob[0] == '#' {
			continue
		}
		rule := ignoreRule{dir: dir}
		glob, rule.negated = strings.CutPrefix(glob, "!")
		glob, rule.onlyDir = strings.CutSuffix(glob, "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		// Unlike doublestar, git does not let a/** match a itself.
		if strings.HasSuffix(glob, "/**") {
			glob += "/*"
		}
		rule.glob = GlobBelow(dir, strings.TrimPrefix(strings.TrimPrefix(escapeBraces.Replace(glob), "./"), "/"))
		// Git, too, skips a pattern that is malformed.
		if doublestar.ValidatePattern(rule.glob) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// match reports whether the last rule that matches a path ignores it.
func (rules ignoreRules) match(file string, isDir bool) bool {
	for _, rule := range slices.Backward(rules) {
		if (isDir || !rule.onlyDir) && doublestar.MatchUnvalidated(rule.glob, file) {
			return !rule.negated
		}
	}
	return false
}

// GlobBelow turns a glob that starts in dir into a glob that starts at the root.
func GlobBelow(dir, glob string) string {
	if dir == "." {
		return glob
	}
	return dag.EscapeGlob(dir) + "/" + glob
}
