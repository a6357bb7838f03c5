package fromoozie

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/conf"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
)

// system resolves URIs with the project's folder as /.
func (u *unit) system(nameNode string) files.System {
	return files.System{
		Mapping: u.site.Paths, Root: "/", AppDir: path.Dir(u.File), AppURI: u.URI(), User: u.Properties.Get(conf.User),
		NameNode: cmp.Or(nameNode, u.Properties.Get("nameNode")),
	}
}

// dataPath returns a URI as a native step takes it: mapped to a folder, or else with its file system, since a bare
// path would be one of the worker.
func (u *unit) dataPath(uri convert.Text, system files.System) convert.Text {
	known, rest := "", uri
	for len(rest) > 0 {
		usual, isKnown := u.usual(rest[0])
		if !isKnown {
			break
		}
		known, rest = known+usual, rest[1:]
	}
	// The mark keeps a / at the end, and a half name from passing for a whole one.
	mark := ""
	if len(rest) > 0 {
		mark = "_"
	}
	place, err := system.Data(known + mark)
	local, isLocal := place.Local()
	switch {
	case len(rest) > 0 && (known == "" || !isLocal && u.mayBeMapped(known)):
		return u.mapLater(uri, system)
	case err != nil:
		return u.refuse("%v", err).text
	case isLocal:
		return u.moved(uri, known+mark, local, mark, rest)
	case !files.HasScheme(known) && system.NameNode == "":
		return u.refuse("the path %s names no file system: start it with the name node, or add <name-node>", known).text
	case !strings.HasPrefix(place.String(), "hdfs://"):
		return u.refuse("%s is neither local nor on HDFS: map it with --oozie-paths, or use a script", place.FileSystem()).text
	default:
		return u.moved(uri, known+mark, place.String(), mark, rest)
	}
}

// moved rewrites the beginning of a URI, and keeps the parameters behind what has changed.
func (u *unit) moved(uri convert.Text, old, now, mark string, rest convert.Text) convert.Text {
	old, now = strings.TrimSuffix(old, mark), strings.TrimSuffix(now, mark)
	if mark == "" && strings.HasSuffix(old, "/") {
		old, uri = strings.TrimRight(old, "/"), trimSlash(uri)
	}
	tail := old
	for i, part := range uri[:len(uri)-len(rest)] {
		if head, kept := strings.CutSuffix(now, tail); kept {
			return convert.Concat(convert.Literal(head), uri[i:])
		}
		usual, _ := u.usual(part)
		tail = strings.TrimPrefix(tail, usual)
	}
	return convert.Concat(convert.Literal(now), rest)
}

// trimSlash drops the / that is written at the end of a path, which a native delete refuses.
func trimSlash(uri convert.Text) convert.Text {
	last := len(uri) - 1
	if last < 0 || uri[last].Kind != convert.LiteralPart {
		return uri
	}
	return convert.Concat(uri[:last], convert.Literal(strings.TrimRight(uri[last].Source, "/")))
}

func (u *unit) mayBeMapped(beginning string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(u.site.Paths)), func(prefix string) bool { return strings.HasPrefix(prefix, beginning) })
}

// mapLater returns the expression that does the same for a URI whose beginning only a run knows.
func (u *unit) mapLater(uri convert.Text, system files.System) convert.Text {
	root, _ := system.Data("/")
	code := fmt.Sprintf(`let uri = %s; `, codeOf(uri))
	full := fmt.Sprintf(`uri contains ":/" ? uri : %q + (hasPrefix(uri, "/") ? "" : %q) + uri`, root.FileSystem(), "/user/"+system.User+"/")
	// Of two prefixes that both fit, the longer goes first.
	for _, prefix := range slices.Backward(slices.Sorted(maps.Keys(u.site.Paths))) {
		full = fmt.Sprintf("replace(%s, %q, %q, 1)", full, strings.TrimSuffix(prefix, "/")+"/", u.site.Paths[prefix]+"/")
	}
	return convert.Expression(code + full)
}
