package yaml

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// input describes a key that becomes the input of the same name.
func input(name, doc string, value form[dag.Expr]) key[dag.Step] {
	return define(name, doc, value, func(s *dag.Step, v dag.Expr) { setInput(s, name, v) })
}

func setInput(s *dag.Step, name string, value dag.Expr) {
	if s.Input == nil {
		s.Input = map[string]dag.Expr{}
	}
	s.Input[name] = value
}

// step reads the keys of a built-in step. check looks at them together, once each is valid.
func step(name dag.StepName, says string, keys *table[dag.Step], check func(r *reader, f field, s dag.Step)) form[dag.Command] {
	return refine(object(says, keys), func(r *reader, f field, s dag.Step) dag.Command {
		check(r, f, s)
		s.Name = name
		return dag.Command{Step: &s}
	})
}

// simpleStep reads a step with one input.
func simpleStep(name dag.StepName, input string, value form[dag.Expr]) form[dag.Command] {
	return refine(value, func(_ *reader, _ field, v dag.Expr) dag.Command {
		return dag.Command{Step: &dag.Step{Name: name, Input: map[string]dag.Expr{input: v}}}
	})
}

var (
	sqlTemplate = filled(templated("SQL", template.CompileSQL, template.LiteralSQL))

	queryKeys = []key[dag.Step]{
		input("url", "The database, as a postgres://, mysql:// or sqlite: URL.", filled(textTemplate)).must().elsewhere("conn_id", "dsn"),
		input("query", "The statements. Values in {{ }} are bound as parameters.", sqlTemplate).elsewhere("sql"),
		define("file", "A file that holds the statements.", refine(filled(textTemplate), sqlFile),
			func(s *dag.Step, v dag.Expr) { setInput(s, "query", v) }),
	}
	checkKey = compile("check", "true fails the task unless the query's first row is all true. A query is run afterwards to the same end.",
		shape{says: "true or a query", scalar: dag.StringParam}, readCheck)

	sqlStep = step(dag.SQLStep, "a mapping with url and query",
		newTable("sql", strayBesideKind, append(slices.Clone(queryKeys), checkKey)...), checkSQL)
	sqlWait = step(dag.SQLStep, "a mapping with url and query", newTable("a wait for sql", strayBesideKind, queryKeys...), checkSQL)
)

func sqlFile(r *reader, _ field, path dag.Expr) dag.Expr {
	if r.scope.literal {
		return template.LiteralSQLFile(path)
	}
	return template.SQLFile(path)
}

func readCheck(r *reader, s *dag.Step, f field) {
	if truth, isBool := parseBool(f.text); isBool {
		if truth {
			setInput(s, "check", template.LiteralData(true))
		}
	} else if query, ok := sqlTemplate.read(r, f); ok {
		setInput(s, "check_query", query)
	} else {
		r.faults++
	}
}

func checkSQL(r *reader, f field, s dag.Step) {
	_, checks := s.Input["check_query"]
	if r.exclusive(f.node, []string{"query", "file"}, "keep one of them") == "" && !checks {
		r.errorf(f.node, `sql has nothing to run: add "query" or "file"`)
	}
}

var (
	urlTemplate = ifFixed(templated("a URL", template.CompileURL, dag.Literal),
		scalar(shape{says: "a URL that starts with http:// or https://"}, func(text string) (string, bool) {
			scheme, rest, _ := strings.Cut(strings.ToLower(text), "://")
			return text, rest != "" && (scheme == "http" || scheme == "https")
		}))

	method = refine(ifFixed(textTemplate, scalar(shape{says: "a method such as GET or POST"}, func(text string) (string, bool) {
		return text, text != "" && strings.TrimFunc(text, unicode.IsLetter) == ""
	})), func(r *reader, f field, e dag.Expr) dag.Expr {
		if r.isFixed(f.node) {
			return dag.Literal(strings.ToUpper(strings.TrimSpace(f.text)))
		}
		return e
	})

	statusCode  = refine(integer(100, 599), func(_ *reader, _ field, code int) dag.Value { return code })
	textDatum   = datum(asText)
	textList    = listOf("text, or a list of texts", textDatum)
	headersForm = dataTemplate(mapOf("a mapping of header names to text", validHeader, textDatum))

	httpKeys = newTable("http", strayBesideKind,
		input("url", "Where the request goes.", urlTemplate).must().elsewhere("endpoint"),
		input("method", "The request's method.", method),
		input("headers", "The request's headers.", headersForm),
		input("query", "Parameters to add to the URL.", dataTemplate(mapOf("a mapping of names to values", anyKey,
			either("text, or a list of texts", textDatum, refine(textList, asValue))))).elsewhere("params", "request_params"),
		input("body", "The request's body, as text.", textTemplate).elsewhere("data"),
		input("json", "The request's body, as a value that is sent as JSON.", freeData(anyShape, asJSON)),
		input("expect", "The status codes that count as success.", dataTemplate(nonEmpty(listOf("a list of status codes", statusCode)))),
		input("save_to", "A file to write the response's body to.", filled(textTemplate)),
	)
	httpStep = shorthand("url", step(dag.HTTPStep, "a URL, or a mapping with url", httpKeys, func(r *reader, f field, _ dag.Step) {
		r.exclusive(f.node, []string{"body", "json"}, "a request has one body, so keep one of them")
	}))

	addresses = dataTemplate(nonEmpty(listOf("an address, or a list of them", filled(textDatum))))
	emailKeys = newTable("email", strayBesideKind,
		input("to", "The recipients.", addresses),
		input("cc", "The recipients of a copy.", addresses),
		input("bcc", "The recipients of a blind copy.", addresses),
		input("from", "The sender.", filled(textTemplate)).elsewhere("from_email"),
		input("subject", "The subject.", textTemplate),
		input("body", "The message as plain text.", textTemplate).elsewhere("text", "message"),
		input("html", "The message as HTML. Values are escaped.", templated("HTML", template.CompileHTML, dag.Literal)).elsewhere("html_content"),
		input("attach", "Files to attach, as paths or globs.", dataTemplate(nonEmpty(textList))).elsewhere("files", "attachments"),
	)
	emailStep = step(dag.EmailStep, "a mapping with to, subject and body", emailKeys, func(r *reader, f field, _ dag.Step) {
		if f.given("to") == nil && f.given("cc") == nil && f.given("bcc") == nil {
			r.errorf(f.node, `email has no recipient: add "to"`)
		}
	})
)

// nonEmpty refuses a list without items.
func nonEmpty[V any](fm form[[]V]) form[[]V] {
	return refine(fm, func(r *reader, f field, items []V) []V {
		if len(items) == 0 {
			r.errorf(f.node, "%s is empty: give it a value, or remove it", f.name)
		}
		return items
	})
}

func asValue(_ *reader, _ field, items []dag.Value) dag.Value { return append([]dag.Value{}, items...) }

func anyKey(*reader, *node) bool { return true }

func validHeader(r *reader, key *node) bool {
	valid := key.text != "" && !strings.ContainsFunc(key.text, func(c rune) bool {
		return c <= ' ' || c > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c)
	})
	if !valid {
		r.errorf(key, "%.60q cannot name a header: use letters, digits and -, as in Content-Type", key.text)
	}
	return valid
}
