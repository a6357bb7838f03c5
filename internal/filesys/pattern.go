package filesys

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// Pattern is a Location whose path is a glob, with the escapes of dag.EscapeGlob.
type Pattern struct{ Cluster, Glob string }

type Matching struct {
	// Limit, unless it is 0, lets the search stop once it has more matches than this.
	Limit int
	// FollowLinks lets a wildcard other than ** lead through a link to a folder.
	FollowLinks bool
}

// ParsePattern is Parse for a path that may have wildcards.
func ParsePattern(text string) (Pattern, error) {
	at, err := Parse(text)
	if err != nil {
		return Pattern{}, err
	}
	pattern := Pattern{Cluster: dag.UnescapeGlob(at.Cluster), Glob: at.Path}
	return pattern, pattern.CheckSyntax()
}

var shellRange = lazy.Regexp(`\{\w+\.\.[\w.]+\}`)

// CheckSyntax refuses a glob that would match nothing, or less than its author meant.
func (p Pattern) CheckSyntax() error {
	switch syntax := dag.GlobSyntax(p.Glob); {
	case p.hasStar() && !doublestar.ValidatePattern(p.Glob):
		return fmt.Errorf("%s is not a valid glob: close each [ and {, or put a backslash before it", p)
	case shellRange().MatchString(syntax):
		return fmt.Errorf("%s has a range, which only a shell expands: write it as [1-3] or {1,2,3}", p)
	case p.Cluster != "" && strings.Contains(syntax, "**"):
		return fmt.Errorf("%s has **, which Hadoop reads as *: write a * for each level", p)
	default:
		return nil
	}
}

func (p Pattern) String() string { return p.Cluster + p.Glob }

// IsGlob reports whether the pattern has valid wildcards, and so can match more than the literal path.
func (p Pattern) IsGlob() bool { return dag.HasWildcard(p.Glob) && doublestar.ValidatePattern(p.Glob) }

// Name returns the pattern as a literal path, with its escapes removed.
func (p Pattern) Name() Location { return Location{Cluster: p.Cluster, Path: dag.UnescapeGlob(p.Glob)} }

// hasStar reports whether the pattern has an unescaped * or ?. A pattern without them is first tried as a literal path,
// since brackets and braces are common in file names.
func (p Pattern) hasStar() bool { return strings.ContainsAny(dag.GlobSyntax(p.Glob), "*?") }

// CheckExpendable is Location.CheckExpendable for what the pattern could match. It cannot foresee every match, so the
// caller must check each match too.
func (p Pattern) CheckExpendable() error { return p.checkExpendable(Location.CheckExpendable) }

// CheckExpendableName is the part of CheckExpendable that needs no file system.
func (p Pattern) CheckExpendableName() error { return p.checkExpendable(Location.CheckExpendableName) }

func (p Pattern) checkExpendable(check func(Location) error) error {
	if err := check(p.Name()); err != nil || !p.IsGlob() {
		return err
	}
	names := strings.Split(p.Glob, "/")
	if slices.Contains(names[1:], ".") {
		return fmt.Errorf("%s has . for the name of a folder: check the template, or remove it", p)
	}
	// Trailing names such as * match everything, so they are as dangerous as the folder before them.
	last := len(names) - 1
	for last >= 0 && strings.Contains(names[last], "*") && strings.Trim(names[last], "*?.") == "" {
		last--
	}
	folder := Pattern{p.Cluster, strings.Join(names[:last+1], "/")}.Name()
	if last < 0 {
		folder.Path = "."
	}
	if check(folder) != nil {
		return fmt.Errorf("%s matches all of the working folder, a home folder or a folder in the root: narrow it, as in *.csv", p)
	}
	if names[0] == "" && dag.HasWildcard(names[1]) {
		return fmt.Errorf("%s has a wildcard directly in the root: start it further down", p)
	}
	return nil
}
