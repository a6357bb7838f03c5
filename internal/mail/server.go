// Package mail sends mail over SMTP.
package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"net/url"
	"strings"
	"time"

	gomail "github.com/wneessen/go-mail"
)

// URLForm shows how a server is written.
const URLForm = "smtp://user:password@host:587"

const (
	dialTimeout = 30 * time.Second
	// sendTimeout covers the whole of a message.
	sendTimeout = 5 * time.Minute
)

// Server is an SMTP server with its credentials.
type Server struct {
	host, port     string
	user, password string
	// implicitTLS is TLS from the first byte. Otherwise STARTTLS is used if it is offered, or with needsTLS always.
	implicitTLS, needsTLS bool
	tls                   *tls.Config
}

// ParseServer reads an smtp:// or smtps:// URL. Its error does not quote the URL, which may hold a password.
func ParseServer(address string) (*Server, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "smtp" && u.Scheme != "smtps" || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
		return nil, fmt.Errorf("the URL cannot be read: write it as %s or with smtps://, and percent-encode special characters in the password", URLForm)
	}
	s := &Server{host: u.Hostname(), user: u.User.Username(), implicitTLS: u.Scheme == "smtps"}
	s.password, _ = u.User.Password()
	switch {
	case s.implicitTLS:
		s.port = cmp.Or(u.Port(), "465")
	case s.user != "":
		s.port = cmp.Or(u.Port(), "587")
	default:
		s.port = cmp.Or(u.Port(), "25")
	}
	local := strings.EqualFold(s.host, "localhost") || net.ParseIP(s.host).IsLoopback()
	s.needsTLS = s.password != "" && !local
	// A relay on this host has no certificate for a loopback name, and would be trusted without any.
	s.tls = &tls.Config{ServerName: s.host, InsecureSkipVerify: local && !s.implicitTLS}
	return s, nil
}

// String returns the host and the port.
func (s *Server) String() string { return net.JoinHostPort(s.host, s.port) }

// Send hands the message to the server, for all of its recipients or for none. It stops when ctx ends.
func (s *Server) Send(ctx context.Context, m Message) error {
	message, err := m.compose()
	if err != nil {
		return err
	}
	// The library watches the context only while it dials, and leaves the connection open after some errors.
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client, err := gomail.NewClient(s.host, s.options(ctx)...)
	if err == nil {
		err = client.DialAndSendWithContext(ctx, message)
	}
	// An error after delivery must not lead to a second mail.
	if message.IsDelivered() {
		return nil
	}
	return fmt.Errorf("send mail through %s: %w%s", s, cmp.Or(ctx.Err(), err), advice(err))
}

// Refused reports whether an error of Send is a verdict on the message, which would meet the same again.
func Refused(err error) bool {
	const permanent = 5
	if refusal, ok := errors.AsType[*gomail.SendError](err); ok {
		return refusal.ErrorCode()/100 == permanent
	}
	_, misaddressed := errors.AsType[addressError](err)
	return misaddressed
}

func (s *Server) options(ctx context.Context) []gomail.Option {
	policy := gomail.TLSOpportunistic
	if s.needsTLS {
		policy = gomail.TLSMandatory
	}
	options := []gomail.Option{
		gomail.WithTLSPolicy(policy), gomail.WithTLSConfig(s.tls), gomail.WithTimeout(sendTimeout),
		gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return s.dial(ctx) }),
	}
	if s.implicitTLS {
		options = append(options, gomail.WithSSL())
	}
	if s.user != "" {
		// The policy has already decided whether the password may go unencrypted.
		options = append(options, gomail.WithUsername(s.user), gomail.WithPassword(s.password),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlainNoEnc, gomail.SMTPAuthLoginNoEnc))
	}
	return options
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

func advice(err error) string {
	const credentialsRefused = 535
	if reply, ok := errors.AsType[*textproto.Error](err); ok && reply.Code == credentialsRefused {
		return "; check the user and the password"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "; use the name in the server's certificate, and add its authority to the system's"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "; this port needs smtp://, not smtps://"
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return "; check the host and the port"
	}
	return ""
}
