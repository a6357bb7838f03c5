package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/models"
)

// SQLPart is a piece of evaluated SQL. Values are kept apart from the text, for the step to write as its database needs.
type SQLPart struct {
	Kind SQLPartKind
	// Text is the SQL of a TextPart, or the name of a NamePart.
	Text  string
	Value dag.Value
	// Secret is set if the template of a value reads a secret, or anything that holds one.
	Secret bool
	// Quoted is set for a value that was written in quotes. It lists the pieces of the value's text: those at even
	// indexes were typed by the author, and the others were given by templates.
	Quoted []string
}

type SQLPartKind int

const (
	TextPart SQLPartKind = iota
	// NamePart is a name from ident(), which is still to be quoted.
	NamePart
	ValuePart
)

// The keys of a part, in the JSON that travels to the step.
const (
	partSQL    = "sql"
	partIdent  = "ident"
	partValue  = "value"
	partSecret = "secret"
	partQuoted = "quoted"
)

// SQLParts decodes the value of a SQL expression into parts. Plain text, such as a masked query, is one TextPart.
func SQLParts(evaluated dag.Value) []SQLPart {
	list, isList := evaluated.([]dag.Value)
	if !isList && evaluated != nil {
		list = []dag.Value{evaluated}
	}
	parts := make([]SQLPart, len(list))
	for i, element := range list {
		fields, isObject := element.(dag.Values)
		switch value, isValue := fields[partValue]; {
		case !isObject:
			parts[i].Text, _ = element.(string)
		case isValue:
			parts[i] = SQLPart{Kind: ValuePart, Value: value, Secret: fields[partSecret] != nil}
			_ = dag.Recode(fields[partQuoted], &parts[i].Quoted) // renderSQL has written a list of strings, or nothing.
		case fields[partIdent] != nil:
			parts[i] = SQLPart{Kind: NamePart, Text: fmt.Sprint(fields[partIdent])}
		default:
			parts[i].Text, _ = fields[partSQL].(string)
		}
	}
	return parts
}

func CompileSQL(source string, names Names) (dag.Expr, []Fault) {
	compiled := dag.Expr{Language: SQL, Source: source}
	if !mayHaveHoles(source) {
		return compiled, nil
	}
	return compiled, programOf(compiled).check(names)
}

// LiteralSQL returns an expression for SQL in which {{ }} is plain text.
func LiteralSQL(text string) dag.Expr { return LiteralData(literalParts(text)) }

// SQLFile returns an expression that reads the file at path when it is evaluated, and treats it as SQL with {{ }}.
func SQLFile(path dag.Expr) dag.Expr { return fileExpr(sqlFile, path) }

// LiteralSQLFile is like SQLFile, but {{ }} in the file is plain text.
func LiteralSQLFile(path dag.Expr) dag.Expr { return fileExpr(literalSQLFile, path) }

func literalParts(text string) []dag.Value { return []dag.Value{dag.Values{partSQL: text}} }

func fileExpr(language dag.Language, path dag.Expr) dag.Expr {
	source, _ := json.Marshal(path) // Two strings always encode.
	return dag.Expr{Language: language, Source: string(source)}
}

func parseSQLFile(source string, literal bool) *program {
	var pathExpr dag.Expr
	if err := json.Unmarshal([]byte(source), &pathExpr); err != nil {
		return faultyProgram(faultAt(0, "the stored path is not JSON: %v", err))
	}
	return &program{holes: programOf(pathExpr).holes, run: func(e *evaluation) (dag.Value, error) {
		path, err := Languages().Text(pathExpr, e.scope)
		if err != nil {
			return nil, err
		}
		text, err := readSQL(path, e.scope)
		if err != nil {
			return nil, fmt.Errorf("read the SQL file %q: %w", path, err)
		}
		if literal {
			return literalParts(text), nil
		}
		parts, err := evaluateSQLFile(text, e)
		if failure, ok := errors.AsType[sqlError](err); ok {
			return nil, fmt.Errorf("%s:%d: %w", oneLine(path), 1+strings.Count(text[:failure.offset], "\n"), err)
		}
		return parts, err
	}}
}

func readSQL(path string, scope *dag.Scope) (string, error) {
	if scope.ReadFile == nil {
		return "", errors.New("files can be read only on a worker")
	}
	content, err := scope.ReadFile(path)
	if err != nil {
		return "", err
	}
	return SQLFileText(content)
}

// SQLFileText gives the same text whichever byte order mark and line ends an editor saved a file with.
func SQLFileText(content []byte) (string, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return strings.ReplaceAll(string(content), "\r\n", "\n"), err
}

// evaluateSQLFile evaluates the text of a file, which was not checked with the DAG. An unknown parameter or task fails
// when it is read.
func evaluateSQLFile(text string, e *evaluation) (dag.Value, error) {
	p := programOf(dag.Expr{Language: SQL, Source: text})
	faults := append([]Fault(nil), p.faults...)
	for _, h := range p.holes {
		if h.fault != nil {
			faults = append(faults, Fault{Offset: h.sourceAt + h.fault.Offset, Message: h.fault.Message})
		}
	}
	if fault, failed := firstError(firstFaults(faults)); failed {
		return nil, sqlError{errors.New(fault.Message), fault.Offset}
	}
	return p.run(e)
}

// sqlError is an error with its offset in the source.
type sqlError struct {
	error
	offset int
}

func (e sqlError) Unwrap() error { return e.error }

type sqlRole int

