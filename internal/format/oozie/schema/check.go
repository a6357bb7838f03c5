// Package schema checks the structure of Oozie's XML files: which elements and attributes may appear where. tables.go
// describes the schemas in the notation of rule.go, and check.go and children.go apply them.
package schema

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

const violation job.ErrorCode = "E0701"

const includedRoot = "datasets"

var identifier = regexp.MustCompile(`^[A-Za-z_][-_A-Za-z0-9]*$`)

// Check reports the schema violations in a workflow, a coordinator, a bundle or an included datasets file. Oozie does
// not validate an included file, so in that file only a missing part is an error, and other violations are warnings.
func Check(root *xmltree.Element, report *job.Report) {
	c := checker{report: report}
	switch f := roots[root.Name]; {
	case f != nil:
		c.checkNamespace(root, f)
	case root.Name == includedRoot:
		c.included = true
		c.checkElement(namespaces()[coordinators.newest()], "", root)
	default:
		c.reportInvalid(root, "a definition cannot begin with <%s>: %s", root.Name, dag.Suggest(root.Name, slices.Sorted(maps.Keys(roots))))
	}
}

type checker struct {
	report   *job.Report
	included bool
}

// reportMissing reports a required element or attribute that is absent.
func (c checker) reportMissing(e *xmltree.Element, format string, args ...any) {
	c.report.Errorf(e.At, violation, format, args...)
}

// reportInvalid reports a violation other than a missing part. In an included file it is only a warning.
func (c checker) reportInvalid(e *xmltree.Element, format string, args ...any) {
	if c.included {
		c.report.Warnf(e.At, format, args...)
		return
	}
	c.report.Errorf(e.At, violation, format, args...)
}

// checkNamespace checks an element that must be in one of the family's namespaces.
func (c checker) checkNamespace(e *xmltree.Element, f *family) {
	switch n := namespaces()[e.Space]; {
	case n != nil && n.family == f:
		c.checkElement(n, "", e)
	case e.Space == "":
		c.reportInvalid(e, "<%s> has no namespace: add xmlns=%q", e.Name, f.newest())
	default:
		c.reportInvalid(e, "<%s> cannot have the namespace %q: use %s, with V one of %s", e.Name, e.Space, f.uri("V"), dag.Join(f.versions))
	}
}

// checkExtension checks the body of an extension action, which has a namespace of its own.
func (c checker) checkExtension(e *xmltree.Element) {
	switch n := namespaces()[e.Space]; {
	case n != nil && slices.Contains(n.bodies, e.Name) && has(n, e.Name):
		c.checkElement(n, "", e)
	case actionFamily(e.Name) != nil:
		c.checkNamespace(e, actionFamily(e.Name))
	case slices.Contains(workflows.bodies, e.Name):
		c.reportInvalid(e, "<%s> cannot have the namespace %q: give it that of <workflow-app>", e.Name, e.Space)
	default:
		c.reportInvalid(e, "there is no action <%s> of the namespace %q, and a server's own kinds of action cannot be loaded: %s",
			e.Name, e.Space, dag.Suggest(e.Name, ActionTypes()))
	}
}

// ActionTypes lists the elements that are bodies of actions, sorted.
func ActionTypes() []string {
	types := slices.Clone(workflows.bodies)
	for _, f := range actions {
		types = append(types, f.bodies...)
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func has(n *namespace, name string) bool {
	_, lacking := n.lacks(name)
	return !lacking
}

func (c checker) checkElement(n *namespace, parent string, e *xmltree.Element) {
	r := n.rule(parent, e.Name)
	c.checkAttributes(n, r, e)
	switch {
	case r.text && len(e.Children) > 0:
		c.reportInvalid(e.Children[0], "<%s> holds text, not elements such as <%s>: move that out, or put the text in <![CDATA[ and ]]>",
			e.Name, e.Children[0].Name)
	case !r.text:
		if e.Text != "" {
			c.reportInvalid(e, "<%s> cannot hold text: remove it, or make it a comment", e.Name)
		}
		c.checkChildren(n, r, e)
		c.checkCluster(n, r, e)
	}
}

func (c checker) checkAttributes(n *namespace, r *rule, e *xmltree.Element) {
	var known []string
	for _, a := range r.attrs {
		known = append(known, a.name)
	}
	// A misspelt attribute is one mistake, so it is not reported as missing too.
	meant := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(e.Attrs)) {
		switch {
		case slices.Contains(known, name):
			c.checkVersion(n, e, "@"+name, "the attribute "+name)
		case len(known) == 0:
			c.reportInvalid(e, "<%s> takes no attributes: remove %s", e.Name, name)
		default:
			c.reportInvalid(e, "<%s> has no attribute %s: %s", e.Name, name, dag.Suggest(name, known))
			nearest, _ := dag.Nearest(name, known)
			meant[nearest] = !c.included
		}
	}
	for _, a := range r.attrs {
		switch value, given := e.Attrs[a.name]; {
		case !given && !a.optional && !meant[a.name]:
			c.reportMissing(e, `<%s> lacks the attribute %s: add %[2]s="..."`, e.Name, a.name)
		case given && a.identifier && !identifier.MatchString(value):
			c.reportInvalid(e, "%s=%q of <%s> is not a valid name: begin with a letter, and use only letters, digits, - and _, with no ${...}",
				a.name, value, e.Name)
		}
	}
}

// checkVersion reports whether the namespace's version has an "element" or an "@attribute", and adds an error if it does not.
func (c checker) checkVersion(n *namespace, e *xmltree.Element, name, shown string) (ok bool) {
	other, lacking := n.lacks(name)
	if !lacking {
		return true
	}
	fix := fmt.Sprintf("change the namespace to %s, or remove it", n.uri(other))
	if f := actionFamily(name); f != nil {
		fix = fmt.Sprintf("add xmlns=%q to it", f.newest())
	}
	c.reportInvalid(e, "%s does not exist in %s: %s", shown, n.uri(n.version), fix)
	return false
}

// checkCluster requires job-tracker and name-node in an action whose schema version cannot take them from <global>.
func (c checker) checkCluster(n *namespace, r *rule, e *xmltree.Element) {
	if n.version >= n.inheritsSince || !slices.Contains(n.bodies, e.Name) {
		return
	}
	if _, onCluster := r.formWith("job-tracker"); !onCluster {
		return
	}
	for _, names := range [][]string{{"job-tracker", "resource-manager"}, {"name-node"}} {
		if e.Child(names...) == nil {
			c.reportMissing(e, "<%s> lacks <%s>, which %s does not take from <global>: add it, or change the namespace to %s",
				e.Name, names[0], n.uri(n.version), n.uri(n.inheritsSince))
		}
	}
}
