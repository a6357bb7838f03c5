package template

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// checkLiterals checks the formats, dates, durations, units and zones that are typed in a call, so that validate
// reports what would otherwise fail in a run.
func (r *rewriter) checkLiterals(name string, arguments []ast.Node) {
	checkDate := func(text string) error {
		_, _, err := timetable.ParseDate(text, time.UTC)
		return err
	}
	checkZone := errorOf(timetable.LoadZone)
	checks := map[string][]func(string) error{
		"Format":   {checkLayout},
		"date":     {checkDate},
		"ds_add":   {checkDate},
		"duration": {errorOf(timetable.ParseCalendarDuration)},
		"start_of": {checkDate, errorOf(func(unit string) (time.Time, error) { return timetable.StartOf(someTime, unit) })},
		"strftime": {checkDate, checkFormat, checkZone},
		"timezone": {checkZone},
	}[name]
	if name == "date" && len(arguments) > 1 {
		checks, arguments = []func(string) error{checkLayout, checkZone}, arguments[1:]
	}
	for i, argument := range arguments[:min(len(checks), len(arguments))] {
		if text, ok := literalText(argument); ok {
			if err := checks[i](text); err != nil {
				r.fail(argument, "%v", err)
			}
		}
	}
}

func errorOf[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

// hideLongIntegers puts a float of the same length in place of each whole number that the parser would refuse as too
// large. rewriter.float then reads the digits from the source.
func hideLongIntegers(source string) string {
	tokens, _ := lexer.Lex(file.NewSource(source)) // The parser reports the same error.
	characters := []rune(source)
	for _, token := range tokens {
		if _, err := strconv.Atoi(strings.ReplaceAll(token.Value, "_", "")); token.Kind == lexer.Number && errors.Is(err, strconv.ErrRange) {
			copy(characters[token.From:], []rune("0."+strings.Repeat("0", len(token.Value)-2)))
		}
	}
	return string(characters)
}

// float keeps the digits of a typed number that a float64 would change.
func (r *rewriter) float(n *ast.FloatNode) ast.Node {
	typed := r.source[byteOffset(r.source, n.Location().From):byteOffset(r.source, n.Location().To)]
	digits := &ast.StringNode{Value: strings.ReplaceAll(typed, "_", "")}
	if _, fits := dag.NumberValue(json.Number(digits.Value)).(float64); fits {
		return n
	}
	if strings.ContainsAny(typed, ".eE") {
		return callTo("float", digits)
	}
	return callTo("int", digits)
}