const (
	// sqlText is pasted as SQL.
	sqlText sqlRole = iota
	// sqlString is a string literal with holes, which becomes one value.
	sqlString
	// sqlValue is a single {{ }} outside quotes, which becomes one value.
	sqlValue
	// sqlFactor is a value beside * or /, where 2.0 must not become 2.
	sqlFactor
	sqlIdent
)

// sqlPiece is a section of the source that has one role.
type sqlPiece struct {
	role  sqlRole
	spans []span
}

// span is literal text, followed by a hole if its expression is not nil.
type span struct {
	literal string
	hole
}

func renderSQL(pieces []sqlPiece, e *evaluation) (dag.Value, error) {
	parts := partsBuilder{parts: []dag.Value{}, holdsSecret: e.scope.HoldsSecret, searched: map[*dag.Value]bool{}}
	e.onRead = parts.noteRead
	for _, piece := range pieces {
		parts.secret = slices.ContainsFunc(piece.spans, span.readsSecret)
		clear(parts.searched)
		if err := parts.addPiece(piece, e); err != nil {
			return nil, err
		}
	}
	parts.flush()
	return parts.parts, nil
}

// partsBuilder gathers the parts of a query, and joins all text between two values into one part.
type partsBuilder struct {
	parts []dag.Value
	text  strings.Builder
	// secret is set once the current piece is known to be made from a secret.
	secret      bool
	holdsSecret func(text string) bool
	// searched marks the lists already searched for a secret, by their first element's address, to skip repeats.
	searched map[*dag.Value]bool
}

// noteRead looks for a secret in each value that a template reads, since the template may transform the secret beyond
// recognition. Objects are not searched, or one secret output would make all outputs of that task secret.
func (p *partsBuilder) noteRead(value dag.Value) {
	switch v := value.(type) {
	case dag.Values:
	case []dag.Value:
		if len(v) == 0 || p.searched[&v[0]] {
			return
		}
		p.searched[&v[0]] = true
		for _, element := range v {
			p.noteRead(element)
		}
	default:
		p.noteValue(value)
	}
}

func (p *partsBuilder) noteValue(value dag.Value) {
	if p.holdsSecret != nil && !p.secret {
		text, _ := dag.FormatValue(value) // Every value of an expression can be formatted.
		p.secret = p.holdsSecret(text)
	}
}

func (p *partsBuilder) flush() {
	if p.text.Len() > 0 {
		p.parts = append(p.parts, dag.Values{partSQL: p.text.String()})
		p.text.Reset()
	}
}

func (p *partsBuilder) add(part dag.Values) {
	if p.noteValue(part[partValue]); p.secret {
		part[partSecret] = true
	}
	p.flush()
	p.parts = append(p.parts, part)
}

func (s span) readsSecret() bool {
	return s.expression != nil && slices.ContainsFunc(s.uses, func(u use) bool { return u.kind == useSecret })
}

func (p *partsBuilder) addPiece(piece sqlPiece, e *evaluation) error {
	if piece.role == sqlText || piece.role == sqlString {
		text, pieces, err := joinSpans(piece.spans, e)
		if piece.role == sqlText {
			p.text.WriteString(text)
		} else {
			p.add(dag.Values{partValue: text, partQuoted: pieces})
		}
		return err
	}
	h := piece.spans[0].hole
	value, err := h.value(e)
	if err != nil {
		return sqlError{err, h.start}
	}
	if whole, isWhole := value.(int); isWhole && piece.role == sqlFactor && isNumberParam(h.source, e.scope) {
		// JSON has dropped the point of a parameter such as 2.0.
		value = json.Number(strconv.Itoa(whole) + ".0")
	}
	if piece.role != sqlIdent {
		p.add(dag.Values{partValue: keepPoint(value, h.source)})
		return nil
	}
	name, _ := value.(string)
	if name == "" || strings.Contains(name, "\x00") {
		return sqlError{h.failure(models.Quotef("a name must be text, neither empty nor with a NUL byte, not %s", dag.Describe(value))), h.start}
	}
	p.add(dag.Values{partIdent: name})
	return nil
}

// isNumberParam reports whether an expression is just a parameter of the type number.
func isNumberParam(source string, scope *dag.Scope) bool {
	return scope.Graph != nil && slices.ContainsFunc(scope.Graph.Params, func(p dag.Param) bool {
		return p.Type == dag.NumberParam && source == "params."+p.Name
	})
}

// roundingCall matches an expression that gives a float, though its author means a whole number.
var roundingCall = lazy.Regexp(`\b(floor|ceil|round)\(`)

// keepPoint writes a whole float as 2.0, which SQL divides differently from the 2 that JSON would make of it.
func keepPoint(value dag.Value, source string) dag.Value {
	number, isFloat := value.(float64)
	switch {
	case !isFloat || number != math.Trunc(number) || math.Abs(number) > maxExactFloat:
		return value
	case roundingCall().MatchString(source):
		return json.Number(strconv.FormatFloat(number, 'f', 0, 64))
	default:
		return json.Number(strconv.FormatFloat(number, 'f', -1, 64) + ".0")
	}
}

// joinSpans returns the text of spans, and its pieces for SQLPart.Quoted.
func joinSpans(spans []span, e *evaluation) (string, []dag.Value, error) {
	var joined strings.Builder
	var pieces []dag.Value
	for _, s := range spans {
		joined.WriteString(s.literal)
		pieces = append(pieces, s.literal)
		if s.expression != nil {
			text, err := s.text(e)
			if err != nil {
				return "", nil, sqlError{err, s.start}
			}
			joined.WriteString(text)
			pieces = append(pieces, text)
		}
	}
	return joined.String(), pieces, nil
}
