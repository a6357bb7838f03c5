package dburl

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

var (
	postgresScheme = lazy.Regexp(`(?i)^\s*postgres(ql)?:`)
	firstKeyword   = lazy.Regexp(`^\s*(host|hostaddr|port|dbname|user|password|passfile|service|options|connect_timeout` +
		`|client_encoding|(fallback_)?application_name|target_session_attrs|load_balance_hosts|channel_binding|tcp_user_timeout` +
		`|(ssl|gss|krb|keepalives|require)\w*|(min|max)_protocol_version)\s*=`)
)

// IsPostgres reports whether text is meant for Postgres: a URL, or libpq's keywords as in "host=h dbname=x".
func IsPostgres(text string) bool { return postgresScheme().MatchString(text) || hasKeywords(text) }

func hasKeywords(text string) bool { return firstKeyword().MatchString(text) }

// ParsePostgres reads a URL or keywords as libpq does. What text leaves out comes from the PG variables and ~/.pgpass.
func ParsePostgres(text string) (_ *pgx.ConnConfig, err error) {
	if !hasKeywords(text) {
		if text, err = Normalize(text); err != nil {
			return nil, err
		}
	}
	config, err := pgx.ParseConfig(text)
	// Given hostaddr and no host, the driver would use a socket on this machine, while libpq uses the address.
	if err == nil && config.RuntimeParams["hostaddr"] != "" && strings.HasPrefix(config.Host, "/") {
		config, err = pgx.ParseConfig(WithOption(text, "host", config.RuntimeParams["hostaddr"]))
	}
	if err != nil {
		return nil, explainPostgres(err)
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "tideway"
	}
	if err := applyClientOptions(&config.Config); err != nil {
		return nil, err
	}
	return config, nil
}

// TargetSessionAttrs returns the kind of host that a URL, keywords or the environment ask for, or "" if none does.
func TargetSessionAttrs(text string) string {
	return cmp.Or(postgresOptions(text)["target_session_attrs"], os.Getenv("PGTARGETSESSIONATTRS"))
}

// explainPostgres rewords a parse error of the driver. A message about an option's value is kept. A message about the
// syntax is replaced, because it quotes the connection string, which may hold a password.
func explainPostgres(err error) error {
	fault, ok := errors.AsType[*pgconn.ParseConfigError](err)
	if !ok {
		return ErrMalformed
	}
	fault.ConnString = ""
	_, cause, _ := strings.Cut(fault.Error(), ": ")
	switch {
	case strings.Contains(cause, "as keyword/value"):
		return errors.New("write it as in host=HOST dbname=DATABASE, with single quotes around a value that has spaces")
	case strings.Contains(cause, "as URL"), cause == "invalid port":
		return ErrMalformed
	default:
		return errors.New(cause)
	}
}

// applyClientOptions handles the options of libpq that the driver does not know. The driver would send them to the
// server as settings, and the server would refuse them.
func applyClientOptions(config *pgconn.Config) error {
	for name, value := range config.RuntimeParams {
		var err error
		switch name {
		case "keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "sslcompression", "gsslib",
			"gssdelegation", "load_balance_hosts", "fallback_application_name", "client_encoding":
			// These only tune a connection. The driver sends its own keepalives, and its text is always UTF-8.
		case "gssencmode":
			if value == "require" {
				err = errors.New("GSSAPI encryption is not supported: use sslmode")
			}
		case "sslcrl", "sslcrldir", "requirepeer":
			err = errors.New("this check is not supported: leave it out")
		case "hostaddr":
			err = useAddresses(config, strings.Split(value, ","))
		case "ssl_min_protocol_version":
			err = limitTLS(config, value, func(c *tls.Config, version uint16) { c.MinVersion = version })
		case "ssl_max_protocol_version":
			err = limitTLS(config, value, func(c *tls.Config, version uint16) { c.MaxVersion = version })
		default:
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		delete(config.RuntimeParams, name)
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	return nil
}

// useAddresses implements hostaddr: the driver dials these addresses, but checks certificates against the host names.
func useAddresses(config *pgconn.Config, addresses []string) error {
	hosts := []string{config.Host}
	for _, fallback := range config.Fallbacks {
		hosts = append(hosts, fallback.Host)
	}
	hosts = slices.Compact(hosts)
	if len(hosts) != len(addresses) {
		return errors.New("give one address for each name in host")
	}
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) {
		return []string{addresses[slices.Index(hosts, host)]}, nil
	}
	return nil
}

func limitTLS(config *pgconn.Config, name string, limit func(*tls.Config, uint16)) error {
	version, ok := map[string]uint16{
		"TLSv1": tls.VersionTLS10, "TLSv1.1": tls.VersionTLS11, "TLSv1.2": tls.VersionTLS12, "TLSv1.3": tls.VersionTLS13,
	}[name]
	if !ok {
		return errors.New("give a version such as TLSv1.2")
	}
	for _, host := range append([]*pgconn.FallbackConfig{{TLSConfig: config.TLSConfig}}, config.Fallbacks...) {
		if host.TLSConfig != nil {
			limit(host.TLSConfig, version)
		}
	}
	return nil
}

// WithOption adds an option to a Postgres URL or to keywords. The value must need no quotes.
func WithOption(text, name, value string) string {
	text = strings.TrimSpace(text)
	switch option := name + "=" + value; {
	case hasKeywords(text):
		return text + " " + option
	case strings.HasSuffix(text, "?") || strings.HasSuffix(text, "&"):
		return text + option
	case strings.Contains(Redacted(text), "?"):
		return text + "&" + option
	default:
		return text + "?" + option
	}
}
