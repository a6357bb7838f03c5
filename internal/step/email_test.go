package step

import (
	"io"
	"net"
	"testing"

	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// inbox takes every mail.
type inbox chan string

func (inbox) Reset()                               {}
func (inbox) Logout() error                        { return nil }
func (inbox) Mail(string, *smtp.MailOptions) error { return nil }
func (inbox) Rcpt(string, *smtp.RcptOptions) error { return nil }

func (i inbox) Data(r io.Reader) error {
	data, err := io.ReadAll(r)
	i <- string(data)
	return err
}

func TestEmail(t *testing.T) {
	received := make(inbox, 1)
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return received, nil }))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	t.Chdir(t.TempDir())
	for _, path := range []string{"out/a.csv", "out/b.csv", "out/old/c.csv"} {
		put(t, path, path)
	}
	in := object{"to": list{list{"a@example.com", "b@example.com"}, ""}, "cc": "c@example.com", "subject": 2026, "attach": list{"out/*", "out/a.csv"}}
	t.Setenv("TIDEWAY_SMTP", "")
	t.Setenv("TIDEWAY_SMTP_FROM", "")
	task(t, dag.EmailStep, in).ended(t, 1, "give the worker TIDEWAY_SMTP,")
	t.Setenv("TIDEWAY_SMTP", "smtp://"+listener.Addr().String())
	task(t, dag.EmailStep, in).ended(t, 1, "TIDEWAY_SMTP_FROM")
	t.Setenv("TIDEWAY_SMTP_FROM", "tideway@example.com")

	task(t, dag.EmailStep, in).ended(t, 0, "with 2 attachments")
	require.Len(t, received, 1)
	data := <-received
	for _, want := range []string{
		"From: <tideway@example.com>", "To: <a@example.com>, <b@example.com>", "Cc: <c@example.com>", "Subject: 2026", `filename="a.csv"`, `filename="b.csv"`,
	} {
		assert.Contains(t, data, want)
	}
	for _, missing := range []string{"out/*.pdf", "out"} {
		in["attach"] = missing
		task(t, dag.EmailStep, in).ended(t, 1, "no file matches "+missing)
	}
	assert.Empty(t, received)
}
