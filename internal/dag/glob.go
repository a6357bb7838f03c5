package dag

import (
	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// The paths of built-in steps are globs, in which a backslash makes the next special character plain text.
var (
	globSpecial = lazy.Regexp(`[*?[\]{}\\]`)
	globEscape  = lazy.Regexp(`\\([*?[\]{}\\,!^-])`)
	// As in a shell, a bracket that is never closed and braces around a single word are plain text.
	globWildcard = lazy.Regexp(`[*?]|\[.+\]|\{.*(,|\.\.).*\}`)
)

// EscapeGlob returns the glob that matches only name.
func EscapeGlob(name string) string { return globSpecial().ReplaceAllString(name, `\$0`) }

// UnescapeGlob removes the backslashes that EscapeGlob adds.
func UnescapeGlob(glob string) string { return globEscape().ReplaceAllString(glob, "$1") }

// GlobSyntax returns a glob with an underscore in place of each escaped character, so that every special character that
// remains is glob syntax.
func GlobSyntax(glob string) string { return globEscape().ReplaceAllString(glob, "_") }

// HasWildcard reports whether a glob can match anything other than its own text.
func HasWildcard(glob string) bool { return globWildcard().MatchString(GlobSyntax(glob)) }
