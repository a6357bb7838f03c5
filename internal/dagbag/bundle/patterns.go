package bundle

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
)

// pattern is one item of a DAG's files. A pattern that matches a folder stands for everything in it.
type pattern struct {
	// written is the user's text. It is empty for the ** implied before a list that is empty or starts with a !.
	written string
	// glob matches paths from the root, and steps are its parts between slashes.
	glob    string
	steps   []string
	exclude bool
	// used is set once the pattern has matched.
	used bool
}

// compilePatterns returns the patterns of a DAG file in dir, and the highest folder that they reach with ../.
func compilePatterns(dir *scan.Entry, files []string) (patterns []pattern, top *scan.Entry, err error) {
	top = dir
	if len(files) == 0 || strings.HasPrefix(files[0], "!") {
		patterns = []pattern{newPattern("", globBelow(dir, "**"), false)}
	}
	for _, written := range files {
		glob, exclude := strings.CutPrefix(written, "!")
		if path.IsAbs(glob) || !doublestar.ValidatePattern(glob) {
			return nil, nil, fmt.Errorf("files holds %q: write a glob that starts in the DAG file's folder, such as scripts/**", written)
		}
		up, glob := climb(glob)
		base := dir
		for range up {
			if base == base.FirstLevel() {
				return nil, nil, fmt.Errorf("files holds %q, which leaves the DAG's project: move those files into it, or link to them from it", written)
			}
			base = base.Parent
		}
		if !exclude && len(base.Path) < len(top.Path) {
			top = base
		}
		patterns = append(patterns, newPattern(written, globBelow(base, glob), exclude))
	}
	return patterns, top, nil
}

// globBelow turns a glob that starts in dir into a glob that starts at the root.
func globBelow(dir *scan.Entry, glob string) string {
	if dir.Parent == nil {
		return glob
	}
	return dag.EscapeGlob(dir.Path) + "/" + glob
}

// LevelsUp returns the most folders that any of a DAG's patterns climbs with ../.
func LevelsUp(patterns []string) (levels int) {
	for _, written := range patterns {
		up, _ := climb(strings.TrimPrefix(written, "!"))
		levels = max(levels, up)
	}
	return levels
}

// climb returns the number of ../ that a glob starts with, and the rest of it.
func climb(glob string) (up int, rest string) {
	rest = path.Clean(glob) + "/"
	for strings.HasPrefix(rest, "../") {
		up, rest = up+1, rest[len("../"):]
	}
	if rest == "" || rest == "./" {
		return up, "**"
	}
	return up, strings.TrimSuffix(rest, "/")
}

func newPattern(written, glob string, exclude bool) pattern {
	p := pattern{written: written, glob: glob, steps: strings.Split(glob, "/"), exclude: exclude}
	// Splitting breaks braces that hold a slash, as in {a,b/c}, so from there on the pattern may reach any depth.
	if i := slices.IndexFunc(p.steps, func(step string) bool { return !doublestar.ValidatePattern(step) }); i >= 0 {
		p.steps = append(p.steps[:i], "**")
	}
	return p
}

// reachesInto reports whether the pattern may match something below the folder whose path has these steps. If only one
// name in that folder can lead to a match, it returns that name too.
func (p *pattern) reachesInto(dir []string) (only string, reaches bool) {
	for i, step := range p.steps {
		switch {
		case step == "**":
			return "", true
		case i == len(dir) && strings.ContainsAny(step, `\*?[]{}`):
			return "", true
		case i == len(dir):
			return step, true
		case !doublestar.MatchUnvalidated(step, dir[i]):
			return "", false
		}
	}
	return "", false
}

// namesHidden reports whether the pattern names a hidden file or folder explicitly, with its leading dot.
func (p *pattern) namesHidden(e *scan.Entry) bool {
	return !p.exclude && (e.IsDir || doublestar.MatchUnvalidated(p.glob, e.Path)) && slices.ContainsFunc(p.steps, func(step string) bool {
		hasDot := strings.HasPrefix(step, ".") || strings.Contains(step, "{.") || strings.Contains(step, ",.")
		return hasDot && doublestar.MatchUnvalidated(step, e.Name)
	})
}
