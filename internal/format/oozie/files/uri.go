package files

import (
	"cmp"
	"path"
	"regexp"
	"strings"
)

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
