package el

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var testEnv = &Env{
	Variable: func(name string) (Value, bool) {
		value, found := map[string]Value{"a": "1", "b": "x", "名": "值", "m": Map{"k": "v", "n": "2"}, "none": Map{}}[name]
		return value, found
	},
	Functions: Functions{
		"f:int":  {Params: []Type{Int}, Call: func(args Args) (Value, error) { return int64(args.Int(0)), nil }},
		"f:null": Constant(nil),
		"wrap":   OfText(func(text string) (Value, error) { return "[" + text + "]", nil }),
	},
}

var results = map[string]string{
	`a $b \c #{d} $`: `a $b \c #{d} $`, `\${a} ${'$'}{a} ${"$"}{MONTH + 0}`: "${a} ${a} ${MONTH + 0}",
	`${'}'}${"it's \"\\"}${ 名 }`: `}it's "\值`, "${a\n eq\t1}": "true",

	"${1 + 2 * 3} ${(1 + 2) * 3} ${7 - 2 - 1} ${-a} ${- -2.5} ${7 mod 4} ${7.5 % 2}": "7 9 4 -1 2.5 3 1.5",
	"${'08' + 0} ${null + 1} ${'' + 1} ${'1.0' + 1} ${'1e1' + 1} ${null + null}":     "8 1 1 2.0 11.0 0",
	"${'10' / 2} ${1 div 0} ${0 / 0} ${1e7} ${.0001} ${123456789 / 10} ${null}":      "5.0 Infinity NaN 1.0E7 1.0E-4 1.23456789E7 ",
	"${9223372036854775807 + 1} ${a += b}":                                           "-9223372036854775808 1x",

	"${'08' eq 8} ${'TRUE' eq true} ${'10' lt '9'} ${'10' lt 9} ${'1.5' gt 1.0} ${a != '01'}":   "true true true false true true",
	"${null eq ''} ${null lt 1} ${null == null} ${null ne 0} ${2 ge 2} ${2 le 1}":               "false false true true true false",
	"${'True' and true} ${'yes' or null} ${not b} ${!true || 1 < 2 && 2 < 1}":                   "true false true false",
	"${empty ''} ${empty null} ${empty none} ${empty m} ${not empty a} ${empty 0}":              "true true true false true false",
	"${true or nope} ${false and nope} ${a eq 1 ? 'y' : nope} ${false?a:b} ${false?a:f:int(2)}": "true false y x 2",
	"${a == 2 ? 'two' : a == 1 ? 'one' : 'many'}":                                               "one",

	"${m.k} ${m['n'] * 2} [${m.gone}] [${f:null()['k'].j}] ${m}":               "v 4 [] [] {k=v, n=2}",
	"${f:int(3.5)} ${f:int('4')} ${f:int(null)} ${wrap(null)} ${wrap (1 / 2)}": "3 4 0 [] [0.5]",
}

func TestResults(t *testing.T) {
	t.Parallel()
	for text, want := range results {
		got, err := Evaluate(text, testEnv)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

var invalid = map[string]string{
	"x ${nope} y":                    "${nope}: there is no property nope: set it in job.properties",
	"${empty nope}":                  "there is no property nope",
	"${user.name.x}":                 "write wf:conf('user.name.x')",
	"${b.c}":                         `"x" has no keys`,
	"${b + 1}":                       `"x" is not a whole number: + only adds`,
	"${b eq 1}":                      `"x" is not a whole number`,
	"${'1.5' gt 1}":                  `"1.5" is not a whole number`,
	"${1 % 0}":                       "division by 0",
	"${1 and true}":                  "1 is neither true nor false",
	"${f:inr(1)}":                    `there is no function f:inr here: did you mean "f:int"?`,
	"${f:int()}":                     "f:int takes 1 argument, not 0",
	"${f:int(b)}":                    `argument 1 of f:int: "x" is not a whole number`,
	"${a":                            "it ends too soon: add }",
	"${}":                            "} stands where a value should",
	"${a b}":                         "b stands where } should",
	"${a = 1}":                       "write eq or ==",
	"${wrap(${a})}":                  "cannot stand inside another",
	"${wrap(‘a’)}":                   "typographic quote",
	`${'\d'}`:                        `write \\ for one`,
	`${'a\`:                          "a string has no end",
	"${a.length()}":                  "methods cannot be called",
	"${a ? 1}":                       "} stands where : should",
	"${1e3e3} ${#a}":                 "e3 stands where } should",
	"${" + strings.Repeat("(", 5000): "more than 2000 parts",
}

func TestErrors(t *testing.T) {
	t.Parallel()
	for text, want := range invalid {
		_, err := Evaluate(text, testEnv)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzParse(f *testing.F) {
	for _, texts := range []map[string]string{results, invalid} {
		for text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		template, err := Parse(text)
		if err != nil {
			return
		}
		_, _ = template.Text(testEnv)
		var whole strings.Builder
		for _, part := range template.Parts {
			if part.Node == nil {
				part.Source = strings.ReplaceAll(part.Source, "${", `\${`)
			}
			whole.WriteString(part.Source)
		}
		require.Equal(t, text, whole.String(), "the parts make up the text")
	})
}
