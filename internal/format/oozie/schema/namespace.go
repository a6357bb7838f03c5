package schema

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
)

// family describes all versions of one namespace.
type family struct {
	name string
	// versions are in ascending order, and are compared as text.
	versions []string
	rules    map[string]string
	// bodies are the elements that can be the body of an action.
	bodies []string
	// since and until map an "element" or "@attribute" to the first and the last version that has it. A name that is in
	// neither map exists in every version.
	since, until map[string]string
	// inheritsSince is the first version in which an action may leave out job-tracker and name-node, or "" for all.
	inheritsSince string
}

func action(name, versions, inheritsSince, words string) *family {
	return &family{
		name: name + "-action", versions: strings.Fields(versions), inheritsSince: inheritsSince,
		bodies: []string{name}, rules: map[string]string{name: words},
	}
}

// adds records the first version that has an element.
func (f *family) adds(element, version string) *family {
	f.since = map[string]string{element: version}
	return f
}

// actionFamily returns the family of an action that has a namespace of its own, or nil.
func actionFamily(element string) *family {
	if i := slices.IndexFunc(actions, func(f *family) bool { return slices.Contains(f.bodies, element) }); i >= 0 {
		return actions[i]
	}
	return nil
}

func (f *family) uri(version string) string { return "uri:oozie:" + f.name + ":" + version }

func (f *family) newest() string { return f.uri(f.versions[len(f.versions)-1]) }

// namespace is one version of a family.
type namespace struct {
	*family
	version string
	parsed  map[string]*rule
}

// namespaces maps URIs to namespaces. It is built on first use, to keep the program's start quick.
var namespaces = sync.OnceValue(func() map[string]*namespace {
	all := map[string]*namespace{}
	for _, f := range append([]*family{workflows, coordinators, bundles, slas}, actions...) {
		written := maps.Clone(sharedRules)
		maps.Copy(written, f.rules)
		parsed := map[string]*rule{}
		for key, words := range written {
			parsed[key] = parseRule(words)
		}
		for _, version := range f.versions {
			all[f.uri(version)] = &namespace{family: f, version: version, parsed: parsed}
		}
	}
	return all
})

var plainText = &rule{forms: []form{nil}, text: true}

func (n *namespace) rule(parent, element string) *rule {
	return cmp.Or(n.parsed[parent+"/"+element], n.parsed[element+" "+n.version], n.parsed[element], plainText)
}

// lacks reports whether this version lacks an "element" or an "@attribute", and returns the nearest version that has it.
func (n *namespace) lacks(name string) (version string, lacking bool) {
	if first := cmp.Or(n.since[name], sharedSince[name]); n.version < first {
		return first, true
	}
	last, ends := n.until[name]
	return last, ends && n.version > last
}
