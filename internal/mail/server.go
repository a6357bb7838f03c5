// Package mail composes mail and sends it over SMTP. Notifications send a Message directly. The email step leaves a
// draft in an Outbox, which its worker sends.
package mail

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// URLForm is the example of a server's URL that error messages give.
const URLForm = "smtp://user:password@host:587"

// Server is an SMTP server with its credentials. It is safe for concurrent use.
type Server struct {
	host, port     string
	user, password string
	// tokens is set if the user signs in with XOAUTH2, and not with a password.
	tokens *tokenSource
	// implicitTLS means TLS from the first byte. Without it, STARTTLS is used if the server offers it, and needsTLS
	// makes that mandatory.
	implicitTLS, needsTLS bool
	tls                   *tls.Config
}

// ParseServer reads an smtp:// or smtps:// URL. Its error does not quote the URL, which may hold a password.
func ParseServer(address string) (*Server, error) {
	unreadable := fmt.Errorf("the URL cannot be read: write it as %s or with smtps://, and percent-encode special characters in the password", URLForm)
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "smtp" && u.Scheme != "smtps" || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.Fragment != "" {
		return nil, unreadable
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, unreadable
	}
	known := append([]string{"ca"}, oauthOptions...)
	for name := range options {
		if !slices.Contains(known, name) {
			// The error omits the option's name, which may be the tail of a password that holds a question mark.
			return nil, fmt.Errorf("%w; the options after ? are %s", unreadable, dag.Join(known))
		}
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
	if slices.ContainsFunc(oauthOptions, options.Has) {
		if s.user == "" || s.password != "" {
			return nil, errors.New("OAuth needs the mailbox as the user, and no password, as in smtp://etl@example.com@host?token_url=URL")
		}
		if s.tokens, err = newTokenSource(options); err != nil {
			return nil, err
		}
	}
	s.needsTLS = options.Has("ca") || (s.password != "" || s.tokens != nil) && !isLoopback(s.host)
	// If mail may go unencrypted, an attacker who could forge a certificate could just as well hide the offer of
	// STARTTLS. Verifying the certificate would then protect nothing, and would reject the many relays with a
	// self-signed one.
	s.tls = &tls.Config{ServerName: s.host, InsecureSkipVerify: !s.needsTLS && !s.implicitTLS}
	if options.Has("ca") {
		if err := s.trust(options.Get("ca")); err != nil {
			return nil, fmt.Errorf("ca: %w", err)
		}
	}
	return s, nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// trust makes the connection accept only a certificate that is in a PEM file, or that a certificate in the file has
// signed for the host. A certificate that is itself in the file may bear any name, since a self-signed one seldom has
// the name that clients use.
func (s *Server) trust(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var trusted []*x509.Certificate
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			trusted = append(trusted, certificate)
		}
	}
	if len(trusted) == 0 {
		return fmt.Errorf("%s holds no certificate: give a PEM file with that of the server or of its authority", path)
	}
	// The standard check of the certificate is switched off, because VerifyConnection below replaces it.
	s.tls.InsecureSkipVerify = true
	s.tls.VerifyConnection = func(state tls.ConnectionState) error {
		chain := state.PeerCertificates
		if slices.ContainsFunc(trusted, chain[0].Equal) {
			return nil
		}
		if _, err := chain[0].Verify(x509.VerifyOptions{DNSName: s.host, Roots: poolOf(trusted), Intermediates: poolOf(chain[1:])}); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		}
		return nil
	}
	return nil
}

func poolOf(certificates []*x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool
}

// String returns the host and the port.
func (s *Server) String() string { return net.JoinHostPort(s.host, s.port) }
