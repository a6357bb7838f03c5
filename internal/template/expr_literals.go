package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
	"github.com/ncruces/go-strftime"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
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

// hideLongIntegers replaces each whole number that is too large for the parser with a float of the same length.
// rewriter.float then reads the true digits from the source.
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

// float rewrites a number literal that does not fit a float64 into a call that parses its digits exactly.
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

// strftime and Go's layouts both copy what they do not know, so a format in the wrong notation would give the same
// text, such as the name of a folder, every day. checkFormat and checkLayout refuse such formats.

var (
	directivePattern = lazy.Regexp(`(?s)%[-:]?[EO]?.?`)
	// letterPattern matches a year, or a pair of other fields, in the notation of Java and SQL. A lone MM may be meant
	// as text.
	letterPattern = lazy.Regexp(`YYYY|yyyy|(YY|yy)[-/._]?(MM|mm)|(MM|mm)[-/._](DD|dd)|(DD|dd)[-/._](MM|mm)|MMDD|MMdd|(HH|hh):(MM|mm|MI)`)
	// labelPattern matches a partition's name, such as the yyyymm= in yyyymm=%Y%m, whose letters are literal text.
	labelPattern = lazy.Regexp(`\w+=`)
	// swappedPattern matches minutes in the place of the month, and the month in the place of minutes.
	swappedPattern = lazy.Regexp(`%[Yy]\W?%M\W?%d|%d\W?%M\W?%[Yy]|%H:%m`)
	yearPattern    = lazy.Regexp(`(?:^|\D)((?:19|20)\d\d)`)
)

// someTime and otherTime differ in every field, so a format that prints both alike has no date or time field.
var (
	someTime  = time.Date(2006, 1, 2, 15, 4, 5, 0, time.UTC)
	otherTime = time.Date(2117, 11, 23, 8, 19, 20, 123456789, time.FixedZone("CET", 3600))
)

func letterFields(format string) string {
	return letterPattern().FindString(labelPattern().ReplaceAllString(format, "="))
}

func checkFormat(format string) error {
	const fix = `write "%Y-%m-%d %H:%M:%S" for year, month, day, hour, minute and second`
	for _, directive := range directivePattern().FindAllString(format, -1) {
		if strftime.Format(directive, someTime) == directive {
			return fmt.Errorf(`the format %.60q has the unknown directive %q: %s, and %%%% for a percent sign`, format, directive, fix)
		}
	}
	if strftime.Format(format, someTime) == strftime.Format(format, otherTime) {
		return fmt.Errorf("the format %.60q has no directive, so it gives the same text for every time: %s", format, fix)
	}
	if letters := letterFields(directivePattern().ReplaceAllString(format, "%")); letters != "" {
		return fmt.Errorf("the format %.60q would keep %s as letters: %s", format, letters, fix)
	}
	if swappedPattern().MatchString(format) {
		return fmt.Errorf("the format %.60q mixes up %%m, the month, and %%M, the minute: %s", format, fix)
	}
	return nil
}

// checkLayout checks a layout of Go, which Format and date() take.
func checkLayout(layout string) error {
	const fix = `a layout shows how Go's reference time is written, as in "2006-01-02 15:04:05"; strftime(t, "%Y-%m-%d") takes directives`
	isDirective := func(directive string) bool {
		return directive != "%%" && strftime.Format(directive, someTime) != directive
	}
	if slices.ContainsFunc(directivePattern().FindAllString(layout, -1), isDirective) {
		return fmt.Errorf("the layout %.60q has directives of strftime: %s", layout, fix)
	}
	if someTime.Format(layout) == otherTime.Format(layout) || letterFields(layout) != "" {
		return fmt.Errorf("the layout %.60q would be kept as letters: %s", layout, fix)
	}
	if year := yearPattern().FindStringSubmatch(layout); year != nil && year[1] != "2006" {
		return fmt.Errorf("the layout %.60q has %s, which does not stand for the year: %s", layout, year[1], fix)
	}
	return nil
}
