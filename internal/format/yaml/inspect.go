package yaml

import (
	"regexp"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/step/sqlstep"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// inspector is the part of a reader that only Inspect has.
type inspector struct {
	find dag.FindFile
	// dag is the one that is being read.
	dag      *dag.DAG
	warnings problems
	lookups  []dag.Lookup
}

// Inspect reads a file that Parse has found valid once more, and looks for what would fail in a run: the files that
// its tasks need, and the URLs and paths that its steps would refuse. A scheduler has no use for that, so Parse does
// not spend the time.
func (f Format) Inspect(file dag.File, find dag.FindFile) dag.Inspection {
	r := newReader()
	r.inspector = &inspector{find: find}
	documents, _ := load(newSource(file.Path, file.Content))
	r.readDocuments(documents, f.defaults)
	return dag.Inspection{Warnings: r.inspector.warnings.report(file.Path), Lookups: r.inspector.lookups}
}

// inspectTemplate looks at a scalar that has been compiled.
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

var schemePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*([A-Za-z][\w+.-]*):`) })

// typedScheme returns the scheme that text begins with, or "" if it has none or a template gives it.
func typedScheme(text string) string {
	if match := schemePattern().FindStringSubmatch(text); match != nil {
		return strings.ToLower(match[1])
	}
	return ""
}

// valuesAt returns the values that lie at a path of keys below n. It goes into every item of a list on the way.
func valuesAt(n *node, keys ...string) (found []*node) {
	if n == nil {
		return nil
	}
	for _, item := range n.list() {
		if len(keys) == 0 {
			found = append(found, item)
		} else {
			found = append(found, valuesAt(item.given(keys[0]), keys[1:]...)...)
		}
	}
	return found
}

// inspectTask looks at the keys of a task that has been read.
func (r *reader) inspectTask(t *taskDraft, keys *node) {
	for _, url := range append(valuesAt(keys, "sql", "url"), valuesAt(keys, "wait", "sql", "url")...) {
		r.inspectDatabaseURL(url)
	}
	for _, keyPath := range []string{"wait file", "fs mkdir", "fs touch", "fs move to"} {
		r.inspectPaths(valuesAt(keys, strings.Fields(keyPath)...), anyPlace)
	}
	for _, keyPath := range []string{"http save_to", "email attach"} {
		r.inspectPaths(valuesAt(keys, strings.Fields(keyPath)...), localPlace)
	}
	r.inspectPaths(append(valuesAt(keys, "fs", "delete"), valuesAt(keys, "fs", "move", "from")...), expendablePlace)
	for _, chmod := range valuesAt(keys, "fs", "chmod") {
		check := anyPlace
		if recursive := chmod.given("recursive"); recursive != nil && chmod.given("path").text != "." {
			if on, _ := parseBool(recursive.text); on {
				check = expendablePlace
			}
		}
		r.inspectPaths(valuesAt(chmod, "path"), check)
	}
	r.inspectFiles(t, keys)
}

// inspectDatabaseURL goes by the scheme alone, since the rest may name what only a worker has.
func (r *reader) inspectDatabaseURL(url *node) {
	sample := url.text
	if scheme := typedScheme(url.text); scheme != "" {
		sample = scheme + ":///database"
	} else if !r.isFixed(url) || strings.Contains(url.text, "=") {
		return
	}
	if err := sqlstep.CheckURL(sample); err != nil {
		r.inspector.warnings.addf(url.at(), "%v", err)
	}
}

func anyPlace(text string) error {
	_, err := filesys.Parse(text)
	return err
}

func localPlace(text string) error {
	_, err := filesys.LocalPath(text)
	return err
}

func expendablePlace(text string) error {
	pattern, err := filesys.ParsePattern(text)
	if err != nil {
		return err
	}
	return pattern.CheckExpendableName()
}

// inspectPaths checks paths with the most harmless value in the place of each template.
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
