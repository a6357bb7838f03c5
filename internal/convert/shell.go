package convert

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// shellOnly are the shell built-ins that have no program on PATH, or one that behaves differently.
const shellOnly = `. : alias bg bind break builtin caller cd command compgen complete compopt continue declare dirs disown
	enable eval exec exit export fc fg getopts hash help history jobs let local logout mapfile popd pushd read readarray
	readonly return set shift shopt source suspend times trap type typeset ulimit umask unalias unset wait`

// IsPlain reports whether text is not empty, and means the same to a shell with and without quotes.
func IsPlain(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./:=,@%+", r)
	})
}

// Word returns the shell code that passes text as one argument. Expressions are left as they are, since a template
// quotes their values for the shell, whether or not they stand inside quotes.
func Word(text Text) Text {
	switch literals := text.literals(); {
	case text.Has(VariablePart) || strings.Contains(literals, "'"):
		return inDoubleQuotes(text)
	case IsPlain(literals) || literals == "" && len(text) > 0:
		return text
	default:
		return inSingleQuotes(text)
	}
}

func inSingleQuotes(text Text) Text { return Concat(Literal("'"), text, Literal("'")) }

func inDoubleQuotes(text Text) Text {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	quoted := slices.Clone(text)
	for i, part := range quoted {
		switch part.Kind {
		case LiteralPart:
			quoted[i].Source = escape.Replace(part.Source)
		case VariablePart:
			quoted[i] = Part{LiteralPart, "${" + part.Source + "}"}
		case ExpressionPart:
		}
	}
	return Concat(Literal(`"`), quoted, Literal(`"`))
}

// Command returns a script line that runs a program exactly as it would run without a shell.
func Command(program Text, args ...Text) Text {
	const width = 110
	line := Word(program)
	switch name := program.literals(); {
	case slices.Contains(strings.Fields(shellOnly), name) && len(program) == 1:
		line = Concat(Literal("env "), line)
	case IsPlain(name) && !program.Has(VariablePart) && (syntax.IsKeyword(name) || strings.ContainsAny(name, "=%")):
		line = inSingleQuotes(program)
	}
	pieces, column, follows := []Text{line}, len(line.Template()), false
	for _, arg := range args {
		word, separator := Word(arg), " "
		length := len(word.Template()) + 1
		// An option stays on the same line as its value.
		if column += length; column > width && !follows {
			separator, column = " \\\n  ", length
		}
		pieces, follows = append(pieces, Literal(separator), word), strings.HasPrefix(arg.literals(), "-") && !strings.Contains(arg.literals(), "=")
	}
	return Concat(pieces...)
}
