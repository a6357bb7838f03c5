package schema

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// sequence checks the children of one element against a form.
type sequence struct {
	checker
	space  *namespace
	rule   *rule
	form   form
	parent *xmltree.Element
	// filled has an entry for each slot of the form.
	filled []slotContent
	// meant holds the names that misspelt children probably stand for, so that these are not reported as missing too.
	meant map[string]bool
}

// slotContent records the children that have filled a slot.
type slotContent struct {
	first *xmltree.Element
	term  *term
	count int
}

func (c checker) checkChildren(n *namespace, r *rule, e *xmltree.Element) {
	s := sequence{checker: c, space: n, rule: r, form: r.forms[0], parent: e, meant: map[string]bool{}}
	if len(e.Children) > 0 {
		s.form, _ = r.formWith(e.Children[0].Name)
	}
	s.filled = make([]slotContent, len(s.form))
	for _, child := range e.Children {
		s.add(child)
	}
	s.finish()
}

// ruleWord returns the word that stands for the child in a rule, or "" if the child's namespace is not allowed here.
func (s *sequence) ruleWord(child *xmltree.Element) string {
	_, takesExtension := s.rule.formWith(extensionWord)
	first := child == s.parent.Children[0]
	switch {
	case child.Name == "info" && (!takesExtension || !first):
		return slaWord
	case child.Space == s.parent.Space:
		return child.Name
	case takesExtension && (first || actionFamily(child.Name) != nil):
		return extensionWord
	default:
		return ""
	}
}

func (s *sequence) add(child *xmltree.Element) {
	word := s.ruleWord(child)
	position, t := s.form.find(word)
	if t == nil {
		s.reportUnexpected(child, word)
		return
	}
	s.fill(position, t, child)
	switch word {
	case slaWord:
		s.checkNamespace(child, slas)
	case extensionWord:
		s.checkExtension(child)
	default:
		if s.checkVersion(s.space, child, word, "<"+word+">") {
			s.checkElement(s.space, s.parent.Name, child)
		}
	}
}

func (s *sequence) fill(position int, t *term, child *xmltree.Element) {
	f := &s.filled[position]
	if f.first == nil {
		f.first, f.term = child, t
	}
	f.count++
	later := slices.IndexFunc(s.filled[position+1:], func(other slotContent) bool { return other.first != nil })
	switch {
	case f.term != t || f.count > t.most && f.first.Name != child.Name:
		s.reportConflict(child, f.first)
	case f.count > t.most:
		s.reportInvalid(child, "<%s> can have only one <%s>: remove this one or that on line %d", s.parent.Name, child.Name, f.first.At.Line)
	case later >= 0:
		next := s.filled[position+1+later].first
		s.reportInvalid(child, "<%s> is out of order in <%s>: move it before <%s> on line %d", child.Name, s.parent.Name, next.Name, next.At.Line)
	}
}

func (s *sequence) reportConflict(child, by *xmltree.Element) {
	s.reportInvalid(child, "<%s> cannot have both <%s> and <%s>: remove one", s.parent.Name, by.Name, child.Name)
}

// reportUnexpected reports a child that has no place in the form.
func (s *sequence) reportUnexpected(child *xmltree.Element, word string) {
	known := slices.DeleteFunc(s.rule.names(), func(name string) bool { return !has(s.space, name) })
	_, takesExtension := s.rule.formWith(extensionWord)
	switch isKnown := slices.Contains(known, child.Name); {
	case isKnown && word == "":
		s.reportInvalid(child, "<%s> is not in the namespace of <%s>, %q: give it the same prefix, and no xmlns of its own",
			child.Name, s.parent.Name, s.parent.Space)
	case isKnown:
		s.reportConflict(child, s.parent.Children[0])
	case takesExtension && actionFamily(child.Name) != nil:
		s.reportInvalid(child, "<%s> needs a namespace of its own: add xmlns=%q", child.Name, actionFamily(child.Name).newest())
	case takesExtension && child == s.parent.Children[0]:
		s.reportInvalid(child, "there is no action <%s>: %s", child.Name, dag.Suggest(child.Name, ActionTypes()))
	case len(known) == 0:
		s.reportInvalid(child, "<%s> holds no elements: remove <%s>", s.parent.Name, child.Name)
	default:
		s.reportInvalid(child, "<%s> has no element <%s>: %s", s.parent.Name, child.Name, dag.Suggest(child.Name, known))
	}
	if takesExtension && (child == s.parent.Children[0] || actionFamily(child.Name) != nil) {
		s.meant[s.form[0].names()[0]] = true
	}
	nearest, _ := dag.Nearest(child.Name, known)
	s.meant[nearest], s.meant[child.Name] = !s.included, !s.included
}

// finish reports each slot that has fewer children than it requires.
func (s *sequence) finish() {
	for position, f := range s.filled {
		if f.first == nil && s.form[position].optional() || f.first != nil && f.count >= f.term.least {
			continue
		}
		names := s.form[position].names()
		body, takesExtension := s.form.find(extensionWord)
		switch {
		case slices.ContainsFunc(names, func(name string) bool { return s.meant[name] }):
		case takesExtension != nil && position == body:
			s.reportMissing(s.parent, "<%s> has nothing to do: add one of %s", s.parent.Name, dag.Join(ActionTypes()))
		case s.form[position][0].least > 1:
			s.reportMissing(s.parent, "<%s> needs at least %d of <%s> and has %d: add more", s.parent.Name, s.form[position][0].least, names[0], f.count)
		default:
			s.reportMissing(s.parent, "<%s> lacks <%s>: add it", s.parent.Name, strings.Join(names, "> or <"))
		}
	}
}
