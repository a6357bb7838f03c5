package yaml

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/dburl"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// inspector holds the state of the extra checks that Inspect makes, and collects their results.
type inspector struct {
	find dag.FindFile
	// dag is the DAG that is being read.
	dag      *dag.DAG
	warnings problems
	lookups  []dag.Lookup
}

// Inspect reads a valid file again, and warns of missing files and of URLs and paths that a step would refuse. The
// checks are separate from Parse to keep it fast, since only validate and deploy show these warnings.
func (f Format) Inspect(file dag.File, find dag.FindFile) dag.Inspection {
	r := newReader()
	r.inspector = &inspector{find: find}
	documents, _ := load(newSource(file.Path, file.Content))
	r.readDocuments(documents, f.defaults)
	return dag.Inspection{Warnings: r.inspector.warnings.report(file.Path), Lookups: r.inspector.lookups}
}

// inspectTemplate notes the secrets and variables that a compiled scalar needs, and checks the scheme of a URL.
func (in *inspector) inspectTemplate(n *node, compiled dag.Expr) {
	// The source of an expression lacks the braces that were typed around it.
	start := max(0, strings.Index(n.text, compiled.Source))
	for _, lookup := range template.Lookups(compiled) {
		in.lookups = append(in.lookups, dag.Lookup{IsSecret: lookup.IsSecret, Name: lookup.Name, At: n.within(start + lookup.Offset)})
	}
	if scheme := typedScheme(n.text); compiled.Language == template.URL && scheme != "" && scheme != "http" && scheme != "https" {
		in.warnings.addf(n.at(), "no request can be sent to a %s: URL: start it with http:// or https://", scheme)
	}
}

var schemePattern = lazy.Regexp(`^\s*([A-Za-z][\w+.-]*):`)

// typedScheme returns the scheme that text begins with, or "" if it has none or a template gives it.
func typedScheme(text string) string {
	if match := schemePattern().FindStringSubmatch(text); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

// valuesAt returns the values below n at each of paths. A path is a series of keys with spaces between them, as in
// "wait sql url". Where the path meets a list, it continues in every item.
func valuesAt(n *node, paths ...string) (found []*node) {
	if n == nil {
		return nil
	}
	for _, path := range paths {
		key, rest, _ := strings.Cut(path, " ")
		for _, item := range n.list() {
			if key == "" {
				found = append(found, item)
			} else {
				found = append(found, valuesAt(item.given(key), rest)...)
			}
		}
	}
	return found
}

// inspectTask checks the database URLs, the paths and the files of a task that has been read.
func (r *reader) inspectTask(t *taskDraft, keys *node) {
	for _, url := range valuesAt(keys, "sql url", "wait sql url") {
		r.inspectDatabaseURL(url)
	}
	r.inspectPaths(valuesAt(keys, "wait file", "fs mkdir", "fs touch", "fs move to"), errorOf(filesys.Parse))
	r.inspectPaths(valuesAt(keys, "http save_to", "email attach"), errorOf(filesys.LocalPath))
	r.inspectPaths(valuesAt(keys, "fs delete", "fs move from"), checkDeletable)
	for _, chmod := range valuesAt(keys, "fs chmod") {
		check := errorOf(filesys.Parse)
		if recursive := chmod.given("recursive"); recursive != nil && chmod.given("path").text != "." {
			if on, _ := parseBool(recursive.text); on {
				check = checkDeletable
			}
		}
		r.inspectPaths(valuesAt(chmod, "path"), check)
	}
	r.inspectFiles(t, keys)
}

// inspectDatabaseURL checks only the scheme, since the rest of a URL may name things that only a worker has.
func (r *reader) inspectDatabaseURL(url *node) {
	sample := url.text
	if scheme := typedScheme(url.text); scheme != "" {
		sample = scheme + ":///database"
	} else if !r.isFixed(url) || strings.Contains(url.text, "=") {
		return
	}
	if _, err := dburl.KindOf(sample); err != nil {
		r.inspector.warnings.addf(url.at(), "%v", err)
	}
}

// errorOf turns a parser into a check.
func errorOf[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

func checkDeletable(text string) error {
	pattern, err := filesys.ParsePattern(text)
	if err != nil {
		return err
	}
	return pattern.CheckExpendableName()
}

// inspectPaths checks paths with a harmless value in place of each template.
func (r *reader) inspectPaths(paths []*node, check func(string) error) {
	const harmless = "VALUE/OF/TEMPLATE"
	for _, n := range paths {
		text := n.text
		if !r.isFixed(n) {
			text = template.FillHoles(text, func(string) string { return harmless })
		}
		if before, _, isURL := strings.Cut(text, "://"); isURL && strings.Contains(before, harmless) {
			continue
		}
		if err := check(text); err != nil {
			r.inspector.warnings.addf(n.at(), "the task would fail: %s", strings.ReplaceAll(err.Error(), harmless, "{{ }}"))
		}
	}
}
