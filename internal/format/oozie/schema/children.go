package schema

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// sequence holds the children of one element against a form.
type sequence struct {
	checker
	space  *namespace
	rule   *rule
	form   form
	parent *xmltree.Element
	// filled has an entry for each slot of the form.
	filled []filling
	// meant are the children that were probably meant by those refused, and so are not reported as missing too.
	meant map[string]bool
}

// filling is what stands in a slot.
type filling struct {
	first *xmltree.Element
	term  *term
	count int
}

func (c checker) children(n *namespace, r *rule, e *xmltree.Element) {
	s := sequence{checker: c, space: n, rule: r, form: r.forms[0], parent: e, meant: map[string]bool{}}
	if len(e.Children) > 0 {
		s.form, _ = r.formWith(e.Children[0].Name)
	}
	s.filled = make([]filling, len(s.form))
	for _, child := range e.Children {
		s.add(child)
	}
	s.finish()
}

// word returns what a rule calls the child, or "" if it is in a namespace that has no place here.
func (s *sequence) word(child *xmltree.Element) string {
	_, takesForeign := s.rule.formWith(foreignWord)
	first := child == s.parent.Children[0]
	switch {
	case child.Name == "info" && (!takesForeign || !first):
		return slaWord
	case child.Space == s.parent.Space:
		return child.Name
	case takesForeign && (first || actionFamily(child.Name) != nil):
		return foreignWord
	default:
		return ""
	}
}

func (s *sequence) add(child *xmltree.Element) {
	word := s.word(child)
	place, t := s.form.find(word)
	if t == nil {
		s.stranger(child, word)
		return
	}
	s.fill(place, t, child)
	switch word {
	case slaWord:
		s.enter(child, slas)
	case foreignWord:
		s.foreign(child)
	default:
		if s.version(s.space, child, word, "<"+word+">") {
			s.element(s.space, s.parent.Name, child)
		}
	}
}

func (s *sequence) fill(place int, t *term, child *xmltree.Element) {
	f := &s.filled[place]
	if f.first == nil {
		f.first, f.term = child, t
	}
	f.count++
	later := slices.IndexFunc(s.filled[place+1:], func(other filling) bool { return other.first != nil })
	switch {
	case f.term != t || f.count > t.most && f.first.Name != child.Name:
		s.excluded(child, f.first)
	case f.count > t.most:
		s.refuse(child, "<%s> can have only one <%s>: remove this one or that on line %d", s.parent.Name, child.Name, f.first.At.Line)
	case later >= 0:
		next := s.filled[place+1+later].first
		s.refuse(child, "<%s> is out of order in <%s>: move it before <%s> on line %d", child.Name, s.parent.Name, next.Name, next.At.Line)
	}
}

func (s *sequence) excluded(child, by *xmltree.Element) {
	s.refuse(child, "<%s> cannot have both <%s> and <%s>: remove one", s.parent.Name, by.Name, child.Name)
}

// stranger reports a child that has no place in the form.
func (s *sequence) stranger(child *xmltree.Element, word string) {
	known := slices.DeleteFunc(s.rule.names(), func(name string) bool { return !has(s.space, name) })
	_, takesForeign := s.rule.formWith(foreignWord)
	switch isKnown := slices.Contains(known, child.Name); {
	case isKnown && word == "":
		s.refuse(child, "<%s> is not in the namespace of <%s>, %q: give it the same prefix, and no xmlns of its own",
			child.Name, s.parent.Name, s.parent.Space)
	case isKnown:
		s.excluded(child, s.parent.Children[0])
	case takesForeign && actionFamily(child.Name) != nil:
		s.refuse(child, "<%s> needs a namespace of its own: add xmlns=%q", child.Name, actionFamily(child.Name).newest())
	case takesForeign && child == s.parent.Children[0]:
		s.refuse(child, "there is no action <%s>: %s", child.Name, dag.Suggest(child.Name, ActionTypes()))
	case len(known) == 0:
		s.refuse(child, "<%s> holds no elements: remove <%s>", s.parent.Name, child.Name)
	default:
		s.refuse(child, "<%s> has no element <%s>: %s", s.parent.Name, child.Name, dag.Suggest(child.Name, known))
	}
	if takesForeign && (child == s.parent.Children[0] || actionFamily(child.Name) != nil) {
		s.meant[s.form[0].names()[0]] = true
	}
	nearest, _ := dag.Nearest(child.Name, known)
	s.meant[nearest], s.meant[child.Name] = !s.included, !s.included
}

// finish reports the slots that hold too little.
func (s *sequence) finish() {
	for place, f := range s.filled {
		if f.first == nil && s.form[place].optional() || f.first != nil && f.count >= f.term.least {
			continue
		}
		names := s.form[place].names()
		body, takesForeign := s.form.find(foreignWord)
		switch {
		case slices.ContainsFunc(names, func(name string) bool { return s.meant[name] }):
		case takesForeign != nil && place == body:
			s.missing(s.parent, "<%s> has nothing to do: add one of %s", s.parent.Name, dag.Join(ActionTypes()))
		case s.form[place][0].least > 1:
			s.missing(s.parent, "<%s> needs at least %d of <%s> and has %d: add more", s.parent.Name, s.form[place][0].least, names[0], f.count)
		default:
			s.missing(s.parent, "<%s> lacks <%s>: add it", s.parent.Name, strings.Join(names, "> or <"))
		}
	}
}
