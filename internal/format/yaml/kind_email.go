package yaml

import (
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/internal/template"
)

var (
	addresses = dataTemplate(nonEmpty(listOf("an address, or a list of them", addressed(textLeaf))))
	emailKeys = newTable("email", adviseInKind,
		input("to", "The recipients.", addresses),
		input("cc", "The recipients of a copy.", addresses),
		input("bcc", "The recipients of a blind copy.", addresses),
		input("from", "The sender.", addressed(textTemplate)).calledElsewhere("from_email"),
		input("subject", "The subject.", textTemplate),
		input("body", "The message as plain text.", textTemplate).calledElsewhere("text", "message"),
		input("html", "The message as HTML. Values are escaped.", templated("HTML", template.CompileHTML, dag.Literal)).calledElsewhere("html_content"),
		input("attach", "Files to attach, as paths or globs.", globTemplate(nonEmpty(listOf(textList.expected, globLeaf)))).calledElsewhere("files", "attachments"),
	)
	emailStep = step(dag.EmailStep, "a mapping with to, subject and body", emailKeys, func(r *reader, f field, _ dag.Step) {
		if f.given("to") == nil && f.given("cc") == nil && f.given("bcc") == nil {
			r.errorf(f.node, `email has no recipient: add "to"`)
		}
	})
)

// addressed refuses text that is not mail addresses, unless a template gives it.
func addressed[V any](fm form[V]) form[V] {
	return refine(nonBlank(fm), func(r *reader, f field, value V) V {
		if err := mail.CheckAddresses(f.name, f.text); err != nil && r.isFixed(f.node) {
			r.errorf(f.node, "%v", err)
		}
		return value
	})
}
