package convert

import (
	"iter"
	"strings"
)

// DatePattern cuts a date pattern of Java or Joda into its pieces, and says of each whether it is a field, such as
// yyyy. The others are text, without the pattern's quotes.
func DatePattern(pattern string) iter.Seq2[string, bool] {
	return func(yield func(piece string, isField bool) bool) {
		for rest, quoted := pattern, false; rest != ""; {
			piece, more := rest[:1], true
			switch c := rest[0]; {
			case strings.HasPrefix(rest, "''"):
				piece, more = "''", yield("'", false)
			case c == '\'':
				quoted = !quoted
			case quoted || (c < 'a' || c > 'z') && (c < 'A' || c > 'Z'):
				more = yield(piece, false)
			default:
				piece = strings.TrimSuffix(rest, strings.TrimLeft(rest, piece))
				more = yield(piece, true)
			}
			if !more {
				return
			}
			rest = rest[len(piece):]
		}
	}
}
