package testenv

import (
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	netmail "net/mail"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-smtp"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/mail"
)

const (
	inboxSize = 1000
	// mailPatience is how long Next waits. It is generous, so that a loaded machine does not fail a test.
	mailPatience = 90 * time.Second
)

// SMTPServer accepts mail on loopback, without credentials. It refuses a recipient that starts with "nobody"
// permanently, and a recipient that starts with "later" temporarily.
type SMTPServer struct {
	// URL is an smtp:// URL.
	URL string
	// Inbox receives each mail before the server acknowledges it to the sender.
	Inbox chan Mail
}

// Mail is a message that the server took.
type Mail struct {
	// From and To are those of the envelope.
	From   string
	To     []string
	Header netmail.Header
	// Subject and Body are decoded, and lines end in \n. The parts of a multipart body are left as they came.
	Subject, Body string
}

// StartSMTP starts a server that ends with the test.
func StartSMTP(tb testing.TB) *SMTPServer {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(tb, err)
	s := &SMTPServer{URL: "smtp://" + listener.Addr().String(), Inbox: make(chan Mail, inboxSize)}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &smtpSession{inbox: s.Inbox}, nil }))
	server.ErrorLog = log.New(io.Discard, "", 0)
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	tb.Cleanup(func() {
		// The listener is closed too, since server.Close misses it if Serve has not begun yet.
		_, _ = server.Close(), listener.Close()
		serving.Wait()
	})
	return s
}

// Next waits for a mail.
func (s *SMTPServer) Next(tb testing.TB) Mail {
	tb.Helper()
	select {
	case received := <-s.Inbox:
		return received
	case <-time.After(mailPatience):
		tb.Fatal("gave up waiting for a mail")
		return Mail{}
	}
}

type smtpSession struct {
	inbox chan<- Mail
	mail  Mail
}

func (s *smtpSession) Reset()      { s.mail = Mail{} }
func (*smtpSession) Logout() error { return nil }

func (s *smtpSession) Mail(from string, _ *smtp.MailOptions) error {
	s.mail.From = from
	return nil
}

func (s *smtpSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	switch {
	case strings.HasPrefix(to, "nobody"):
		return &smtp.SMTPError{Code: 550, Message: "no such user"}
	case strings.HasPrefix(to, "later"):
		return &smtp.SMTPError{Code: 451, Message: "try again later"}
	}
	s.mail.To = append(s.mail.To, to)
	return nil
}

func (s *smtpSession) Data(data io.Reader) error {
	message, err := netmail.ReadMessage(data)
	if err != nil {
		return err
	}
	if message.Header.Get("Content-Transfer-Encoding") == "quoted-printable" {
		message.Body = quotedprintable.NewReader(message.Body)
	}
	body, err := io.ReadAll(message.Body)
	if err != nil {
		return err
	}
	s.mail.Header, s.mail.Body = message.Header, strings.ReplaceAll(string(body), "\r\n", "\n")
	if s.mail.Subject, err = new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject")); err != nil {
		return err
	}
	s.inbox <- s.mail
	return nil
}

// Client returns the settings with which Tideway sends mail to the server.
func (s *SMTPServer) Client(tb testing.TB) *mail.Server {
	tb.Helper()
	server, err := mail.ParseServer(s.URL)
	require.NoError(tb, err)
	return server
}

// Outbox stands in for the worker when a test runs a mail step in its own process. The function that it returns sends
// the step's draft to a test server, and returns the mail that the server received.
func Outbox(tb testing.TB) (send func() Mail) {
	tb.Helper()
	path, inbox := filepath.Join(tb.TempDir(), "draft"), StartSMTP(tb)
	require.NoError(tb, os.WriteFile(path, nil, 0o600))
	tb.Setenv(mail.DraftVariable, path)
	return func() Mail {
		draft, err := os.Open(path)
		require.NoError(tb, err)
		defer draft.Close()
		require.NoError(tb, inbox.Client(tb).SendDraft(tb.Context(), draft))
		return inbox.Next(tb)
	}
}
