// Package dburl reads the URL of a database, for the --db setting and for the sql step. Its errors never quote a URL,
// because any part of a malformed one may be the password.
package dburl

import (
	"errors"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

var ErrMalformed = errors.New("write it as SCHEME://user:password@host:port/database, " +
	"and percent-encode special characters in the password, as in %2F for /")

var (
	// userPassword matches a URL up to the last @ before its options, so it also covers a password with a bare @.
	userPassword = lazy.Regexp(`^(\s*[\w+:-]+://[^:/@]*:)(?:(?:[^@/]*@)?[^?]*|[^@/]*)(@)`)
	// optionPassword and keywordPassword find a password among the options of a URL, and among keywords.
	optionPassword  = lazy.Regexp(`([?&](?:ssl)?password=)[^&]+`)
	keywordPassword = lazy.Regexp(`(?s)(password\s*=\s*)(?:'(?:\\.|[^'\\])*'?|(?:\\.|\S)+)`)
)

// Kind is the scheme of a URL that the sql step accepts.
type Kind string

const (
	Postgres  Kind = "postgres"
	MySQL     Kind = "mysql"
	SQLite    Kind = "sqlite"
	SQLiteURI Kind = "file"
)

// KindOf refuses a URL that names no known database.
func KindOf(text string) (Kind, error) {
	scheme, _, _ := strings.Cut(strings.TrimSpace(text), ":")
	switch kind := Kind(strings.ToLower(scheme)); {
	case IsPostgres(strings.TrimSpace(text)):
		return Postgres, nil
	case kind == MySQL || kind == SQLite || kind == SQLiteURI:
		return kind, nil
	default:
		return "", errors.New("url names no known database: start it with postgres://, mysql:// or sqlite: and a path")
	}
}

// Normalize percent-encodes each @ in the password of a SCHEME:// URL, and puts the scheme in lower case. It refuses a
// URL in which a piece of the password would be taken for the host or the database, since errors show those.
func Normalize(text string) (string, error) {
	scheme, rest, ok := strings.Cut(strings.TrimSpace(text), "://")
	beforePath, _, _ := strings.Cut(rest, "/")
	hostStart := strings.Index(beforePath, "@") + 1
	end := hostStart + strings.IndexAny(rest[hostStart:]+"/", "/?")
	authority, tail := rest[:end], rest[end:]
	user, _, hasColon := strings.Cut(authority, ":")
	beforeFirstValue, _, _ := strings.Cut(tail, "=")
	if !ok || strings.Contains(user, "?") || hasColon && strings.Contains(beforeFirstValue, "@") {
		return "", ErrMalformed
	}
	authority = strings.Replace(authority, "@", "%40", max(0, strings.Count(authority, "@")-1))
	return strings.ToLower(scheme) + "://" + authority + tail, nil
}

// Redacted returns a URL, or libpq's keywords, with *** in place of each password.
func Redacted(text string) string {
	const masked = "${1}***${2}"
	if hasKeywords(text) {
		return keywordPassword().ReplaceAllString(text, masked)
	}
	return optionPassword().ReplaceAllString(userPassword().ReplaceAllString(text, masked), masked)
}
