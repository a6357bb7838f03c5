package step

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/internal/testenv"
)

func TestEmail(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"out/a.csv", "out/b.csv", "out/old/c.csv"} {
		put(t, path, path)
	}
	in := object{"to": list{list{"a@example.com", "b@example.com"}, ""}, "cc": "c@example.com", "subject": 2026, "attach": list{"out/*", "out/a.csv"}}
	t.Setenv(mail.DraftVariable, "")
	t.Setenv(mail.SenderVariable, "")
	task(t, dag.EmailStep, in).ended(t, Failed, "give the worker TIDEWAY_SMTP,")
	send := testenv.Outbox(t)
	task(t, dag.EmailStep, in).ended(t, Failed, "TIDEWAY_SMTP_FROM")
	t.Setenv(mail.SenderVariable, "tideway@example.com")

	composed := task(t, dag.EmailStep, in)
	composed.succeeded(t)
	assert.Contains(t, composed.log, "with 2 attachments")
	received := send()
	assert.Equal(t, "tideway@example.com", received.From)
	assert.Equal(t, "<a@example.com>, <b@example.com>", received.Header.Get("To"))
	assert.Equal(t, "<c@example.com>", received.Header.Get("Cc"))
	assert.Equal(t, "2026", received.Subject)
	assert.Regexp(t, `(?s)filename="a.csv".*filename="b.csv"`, received.Body)
	for _, missing := range []string{"out/*.pdf", "out"} {
		in["attach"] = missing
		task(t, dag.EmailStep, in).ended(t, Failed, "no file matches "+missing)
	}
}
