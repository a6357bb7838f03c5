package fromoozie

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// newResolver returns a resolver for which the project's folder is /.
func (t *translator) newResolver(nameNode string) files.Resolver {
	return files.Resolver{
		Mapping: t.site.Paths, Root: "/", AppDir: path.Dir(t.File), AppURI: t.URI(), User: t.Properties.Get(job.UserName),
		NameNode: cmp.Or(nameNode, t.Properties.Get("nameNode")),
	}
}

// dataPath translates a URI for a native step. The result lies in a mapped folder or names its file system, since the
// step would take a path without a scheme for a local path.
func (t *translator) dataPath(uri convert.Text, resolver files.Resolver) convert.Text {
	known, rest := "", uri
	for len(rest) > 0 {
		byDefault, isKnown := t.defaultValue(rest[0])
		if !isKnown {
			break
		}
		known, rest = known+byDefault, rest[1:]
	}
	// mark stands in for the part of the URI that only a run knows. Without it, resolving would drop a trailing /, and
	// the first half of a name could match a mapped prefix.
	mark := ""
	if len(rest) > 0 {
		mark = "_"
	}
	resolved, err := resolver.DataPath(known + mark)
	local, isLocal := resolved.Local()
	switch {
	case len(rest) > 0 && (known == "" || !isLocal && t.mayBeMapped(known)):
		return t.mapAtRunTime(uri, resolver)
	case err != nil:
		return t.cannotConvert("%v", err).text
	case isLocal:
		return t.replacePrefix(uri, known+mark, local, mark, rest)
	case !files.HasScheme(known) && resolver.NameNode == "":
		return t.cannotConvert("the path %s names no file system: start it with the name node, or add <name-node>", known).text
	case !strings.HasPrefix(resolved.String(), "hdfs://"):
		return t.cannotConvert("%s is neither local nor on HDFS: map it with --oozie-paths, or use a script", resolved.FileSystem()).text
	default:
		return t.replacePrefix(uri, known+mark, resolved.String(), mark, rest)
	}
}

// replacePrefix replaces old, the start of uri that is known before a run, with now. rest is the remainder of uri, and
// if there is any, old and now end in mark. Parameters in the suffix that old and now share stay parameters.
func (t *translator) replacePrefix(uri convert.Text, old, now, mark string, rest convert.Text) convert.Text {
	old, now = strings.TrimSuffix(old, mark), strings.TrimSuffix(now, mark)
	if mark == "" && strings.HasSuffix(old, "/") {
		old, uri = strings.TrimRight(old, "/"), trimSlash(uri)
	}
	tail := old
	for i, part := range uri[:len(uri)-len(rest)] {
		if head, kept := strings.CutSuffix(now, tail); kept {
			return convert.Concat(convert.Literal(head), uri[i:])
		}
		byDefault, _ := t.defaultValue(part)
		tail = strings.TrimPrefix(tail, byDefault)
	}
	return convert.Concat(convert.Literal(now), rest)
}

// trimSlash drops a literal / at the end of a path, which a native delete refuses.
func trimSlash(uri convert.Text) convert.Text {
	last := len(uri) - 1
	if last < 0 || uri[last].Kind != convert.LiteralPart {
		return uri
	}
	return convert.Concat(uri[:last], convert.Literal(strings.TrimRight(uri[last].Source, "/")))
}

func (t *translator) mayBeMapped(beginning string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(t.site.Paths)), func(prefix string) bool { return strings.HasPrefix(prefix, beginning) })
}

// mapAtRunTime returns an expression that resolves a URI whose start is known only at run time. If the start is a
// parameter in wholeURIs, no name node need be added, and the parameter gets a pattern that refuses other values.
func (t *translator) mapAtRunTime(uri convert.Text, resolver files.Resolver) convert.Text {
	declaration, code := "", codeOf(uri)
	if param, found := t.paramOf(uri[0]); found && t.wholeURIs[param.Name] {
		param.Pattern = wholeURI.String()
		if t.params[param.Name] = param; len(t.site.Paths) == 0 {
			return uri
		}
	} else {
		root, _ := resolver.DataPath("/")
		declaration = fmt.Sprintf(`let uri = %s; `, code)
		code = fmt.Sprintf(`uri contains ":/" ? uri : %q + (hasPrefix(uri, "/") ? "" : %q) + uri`, root.FileSystem(), "/user/"+resolver.User+"/")
	}
	folders := map[string]string{}
	for written, folder := range t.site.Paths {
		if prefix, err := resolver.DataPath(written); err == nil {
			folders[strings.TrimSuffix(prefix.String(), "/")+"/"] = folder + "/"
		}
	}
	// Of two prefixes that both match, the longer is replaced first.
	for _, prefix := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		code = fmt.Sprintf("replace(%s, %q, %q, 1)", code, prefix, folders[prefix])
	}
	return convert.Expression(declaration + code)
}

// wholeURI matches a URI that names its file system, so that a native step and Oozie resolve it alike.
var wholeURI = regexp.MustCompile(`^(hdfs|file):/`)

// wholeURIsIn returns the properties that some caller sets and whose every value, in calls and files, matches wholeURI.
func wholeURIsIn(all []*oozie.Definition) map[string]bool {
	whole, bare := map[string]bool{}, map[string]bool{}
	for _, d := range all {
		for name := range d.Properties {
			bare[name] = bare[name] || !wholeURI.MatchString(d.Properties.Get(name)) || d.Own[name] != "" && !wholeURI.MatchString(d.Properties.Substitute(d.Own[name]))
		}
		env := new(el.WorkflowJob{Properties: d.Properties}).Env(nil)
		if c := d.Coordinator; c != nil {
			// Use the last action: the first may have empty instances from before its datasets begin.
			env = new(coordinator.Action{Coordinator: c, Nominal: c.Schedule.End, Properties: d.Properties}).Env()
		}
		for _, s := range childSettings(d) {
			if s.Value != "${"+s.Name+"}" {
				value, _ := el.Evaluate(s.Value, env) // A value that cannot be evaluated yet is empty.
				whole[s.Name], bare[s.Name] = true, bare[s.Name] || !wholeURI.MatchString(value)
			}
		}
	}
	maps.DeleteFunc(whole, func(name string, _ bool) bool { return bare[name] })
	return whole
}
