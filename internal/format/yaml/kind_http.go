package yaml

import (
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

var (
	urlTemplate = ifFixed(templated("a URL", template.CompileURL, dag.Literal),
		scalar(shape{expected: "a URL that starts with http:// or https://"}, func(text string) (string, bool) {
			scheme, rest, _ := strings.Cut(strings.ToLower(text), "://")
			return text, rest != "" && (scheme == "http" || scheme == "https")
		}))

	method = refine(ifFixed(textTemplate, scalar(shape{expected: "a method such as GET or POST"}, func(text string) (string, bool) {
		return text, text != "" && strings.TrimFunc(text, unicode.IsLetter) == ""
	})), func(r *reader, f field, e dag.Expr) dag.Expr {
		if r.isFixed(f.node) {
			return dag.Literal(strings.ToUpper(strings.TrimSpace(f.text)))
		}
		return e
	})

	statusCode  = refine(integer(100, 599), func(_ *reader, _ field, code int) dag.Value { return code })
	validHeader = keyRule("%.60q cannot name a header: use letters, digits and -, as in Content-Type",
		func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c) })
	headersForm = dataTemplate(mapOf("a mapping of header names to text", validHeader, textLeaf))

	httpKeys = newTable("http", adviseInKind,
		input("url", "Where the request goes.", urlTemplate).mandatory().calledElsewhere("endpoint"),
		input("method", "The request's method.", method),
		input("headers", "The request's headers.", headersForm),
		input("query", "Parameters to add to the URL.", dataTemplate(mapOf("a mapping of names to values", anyKey,
			either("text, or a list of texts", textLeaf, refine(textList, asValue))))).calledElsewhere("params", "request_params"),
		input("body", "The request's body, as text.", textTemplate).calledElsewhere("data"),
		input("json", "The request's body, as a value that is sent as JSON.", freeData(anyShape, asJSON)),
		input("expect", "The status codes that count as success.", dataTemplate(nonEmpty(listOf("a list of status codes", statusCode)))),
		input("save_to", "A file to write the response's body to.", onePath(textTemplate)),
	)
	httpStep = shorthand("url", step(dag.HTTPStep, "a URL, or a mapping with url", httpKeys, func(r *reader, f field, _ dag.Step) {
		r.exclusive(f.node, []string{"body", "json"}, "a request has one body, so keep one of them")
	}))
)

func asValue(_ *reader, _ field, items []dag.Value) dag.Value { return append([]dag.Value{}, items...) }

func anyKey(*reader, *node) bool { return true }
