package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Text is a string that may have parts which are known only when its task starts.
type Text []Part

type Part struct {
	Kind   PartKind
	Source string
}

// PartKind says how the source of a part is read.
type PartKind int

const (
	// LiteralPart is plain text, even if it holds {{.
	LiteralPart PartKind = iota
	// ExpressionPart is what goes between {{ and }}.
	ExpressionPart
	// VariablePart is the name of a shell variable, so it can stand only in shell code: see Word.
	VariablePart
)

func Literal(text string) Text { return Concat(Text{{LiteralPart, text}}) }

func Expression(source string) Text { return Text{{ExpressionPart, source}} }

func Variable(name string) Text { return Text{{VariablePart, name}} }

// Concat joins texts. It drops empty parts and merges adjacent literals.
func Concat(texts ...Text) (joined Text) {
	for _, part := range slices.Concat(texts...) {
		switch last := len(joined) - 1; {
		case part.Source == "":
		case part.Kind == LiteralPart && last >= 0 && joined[last].Kind == LiteralPart:
			joined[last].Source += part.Source
		default:
			joined = append(joined, part)
		}
	}
	return joined
}

func Join(texts []Text, separator string) Text {
	var all []Text
	for i, text := range texts {
		if i > 0 {
			all = append(all, Literal(separator))
		}
		all = append(all, text)
	}
	return Concat(all...)
}

func (t Text) Has(kind PartKind) bool {
	return slices.ContainsFunc(t, func(part Part) bool { return part.Kind == kind })
}

// Raw returns a copy whose expressions are wrapped in raw(), so that their values are neither quoted nor escaped.
func (t Text) Raw() Text {
	raw := slices.Clone(t)
	for i, part := range t {
		if part.Kind == ExpressionPart {
			raw[i].Source = "raw(" + part.Source + ")"
		}
	}
	return raw
}

// Protect turns each occurrence of special in the literal parts into a string expression. A DAG file takes the value
// of an expression as plain text, so special loses its meaning there.
func (t Text) Protect(special string) (protected Text) {
	for _, part := range t {
		if part.Kind != LiteralPart {
			protected = append(protected, part)
			continue
		}
		for i, between := range strings.Split(part.Source, special) {
			if i > 0 {
				protected = append(protected, Expression(strconv.Quote(special))...)
			}
			protected = append(protected, Literal(between)...)
		}
	}
	return protected
}

// Template returns the text as it is written in a DAG file.
func (t Text) Template() string {
	var out strings.Builder
	for _, part := range t {
		if part.Kind == ExpressionPart {
			out.WriteString("{{ " + part.Source + " }}")
		} else {
			out.WriteString(strings.NewReplacer("{{", `{{ "{{" }}`, "{%", `{{ "{%" }}`).Replace(part.Source))
		}
	}
	return out.String()
}

// escapeEnv escapes the text for env or cwd, where a DAG file expands $, ~/ and backticks.
func (t Text) escapeEnv() (escaped Text) {
	for i, part := range t {
		if part.Kind != LiteralPart {
			escaped = append(escaped, part)
			continue
		}
		text := strings.ReplaceAll(part.Source, "$", "$$")
		if i == 0 && strings.IndexAny(text, "~`") == 0 {
			escaped, text = Expression(strconv.Quote(text[:1])), text[1:]
		}
		escaped = Concat(escaped, Literal(text).Protect(":~/"))
	}
	return escaped
}

// Code returns one expression for the whole text. term wraps an expression so that + can join it to a string.
func (t Text) Code(term func(source string) string) string {
	var terms []string
	for _, part := range t {
		switch {
		case part.Kind == LiteralPart:
			terms = append(terms, strconv.Quote(part.Source))
		case len(t) > 1:
			terms = append(terms, term(part.Source))
		default:
			terms = append(terms, part.Source)
		}
	}
	return cmp.Or(strings.Join(terms, " + "), `""`)
}

// literals joins the literal parts of the text, leaving out expressions and variables.
func (t Text) literals() string {
	var out strings.Builder
	for _, part := range t {
		if part.Kind == LiteralPart {
			out.WriteString(part.Source)
		}
	}
	return out.String()
}

// LooksLikeTemplate reports whether a DAG file would read text as a template.
func LooksLikeTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%")
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Member returns the expression that reads a key of an object.
func Member[Key ~string](object string, key Key) string {
	if identifier.MatchString(string(key)) {
		return object + "." + string(key)
	}
	return object + "[" + strconv.Quote(string(key)) + "]"
}

// singleLine replaces line breaks and other unprintable characters with spaces, so that text cannot escape from a comment.
func singleLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
