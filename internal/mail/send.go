package mail

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"
)

const (
	dialTimeout = 30 * time.Second
	// sendTimeout is the time allowed for sending one whole message.
	sendTimeout = 5 * time.Minute
	// credentialsRefused is the SMTP reply code for a failed sign-in.
	credentialsRefused = 535
)

// Send hands the message to the server, for all of its recipients or for none. It stops when ctx ends.
func (s *Server) Send(ctx context.Context, m Message) error {
	var draft bytes.Buffer
	if err := m.writeDraft(&draft); err != nil {
		return err
	}
	return s.SendDraft(ctx, &draft)
}

// SendDraft is Send for a message that a step has put in its Outbox.
func (s *Server) SendDraft(ctx context.Context, draft io.Reader) error {
	envelope, message, err := readDraft(draft)
	if err != nil {
		return err
	}
	// The library watches the context only while it dials, and leaves the connection open after some errors.
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client, err := s.connect(ctx)
	if s.tokens != nil && replyCode(err) == credentialsRefused {
		s.tokens.forget(ctx)
		client, err = s.connect(ctx)
	}
	if err == nil {
		err = transmit(client, envelope, message)
	}
	if err != nil {
		return fmt.Errorf("send mail through %s: %w%s", s, cmp.Or(ctx.Err(), err), s.advice(err))
	}
	// The mail has been delivered. An error from Quit is ignored, or the caller would send the mail again.
	_ = client.Quit()
	return nil
}

// connect returns a client that has signed in. Its connection is closed when ctx ends.
func (s *Server) connect(ctx context.Context) (*smtp.Client, error) {
	policy := gomail.TLSOpportunistic
	if s.needsTLS {
		policy = gomail.TLSMandatory
	}
	options := []gomail.Option{
		gomail.WithTLSPolicy(policy), gomail.WithTLSConfig(s.tls), gomail.WithTimeout(sendTimeout), gomail.WithUsername(s.user),
		gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return s.dial(ctx) }),
	}
	if s.implicitTLS {
		options = append(options, gomail.WithSSL())
	}
	if s.tokens != nil {
		token, err := s.tokens.accessToken(ctx)
		if err != nil {
			return nil, err
		}
		options = append(options, gomail.WithPassword(token), gomail.WithSMTPAuth(gomail.SMTPAuthXOAUTH2))
	} else if s.user != "" {
		// The TLS policy has already decided whether the password may be sent unencrypted.
		options = append(options, gomail.WithPassword(s.password), gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlainNoEnc, gomail.SMTPAuthLoginNoEnc))
	}
	dialer, err := gomail.NewClient(s.host, options...)
	if err != nil {
		return nil, err
	}
	return dialer.DialToSMTPClientWithContext(ctx)
}

func (s *Server) dial(ctx context.Context) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", s.String())
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if s.implicitTLS {
		return tls.Client(conn, s.tls), nil
	}
	return conn, nil
}

// transmitError is a failure after connecting and signing in have succeeded.
type transmitError struct{ error }

func (e transmitError) Unwrap() error { return e.error }

func transmit(client *smtp.Client, e envelope, message io.Reader) error {
	if err := client.Mail(e.From); err != nil {
		return transmitError{fmt.Errorf("the sender %s: %w", e.From, err)}
	}
	for _, recipient := range e.To {
		if err := client.Rcpt(recipient); err != nil {
			return transmitError{fmt.Errorf("the recipient %s: %w", recipient, err)}
		}
	}
	data, err := client.Data()
	if err == nil {
		_, err = io.Copy(data, message)
	}
	// Closing tells the server that the message is complete, so it must not follow an error.
	if err == nil {
		err = data.Close()
	}
	if err != nil {
		return transmitError{err}
	}
	return nil
}

// Refused reports whether an error of Send rejects the message itself, so that sending it again would fail the same
// way.
func Refused(err error) bool {
	const permanent = 5
	if failure, ok := errors.AsType[transmitError](err); ok {
		return replyCode(failure)/100 == permanent
	}
	_, misaddressed := errors.AsType[addressError](err)
	return misaddressed
}

// replyCode returns 0 for an error that is not a reply of the server.
func replyCode(err error) int {
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		return reply.Code
	}
	return 0
}

func (s *Server) advice(err error) string {
	if replyCode(err) == credentialsRefused && s.tokens != nil {
		return "; check the user and the scope, and that the client may send as that user"
	} else if replyCode(err) == credentialsRefused {
		return "; check the user and the password"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "; use the name in the server's certificate, or add ?ca=FILE to the URL with that certificate or its authority's"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "; this port needs smtp://, not smtps://"
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return "; check the host and the port"
	}
	return ""
}
