package schema

import (
	"math"
	"slices"
	"strings"
)

// The words of a rule that are not names of elements in its own namespace.
const (
	textWord      = "TEXT"
	extensionWord = "FOREIGN"
	slaWord       = "sla:info"
)

const unbounded = math.MaxInt

// rule says what an element may hold. The tables write one as words, with the children in their order:
//
//	@a  @a?  @a!      an attribute: needed, optional, needed and an identifier
//	a  a?  a*  a+     a child: once, at most once, any number of times, at least once
//	a++               a child that comes at least twice
//	a?|b*             one of them, but not both
//	a,b*              any number of these, in any order
//	a b / c           either the children before the stroke, or those after it
//	TEXT              text, which is otherwise not allowed
//	FOREIGN           an action that has a namespace of its own
type rule struct {
	attrs []attribute
	forms []form
	text  bool
}

type attribute struct {
	name                 string
	optional, identifier bool
}

// form is one allowed sequence of children.
type form []slot

// slot is one position in a form. Its terms are the alternatives that may fill it.
type slot []term

type term struct {
	names       []string
	least, most int
}

func parseRule(words string) *rule {
	r := &rule{forms: []form{nil}}
	for word := range strings.FieldsSeq(words) {
		switch {
		case word == textWord:
			r.text = true
		case word == "/":
			r.forms = append(r.forms, nil)
		case word[0] == '@':
			r.attrs = append(r.attrs, attribute{
				name: strings.Trim(word, "@?!"), optional: strings.HasSuffix(word, "?"), identifier: strings.HasSuffix(word, "!"),
			})
		default:
			last := &r.forms[len(r.forms)-1]
			*last = append(*last, parseSlot(word))
		}
	}
	return r
}

var counts = map[string][2]int{"": {1, 1}, "?": {0, 1}, "*": {0, unbounded}, "+": {1, unbounded}, "++": {2, unbounded}}

func parseSlot(word string) (s slot) {
	for choice := range strings.SplitSeq(word, "|") {
		names := strings.TrimRight(choice, "?*+")
		count := counts[choice[len(names):]]
		s = append(s, term{names: strings.Split(names, ","), least: count[0], most: count[1]})
	}
	return s
}

// find returns the index of the slot that takes a child, and the matching term. The term is nil if there is none.
func (f form) find(name string) (int, *term) {
	for position, s := range f {
		for i := range s {
			if slices.Contains(s[i].names, name) {
				return position, &s[i]
			}
		}
	}
	return 0, nil
}

// formWith returns the first form that has a place for a child.
func (r *rule) formWith(name string) (form, bool) {
	for _, f := range r.forms {
		if _, t := f.find(name); t != nil {
			return f, true
		}
	}
	return r.forms[0], false
}

// names lists every child of every form.
func (r *rule) names() (names []string) {
	for _, s := range slices.Concat(r.forms...) {
		names = append(names, s.names()...)
	}
	return names
}

func (s slot) names() (names []string) {
	for _, t := range s {
		names = append(names, t.names...)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == extensionWord })
}

func (s slot) optional() bool {
	return slices.ContainsFunc(s, func(t term) bool { return t.least == 0 })
}
